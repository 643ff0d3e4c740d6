"""Cut images into sliding windows, and find each window's node on a self-organising map."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.threads import run_in_slices
from mpxface._utils.batches import batch_slices
from mpxface._utils.validation import ANY_SIZE_REMEDY, check_extent, check_integer, describe_shape
from mpxface.exceptions import InputError
from mpxface.features._som import MAX_STEPS, SEARCH_WORK, SelfOrganizingMap, flat_nodes
from mpxface.kernels import som_cpu

MAX_WINDOW_SIDE = 64
_CHUNK_PIXELS = 2**20


@dataclass(frozen=True)
class Windows:
    """Windows centred on every `step`-th pixel from the first, with the image's edge repeated."""

    image_shape: tuple[int, int]
    shape: tuple[int, int]
    step: tuple[int, int]
    damping: float = som_cpu.RAW

    @classmethod
    def checked(
        cls,
        image_shape: tuple[int, int],
        window: int | tuple[int, int],
        step: int | tuple[int, int],
        damping: float = som_cpu.RAW,
        subject: str = "images",
    ) -> Self:
        """Make the windows from a user's parameters, or raise."""
        shape = check_extent("window", window)
        if np.greater(shape, image_shape).any():
            raise InputError(
                f"A window {describe_shape(shape)} does not fit {subject} "
                f"{describe_shape(image_shape)}. Use a smaller window, {ANY_SIZE_REMEDY}."
            )
        check_integer("window", max(shape), 1, MAX_WINDOW_SIDE)
        return cls(image_shape, shape, check_extent("step", step), damping)

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of windows."""
        n_rows, n_columns = (
            math.ceil(a / b) for a, b in zip(self.image_shape, self.step, strict=True)
        )
        return n_rows, n_columns

    def train(
        self, som: SelfOrganizingMap, levels: NDArray[Any], random: np.random.RandomState
    ) -> SelfOrganizingMap:
        """Fit a map on as many random windows of some images as it has steps."""
        n_steps = check_integer("n_steps", som.n_steps, 1, MAX_STEPS)
        n_windows = math.prod(self.grid)
        picks = np.sort(random.randint(len(levels) * n_windows, size=n_steps, dtype=np.int64))
        samples = np.empty((n_steps, math.prod(self.shape)), np.float32)
        for part in batch_slices(len(levels), _CHUNK_PIXELS // levels[0].size):
            values, starts, offsets = self._lay_out(levels[part])
            first, end = picks.searchsorted([part.start * n_windows, part.stop * n_windows])
            chosen = starts[picks[first:end] - part.start * n_windows]
            som_cpu.cut_samples(values, chosen, offsets, self.damping, samples[first:end])
        return som.set_params(random_state=random.randint(2**31)).fit(samples)

    def encode(
        self,
        som: SelfOrganizingMap,
        levels: NDArray[Any],
        describe: Callable[[NDArray[np.int32]], NDArray[Any]],
        n_features: int,
        n_threads: int,
    ) -> NDArray[np.float32]:
        """Return the features that `describe` makes from (n_images, n_windows) winners."""
        nodes, features = flat_nodes(som), np.empty((len(levels), n_features), np.float32)

        def work(part: slice) -> None:
            values, starts, offsets = self._lay_out(levels[part])
            winners = np.empty(len(starts), np.int32)
            som_cpu.find_winners(values, starts, offsets, self.damping, nodes, winners)
            features[part] = describe(winners.reshape(len(levels[part]), -1))

        worth_a_thread = SEARCH_WORK // (nodes.size * math.prod(self.grid))
        step = min(worth_a_thread, _CHUNK_PIXELS // levels[0].size)
        run_in_slices(work, len(levels), step, n_threads)
        return features

    def _lay_out(self, levels: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """Return the padded pixels, where each window starts, and its pixels' offsets."""
        margins = [(0, 0), *((side // 2, (side - 1) // 2) for side in self.shape)]
        padded = np.pad(levels, margins, "edge").astype(np.float32, "C")
        places = np.arange(padded[0].size).reshape(padded.shape[1:])
        (height, width), (down, across) = self.image_shape, self.step
        starts = np.add.outer(
            np.arange(0, padded.size, places.size), places[:height:down, :width:across]
        )
        return padded.ravel(), starts.ravel(), places[: self.shape[0], : self.shape[1]].ravel()
