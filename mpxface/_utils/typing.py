"""Types that several layers share."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

type StrPath = str | os.PathLike[str]

#: What scikit-learn takes as `random_state`.
type Seed = int | np.random.RandomState | None

#: What names a class: a person, or a pose.
type Label = str | int | float

type Matrix = NDArray[np.float64]

#: Positions in an array, or people's numbers.
type Indices = NDArray[np.intp]

#: Each split's gallery and probes.
type Splits = Sequence[tuple[Indices, Indices]]


class Estimator(Protocol):
    """What scikit-learn's `clone` and searches need."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
    def set_params(self, **params: object) -> Self: ...


class Classifier(Estimator, Protocol):
    """Any scikit-learn classifier, ours or a user's."""

    classes_: NDArray[Any]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self: ...
    def predict(self, X: ArrayLike) -> NDArray[Any]: ...


class DaskFuture(Protocol):
    """The part of `dask.distributed.Future` that is used."""

    def done(self) -> bool: ...
    def result(self) -> Any: ...
    def add_done_callback(self, fn: Callable[[Self], object]) -> None: ...


class DaskClient(Protocol):
    """The part of `dask.distributed.Client` that is used. Dask is optional, so is not imported."""

    status: str

    def nthreads(self) -> dict[str, int]: ...
    def scatter(self, data: bytes, workers: Sequence[str], *, hash: bool) -> DaskFuture: ...
    def submit(
        self, func: Callable[..., object], *args: object, **kwargs: object
    ) -> DaskFuture: ...
