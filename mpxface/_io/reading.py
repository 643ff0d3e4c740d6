"""Read photos on several threads, in order."""

from collections.abc import Callable, Generator, Iterable, Sequence

from mpxface._compute.threads import stream
from mpxface._io.photo import Photo
from mpxface._utils.progress import Meter, ProgressCallback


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
