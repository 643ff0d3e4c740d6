"""Time every registered method's fit and predict, beside a peer, with its memory and growth."""

import dataclasses
import functools
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.base import clone

from mpxface._compute.threads import count_threads
from mpxface._registry import METHODS, POSE_METHODS
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.datasets import load_orl

from .plain import make_peer
from .timing import Measurement, on_threads, race, trace_memory

#: Growth is the time at this many times the gallery, or the probes, over the time itself.
GROWTH = 10

# A peer that would take longer than this over all the probes is timed on a tenth of them.
_PATIENCE_SECONDS = 3
_N_POSES = 5
_QUICK_PARAMETERS = {"n_steps": 200, "side": 24}


class _Task(NamedTuple):
    width: int
    height: int
    n_people: int = 40
    n_gallery: int = 160
    n_probes: int = 2000


_TASKS = _Task(26, 31), _Task(92, 112)
_QUICK_TASK = _Task(20, 22, 4, 12, 10)


def unseen_faces(
    width: int, height: int, n_people: int, n_images: int, photos: range, seed: int
) -> tuple[NDArray[np.uint8], NDArray[np.intp]]:
    """Return embedded faces, sorted by person, each turned, moved, relit and made noisy afresh."""
    random, originals = np.random.default_rng(seed), _originals()
    people, images = np.arange(n_images) * n_people // n_images, []
    for number, person in enumerate(people):
        image = Image.fromarray(originals[10 * person + photos[number % len(photos)]])
        move = random.normal(0, 2, 2).tolist()
        image = image.rotate(random.normal(0, 3), Image.Resampling.BILINEAR, translate=move)
        pixels = np.asarray(image.resize((width, height))) * random.uniform(0.8, 1.1)
        images.append((pixels + random.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8))
    return np.array(images), people


_originals = functools.cache(lambda: load_orl().images)


def time_methods(
    n_jobs: int | None, quick: bool, report: ProgressCallback, names: Sequence[str] = ()
) -> list[Measurement]:
    """Time the named methods, or all, and put the rows that lead their peer least first."""
    n_threads, methods = count_threads(n_jobs or 1), METHODS | POSE_METHODS
    tasks = [_QUICK_TASK] if quick else _TASKS
    rows: list[Measurement] = []
    meter = Meter(report, "Timing methods", len(tasks) * len(names or methods))
    for width, height, n_people, n_gallery, n_probes in tasks:
        draw = functools.partial(unseen_faces, width, height, n_people)
        galleries = [draw(n, range(5), 0) for n in (n_gallery, GROWTH * n_gallery)]
        images, people = draw(n_probes, range(5, 10), 1)
        order = np.random.default_rng(0).permutation(n_probes)
        for name in names or methods:
            model = methods[name].make()
            wanted = {"n_jobs": n_threads} | (_QUICK_PARAMETERS if quick else {})
            model.set_params(**{key: wanted[key] for key in wanted.keys() & model.get_params()})
            with on_threads(n_threads), warnings.catch_warnings():
                warnings.filterwarnings("ignore", module=r"(sklearn|minisom)")
                warnings.filterwarnings("ignore", "SIFT found too few")
                # People stand in for poses, of which there are fewer.
                n_alike = max(1, n_people // _N_POSES) if name in POSE_METHODS else 1
                labelled = [(each, labels // n_alike) for each, labels in galleries]
                truth = people[order] // n_alike
                rows += _time_method(name, model, labelled, images[order], truth, quick)
            meter.advance(1)
    return sorted(rows, key=lambda row: row.speedup or math.inf)


def _time_method(
    name: str,
    model: Any,
    galleries: list[tuple[NDArray[Any], NDArray[Any]]],
    probes: NDArray[Any],
    truth: NDArray[Any],
    quick: bool,
) -> Iterator[Measurement]:
    (gallery, people), larger = galleries
    peer, size = make_peer(name, model, gallery), "{2}x{1}".format(*gallery.shape)
    sides = [model, *([peer.model] if peer else [])]

    def run(jobs: Sequence[Callable[[], Any]], n_rounds: int) -> Any:
        """Return the jobs' times, and their answers."""
        found = race(jobs, 1 if quick else n_rounds, _PATIENCE_SECONDS, least_rounds=1)
        return zip(*found, strict=True)

    def row(case: str, seconds: Sequence[float], job: Any, growth: float) -> Measurement:
        return Measurement(
            "methods",
            f"{name}, {size}, {case}",
            model.n_jobs,
            seconds[0],
            peer.name if peer else None,
            seconds[1] if peer else None,
            peak_megabytes=trace_memory(job),
            growth=growth,
        )

    clone(model).fit(gallery[::2], people[::2]).predict(probes[:1])
    jobs: Any = [functools.partial(_fit, side, gallery, people) for side in sides]
    seconds, fitted = run(jobs, 10)
    (grown,), (large,) = run([functools.partial(_fit, model, *larger)], 3)
    yield row(f"fit {len(gallery)}", seconds, jobs[0], grown / seconds[0])

    def predictors(images: NDArray[Any], models: Any = fitted) -> list[Callable[[], Any]]:
        return [functools.partial(each.predict, images) for each in models]

    seconds, _ = run(predictors(probes[:1]), 50)
    large.predict(probes[:1])
    (grown,), _ = run(predictors(probes[:1], [large]), 10)
    yield row("predict 1", seconds, predictors(probes[:1])[0], grown / seconds[0])

    n_few, jobs = len(probes) // GROWTH, predictors(probes)
    for_few, answers = run(predictors(probes[:n_few]), 5)
    is_slow = peer and GROWTH * for_few[1] > _PATIENCE_SECONDS
    seconds, _ = run(jobs[:1] if is_slow else jobs, 5)
    seconds = (*seconds, GROWTH * for_few[-1])
    right = " and ".join(f"{np.mean(found == truth[:n_few]):.0%}" for found in answers)
    yield dataclasses.replace(
        row(f"predict {len(probes):,}", seconds, jobs[0], seconds[0] / for_few[0]),
        note=f"we and the peer name {right} of the first {n_few} probes.",
    )


def _fit(model: Any, images: NDArray[Any], people: NDArray[Any]) -> Any:
    return clone(model).fit(images, people)
