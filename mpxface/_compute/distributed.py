"""Spread work over a Dask cluster, sending what all tasks share to each worker once.

Tasks are sent to named workers, since Dask's own placement would drop and copy a gallery again as
workers fall idle. Everything travels as bytes, so the scheduler needs no mpxface.
"""

import asyncio
import collections
import contextlib
import itertools
import logging
import operator
import pickle
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass
from importlib import metadata

from mpxface._utils.typing import DaskClient, DaskFuture
from mpxface.exceptions import ClusterError, MpxfaceError

_CONNECT_SECONDS = 3
# A worker has its next task at hand when it finishes one.
_TASKS_PER_WORKER = 2
# How many results per worker may wait behind a slow one.
_BACKLOG_PER_WORKER = 8
_MOST_LOSSES = 5

# A task uses all of its worker's threads.
_working = threading.Lock()


@contextlib.contextmanager
def connect(address: str | None) -> Iterator[DaskClient | None]:
    """Yield a client of the scheduler at an address, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ClusterError(
            "A scheduler needs mpxface's dask extra: pip install 'dask[distributed]'"
        ) from error
    with contextlib.ExitStack() as stack:
        # Dask logs a traceback for each thing that we retry, or report in one line.
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable(logging.ERROR)
        address = address.strip().rstrip("/")
        try:
            asyncio.run(asyncio.wait_for(_check_scheduler(address), _CONNECT_SECONDS))
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Mismatched versions")
                client = Client(address, set_as_default=False)
        # Dask raises many kinds of error for an address that it cannot use.
        except Exception as error:
            raise ClusterError(
                f"No Dask scheduler answers at {address!r}. Start one with 'dask scheduler', and "
                "give the address that it prints after 'Scheduler at', such as tcp://127.0.0.1:8786."
            ) from error
        yield stack.enter_context(contextlib.closing(client))


async def _check_scheduler(address: str) -> None:
    """Raise unless a scheduler answers. A client would wait for ever on a dashboard's port."""
    from distributed import Security, rpc

    async with rpc(address, connection_args=Security().get_connection_args("client")) as server:
        if (await server.identity())["type"] != "Scheduler":
            raise ConnectionError(address)


def count_workers(client: DaskClient) -> int:
    """Return how many workers there are, or 1 while there are none."""
    return max(1, len(_threads_by_worker(client)))


def map_on[Item, Result](
    client: DaskClient,
    work: Callable[[Item, int], Result],
    items: Iterable[Item],
    in_order: bool = True,
) -> Iterator[tuple[Item, Result]]:
    """Yield each item once with `work(item, n_threads)`, reading only a few items ahead.

    What a lost worker had not handed in goes to another. Warnings are given again here.
    """
    with contextlib.closing(_Dispatcher(client, work)) as dispatcher:
        waiting, n_yielded = map(_RemoteTask, itertools.count(), items), 0
        finished: dict[int, _RemoteTask[Item]] = {}
        while dispatcher.dispatch(waiting, len(finished)) or finished:
            finished |= {task.number: task for task in dispatcher.collect()}
            while (number := n_yielded if in_order else min(finished, default=-1)) in finished:
                task, n_yielded = finished.pop(number), n_yielded + 1
                result, notices = pickle.loads(task.answer)
                for notice in notices:
                    warnings.warn(notice, stacklevel=2)
                yield task.item, result


@dataclass
class _RemoteTask[Item]:
    """One item, and how far it has got on the cluster."""

    number: int
    item: Item
    worker: str = ""
    inputs: DaskFuture | None = None
    answer: bytes = b""
    n_losses: int = 0


@dataclass(frozen=True)
class _RemoteFunction[Item]:
    """What a worker holds for the length of a run."""

    work: Callable[[Item, int], object]
    version: str

    def __call__(self, item: bytes, n_threads: int) -> bytes:
        if (own := metadata.version("mpxface")) != self.version:
            raise ClusterError(f"mpxface is {own}. Install {self.version} there too.")
        with _working, warnings.catch_warnings(record=True) as caught:
            result = self.work(pickle.loads(item), n_threads)
        return _dump((result, [each.message for each in caught]))


