"""Run GIL-free kernels on plain threads.

Numba's own threading layers abort under concurrent calls or after a fork, depending on which one
a machine has. Threads that live for one call are safe in both cases.
"""

import collections
import contextlib
import functools
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from numbers import Integral

import joblib
import numba
from threadpoolctl import ThreadpoolController

from mpxface._utils.batches import batch_slices
from mpxface.exceptions import InputError

# A queue or a batch takes no more items once it holds this much.
_HELD_BYTES = 2**27


def count_threads(n_jobs: int | None) -> int:
    """Turn `n_jobs` into a number of threads.

    None means every core that the process is allowed; joblib lowers that in its workers through
    NUMBA_NUM_THREADS. Negative numbers count back from there, -1 being all of them.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    if n_jobs == 1:
        return 1
    n_cores = joblib.cpu_count()
    allowed = min(n_cores, numba.config.NUMBA_NUM_THREADS)
    if n_jobs is None:
        return allowed
    return min(n_jobs, n_cores) if n_jobs > 0 else max(1, allowed + 1 + n_jobs)


def limit_blas(n_jobs: int | None) -> contextlib.AbstractContextManager[object]:
    """Hold matrix products to `n_jobs` threads. The limit is process-wide, so None sets none."""
    if n_jobs is None:
        return contextlib.nullcontext()
    return _thread_pools().limit(limits=count_threads(n_jobs), user_api="blas")


_thread_pools = functools.cache(ThreadpoolController)


def stream[Task, Result](
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    n_threads: int,
    count_bytes: Callable[[Task], int] = lambda _: 0,
) -> Generator[Result]:
    """Yield `work(task)` in order, from threads that stay only a few tasks and bytes ahead."""
    if n_threads == 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(n_threads)
    pending: collections.deque[Future[Result]] = collections.deque()
    sizes: collections.deque[int] = collections.deque()
    try:
        for task in tasks:
            pending.append(pool.submit(work, task))
            sizes.append(count_bytes(task))
            while pending and (
                len(pending) > 4 * n_threads or pending[0].done() or sum(sizes) > _HELD_BYTES
            ):
                sizes.popleft()
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_batches[Task](
    items: Iterable[Task],
    size: int,
    seconds: float,
    count_bytes: Callable[[Task], int] = lambda _: 0,
    most_bytes: int = _HELD_BYTES,
) -> Iterator[list[Task]]:
    """Yield lists of up to `size` items, or of as many as come in about `seconds` or fit."""
    batch: list[Task] = []
    start, n_bytes = time.monotonic(), 0
    for item in items:
        batch.append(item)
        n_bytes += count_bytes(item)
        if len(batch) == size or time.monotonic() > start + seconds or n_bytes > most_bytes:
            yield batch
            batch, start, n_bytes = [], time.monotonic(), 0
    if batch:
        yield batch


def run_in_slices(work: Callable[[slice], None], length: int, step: int, n_threads: int) -> None:
    """Call `work` on slices that cover `length` items, each of `step` or at least one."""
    run_tasks(work, batch_slices(length, step), n_threads)


def run_tasks[Task](work: Callable[[Task], None], tasks: Iterable[Task], n_threads: int) -> None:
    """Call `work` on each task, using this thread and up to `n_threads - 1` others.

    An error or Ctrl-C lets the running tasks finish, drops the rest, and is raised here.
    """
    waiting = list(tasks)[::-1]
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            while not errors:
                try:
                    task = waiting.pop()
                except IndexError:
                    return
                work(task)
        except BaseException as error:
            errors.append(error)

    others = [threading.Thread(target=drain) for _ in range(min(n_threads, len(waiting)) - 1)]
    try:
        for other in others:
            other.start()
        drain()
    finally:
        waiting.clear()
    for other in others:
        other.join()
    if errors:
        raise errors[0]
