"""Learn the weighted filter: how often each location names the right person within a gallery."""

import copy
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from mpxface._compute.devices import Device
from mpxface._estimators.macropixel.grid import Grid
from mpxface._estimators.macropixel.matching import PackedGallery, starts_of
from mpxface._estimators.macropixel.pixels import Pixels, fingerprints, to_blocks
from mpxface._estimators.sharing import Run, plan_runs
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.sampling import rank_within_people
from mpxface._utils.typing import Indices, Seed
from mpxface.kernels.typing import DeviceArray

#: Learning compares all pairs of images, so a larger gallery is represented by a sample this size.
MAX_SAMPLE = 512

_COUNTER_BYTES = 2**27


@dataclass(frozen=True)
class Draws:
    """The images that one gallery learns from, and a row of templates for each repeat."""

    sample: Indices
    templates: Indices

    @property
    def n_probes(self) -> int:
        """The number of images that are not templates, which is the same in every repeat."""
        return len(self.sample) - self.templates.shape[1]


def draw_templates(
    gallery: Indices,
    people: Indices,
    per_person: int,
    n_repeats: int,
    random: np.random.RandomState,
) -> Draws:
    """Sample the images in `gallery`, then draw `per_person` templates of everyone, repeatedly.

    The draws depend on the order of `gallery` but not on how people are numbered.
    """
    sample = sample_gallery(gallery, people, per_person + 1, random)
    keys = random.random((n_repeats, len(sample)))
    is_template = rank_within_people(people[sample], keys) < per_person
    templates = np.broadcast_to(sample, is_template.shape)[is_template]
    return Draws(sample, templates.reshape(n_repeats, -1))


def sample_gallery(
    gallery: Indices, people: Indices, needed: int, random: np.random.RandomState
) -> Indices:
    """Cut a gallery to `MAX_SAMPLE` images, preferring people with at least `needed` of them."""
    if len(gallery) <= MAX_SAMPLE:
        return gallery
    _, first, owners, counts = np.unique(
        people[gallery], return_index=True, return_inverse=True, return_counts=True
    )
    is_useful = counts >= needed
    # One share is left over, so that a single useful person still has competitors.
    share = max(needed, MAX_SAMPLE // (int(is_useful.sum()) + 1))
    is_kept = rank_within_people(owners, random.random(len(gallery))) < share
    person_order = (random.random(len(gallery))[first] - is_useful)[owners]
    return gallery[is_kept][np.argsort(person_order[is_kept], kind="stable")[:MAX_SAMPLE]]


def learn_weights(
    pixels: Pixels,
    people: Indices,
    galleries: Sequence[Indices],
    grid: Grid,
    *,
    per_person: int,
    n_repeats: int,
    random_state: Seed,
    device: Device,
    progress: ProgressCallback | None = None,
) -> NDArray[np.float64]:
    """Learn (n_galleries, n_locations) weights from galleries that index `pixels` and `people`."""
    # Sorted by content, a gallery learns the same map in whatever order it was given.
    content = fingerprints(pixels)
    draws = [
        draw_templates(
            gallery[np.argsort(content[gallery], kind="stable")],
            people,
            per_person,
            n_repeats,
            check_random_state(copy.deepcopy(random_state)),
        )
        for gallery in galleries
    ]
    weights = np.ones((len(galleries), grid.n_locations))
    learners = [number for number, draw in enumerate(draws) if draw.n_probes]
    runs = plan_runs(
        [(draws[number].sample,) * 2 for number in learners],
        most_splits=_COUNTER_BYTES // (2 * n_repeats * grid.n_locations),
    )
    meter = Meter(progress, "Learning weights", sum(run.n_pairs for run in runs))
    for run in runs:
        numbers = [learners[split] for split in run.splits]
        errors = _count_errors(
            pixels, people, run, [draws[number] for number in numbers], grid, device, meter
        )
        for number, counters in zip(numbers, np.hsplit(errors, len(numbers)), strict=True):
            weights[number] = weights_from_errors(counters, draws[number].n_probes)
    return weights


def weights_from_errors(errors: NDArray[np.uint16], n_probes: int) -> NDArray[np.float64]:
    """Average (probes - errors) / its maximum over (n_locations, n_repeats) error counters."""
    successes = n_probes - errors.astype(np.float64)
    most = successes.max(axis=0)
    # A repeat in which no location is ever right says nothing for or against any of them.
    return np.divide(successes, most, out=np.ones_like(successes), where=most > 0).mean(axis=1)


def _count_errors(
    pixels: Pixels,
    people: Indices,
    run: Run,
    draws: Sequence[Draws],
    grid: Grid,
    device: Device,
    meter: Meter,
) -> NDArray[np.uint16]:
    """Return (n_locations, n_galleries * n_repeats) error counters from one scan."""
    images = run.gallery
    n_repeats = len(draws[0].templates)
    templates = [images.searchsorted(draw.templates).astype(np.int32) for draw in draws]
    draw_starts = starts_of(np.repeat([rows.shape[1] for rows in templates], n_repeats))
    all_templates = np.concatenate(templates, axis=None)

    is_probe = np.zeros((len(draws), n_repeats, len(images)), np.uint8)
    for own, draw, rows in zip(is_probe, draws, templates, strict=True):
        own[:, images.searchsorted(draw.sample)] = 1
        np.put_along_axis(own, rows, 0, axis=1)
    gallery, kernels = PackedGallery(pixels[images], grid), device.kernels("macropixel")
    width = gallery.block_width(len(images), device)
    is_probe = to_blocks(is_probe.reshape(-1, len(images)).T, width)

    image_people = people[images].astype(np.int64)
    errors = np.zeros((grid.n_locations, len(draws) * n_repeats), np.uint16)
    lock = threading.Lock()

    def read(table: DeviceArray, lanes: slice, locations: slice) -> None:
        found = np.zeros_like(errors[locations])
        kernels.count_errors(
            table.view(np.int32),
            image_people,
            image_people[lanes],
            all_templates,
            draw_starts,
            is_probe[lanes.start // width],
            found,
        )
        with lock:
            errors[locations] += found

    gallery.scan(gallery.pixels, read, device, meter)
    return errors
