"""Record what each of `identify`'s results came from, so that a stale one is never kept."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import IO, Any, NamedTuple, Self

from mpxface._io.saving import private
from mpxface.exceptions import InputError


class Origin(NamedTuple):
    """A photo's whole path, and what changes when its file, or its archive, is replaced."""

    path: str
    size: int = -1
    modified: int = 0
    changed: int = 0

    @classmethod
    def of(cls, file: str) -> Self:
        """Look at a photo as it is now."""
        path = os.path.realpath(file)
        for holder in Path(path), *Path(path).parents:
            with contextlib.suppress(OSError):
                found = holder.stat()
                return cls(path, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
        return cls(path)


class Origins:
    """A hidden file beside the results: the run's conditions, and then a line for each entry.

    Parameters
    ----------
    results : Path
    conditions : dict
        All that results depend on besides the photos, each under the words for it.
    """

    def __init__(self, results: Path, conditions: dict[str, Any]) -> None:
        self._results, self._conditions = results, conditions
        self._path = results.with_name(f".{results.name}.resume")
        self._by_entry: dict[str, Origin] = {}

    def load(self) -> None:
        """Read what an earlier run recorded, and raise unless its conditions were these."""
        try:
            with self._path.open("rb") as file:
                earlier = json.loads(file.readline())
                for line in file:
                    # A run that was killed may have left part of a line.
                    with contextlib.suppress(ValueError, TypeError):
                        key, *origin = json.loads(line)
                        self._by_entry[key] = Origin(*origin)
        except (FileNotFoundError, ValueError) as error:
            raise self.refusal(f"{self._path.name}, which says how it was made, is lost") from error
        for name, value in self._conditions.items():
            if earlier.get(name) != value:
                raise self.refusal(f"{name} has changed since it was written")

    def of(self, entry: str) -> Origin:
        """Return where an entry came from, or raise."""
        if (origin := self._by_entry.get(_key(entry))) is None:
            raise self.refusal("it has been edited since it was written")
        return origin

    def refusal(self, cause: str) -> InputError:
        """Return the error that says why the results cannot be taken up."""
        return InputError(f"Cannot resume {self._results}: {cause}. Name a new file.")

    def open(self, is_new: bool) -> IO[bytes]:
        """Start recording."""
        self._file = open(self._path, "wb" if is_new else "ab", 0, opener=private)  # noqa: SIM115
        if is_new:
            self._file.write(json.dumps(self._conditions).encode())
        return self._file

    def add(self, entry: str, origin: Origin) -> None:
        """Record an entry, before it is written."""
        self._file.write(f"\n{json.dumps([_key(entry), *origin])}".encode())


def _key(entry: str) -> str:
    return hashlib.sha256(entry.encode(errors="surrogatepass")).hexdigest()[:32]
