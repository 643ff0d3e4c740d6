"""Where the right person comes in the order of a probe's scores."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mpxface.exceptions import InputError


def ranks(
    scores: ArrayLike, truth: ArrayLike, predicted: ArrayLike | None = None
) -> NDArray[np.int32]:
    """Return the place of each probe's own person, from 1. They come last among those who tie.

    Parameters
    ----------
    scores : array-like of shape (n_probes, n_people)
        Higher is more alike. Minus infinity marks someone who cannot be named.
    truth : array-like of shape (n_probes,)
        The column of each probe's own person.
    predicted : array-like of shape (n_probes,), optional
        The column that the classifier named, or -1 for nobody. That answer comes first whatever
        its score, so the rank is 1 exactly where the classifier was right.

    Returns
    -------
    ndarray of shape (n_probes,)
        ``n_people + 1`` where the person cannot be named.

    Examples
    --------
    >>> ranks([[9, 5, 1], [9, 5, 5], [7, 7, 1]], [0, 1, 0])
    array([1, 3, 2], dtype=int32)
    """
    table, columns = check_scores(scores, truth)
    rows = np.arange(len(table))
    own = table[rows, columns]
    places = np.count_nonzero(table >= own[:, None], axis=1)
    if predicted is not None:
        named = np.asarray(predicted)
        is_counted = (named >= 0) & (table[rows, named] >= own)
        places = np.where(named == columns, 1, np.minimum(places + ~is_counted, table.shape[1]))
    return np.where(np.isneginf(own), table.shape[1] + 1, places).astype(np.int32)


def cmc(
    scores: ArrayLike, truth: ArrayLike, predicted: ArrayLike | None = None
) -> NDArray[np.float64]:
    """Return the cumulative match characteristic.

    Unlike `sklearn.metrics.top_k_accuracy_score`, it does not break ties by the order of the
    columns.

    Parameters
    ----------
    scores, truth, predicted : array-like
        As in `ranks`.

    Returns
    -------
    ndarray of shape (n_people,)
        Item k - 1 is the share of probes whose person is among the first k.

    Examples
    --------
    >>> cmc([[9, 5, 1], [9, 5, 1]], [0, 2])
    array([0.5, 0.5, 1. ])
    """
    return accumulate(ranks(scores, truth, predicted), np.shape(scores)[1])


def accumulate(places: NDArray[np.int32], n_people: int) -> NDArray[np.float64]:
    """Return the share of ranks that are at most 1, 2 and so on up to `n_people`."""
    return np.bincount(places, minlength=n_people + 1)[1 : n_people + 1].cumsum() / len(places)


def check_scores(scores: ArrayLike, truth: ArrayLike) -> tuple[NDArray[np.float64], NDArray[Any]]:
    """Return a table of scores and each row's right column, or raise."""
    table, columns = np.asarray(scores, float), np.asarray(truth)
    if table.ndim != 2 or not table.size or columns.shape != table.shape[:1]:
        raise InputError(
            f"scores must have a row for each of the {columns.size} probes and a column for each "
            f"person, not the shape {table.shape}."
        )
    if columns.dtype.kind not in "iu" or columns.min() < 0 or columns.max() >= table.shape[1]:
        raise InputError(
            f"truth must hold column numbers from 0 to {table.shape[1] - 1}. For labels, pass "
            "classes.searchsorted(labels)."
        )
    if np.isnan(table.max()):
        raise InputError("Some scores are NaN, and so cannot be put in order.")
    return table, columns
