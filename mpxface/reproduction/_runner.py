"""Run a paper's experiments: plan them, compute what is not stored, and fill in the tables."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from mpxface._utils.progress import ProgressCallback
from mpxface.reproduction._cache import ResultCache
from mpxface.reproduction._papers import find_paper
from mpxface.reproduction._report import Report

if TYPE_CHECKING:
    from mpxface._utils.typing import DaskClient


def reproduce(
    paper: str,
    tables: str | int | Iterable[str | int] = (),
    *,
    splits: int | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    device: str = "cpu",
    cache: str | os.PathLike[str] | None = None,
    recompute: bool = False,
    client: "DaskClient | None" = None,  # noqa: UP037 (for `inspect.signature`)
    progress: ProgressCallback | None = None,
) -> Report:
    """Run a paper's experiments, as ``mpxface reproduce`` does.

    Data is looked for in ``MPXFACE_DATA`` and the download cache. Cells whose data is missing are
    left empty. See ``docs/reproduction.md``.

    Parameters
    ----------
    paper : {"macropixel", "som-gmm", "sparse-binary", "emd-lpp", "pose"}
    tables : str, int or iterable of them, optional
        Their names. By default all the paper's own, without our further ones.
    splits : int, optional
        Run only the first so many splits of each experiment, for a quick look.
    seed : int, default=0
        Seeds the random splits, the disturbances and the estimators.
    n_jobs : int, optional
        The threads of each unit of work; by default, all the cores that are allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Given to the estimators that take one.
    cache : path-like, optional
        The folder in which results are kept. By default it is in the user's cache folder.
    recompute : bool, default=False
        Replace the kept results instead of using them.
    client : dask.distributed.Client, optional
        A cluster whose workers have the same data. See ``docs/cluster.md``.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    Report

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report = reproduce("som-gmm", 3, splits=1, cache=folder)
    >>> cell = report.tables["3"]["8x10", "box"]
    >>> cell.published, cell.splits, cell.quick
    (2.25, 1, True)
    """
    # Imported here so that the experiments can be listed without Numba and scikit-learn.
    from mpxface._compute.threads import count_threads
    from mpxface._utils.validation import check_device, check_integer
    from mpxface.reproduction._measures import measure_units
    from mpxface.reproduction._models import takes_device
    from mpxface.reproduction._tables import fill_table, read_published
    from mpxface.reproduction._units import make_plan

    declared = find_paper(paper)
    check_device(device)
    count_threads(n_jobs)
    chosen = declared.select([tables] if isinstance(tables, str | int | float) else tables)
    splits = None if splits is None else check_integer("splits", splits, 1)
    seed = check_integer("seed", seed, 0, 2**32 - 1)
    experiments = dict.fromkeys(each for table in chosen for each in table.cells().values())
    plan = make_plan(experiments, splits, seed, n_jobs, device)
    estimators = (unit.make_estimator() for unit in plan.units)
    if device != "cpu" and plan.units and not any(map(takes_device, estimators)):
        warnings.warn("None of these methods takes a device, so they run on the CPU.", stacklevel=2)

    folder = Path(cache).expanduser() if cache else user_cache_path("mpxface") / "results"
    kept, keys = ResultCache(folder), set(plan.keys.values())
    reused = {} if recompute else {key: found for key in keys if (found := kept.get(key))}
    units = [rest for unit in plan.units if (rest := unit.without(reused)).keys]
    computed = {}
    for key, result in measure_units(units, client, progress or (lambda stage, fraction: None)):
        kept.put(key, result)
        computed[key] = result

    published = read_published(declared.name)
    reports = {
        table.name: fill_table(table, published.get(table.name), plan, reused | computed, reused)
        for table in chosen
    }
    return Report(declared.name, declared.citation, reports, len(computed), len(reused), folder)
