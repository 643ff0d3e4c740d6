"""The GPU beside the CPU and beside PyTorch. Every time is from NumPy arrays to NumPy arrays."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mpxface import DenseLBPClassifier, FusedMacropixelClassifier, MacropixelClassifier
from mpxface._compute.devices import choose_device
from mpxface._estimators.macropixel.grid import Grid
from mpxface.exceptions import InputError
from mpxface.features import LocalBinaryPattern
from mpxface.metrics import pairwise_emd_hat, pairwise_shepard

from ..inputs import PIE_GALLERY, PIE_PEOPLE, PIE_PROBES, Workload, orl_workload
from ..peers import has_peer
from ..peers.macropixel import count_votes_by_torch
from ..timing import Case, Measurement, Peer, Rounds, Runner
from .macropixel import voting_peer

#: Takes `device` and `n_jobs` by name.
type _DeviceJob = Callable[..., ArrayLike]

# The numbers of gallery images and of probes.
_MATCHING_SIZES = (PIE_GALLERY, PIE_PROBES), (200, 200), (PIE_GALLERY, 1)


def describe_gpu() -> str:
    """Name the GPU."""
    return choose_device("cuda").kernels("runtime").describe()


def time_gpu(runner: Runner) -> Iterator[Measurement]:
    """Time each job that has CUDA kernels."""
    is_simulated = choose_device("cuda").kernels("runtime").IS_SIMULATED
    if is_simulated and not runner.quick:
        raise InputError(
            "The CUDA simulator would take days, and its times mean nothing. Use --quick."
        )

    def beside_cpu(title: str, job: _DeviceJob) -> Case:
        on_gpu, on_cpu = (partial(job, device=d, n_jobs=runner.n_threads) for d in ("cuda", "cpu"))
        case = Case(title, on_gpu, Peer("our CPU kernels", on_cpu, 1))
        return case._replace(rounds=Rounds(1)) if is_simulated else case

    side, sizes = (9, [(3, 2)]) if runner.quick else (32, list(_MATCHING_SIZES))
    grid = Grid.checked((side, side), 4, 2, 1)
    for n_gallery, n_probes in runner.track(sizes):
        gallery, _, probes = orl_workload(side, side, n_gallery)
        workload = Workload(gallery, np.arange(n_gallery) % PIE_PEOPLE, probes[:n_probes])
        title = f"Macropixel fit and predict, {side}x{side}, {n_gallery} x {n_probes}"
        case = beside_cpu(title, partial(_score, MacropixelClassifier, workload, weights=None))
        row, _ = runner.measure(case)
        n_comparisons = n_gallery * n_probes * grid.n_locations * grid.n_shifts
        row.note = f"{n_comparisons / row.seconds:.1e} comparisons a second."
        yield row
        if has_peer("torch", "torch"):
            job = partial(count_votes_by_torch, *workload, grid, "cpu" if is_simulated else "cuda")
            yield runner.measure(case._replace(peer=voting_peer("PyTorch bmm + max", job)))[0]
    jobs = _other_jobs(runner.quick)
    yield from runner.measure_all([beside_cpu(title, job) for title, job in jobs.items()])


def _other_jobs(quick: bool) -> dict[str, _DeviceJob]:
    side, n_images = (12, 3) if quick else (32, 2000)
    gallery, people, probes = orl_workload(side, side, n_images)
    people = np.array([0, 0, 1]) if quick else people
    workload = Workload(gallery, people, probes)
    rows = [images.reshape(n_images, -1) for images in (gallery, probes)]
    histograms = rows[0][:, : 12 * (2 if quick else 25)].reshape(n_images, -1, 12).astype("f")
    fewer = {"channels": "aligned"} if quick else {}
    weighted = MacropixelClassifier(stride=4 if quick else 1, n_repeats=2 if quick else 100)
    jobs: dict[str, _DeviceJob] = {
        "Learning weights": lambda **at: weighted.set_params(**at).fit(gallery, people).weights_,
        "Fused fit and predict": partial(_score, FusedMacropixelClassifier, workload, **fewer),
        "Dense LBP fit and predict": partial(_score, DenseLBPClassifier, workload),
        "LBP": lambda **at: LocalBinaryPattern(**at).fit_transform(gallery),
        "Shepard": partial(pairwise_shepard, *rows),
        "EMD": partial(pairwise_emd_hat, histograms),
    }
    return {f"{name}, {n_images} images": job for name, job in jobs.items()}


def _score(kind: type, workload: Workload, **parameters: object) -> ArrayLike:
    model = kind(**parameters).fit(workload.gallery, workload.people)
    return model.decision_function(workload.probes)
