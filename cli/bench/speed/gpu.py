"""The GPU beside the CPU and beside PyTorch. Every time is from NumPy arrays to NumPy arrays."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mpxface import DenseLBPClassifier, FusedMacropixelClassifier, MacropixelClassifier
from mpxface._compute.devices import choose_device
from mpxface._estimators.macropixel.grid import Grid
from mpxface.exceptions import InputError
from mpxface.features import LocalBinaryPattern
from mpxface.metrics import pairwise_emd_hat, pairwise_shepard

from ..inputs import Workload, orl_workload
from ..peers import has_peer
from ..peers.macropixel import count_votes_by_torch
from ..timing import Measurement, Peer, Rounds, Runner
from .macropixel import PIE, Setup, voting_peer

#: Takes `device` and `n_jobs` by name.
type _DeviceJob = Callable[..., ArrayLike]

_MATCHING = PIE, Setup(), replace(PIE, n_probes=1)
_QUICK = Setup(9, 9, n_gallery=3, n_probes=2, n_people=3)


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
    match = partial(_score, MacropixelClassifier, weights=None)
    workloads = {
        f"Macropixel fit and predict, {setup}": setup.workload()
        for setup in ([_QUICK] if runner.quick else _MATCHING)
    }
    jobs = {title: partial(match, workload) for title, workload in workloads.items()}
    rounds = Rounds(1 if runner.quick else 15, seconds=5)
    for title, job in runner.track((jobs | _other_jobs(runner.quick)).items()):
        on_gpu, on_cpu = (partial(job, device=d, n_jobs=runner.n_threads) for d in ("cuda", "cpu"))
        yield runner.measure(title, on_gpu, Peer("our CPU kernels", on_cpu, 1), rounds)
        if title in workloads and has_peer("torch", "torch"):
            gallery, people, probes = workloads[title]
            grid = Grid.checked(gallery.shape[1:], Setup.patch_size, Setup.shift, Setup.stride)
            device = "cpu" if is_simulated else "cuda"
            theirs = partial(count_votes_by_torch, gallery, people, probes, grid, device)
            yield runner.measure(title, on_gpu, voting_peer("PyTorch bmm + max", theirs), rounds)


def _other_jobs(quick: bool) -> dict[str, _DeviceJob]:
    side, n_images = (12, 3) if quick else (32, 2000)
    gallery, people, probes = orl_workload(side, side, n_images, n_images)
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
