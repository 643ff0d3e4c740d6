"""Progress through a list of jobs."""

from collections.abc import Collection, Iterator

from mpxface._utils.progress import ProgressCallback


def track[Item](
    items: Collection[Item], progress: ProgressCallback | None, stage: str
) -> Iterator[Item]:
    """Yield each item, having reported the share of them that is done."""
    for n_done, item in enumerate(items):
        if progress:
            progress(stage, n_done / len(items))
        yield item
