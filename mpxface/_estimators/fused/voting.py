"""Score probes with what the channels have learned."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.devices import Device
from mpxface._estimators.fused.channels import View
from mpxface._estimators.macropixel.matching import PackedGallery
from mpxface._estimators.macropixel.pixels import probe_inverse_norms, to_blocks
from mpxface._estimators.macropixel.voting import Membership, batches
from mpxface._utils.progress import Meter
from mpxface._utils.typing import Indices
from mpxface.kernels.typing import DeviceArray

_UNIT = 2.0**30
# Packed for all channels, a face takes 130 times its own size. Above this many pixels in all,
# the channels are packed one at a time on each call instead of being kept, unless a call has so
# few probes that packing would take longer than matching them.
_MAX_KEPT_PIXELS, _FEW_PROBES = 2**21, 16


@dataclass(frozen=True)
class FittedChannel:
    """A channel, and what it has learned from one gallery.

    Attributes
    ----------
    view : View
    soft : bool
    penalties : ndarray of shape (n_locations, n_images)
    weights : ndarray of shape (n_locations,)
        They sum to 1.
    share : float
        The channel's share of a score.
    """

    view: View
    soft: bool
    penalties: NDArray[np.float32]
    weights: NDArray[np.float64]
    share: float


def vote(
    fits: Sequence[FittedChannel],
    gallery: PackedGallery,
    membership: Membership,
    levels: NDArray[Any],
    device: Device,
    meter: Meter,
    by_location: bool = False,
) -> Iterator[tuple[slice, NDArray[np.float64]]]:
    """Let one channel vote on batches of probes, as fitted on each gallery in `membership`.

    Yields
    ------
    rows : slice
        The probes in the batch.
    scores : ndarray of shape (batch size, 1 or n_locations, n_galleries, n_people)
        The channel's part of their scores.
    """
    view, soft = fits[0].view, fits[0].soft
    penalties = np.hstack([fit.penalties for fit in fits]) if fits[1:] else fits[0].penalties
    weights = _UNIT * np.column_stack([fit.weights for fit in fits])
    to_scores = np.array([[fit.share / _UNIT] for fit in fits])
    shape = len(weights) if by_location else 1, *membership.sizes.shape

    def score(probes: NDArray[np.int16]) -> NDArray[np.int32]:
        width = gallery.block_width(len(probes), device)
        inverse_norms = to_blocks(probe_inverse_norms(probes, view.grid), width)
        scores = np.zeros((len(inverse_norms), *shape, width), np.int32)
        locks = [threading.Lock() for _ in scores]

        def read(table: DeviceArray, lanes: slice, locations: slice) -> None:
            block = lanes.start // width
            with locks[block]:
                device.kernels("soft_votes").cast_soft_votes(
                    table,
                    inverse_norms[block, locations],
                    membership.members,
                    membership.person_starts,
                    penalties[locations],
                    soft,
                    weights[locations],
                    scores[block, locations] if by_location else scores[block],
                )

        gallery.scan(probes, read, device, meter)
        return np.moveaxis(scores, -1, 1).reshape(-1, *shape)[: len(probes)]

    for rows in batches(len(levels), int(np.prod(shape)) + gallery.pixels[0].size, device):
        yield rows, score(view.render(levels[rows])) * to_scores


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
