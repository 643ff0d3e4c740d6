"""Read photos on several threads, in order."""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence

from mpxface._compute.threads import in_batches, stream
from mpxface._io.photo import Photo
from mpxface._utils.progress import Meter, ProgressCallback

#: The most that is sent to a cluster as one task.
TASK_PHOTOS, TASK_BYTES = 32, 2**25


def read_each[T](
    read: Callable[[Photo], T], photos: Iterable[Photo], n_threads: int
) -> Generator[T]:
    """Yield `read(photo)` for each photo, while only a few are in memory."""
    # An archive is quick only when one thread reads it in order.
    return stream(read, map(Photo.unpacked, photos), n_threads, lambda photo: photo.held_bytes)


def read_all[T](
    read: Callable[[Photo], T],
    photos: Sequence[Photo],
    n_threads: int,
    progress: ProgressCallback | None = None,
    stage: str = "",
) -> list[T]:
    """Return `read(photo)` for each photo, and report the progress."""
    meter, results = Meter(progress, stage, len(photos)), []
    for result in read_each(read, photos, n_threads):
        results.append(result)
        meter.advance(1)
    return results


def in_tasks(photos: Iterable[Photo]) -> Iterator[list[Photo]]:
    """Yield batches of photos that hold their files' bytes, for a cluster that lacks the disk."""
    buffered = map(Photo.buffered, photos)
    return in_batches(buffered, TASK_PHOTOS, math.inf, Photo.count_bytes, TASK_BYTES)
