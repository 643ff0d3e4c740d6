"""Turn matches into scores, by one weighted vote per location."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.devices import Device
from mpxface._estimators.macropixel.matching import PackedGallery, starts_of
from mpxface._estimators.macropixel.pixels import Pixels, probe_inverse_norms, to_pixels
from mpxface._utils.batches import batch_slices
from mpxface._utils.progress import Meter
from mpxface._utils.typing import Indices
from mpxface.kernels.typing import DeviceArray

#: The most that the cosines which break tied counts add to a score, in votes of weight 1.
TIE_BREAK = 1e-5

_BATCH_BYTES = 2**25


class Membership:
    """Which groups of a packed gallery each person owns, in one or more galleries drawn from it.

    Parameters
    ----------
    galleries : sequence of ndarray
        The groups in each gallery.
    people : ndarray of shape (n_groups,)
        The person of each group, from 0 to `n_people - 1`.
    n_people : int

    Attributes
    ----------
    members, person_starts : ndarray
        In gallery g, person p owns ``members[person_starts[g, p]:person_starts[g, p + 1]]``.
    sizes : ndarray of shape (n_galleries, n_people)
        How many groups that is.
    """

    def __init__(self, galleries: Sequence[Indices], people: Indices, n_people: int) -> None:
        by_person = [groups[np.argsort(people[groups], kind="stable")] for groups in galleries]
        self.members = np.concatenate(by_person).astype(np.int32)
        self.sizes = np.array([np.bincount(people[g], minlength=n_people) for g in galleries])
        starts = starts_of(self.sizes.ravel())
        self.person_starts = np.column_stack(
            [starts[:-1].reshape(self.sizes.shape), starts[n_people::n_people]]
        )


def batches(n_probes: int, values_per_probe: int, device: Device) -> list[slice]:
    """Cut probes into batches of whole blocks, whose pixels and scores take bounded memory."""
    most = _BATCH_BYTES // (16 * values_per_probe)
    width = device.block_width(n_probes, most)
    return batch_slices(n_probes, max(device.n_threads, most // width) * width)


def vote(
    gallery: PackedGallery,
    membership: Membership,
    weights: NDArray[np.float64],
    probes: NDArray[Any],
    device: Device,
    meter: Meter,
    by_location: bool = False,
) -> Iterator[NDArray[np.float64]]:
    """Score successive batches of probes, so that memory does not grow with their number.

    Parameters
    ----------
    gallery : PackedGallery
    membership : Membership
    weights : ndarray of shape (n_galleries, n_locations)
    probes : ndarray of shape (n_probes, height, width)
    device : Device
    meter : Meter
    by_location : bool
        Keep each location's vote apart, on a new first axis.

    Yields
    ------
    ndarray of shape (batch size, n_galleries, n_people)
        Votes won. Someone who is absent from a gallery scores minus infinity there.
    """
    # The kernel adds integers. A power of two per gallery spreads its votes over an int64.
    exponents = 61 - np.frexp(weights.sum(axis=1, keepdims=True))[1]
    scaled_weights = np.ldexp(weights, exponents)
    n_locations, kernels = gallery.grid.n_locations, device.kernels("macropixel")
    n_parts = n_locations if by_location else 1

    def count_votes(batch: Pixels) -> NDArray[np.int64]:
        inverse_norms = probe_inverse_norms(batch, gallery.grid)
        votes = np.zeros((n_parts, len(batch), *membership.sizes.shape), np.int64)
        width = gallery.block_width(len(batch), device)
        locks = {start: threading.Lock() for start in range(0, len(batch), width)}

        def read(table: DeviceArray, lanes: slice, locations: slice) -> None:
            parts = [table]
            if by_location:
                columns = np.hsplit(device.get(table), table.shape[1])
                parts = list(map(np.ascontiguousarray, columns))
            with locks[lanes.start]:
                for location, part in enumerate(parts, locations.start):
                    kernels.cast_votes(
                        part.view(np.int32),
                        membership.members,
                        membership.person_starts,
                        scaled_weights,
                        inverse_norms[lanes],
                        location,
                        TIE_BREAK / n_locations,
                        votes[location % n_parts, lanes],
                    )

        gallery.scan(batch, read, device, meter)
        return votes if by_location else votes[0]

    for rows in batches(len(probes), membership.sizes.size + probes[0].size, device):
        scores = np.ldexp(count_votes(to_pixels(probes[rows])), -exponents)
        scores[..., membership.sizes == 0] = -np.inf
        yield scores
