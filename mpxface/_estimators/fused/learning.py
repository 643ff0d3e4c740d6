"""What a channel learns from each of several galleries, out of the galleries' own images."""

import copy
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from mpxface._compute.devices import Device
from mpxface._estimators.fused.channels import View
from mpxface._estimators.macropixel.matching import starts_of
from mpxface._estimators.macropixel.pixels import probe_inverse_norms, to_blocks
from mpxface._estimators.macropixel.voting import Membership
from mpxface._estimators.macropixel.weighting import sample_gallery
from mpxface._estimators.sharing import Run, plan_runs
from mpxface._utils.batches import batch_slices
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import Indices, Seed
from mpxface.kernels.typing import DeviceArray

#: How many gallery images stand for "other people" when measuring how common a patch is.
MAX_REFERENCES = 128
#: A penalty is the mean of distance ** -4 to other people, to this power.
PENALTY_POWER = 0.05
#: A location's weight is the true person's mean squared vote, to this power.
WEIGHT_POWER = 1.25

# All pairs of this many images fit in memory for a row of locations.
_MAX_POOL = 1024
_BATCH_IMAGES = 1024


@dataclass(frozen=True)
class SampledGallery:
    """One gallery's images, and the few of them that learning looks at.

    Attributes
    ----------
    images : ndarray
        All of them, sorted by person.
    in_sample : ndarray of bool
        Which of `images` take part in leave-one-out.
    references : ndarray
        The images that the others' patches are compared with to see how common they are.
    distinct : ndarray
        `images`, less any that repeat another of their person's.
    """

    images: Indices
    in_sample: NDArray[np.bool_]
    references: Indices
    distinct: Indices

    @property
    def sample(self) -> Indices:
        """The images that take part in leave-one-out, sorted by person."""
        return self.images[self.in_sample]


@dataclass(frozen=True)
class LeaveOneOut:
    """How a channel did when each sampled image was identified by the rest of its gallery.

    Attributes
    ----------
    weights : ndarray of shape (n_locations,)
        They sum to 1.
    scores : ndarray of shape (n_identified, n_sampled_people)
        For the images whose person has another.
    truth : ndarray of shape (n_identified,)
        The right column of each row.
    """

    weights: NDArray[np.float64]
    scores: NDArray[np.float64]
    truth: Indices


def order_and_sample(
    gallery: Indices, people: Indices, content: NDArray[np.float64], random_state: Seed
) -> SampledGallery:
    """Order and sample a gallery by its images' fingerprints, whatever order it came in."""
    random = check_random_state(copy.deepcopy(random_state))
    gallery = gallery[np.lexsort((people[gallery], content[gallery]))]
    # A photo that is enrolled twice would recognise itself, and suggest that nothing ever moves.
    is_repeat = (np.diff(content[gallery]) == 0) & (np.diff(people[gallery]) == 0)
    distinct = np.flatnonzero(np.append(True, ~is_repeat))
    sample = sample_gallery(distinct, people[gallery], 2, random)
    references = gallery[random.permutation(distinct)[:MAX_REFERENCES]]
    by_person = np.argsort(people[gallery], kind="stable")
    images = gallery[by_person]
    return SampledGallery(
        images, np.isin(by_person, sample), references, images[np.isin(by_person, distinct)]
    )


def fit_channels(
    views: Sequence[View],
    levels: NDArray[Any],
    people: Indices,
    galleries: Sequence[SampledGallery],
    *,
    soft: bool,
    penalised: bool,
    weighted: bool,
    leave_one_out: bool,
    device: Device,
    progress: ProgressCallback | None,
) -> list[tuple[list[NDArray[np.float32]], list[LeaveOneOut]]]:
    """Return, for each gallery, every channel's penalties and any `leave_one_out` result."""
    pairs = [(each.references, each.images) for each in galleries]
    penalty_runs = plan_runs(pairs, len(pairs)) if penalised else []
    pairs = [(each.sample, each.sample) for each in galleries]
    sample_runs = plan_runs(pairs, len(pairs)) if leave_one_out else []
    if leave_one_out and len(sample_runs[0].gallery) > _MAX_POOL:
        sample_runs = plan_runs(pairs, 1)
    n_pairs = sum(run.n_pairs for run in penalty_runs + sample_runs)
    meter = Meter(progress, "Learning", n_pairs * sum(view.copies for view in views))

    all_penalties: list[list[NDArray[np.float32]]] = [[] for _ in galleries]
    all_results: list[list[LeaveOneOut]] = [[] for _ in galleries]
    for view in views:
        data = view, levels, people, galleries
        penalties = [
            found for run in penalty_runs for found in _learn_penalties(*data, run, device, meter)
        ] or [np.ones((view.grid.n_locations, len(each.images)), np.float32) for each in galleries]
        for own, found in zip(all_penalties, penalties, strict=True):
            own.append(found)
        for run in sample_runs:
            results = _leave_one_out(
                *data, penalties, run, soft=soft, weighted=weighted, device=device, meter=meter
            )
            for number, result in zip(run.splits, results, strict=True):
                all_results[number].append(result)
    return list(zip(all_penalties, all_results, strict=True))


