"""A row of a table, and the warning that stands in for one whose data is missing."""

import warnings

type Row = dict[str, str | float | None]


def warn_skipped(title: str, *files: str) -> None:
    """Say which data files a row needs."""
    warnings.warn(f"Skipped {title}: it needs {' and '.join(files)} in MPXFACE_DATA.", stacklevel=3)
