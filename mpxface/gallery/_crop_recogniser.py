"""A gallery whose faces are compared by one of the methods that need no network."""

import dataclasses
import functools
import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mpxface._estimators.fused.regression import MAX_REFERENCES
from mpxface._io.digests import digest
from mpxface._utils.sampling import place_within_people
from mpxface.base import FaceClassifier, with_threads
from mpxface.detection import FoundFace
from mpxface.gallery._calibration import Calibration, calibrate
from mpxface.gallery._margins import MIN_CLASSES, to_match_shape
from mpxface.gallery._matching import MAX_EXHAUSTIVE_FACES, Matcher
from mpxface.gallery._mistakes import SuspectLabel, find_mistakes, without_mistakes
from mpxface.gallery._pooled_matching import PooledMatcher
from mpxface.gallery._recogniser import Recogniser
from mpxface.gallery._results import Identification
from mpxface.gallery._scores import Scorer
from mpxface.gallery._settings import LEAST_MIXED_FACES, as_json
from mpxface.gallery._similarity import Crops

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Raise it when scores or thresholds are worked out differently, and stored tuning is made again.
_TUNING_VERSION = 3
_SAMPLE_FACES, _SAMPLED_PER_PERSON, _REFERENCES_PER_PERSON = 160, 3, 10
# `fused` uses its pooled channel alone once this many faces are not their person's first.
_LEAST_REPEATS = 90
_POOLED_SAMPLE_FACES = 500
# The tuning of a gallery that has grown by this factor is made again, even from the same sample.
_GROWTH = 1.05


class CropRecogniser(Recogniser):
    """Matches grey crops.

    Attributes
    ----------
    matcher : Matcher
    scorer : Scorer
    """

    calibration: Calibration
    matcher: Matcher

    def scorer_on(self, device: str) -> Scorer:
        """Return `scorer`, or one like it for a device that may be on another machine."""
        if device == self.device:
            return self.scorer
        estimator = self.settings.estimator(device, len(self.people)).set_params(**self._learned)
        matcher = dataclasses.replace(self.matcher, estimator=estimator)
        return dataclasses.replace(self.scorer, matcher=matcher)

    def explain(self, face: FoundFace, result: Identification, threshold: float) -> Figure:
        """Draw the probe, each candidate's most similar face and any votes."""
        from mpxface.plot._explanation import draw_explanation

        matcher, crop = self.matcher, face.crop
        (votes, voted_for), alike = matcher.vote_maps(crop), matcher.most_alike(crop)
        people = [self.names.index(name) for name, _ in result.candidates]
        return draw_explanation(
            crop,
            result.candidates,
            matcher.fetch(np.array([alike[matcher.people[alike] == p][0] for p in people])),
            match=result.name,
            threshold=threshold,
            votes=votes,
            columns=voted_for.searchsorted(people).tolist(),
        )

    def _prepare(self, signatures: NDArray[np.int64], tuning: dict[str, Any]) -> None:
        people, self.matcher = self.people, self._make_matcher(signatures)
        is_pooled = isinstance(self.matcher, PooledMatcher)
        is_quick = is_pooled and not self.matcher.uses_shortlists
        n_sampled = _POOLED_SAMPLE_FACES if is_quick else _SAMPLE_FACES
        sample = _sample(self._hashes, people, n_sampled, _SAMPLED_PER_PERSON)
        sizes = [int(math.log(len(each), _GROWTH)) for each in (self.names, people)]
        basis = [_TUNING_VERSION, self.settings.method, self.settings.parameters, sizes]
        basis += [is_pooled, len(people) < LEAST_MIXED_FACES]
        basis_digest = digest(json.dumps([*basis, self._ids[sample].tolist()]).encode()).hex()
        if not (is_current := tuning.get("basis") == basis_digest):
            tuning = {"basis": basis_digest, "learned": _learn(self.matcher, sample)}
        self._learned = _as_arrays(tuning["learned"])
        self.matcher.estimator.set_params(**self._learned)
        if not is_current:
            tuning["calibration"] = dataclasses.asdict(
                calibrate(self.matcher, sample, self._progress)
            )
            self._keep("tuning", tuning)
        self.calibration = Calibration(**tuning["calibration"])
        tail, usual = self.calibration.tail, self.calibration.usual_resemblance
        if isinstance(self.matcher, PooledMatcher):
            self.matcher = self.matcher.held_to(tail.threshold(0.01))
        self.scorer = Scorer(self.matcher, sample, tail, usual)

    def _make_matcher(self, signatures: NDArray[np.int64]) -> Matcher:
        people, n_faces, n_people = self.people, len(self.people), len(self.names)
        estimator = self.settings.estimator(self.device, n_faces)
        parts = estimator, people, signatures, self._fetch, np.arange(n_faces), self._n_threads
        is_large = n_faces - n_people >= _LEAST_REPEATS or n_faces > MAX_EXHAUSTIVE_FACES
        if not (is_large and n_people >= MIN_CLASSES and self.settings.chooses_channels):
            return Matcher(*parts)
        # From the other end, so that trying a face as a stranger's rarely moves a reference.
        references = _sample(-self._hashes, people, MAX_REFERENCES, _REFERENCES_PER_PERSON)
        return PooledMatcher(*parts, references)

    @functools.cached_property
    def _hashes(self) -> NDArray[np.int64]:
        """A key for each person, by which a newcomer rarely changes who is chosen."""
        return np.array([int.from_bytes(digest(name.encode())[:7]) for name in self.names])

    def _find_mistakes(self, faces: NDArray[np.intp]) -> list[SuspectLabel]:
        return find_mistakes(self.matcher, faces)

    def _fetch(self, faces: NDArray[np.intp]) -> Crops:
        with self._store.reading() as file:
            return file.crops(self._ids[faces].tolist())


def _sample(
    keys: NDArray[np.int64], people: NDArray[np.intp], n_faces: int, per_person: int
) -> NDArray[np.intp]:
    """Choose faces of the people with the lowest keys: `per_person` each, unless people are few."""
    if len(people) <= n_faces:
        return np.arange(len(people))
    places = place_within_people(people)
    eligible = np.flatnonzero(places < max(per_person, n_faces // len(keys)))
    return np.sort(eligible[np.argsort(keys[people[eligible]], kind="stable")[:n_faces]])


def learned_names(estimator: FaceClassifier) -> list[str]:
    """Return the parameters that are "learn"."""
    parameters = estimator.get_params().items()
    return [name for name, value in parameters if isinstance(value, str) and value == "learn"]


def _learn(matcher: Matcher, sample: NDArray[np.intp]) -> dict[str, Any]:
    """Return a value for each parameter that is "learn", which every margin model then shares."""
    names = learned_names(matcher.estimator)
    # What is learned from a few people does not hold for strangers.
    has_few = len(np.unique(matcher.people[sample])) < MIN_CLASSES
    if not names or has_few or isinstance(matcher, PooledMatcher):
        return dict.fromkeys(names)
    # One wrong label is enough to turn the weights of several channels to zero.
    faces = without_mistakes(matcher, sample)
    model = clone(with_threads(matcher.estimator, matcher.n_threads))
    model.fit(to_match_shape(matcher.fetch(faces)), matcher.people[faces])
    return as_json({name: getattr(model, f"{name}_") for name in names})


def _as_arrays(value: Any) -> Any:
    """Undo JSON's lists, which `clone` would copy a number at a time."""
    if isinstance(value, dict):
        return {key: _as_arrays(part) for key, part in value.items()}
    return np.array(value) if isinstance(value, list) else value
