"""``mpxface bench``.

`speed` holds the suites that `timing` runs, and `errors` the tables of ``--errors``. Both measure
mpxface beside `peers`, which do the same jobs with other libraries.
"""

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
