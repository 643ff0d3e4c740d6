"""The runner, which times a job of ours and its peer fairly on a noisy machine."""

import math
import platform
import time
import tracemalloc
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import joblib
import numpy as np
from llvmlite import binding
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from mpxface._utils.progress import ProgressCallback
from mpxface.kernels.simd import LANES

from . import track
from .peers.opencv import opencv_threads

#: Growth is the time on this many times the input, over the time itself.
GROWTH = 10

#: What a job returns: scores, names, a fitted model or anything else.
type Answer = Any
type Job = Callable[[], Answer]


class Peer(NamedTuple):
    """Another way to do a job of ours."""

    name: str
    job: Job
    #: The share of the answers that must agree. None if it is not quite the same method.
    required_agreement: float | None = None
    #: Takes our answer and the peer's, and says which parts agree, or what share of them.
    compare: Callable[[Answer, Answer], ArrayLike] = np.equal


class Rounds(NamedTuple):
    """How often to repeat a case: after `least` rounds, none starts once `seconds` are spent."""

    most: int
    least: int = 2
    seconds: float = math.inf


_USUAL_ROUNDS = Rounds(15, seconds=5)


@dataclass
class Measurement:
    """One row of ``mpxface bench``. Times are each side's best."""

    suite: str
    case: str
    threads: int
    seconds: float
    peer: str | None = None
    peer_seconds: float | None = None
    #: The share of answers that are the same on both sides.
    agreement: float | None = None
    required_agreement: float = 1.0
    note: str = ""
    #: What we allocated at once or, for a command, its process's resident size.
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


@dataclass(frozen=True)
class Runner:
    """Times one suite's cases, with BLAS, OpenMP and OpenCV held to `n_threads` on both sides."""

    suite: str
    n_threads: int
    #: Whether to use small inputs, whose times mean little.
    quick: bool
    progress: ProgressCallback
    #: The methods to time, if not all.
    methods: Sequence[str] = ()

    def measure(
        self, title: str, job: Job, peer: Peer | None = None, rounds: Rounds = _USUAL_ROUNDS
    ) -> Measurement:
        """Time a job of ours, and any peer beside it."""
        return self.measure_with_answers(title, job, peer, rounds)[0]

    def measure_with_answers(
        self, title: str, job: Job, peer: Peer | None, rounds: Rounds
    ) -> tuple[Measurement, list[Answer]]:
        """Also return our answer, followed by any peer's."""
        with opencv_threads(self.n_threads), threadpool_limits(self.n_threads):
            seconds, answers = _best_times([job, peer.job] if peer else [job], rounds)
        row = Measurement(self.suite, title, self.n_threads, seconds[0])
        if peer:
            row.peer, row.peer_seconds = peer.name, seconds[1]
            if peer.required_agreement is not None:
                row.required_agreement = peer.required_agreement
                row.agreement = float(np.mean(np.asarray(peer.compare(*answers))))
        return row, answers

    def track[Item](self, items: Collection[Item]) -> Iterator[Item]:
        """Yield each item, and show the suite's progress through them."""
        return track(items, self.progress, f"Timing {self.suite}")


def _best_times(jobs: Sequence[Job], rounds: Rounds) -> tuple[list[float], list[Answer]]:
    """Return each job's best time, and its answer.

    The jobs take turns, so that a slow spell of the machine falls on all of them. Noise only ever
    adds time, so the best round says most about the code.
    """
    times: list[list[float]] = [[] for _ in jobs]
    answers: list[Answer] = [None] * len(jobs)
    for n_done in range(rounds.most):
        if n_done >= rounds.least and sum(map(sum, times)) > rounds.seconds:
            break
        for number, job in enumerate(jobs):
            start = time.perf_counter()
            answers[number] = job()
            times[number].append(time.perf_counter() - start)
    return [min(each) for each in times], answers


def trace_memory(job: Job) -> float:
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
