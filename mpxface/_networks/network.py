"""Run an ONNX file with OpenCV, from any number of threads."""

import functools
import queue
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._io.digests import digest
from mpxface._io.registered import NETWORKS
from mpxface._utils.opencv import import_opencv
from mpxface._utils.progress import ProgressCallback
from mpxface.exceptions import DatasetUnavailableError, InputError

# Older exports, such as SFace, count their weights among the inputs, so the image must be named.
_FIRST_INPUT = re.compile(r'inputs: \[\s*"([^"]*)"')


class Network:
    """A network's bytes, which go with it to other processes.

    Attributes
    ----------
    name : str
        For messages.
    digest : str
    """

    def __init__(self, name: str, onnx: bytes) -> None:
        self.name, self._onnx, self.digest = name, onnx, digest(onnx).hex()
        # One of OpenCV's networks serves one thread at a time.
        self._idle: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.name, self._onnx)

    def run(self, image: NDArray[np.uint8], outputs: Sequence[str] = ()) -> list[NDArray[Any]]:
        """Return the named outputs, or else the last, for an image of (height, width, 3)."""
        cv2 = import_opencv()
        try:
            try:
                net, name = self._idle.get_nowait()
            except queue.Empty:
                net = cv2.dnn.readNetFromONNX(np.frombuffer(self._onnx, np.uint8))
                name = found[1] if (found := _FIRST_INPUT.search(net.dump())) else ""
            net.setInput(np.ascontiguousarray(image.transpose(2, 0, 1)[None], np.float32), name)
            results = [
                each.copy() for each in (net.forward(outputs) if outputs else [net.forward()])
            ]
        except cv2.error as error:
            height, width, _ = image.shape
            raise InputError(
                f"OpenCV cannot run {self.name} as an ONNX network with an input of 1x3x{height}x"
                f"{width} ({' '.join(str(error.err or error).split())[:200]})."
            ) from error
        self._idle.put((net, name))
        return results


def registered_network(name: str, progress: ProgressCallback | None = None) -> Network:
    """Return "yunet" or "sface", downloading it if it is not on this machine."""
    entry = NETWORKS[name]
    network = read_network(path := entry.fetch(progress))
    if network.digest != registered_digest(name):
        raise DatasetUnavailableError(
            f"{path} differs from the published file. Get it again from {entry.url}."
        )
    return network


def registered_digest(name: str) -> str:
    """Return a registered network's `digest`, without needing its file."""
    return str(NETWORKS[name].sha256)[:32]


def read_network(path: Path) -> Network:
    """Return the network in a file, which is read again only if it has changed."""
    try:
        status = path.stat()
        return _read(path.resolve(), status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise InputError(f"Cannot read the network {path}: {error.strerror}.") from error


@functools.lru_cache(4)
def _read(path: Path, *_: int) -> Network:
    return Network(str(path), path.read_bytes())
