"""The suites that ``mpxface bench`` times. They are named, not imported, to keep --help quick."""

from typing import NamedTuple


class Suite(NamedTuple):
    """Where to find a function that takes a `Runner` and returns measurements."""

    function: str
    summary: str
    #: By default whole jobs use every core, and kernels use one.
    uses_all_cores: bool = False


SUITES = {
    "matching": Suite("macropixel:time_matching", "fit + predict against NumPy"),
    "fused": Suite("macropixel:time_fused", "the fused classifier against plain macropixels"),
    "threads": Suite("macropixel:time_threads", "all cores against one", True),
    "splits": Suite("macropixel:time_splits", "a 350-split table against a fit per split", True),
    "thesis": Suite("macropixel:time_one_location", "the operation that Li's thesis times", True),
    "som": Suite("steps:time_som", "training a map against MiniSom"),
    "subspaces": Suite("steps:time_subspaces", "Eigenfaces and Fisherfaces against OpenCV"),
    "patterns": Suite("steps:time_patterns", "LBP against scikit-image; Shepard against NumPy"),
    "emd": Suite("steps:time_emd", "EMD and HOG against OpenCV"),
    "pose": Suite("steps:time_dense_sift", "dense SIFT against OpenCV's on the same grid"),
    "photos": Suite("galleries:time_photos", "identify against OpenCV's cascade and LBPH", True),
    "networks": Suite("galleries:time_networks", "identify with sface against a script", True),
    "gallery": Suite("galleries:time_large_gallery", "using a gallery of 100,000 faces", True),
    "archive": Suite("archives:time_archive", "using a scan of 100,000 faces", True),
    "methods": Suite("methods:time_methods", "every method's fit and predict against its peer"),
    "commands": Suite("commands:time_commands", "the main commands' time and memory", True),
}

#: Chosen by --device rather than --suite.
GPU_SUITE = Suite("gpu:time_gpu", "the GPU against the CPU", True)