class _Dispatcher[Item]:
    """Keeps every worker supplied with tasks, and takes back those of any that goes."""

    def __init__(self, client: DaskClient, work: Callable[[Item, int], object]) -> None:
        self._client = client
        self._pickled = _dump(_RemoteFunction(work, metadata.version("mpxface")))
        self._functions: dict[str, tuple[DaskFuture, DaskFuture]] = {}
        self._running: dict[DaskFuture, _RemoteTask[Item]] = {}
        self._ready: list[_RemoteTask[Item]] = []
        self._changed = threading.Event()
        self._has_warned = False

    def dispatch(self, waiting: Iterator[_RemoteTask[Item]], n_unyielded: int) -> bool:
        """Hand out as many tasks as there is room for, and tell whether any are unfinished."""
        threads = _threads_by_worker(self._client)
        for future, task in list(self._running.items()):
            if task.worker not in threads:
                self._requeue(self._running.pop(future))
        if not threads and not (self._ready or self._take(waiting)):
            return False
        if not threads and not self._has_warned:
            self._has_warned = True
            warnings.warn("The cluster has no workers. Waiting for one.", stacklevel=3)
        has_room = n_unyielded < _BACKLOG_PER_WORKER * len(threads)
        loads = collections.Counter(task.worker for task in self._running.values())
        for load, worker in itertools.product(range(_TASKS_PER_WORKER), threads):
            if loads[worker] <= load and (self._ready or (has_room and self._take(waiting))):
                self._send(self._ready.pop(0), worker, threads[worker])
        return bool(self._running or self._ready)

    def collect(self) -> Iterator[_RemoteTask[Item]]:
        """Wait a moment, and yield the tasks that have their answers."""
        from distributed import KilledWorker

        self._changed.wait(1)
        self._changed.clear()
        for future in [each for each in self._running if each.done()]:
            task = self._running.pop(future)
            try:
                task.answer, task.inputs = future.result(), None
            except CancelledError, KilledWorker:
                self._requeue(task)
            except ModuleNotFoundError as error:
                raise ClusterError(
                    f"The worker {task.worker} lacks the module {error.name}. Install it there."
                ) from error
            except MpxfaceError as error:
                error.args = (f"On the worker {task.worker}: {error}",)
                raise
            else:
                yield task

    def close(self) -> None:
        """Let go of everything on the cluster, even if a traceback keeps this object alive."""
        self._running.clear()
        self._functions.clear()

    def _take(self, waiting: Iterator[_RemoteTask[Item]]) -> bool:
        self._ready += itertools.islice(waiting, 1)
        return bool(self._ready)

    def _send(self, task: _RemoteTask[Item], worker: str, n_threads: int) -> None:
        client, task.worker = self._client, worker
        here = {"workers": [worker], "pure": False}
        try:
            if worker not in self._functions:
                pickled = client.scatter(self._pickled, [worker], hash=False)
                self._functions[worker] = pickled, client.submit(pickle.loads, pickled, **here)
            task.inputs = client.scatter(_dump(task.item), [worker], hash=False)
            function = self._functions[worker][1]
            future = client.submit(operator.call, function, task.inputs, n_threads, **here)
        except CancelledError, OSError:
            self._requeue(task)
        else:
            self._running[future] = task
            changed = self._changed
            future.add_done_callback(lambda _: changed.set())

    def _requeue(self, task: _RemoteTask[Item]) -> None:
        self._functions.pop(task.worker, None)
        task.n_losses += 1
        if task.n_losses == _MOST_LOSSES:
            raise ClusterError(
                f"{_MOST_LOSSES} workers in turn were lost with the same task. See their logs; "
                "they may need more memory."
            )
        self._ready.append(task)


def _threads_by_worker(client: DaskClient) -> dict[str, int]:
    if not hasattr(client, "nthreads"):
        raise ClusterError(f"client must be a dask.distributed.Client, not {client!r}.")
    with contextlib.suppress(OSError, CancelledError):
        if client.status == "running":
            return client.nthreads()
    raise ClusterError("The connection to the Dask scheduler is lost. Check that it still runs.")


def _dump(value: object) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(value)
