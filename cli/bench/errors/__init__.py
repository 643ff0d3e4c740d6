"""The tables of ``mpxface bench --errors``. They are named, not imported, to keep --help quick."""

import warnings

type Row = dict[str, str | float | None]

#: Each function takes `n_jobs`, `quick` and `progress`, and returns rows.
TABLES = {
    "accuracy": "accuracy:accuracy_table",
    "ablation": "accuracy:ablation_table",
    "groups": "groups:group_table",
    "networks": "accuracy:network_table",
    "news": "news:news_table",
    "open-set": "open_set:open_set_table",
    "robustness": "accuracy:robustness_table",
    "shortlist": "shortlist:shortlist_table",
}


def warn_skipped(title: str, *files: str) -> None:
    """Say which data files a row needs."""
    warnings.warn(f"Skipped {title}: it needs {' and '.join(files)} in MPXFACE_DATA.", stacklevel=3)


def networks_are_here(title: str) -> bool:
    """Tell whether both networks are on this machine, and warn if not. Nothing is downloaded."""
    from mpxface._io.registered import NETWORKS

    if missing := [entry.files[0] for entry in NETWORKS.values() if not entry.locate()]:
        warn_skipped(title, *missing)
    return not missing
