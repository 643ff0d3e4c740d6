"""Describe an aligned face by a vector, which lies close to those of the same person."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import stream
from mpxface._networks.network import Network, read_network, registered_network
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface.exceptions import InputError


def embedding_network(model: object, progress: ProgressCallback | None = None) -> Network:
    """Return SFace for None, and otherwise the network in a user's file."""
    if model is None:
        return registered_network("sface", progress)
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"model must be None or the path of an ONNX file, not {model!r}.")
    return read_network(Path(model).expanduser())


def embed(network: Network, aligned: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Return one face's embedding. Faces go singly, so that no result depends on its batch."""
    (output,) = network.run(aligned)
    if output.size < 2 or output.size != max(output.shape) or not np.isfinite(output).all():
        raise InputError(
            f"{network.name} gives an output of shape {output.shape}, not one vector of finite "
            "numbers for a face."
        )
    return output.ravel().astype(np.float32)


def embed_all(
    network: Network, faces: Sequence[NDArray[np.uint8]], n_threads: int, meter: Meter | None = None
) -> NDArray[np.float32]:
    """Return the embeddings of one or more faces."""
    found = []
    for vector in stream(lambda face: embed(network, face), faces, min(n_threads, len(faces))):
        found.append(vector)
        if meter:
            meter.advance(1)
    return np.array(found)


def unit_rows(vectors: NDArray[np.floating]) -> NDArray[np.floating]:
    """Scale each row to a length of 1, unless it is all zero."""
    lengths = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.where(lengths, lengths, 1)


def sums_by_person(vectors: NDArray[np.floating], people: NDArray[np.intp]) -> NDArray[np.floating]:
    """Add up each person's unit vectors. `people` has every number from 0 to its highest."""
    order = np.argsort(people, kind="stable")
    starts = np.searchsorted(people[order], np.arange(people.max() + 1))
    return np.add.reduceat(unit_rows(vectors[order]), starts)