def _learn_penalties(
    view: View,
    levels: NDArray[Any],
    people: Indices,
    galleries: Sequence[SampledGallery],
    run: Run,
    device: Device,
    meter: Meter,
) -> list[NDArray[np.float32]]:
    """Penalise the gallery patches that resemble many other people's, and so attract any probe.

    Each of the run's galleries gets (n_locations, n_images) penalties.
    """
    galleries = [galleries[number] for number in run.splits]
    packed, image_people = view.pack(levels[run.gallery]), people[run.gallery].astype(np.int32)
    references = [run.gallery.searchsorted(each.references) for each in galleries]
    joined = np.concatenate(references).astype(np.int32), starts_of(list(map(len, references)))
    totals = np.empty((len(galleries), view.grid.n_locations, len(run.probes)), np.float32)
    kernels = device.kernels("soft_votes")

    def measure(batch: slice) -> None:
        probes = view.render(levels[run.probes[batch]])
        width = packed.block_width(len(probes), device)
        inverse_norms = to_blocks(probe_inverse_norms(probes, view.grid), width)
        probe_people = to_blocks(people[run.probes[batch]].astype(np.int32), width)

        def read(table: DeviceArray, lanes: slice, locations: slice) -> None:
            block = lanes.start // width
            sums = np.empty((table.shape[1], len(galleries), width), np.float32)
            norms = inverse_norms[block, locations]
            kernels.sum_similarities(table, norms, image_people, probe_people[block], *joined, sums)
            used = sums[..., : lanes.stop - lanes.start]
            totals[..., batch][:, locations, lanes] = used.swapaxes(0, 1)

        packed.scan(probes, read, device, meter)

    for batch in batch_slices(len(run.probes), _BATCH_IMAGES):
        measure(batch)

    penalties = []
    for each, sums in zip(galleries, totals, strict=True):
        n_own = np.bincount(people[each.references], minlength=people.max() + 1)
        n_others = (len(each.references) - n_own[people[each.images]]).astype(np.float32)
        means = np.take(sums, run.probes.searchsorted(each.images), axis=1)
        # With nobody else among the references there is nothing to compare, for anyone.
        means = means / n_others if n_others.all() else np.ones_like(means)
        penalties.append(np.power(means, np.float32(PENALTY_POWER), out=means))
    return penalties


def _leave_one_out(
    view: View,
    levels: NDArray[Any],
    people: Indices,
    galleries: Sequence[SampledGallery],
    penalties: Sequence[NDArray[np.float32]],
    run: Run,
    *,
    soft: bool,
    weighted: bool,
    device: Device,
    meter: Meter,
) -> list[LeaveOneOut]:
    """In each of the run's galleries, identify every sampled image by the others."""
    pool, n_locations = run.gallery, view.grid.n_locations
    pool_people = np.unique(people[pool], return_inverse=True)[1]
    samples = [pool.searchsorted(galleries[number].sample) for number in run.splits]
    membership = Membership(samples, pool_people, int(pool_people.max()) + 1)
    sampled_penalties = np.hstack(
        [penalties[number].compress(galleries[number].in_sample, axis=1) for number in run.splits]
    )
    identified = [
        sample[sizes[pool_people[sample]] > 1]
        for sample, sizes in zip(samples, membership.sizes, strict=True)
    ]
    packed = view.pack(levels[pool])
    probes = packed.pixels[:: view.copies]
    width = packed.block_width(len(probes), device)
    inverse_norms = to_blocks(probe_inverse_norms(probes, view.grid), width)
    true_people = np.full((len(samples), len(inverse_norms), width), -1, np.int32)
    for row, images in zip(true_people, identified, strict=True):
        row.flat[images] = pool_people[images]

    unit = 2.0**30 / n_locations
    weights = np.empty((n_locations, len(samples)))
    scores = np.zeros((*true_people.shape[:2], membership.sizes.shape[1], width), np.int32)
    lock = threading.Lock()

    def read(tables: DeviceArray, locations: slice) -> None:
        found = np.zeros_like(scores)
        device.kernels("soft_votes").vote_leaving_one_out(
            tables,
            np.ascontiguousarray(inverse_norms[:, locations]),
            membership.members,
            membership.person_starts,
            sampled_penalties[locations],
            soft,
            true_people,
            WEIGHT_POWER if weighted else 0.0,
            unit,
            weights[locations],
            found,
        )
        with lock:
            np.add(scores, found, out=scores)

    packed.scan_by_band(probes, read, device, meter)

    results = []
    for number, images in enumerate(identified):
        present = np.flatnonzero(membership.sizes[number])
        own_weights = weights[:, number].copy()
        total = own_weights.sum()
        own_scores = scores[number, images // width, :, images % width][:, present] / (unit * total)
        results.append(
            LeaveOneOut(own_weights / total, own_scores, present.searchsorted(pool_people[images]))
        )
    return results
