"""Time every registered method's fit and predict, beside a peer, with its memory and growth."""

import math
import warnings
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mpxface._registry import METHODS, POSE_METHODS
from mpxface._utils.typing import Classifier

from ..inputs import jittered_faces
from ..peers.methods import make_peer
from ..timing import GROWTH, Answer, Job, Measurement, Peer, Rounds, Runner, trace_memory

type _LabelledStack = tuple[NDArray[np.uint8], NDArray[np.intp]]

# A peer that would take longer than this over all the probes is timed on a tenth of them.
_PATIENCE_SECONDS = 3
_N_POSES = 5
_QUICK_PARAMETERS = {"n_steps": 200, "side": 24}


def time_methods(runner: Runner) -> list[Measurement]:
    """Time each method, and put the rows with the smallest speed-up first."""
    methods = METHODS | POSE_METHODS
    n_people, n_gallery, n_probes = (4, 12, 10) if runner.quick else (40, 160, 2000)
    parameters = {"n_jobs": runner.n_threads} | (_QUICK_PARAMETERS if runner.quick else {})
    order = np.random.default_rng(0).permutation(n_probes)
    rows: list[Measurement] = []
    for width, height in [(20, 22)] if runner.quick else [(26, 31), (92, 112)]:
        draw = partial(jittered_faces, width, height, n_people)
        stacks = [draw(n, range(5), 0) for n in (n_gallery, GROWTH * n_gallery)]
        probes, truth = draw(n_probes, range(5, 10), 1)
        stacks.append((probes[order], truth[order]))
        for name in runner.track(runner.methods or methods):
            model = methods[name].make()
            model.set_params(**{k: v for k, v in parameters.items() if k in model.get_params()})
            # People stand in for poses, of which there are fewer.
            n_alike = max(1, n_people // _N_POSES) if name in POSE_METHODS else 1
            labelled = [(images, people // n_alike) for images, people in stacks]
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", module=r"(sklearn|minisom)")
                warnings.filterwarnings("ignore", "SIFT found too few")
                rows += _time_method(runner, name, model, *labelled)
    return sorted(rows, key=lambda row: row.speedup or math.inf)


def _time_method(
    runner: Runner,
    name: str,
    model: Classifier,
    gallery: _LabelledStack,
    large_gallery: _LabelledStack,
    tried: _LabelledStack,
) -> Iterator[Measurement]:
    (images, people), (probes, truth) = gallery, tried
    peer_name, peer_model = make_peer(name, model, images)
    models = [model] if peer_model is None else [model, peer_model]

    def measure(
        jobs: list[Job], n_rounds: int, title: str = ""
    ) -> tuple[Measurement, list[Answer]]:
        """Time our job and any peer's. A row with a title is shown, so it has our memory too."""
        peer = Peer(peer_name, jobs[1]) if jobs[1:] else None
        rounds = Rounds(1 if runner.quick else n_rounds, least=1, seconds=_PATIENCE_SECONDS)
        case = f"{name}, {images.shape[2]}x{images.shape[1]}, {title}"
        row, answers = runner.measure_with_answers(case, jobs[0], peer, rounds)
        row.peak_megabytes = trace_memory(jobs[0]) if title else None
        return row, answers

    # Load the kernels.
    clone(model).fit(images[::2], people[::2]).predict(probes[:1])
    row, fitted = measure(_fit_jobs(models, gallery), 10, f"fit {len(images)}")
    larger, (large_model,) = measure(_fit_jobs([model], large_gallery), 3)
    row.growth = larger.seconds / row.seconds
    yield row

    row, _ = measure(_predict_jobs(fitted, probes[:1]), 50, "predict 1")
    large_model.predict(probes[:1])
    larger, _ = measure(_predict_jobs([large_model], probes[:1]), 10)
    row.growth = larger.seconds / row.seconds
    yield row

    n_few = len(probes) // GROWTH
    smaller, answers = measure(_predict_jobs(fitted, probes[:n_few]), 5)
    estimate = GROWTH * (smaller.peer_seconds or 0)
    is_slow = estimate > _PATIENCE_SECONDS
    jobs = _predict_jobs(fitted[:1] if is_slow else fitted, probes)
    row, _ = measure(jobs, 5, f"predict {len(probes):,}")
    if is_slow:
        row.peer, row.peer_seconds = peer_name, estimate
    row.growth = row.seconds / smaller.seconds
    right = " and ".join(f"{np.mean(found == truth[:n_few]):.0%}" for found in answers)
    row.note = f"we and the peer name {right} of the first {n_few} probes."
    yield row


def _fit_jobs(models: Sequence[Classifier], gallery: _LabelledStack) -> list[Job]:
    return [partial(lambda model: clone(model).fit(*gallery), model) for model in models]


def _predict_jobs(models: Sequence[Classifier], probes: NDArray[np.uint8]) -> list[Job]:
    return [partial(model.predict, probes) for model in models]
