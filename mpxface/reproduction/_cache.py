"""Keep each experiment's result in a file that is named after all that decides it."""

import functools
import hashlib
import json
import sys
import warnings
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from mpxface._io.saving import replacing

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("cv2", "llvmlite", "numba", "numpy", "PIL", "pywt", "scipy", "sklearn")


class ExperimentResult(NamedTuple):
    """An experiment's numbers, and how many splits they come from."""

    values: list[float]
    splits: int


def make_key(*parts: object) -> str:
    """Return a hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


# Read on import, since a file that is edited later is not the code that runs. What the papers'
# declarations say is in each key already.
_CODE_HASHES = {
    path.relative_to(_PACKAGE).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
    for path in _PACKAGE.rglob("*.py")
    if path.parent.name != "_papers"
}


@functools.cache
def code_digest() -> str:
    """Return a hash of mpxface's source and of the versions of the libraries that compute."""
    providers = metadata.packages_distributions()
    versions = {
        name: metadata.version(name) for module in _LIBRARIES for name in providers.get(module, ())
    }
    return make_key(_CODE_HASHES, versions, sys.version_info[:2])


class ResultCache:
    """A folder of results, which any number of runs can share."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._has_warned = False

    def get(self, key: str) -> ExperimentResult | None:
        """Return a result, or None if it is absent or damaged."""
        try:
            entry = json.loads((self.folder / f"{key}.json").read_bytes())
            result = ExperimentResult(*entry["outcome"])
            return result if entry["check"] == make_key(key, result) else None
        except OSError, ValueError, LookupError, TypeError:
            return None

    def put(self, key: str, result: ExperimentResult) -> None:
        """Write a result whole or not at all. A run goes on if it cannot be written."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(self.folder / f"{key}.json") as draft:
                draft.write_text(json.dumps({"outcome": result, "check": make_key(key, result)}))
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                warnings.warn(
                    f"Cannot keep results in {self.folder} ({error.strerror}), so this run cannot "
                    "be resumed. Choose another `cache`.",
                    stacklevel=2,
                )
