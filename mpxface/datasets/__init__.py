"""Load labelled faces, and split them into galleries and probes."""

from mpxface.datasets.faces import Faces
from mpxface.datasets.fixed import fixed_split
from mpxface.datasets.loading import load, load_orl
from mpxface.datasets.protocols import protocol_splits
from mpxface.datasets.registry import REGISTRY, RegisteredSet
from mpxface.datasets.splits import Split, make_splits

__all__ = [
    "REGISTRY",
    "Faces",
    "RegisteredSet",
    "Split",
    "fixed_split",
    "load",
    "load_orl",
    "make_splits",
    "protocol_splits",
]
