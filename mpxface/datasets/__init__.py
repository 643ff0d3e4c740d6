"""Load labelled faces, and split them into galleries and probes."""

from mpxface._io.registered import NETWORKS, REGISTRY, RegisteredSet
from mpxface.datasets._faces import Faces
from mpxface.datasets._loading import load, load_orl
from mpxface.datasets._protocols import fixed_split, protocol_splits
from mpxface.datasets._splits import Split, make_splits

__all__ = [
    "NETWORKS",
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
