"""Pick out misidentified faces, and the gallery images to show beside them."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mpxface._utils.typing import Label
from mpxface.evaluation._results import Result


class MisidentifiedProbe(NamedTuple):
    """A probe and the wrong answer that it got most often. Images are given by their numbers.

    `named` and `match` are None if the answer was nobody in the gallery, and `own` if the probe's
    own person was not there.
    """

    probe: int
    person: Label
    named: Label | None
    match: int | None
    own: int | None
    n_wrong: int
    n_tried: int


def worst_mistakes(
    result: Result, images: NDArray[Any], labels: NDArray[Any], most: int
) -> list[MisidentifiedProbe]:
    """Return the probes that were misidentified in most splits, everyone's worst before a second.

    A classifier names a person, not an image, so `match` and `own` are the images of those two
    people, in the gallery of one such split, whose pixels correlate best with the probe's.
    """
    outcomes, names = result.outcomes, result.classes.tolist()
    probes = np.concatenate([outcome.split.probes for outcome in outcomes])
    named = np.concatenate([outcome.predicted for outcome in outcomes])
    is_wrong = np.concatenate([outcome.is_wrong for outcome in outcomes])
    splits = np.repeat(np.arange(len(outcomes)), [len(outcome.truth) for outcome in outcomes])
    n_tried, n_wrong = np.bincount(probes), np.bincount(probes[is_wrong])
    people, seen, places = result.classes.searchsorted(labels), Counter[int](), {}
    for probe in np.argsort(-n_wrong, kind="stable")[: np.count_nonzero(n_wrong)].tolist():
        places[probe] = seen[people[probe]]
        seen[people[probe]] += 1

    mistakes = []
    for probe in sorted(places, key=places.__getitem__)[:most]:
        tries = np.flatnonzero(is_wrong & (probes == probe))
        ((answer, _),) = Counter(named[tries].tolist()).most_common(1)
        gallery = outcomes[splits[tries[np.argmax(named[tries] == answer)]]].split.gallery
        match, own = (
            _most_alike(images, probe, gallery[people[gallery] == person])
            for person in (answer, people[probe])
        )
        who = names[people[probe]], None if match is None else names[answer]
        counts = int(n_wrong[probe]), int(n_tried[probe])
        mistakes.append(MisidentifiedProbe(probe, *who, match, own, *counts))
    return mistakes


def _most_alike(images: NDArray[Any], probe: int, candidates: NDArray[np.intp]) -> int | None:
    if not len(candidates):
        return None
    rows = images[[probe, *candidates]].reshape(len(candidates) + 1, -1).astype(float)
    rows -= rows.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(rows[1:], axis=1)
    return int(candidates[np.argmax(rows[1:] @ rows[0] / np.where(lengths, lengths, 1))])
