"""Time rival functions fairly on a noisy machine."""

import contextlib
import math
import platform
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import joblib
from llvmlite import binding
from threadpoolctl import threadpool_limits

from mpxface._utils.opencv import import_opencv
from mpxface.kernels.simd import LANES


@dataclass(frozen=True)
class Measurement:
    """One row of ``mpxface bench``.

    Attributes
    ----------
    suite, case : str
    threads : int
    seconds : float
        Our best time.
    peer : str, optional
    peer_seconds : float, optional
    agreement : float, optional
        The share of answers that are the same on both sides.
    required_agreement : float
        Below this, the two sides did not compute the same thing.
    note : str
    peak_megabytes : float, optional
        What we allocated at once or, for a command, its process's resident size.
    growth : float, optional
        How many times as long we take on ten times the input.
    """

    suite: str
    case: str
    threads: int
    seconds: float
    peer: str | None = None
    peer_seconds: float | None = None
    agreement: float | None = None
    required_agreement: float = 1.0
    note: str = ""
    peak_megabytes: float | None = None
    growth: float | None = None

    @property
    def speedup(self) -> float | None:
        """How many times faster we were than the peer."""
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def disagrees(self) -> bool:
        """Whether the answers were compared and found to differ."""
        return self.agreement is not None and self.agreement < self.required_agreement


def race(
    rivals: Sequence[Callable[[], Any]],
    n_rounds: int,
    most_seconds: float = math.inf,
    least_rounds: int = 2,
) -> list[tuple[float, Any]]:
    """Return each function's best time and its answer.

    The functions take turns, so that a slow spell of the machine falls on all of them. Noise only
    ever adds time, so the best round says most about the code. After `least_rounds`, none
    starts once `most_seconds` are spent.
    """
    times: list[list[float]] = [[] for _ in rivals]
    answers: list[Any] = [None] * len(rivals)
    for n_done in range(n_rounds):
        if n_done >= least_rounds and sum(map(sum, times)) > most_seconds:
            break
        for number, rival in enumerate(rivals):
            start = time.perf_counter()
            answers[number] = rival()
            times[number].append(time.perf_counter() - start)
    return list(zip(map(min, times), answers, strict=True))


@contextlib.contextmanager
def on_threads(n_threads: int) -> Iterator[None]:
    """Hold BLAS, OpenMP and OpenCV to the same threads as we are."""
    cv2 = import_opencv()
    original = cv2.getNumThreads()
    cv2.setNumThreads(n_threads)
    try:
        with threadpool_limits(n_threads):
            yield
    finally:
        cv2.setNumThreads(original)


def trace_memory(job: Callable[[], Any]) -> float:
    """Return the most megabytes that a job holds at once in arrays and Python objects."""
    tracemalloc.start()
    try:
        job()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def describe_machine() -> str:
    """Name the processor, its usable cores and its vector width."""
    return (
        f"{platform.machine()} ({binding.get_host_cpu_name()}), {joblib.cpu_count()} cores, "
        f"{32 * LANES}-bit vectors"
    )
