"""Time one of our functions beside one peer's."""

import importlib.util
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.datasets import load_orl

from .timing import Measurement, race


class Duel(NamedTuple):
    """Two functions that do one job.

    Attributes
    ----------
    case, peer : str
    ours, theirs : callable
    required : float, optional
        The share of their answers that must agree. None if they are not quite the same method.
    agree : callable
        Says which of the two sides' answers do.
    truth : ndarray, optional
        The right answers, for a note of each side's errors.
    """

    case: str
    peer: str
    ours: Callable[[], Any]
    theirs: Callable[[], Any]
    required: float | None = None
    agree: Callable[[Any, Any], Any] = np.equal
    truth: NDArray[Any] | None = None


def run_duels(
    suite: str, duels: Sequence[Duel], n_threads: int, report: ProgressCallback, n_rounds: int = 15
) -> Iterator[Measurement]:
    """Time each, with BLAS and OpenMP held to the same threads as we are."""
    meter = Meter(report, f"Timing {suite}", len(duels))
    for case, peer, ours, theirs, required, agree, truth in duels:
        with threadpool_limits(n_threads):
            (seconds, answers), (peer_seconds, expected) = race(
                [ours, theirs], n_rounds, most_seconds=5
            )
        agreement = None if required is None else float(np.mean(agree(answers, expected)))
        note = ""
        if truth is not None:
            errors = np.mean(answers != truth), np.mean(expected != truth)
            note = f"we err on {errors[0]:.1%}, and {peer} on {errors[1]:.1%}."
        yield Measurement(
            suite, case, n_threads, seconds, peer, peer_seconds, agreement, required or 1, note
        )
        meter.advance(1)


def has_peer(module: str, package: str) -> bool:
    """Tell whether an optional peer is installed, and warn if not."""
    if not (found := importlib.util.find_spec(module) is not None):
        warnings.warn(f"Skipped a comparison that needs: pip install {package}", stacklevel=3)
    return found


def embedded_task(
    width: int, height: int, n_images: int
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return a gallery, its people, and probes of the same people in the same order."""
    images, labels = load_orl(image_shape=(height, width), return_X_y=True)
    # Rolled copies stand in for further faces.
    images = np.concatenate([np.roll(images, i, axis=2) for i in range(-(-n_images // 200))])
    gallery, probes = (np.ascontiguousarray(images[first::2][:n_images]) for first in (0, 1))
    return gallery, np.resize(labels[::2], n_images), probes


def fit_and_predict(model: Any, gallery: Any, people: Any, probes: Any) -> Callable[[], Any]:
    """Return a function that does both with a new copy of a model."""
    return lambda: clone(model).fit(gallery, people).predict(probes)
