"""Find the files that experiments read, and tell whether their content is the same."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mpxface._io.folders import walk
from mpxface.datasets import REGISTRY, RegisteredSet
from mpxface.exceptions import DatasetUnavailableError
from mpxface.reproduction._experiments import DataSpec

_CAI = REGISTRY["cai-pie-32"].home
# Each one's title, where it comes from, and the names that it may have.
_UNREGISTERED = {
    "cai-pie-64": ("CMU PIE, Cai's crops at 64x64", _CAI, "PIE_64x64.mat"),
    "put": ("PUT", "its makers, a folder per person", "PUT.zip", "PUT"),
    "feret": ("Colour FERET", "NIST, decompressed", "colorferet.zip", "colorferet"),
    "orl-splits": ("Cai's splits of ORL", _CAI, "ORL_splits.zip", "ORL_splits"),
    "yale-splits": ("Cai's splits of Yale", _CAI, "Yale_splits.zip", "Yale_splits"),
    "pie-splits": ("Cai's splits of PIE", _CAI, "PIE_splits.zip", "PIE_splits"),
}
#: The registered sets, and the files that only these experiments read.
SOURCES = REGISTRY | {
    name: RegisteredSet(name, title, "", "", home, files)
    for name, (title, home, *files) in _UNREGISTERED.items()
}

_REDUCED = {"CroppedYale_48x42.zip": "A 42x48 reduction, in place of CroppedYale.zip at 168x192."}


class AvailableData(NamedTuple):
    """The data that can be used here unless files are `missing`, and what stands in for what."""

    data: DataSpec
    stand_ins: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()


def find_available(data: DataSpec) -> AvailableData:
    """Return `data` if its files are here, or else what stands in for it. Nothing is downloaded."""
    source = SOURCES[data.source]
    if (path := source.locate()) is None:
        if data.stand_in is None:
            return AvailableData(data, missing=(_needs(source),))
        other = find_available(data.stand_in)
        if other.missing:
            return AvailableData(data, missing=(_needs(source), *other.missing))
        title = SOURCES[other.data.source].title.partition(":")[0]
        note = f"{title}, in place of {_needs(source)}."
        return AvailableData(other.data, (note, *other.stand_ins))
    notes = [_REDUCED[path.name]] if path.name in _REDUCED else []
    if data.split_files and not SOURCES[data.split_files].locate():
        notes.append(f"Random splits, in place of {_needs(SOURCES[data.split_files])}.")
        data = replace(data, split_files=None)
    return AvailableData(replace(data, stand_in=None), tuple(notes))


def locate(name: str) -> Path:
    """Return a source's file or folder, or raise if this machine lacks it."""
    if (path := SOURCES[name].locate()) is None:
        raise DatasetUnavailableError(f"MPXFACE_DATA lacks {_needs(SOURCES[name])}.")
    return path


def source_digest(name: str) -> str:
    """Return a hash of a source's file, or of the names and bytes of its folder's files."""
    root, total = locate(name), hashlib.sha256()
    for path in sorted(map(Path, walk(root))) if root.is_dir() else [root]:
        total.update(ascii(path.relative_to(root).as_posix()).encode())
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()


def _needs(source: RegisteredSet) -> str:
    how = f"mpxface datasets --fetch {source.name}" if source.url else f"from {source.home}"
    return f"{source.files[0]} ({how})"
