"""A fitted gallery, which scores probes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.devices import Device
from mpxface._estimators.fused.voting import Voter, vote
from mpxface._estimators.macropixel.matching import PackedGallery
from mpxface._estimators.macropixel.sharing import Indices
from mpxface._estimators.macropixel.voting import Rosters
from mpxface._utils.progress import Meter

# Packed for all channels, a face takes 130 times its own size. Above this many pixels in all,
# the channels are packed one at a time on each call instead of being kept, unless a call has so
# few probes that packing would take longer than matching them.
_MAX_KEPT_PIXELS, _FEW_PROBES = 2**21, 16


class FusedGallery:
    """Faces in grey levels, sorted by person, and a voter for each channel."""

    def __init__(self, levels: NDArray[Any], people: Indices, voters: Sequence[Voter]) -> None:
        self.levels = levels
        self.people = people
        self.voters = voters
        self._rosters = Rosters([np.arange(len(people))], people, people[-1] + 1)
        self._packed: dict[str, PackedGallery] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.levels, self.people, self.voters)

    def votes(self, voter: Voter, probes: NDArray[Any], device: Device, by_location: bool) -> Any:
        """Return one channel's (n_probes, 1 or n_locations, n_people) part of the scores."""
        packed = self._packed.get(voter.view.name) or voter.view.pack(self.levels)
        if self.levels.size <= _MAX_KEPT_PIXELS or len(probes) <= _FEW_PROBES:
            self._packed[voter.view.name] = packed
        batches = vote([voter], packed, self._rosters, probes, device, Meter(), by_location)
        return np.concatenate([scores[:, :, 0] for _, scores in batches])
