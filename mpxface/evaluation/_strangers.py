"""Open-set identification, in which some probes are of people who were never enrolled."""

import zlib
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.validation import check_real
from mpxface.datasets._splits import Split
from mpxface.evaluation._results import Outcome
from mpxface.evaluation._thresholds import MeanRoc, roc
from mpxface.exceptions import InputError


def leave_out(labels: NDArray[Any], split: Split, strangers: float, seed: int) -> Split:
    """Take a number or a share of the probes' people out of a gallery, leaving their probes."""
    gallery, probes = split
    enrolled = np.unique(labels[gallery])
    tried = np.intersect1d(enrolled, labels[probes])
    most = min(len(enrolled) - 2, len(tried) - 1)
    if isinstance(strangers, Integral):
        count = int(strangers)
    else:
        count = max(1, min(most, round(check_real("strangers", strangers, 0, 1) * len(tried))))
    if not 1 <= count <= most:
        remedy = f"Leave out from 1 to {most}" if most > 0 else "The open set needs more people"
        raise InputError(
            f"Cannot make strangers of {count} of the {len(tried)} people with probes: two must "
            f"stay enrolled, and one of them have probes. {remedy}."
        )
    # Seeded by the split itself, so that its strangers do not depend on which others are run.
    random = np.random.default_rng([seed, zlib.crc32(np.asarray(gallery, "<i8").tobytes())])
    is_stranger = np.isin(labels[gallery], random.choice(tried, count, replace=False))
    return Split(np.asarray(gallery)[~is_stranger], probes)


def open_set_roc(labels: NDArray[Any], outcomes: Sequence[Outcome]) -> MeanRoc:
    """Accept each probe's best match if it reaches a threshold; a wrong name is never a success."""
    curves = []
    for outcome in outcomes:
        is_known = np.isin(labels[outcome.split.probes], labels[outcome.split.gallery])
        best = np.asarray(outcome.best_scores)
        curves.append(roc(np.where(outcome.is_wrong, -np.inf, best)[is_known], best[~is_known]))
    return MeanRoc(tuple(curves))
