"""A fitted gallery, which scores probes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.devices import Device
from mpxface._estimators.fused.voting import FittedChannel, vote
from mpxface._estimators.macropixel.matching import PackedGallery
from mpxface._estimators.macropixel.voting import Membership
from mpxface._utils.progress import Meter
from mpxface._utils.typing import Indices

# Packed for all channels, a face takes 130 times its own size. Above this many pixels in all,
# the channels are packed one at a time on each call instead of being kept, unless a call has so
# few probes that packing would take longer than matching them.
_MAX_KEPT_PIXELS, _FEW_PROBES = 2**21, 16


class FusedGallery:
    """Faces in grey levels, sorted by person, and the channels that were fitted on them."""

    def __init__(
        self, levels: NDArray[Any], people: Indices, channels: Sequence[FittedChannel]
    ) -> None:
        self.levels = levels
        self.people = people
        self.channels = channels
        self._membership = Membership([np.arange(len(people))], people, people[-1] + 1)
        self._packed: dict[str, PackedGallery] = {}

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.levels, self.people, self.channels)

    def votes(
        self, channel: FittedChannel, probes: NDArray[Any], device: Device, by_location: bool
    ) -> NDArray[np.float64]:
        """Return one channel's (n_probes, 1 or n_locations, n_people) part of the scores."""
        packed = self._packed.get(channel.view.name) or channel.view.pack(self.levels)
        if self.levels.size <= _MAX_KEPT_PIXELS or len(probes) <= _FEW_PROBES:
            self._packed[channel.view.name] = packed
        batches = vote([channel], packed, self._membership, probes, device, Meter(), by_location)
        return np.concatenate([scores[:, :, 0] for _, scores in batches])
