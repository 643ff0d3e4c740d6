"""Replace a file in one step."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield where to write a draft, which takes the file's place unless an error is raised."""
    with tempfile.TemporaryDirectory(prefix=".mpxface-", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        draft.replace(path)
