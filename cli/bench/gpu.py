"""The GPU beside the CPU and beside PyTorch. Every time is from NumPy arrays to NumPy arrays."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface import DenseLBPClassifier, FusedMacropixelClassifier, MacropixelClassifier
from mpxface._compute.devices import choose_device
from mpxface._compute.threads import count_threads
from mpxface._estimators.macropixel.grid import Grid
from mpxface._utils.progress import ProgressCallback
from mpxface.exceptions import InputError
from mpxface.features import LocalBinaryPattern
from mpxface.metrics import pairwise_emd_hat, pairwise_shepard

from .duels import Duel, embedded_task, has_peer, run_duels
from .peers import REQUIRED_VOTE_AGREEMENT, vote_agreement
from .timing import Measurement

_PIE_PEOPLE = 68
# How many similarities PyTorch makes before it takes their maximum.
_PEER_SIMILARITIES = 2**28


def describe_gpu() -> str:
    """Name the GPU."""
    return choose_device("cuda").kernels("runtime").describe()


def time_gpu(n_jobs: int | None, quick: bool, report: ProgressCallback) -> Iterator[Measurement]:
    """Time each job that has CUDA kernels."""
    is_simulated = choose_device("cuda").kernels("runtime").IS_SIMULATED
    if is_simulated and not quick:
        raise InputError(
            "The CUDA simulator would take days, and its times mean nothing. Use --quick."
        )
    n_threads, n_rounds = count_threads(n_jobs), 1 if is_simulated else 15
    side, sizes = (9, [(3, 2)]) if quick else (32, [(8840, 2714), (200, 200), (8840, 1)])
    for n_gallery, n_probes in sizes:
        gallery, _, probes = embedded_task(side, side, n_gallery)
        task = gallery, np.arange(n_gallery) % _PIE_PEOPLE, probes[:n_probes]
        grid = Grid.checked((side, side), 4, 2, 1)
        case = f"Macropixel fit and predict, {side}x{side}, {n_gallery} x {n_probes}"
        duels = [_against_cpu(case, _scorer(MacropixelClassifier, task, weights=None), n_jobs)]
        if has_peer("torch", "torch"):
            peer = functools.partial(
                _votes_by_torch, *task, grid, "cpu" if is_simulated else "cuda"
            )
            name = "PyTorch bmm + max"
            duels += [
                Duel(case, name, duels[0].ours, peer, REQUIRED_VOTE_AGREEMENT, vote_agreement)
            ]
        n_comparisons = n_gallery * n_probes * grid.n_locations * grid.n_shifts
        first, *others = run_duels("cuda", duels, n_threads, report, n_rounds)
        note = f"{n_comparisons / first.seconds:.1e} comparisons a second."
        yield from (dataclasses.replace(first, note=note), *others)
    yield from run_duels("cuda", _other_duels(n_jobs, quick), n_threads, report, n_rounds)


def _other_duels(n_jobs: int | None, quick: bool) -> list[Duel]:
    side, n_images = (12, 3) if quick else (32, 2000)
    gallery, people, probes = embedded_task(side, side, n_images)
    people = np.array([0, 0, 1]) if quick else people
    task = gallery, people, probes
    rows = [images.reshape(n_images, -1) for images in (gallery, probes)]
    histograms = rows[0][:, : 12 * (2 if quick else 25)].reshape(n_images, -1, 12).astype("f")
    fewer = {"channels": "aligned"} if quick else {}
    weighted = MacropixelClassifier(stride=4 if quick else 1, n_repeats=2 if quick else 100)
    jobs: dict[str, Callable[..., Any]] = {
        "Learning weights": lambda **at: weighted.set_params(**at).fit(gallery, people).weights_,
        "Fused fit and predict": _scorer(FusedMacropixelClassifier, task, **fewer),
        "Dense LBP fit and predict": _scorer(DenseLBPClassifier, task),
        "LBP": lambda **at: LocalBinaryPattern(**at).fit_transform(gallery),
        "Shepard": functools.partial(pairwise_shepard, *rows),
        "EMD": functools.partial(pairwise_emd_hat, histograms),
    }
    return [_against_cpu(f"{name}, {n_images} images", job, n_jobs) for name, job in jobs.items()]


def _scorer(kind: Any, task: tuple[Any, Any, Any], **parameters: Any) -> Callable[..., Any]:
    return lambda **at: kind(**parameters, **at).fit(*task[:2]).decision_function(task[2])


def _against_cpu(case: str, job: Callable[..., Any], n_jobs: int | None) -> Duel:
    on_gpu, on_cpu = (functools.partial(job, device=d, n_jobs=n_jobs) for d in ("cuda", "cpu"))
    return Duel(case, "our CPU kernels", on_gpu, on_cpu, required=1)


def _votes_by_torch(
    gallery: NDArray[Any], people: NDArray[np.intp], probes: NDArray[Any], grid: Grid, device: str
) -> NDArray[Any]:
    """Count votes with one batched matrix product per row of locations and batch of probes."""
    import torch

    size, shift, stride = grid.patch_size, grid.shift, grid.stride[1]

    def patches(images: NDArray[Any]) -> Any:
        """Return (top, left, image, pixel)."""
        windows = torch.tensor(images, device=device).float().unfold(1, size, 1).unfold(2, size, 1)
        return windows.permute(1, 2, 0, 3, 4).flatten(3)

    candidates, queries = torch.nn.functional.normalize(patches(gallery), dim=3), patches(probes)
    owners, n_columns = torch.tensor(people, device=device), grid.shape[1]
    step = max(1, _PEER_SIMILARITIES // (n_columns * grid.n_shifts * len(gallery)))
    votes = torch.zeros((len(probes), people.max() + 1), device=device)
    for top in grid.corners(0):
        windows = candidates[top - shift : top + shift + 1].unfold(1, 2 * shift + 1, stride)
        windows = windows.permute(1, 0, 4, 2, 3).reshape(n_columns, -1, size * size)
        row = queries[top, shift::stride][:n_columns]
        for start in range(0, len(probes), step):
            nearest = torch.bmm(row[:, start : start + step], windows.mT).argmax(dim=2).T
            winners = owners[nearest % len(gallery)]
            votes[start : start + step].scatter_add_(1, winners, votes.new_ones(winners.shape))
    return votes.cpu().numpy()
