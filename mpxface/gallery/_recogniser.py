"""A gallery as it stood at one moment, with what is learned from it."""

import contextlib
import dataclasses
import difflib
import json
import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from mpxface._compute.devices import choose_device
from mpxface._io.digests import digest
from mpxface._io.names import tidy_name
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.sampling import place_within_people
from mpxface.base import with_threads
from mpxface.exceptions import GalleryError, InputError
from mpxface.gallery._calibration import Calibration, calibrate
from mpxface.gallery._margins import MIN_CLASSES, to_match_shape
from mpxface.gallery._matching import Matcher
from mpxface.gallery._mistakes import find_mistakes, without_mistakes
from mpxface.gallery._results import Doubt
from mpxface.gallery._scores import Scorer
from mpxface.gallery._settings import Settings, as_json, check_far
from mpxface.gallery._similarity import Crops
from mpxface.gallery._store import GalleryStore

# Raise it when scores or thresholds are worked out differently, and stored tuning is made again.
_TUNING_VERSION = 2
_SAMPLE_FACES, _REVIEWED_FACES = 160, 500
# The tuning of a gallery that has grown by this factor is made again, even from the same sample.
_GROWTH = 1.05


class Recogniser:
    """Loads a gallery, and tunes it unless the stored tuning still holds.

    Attributes
    ----------
    revision, device : str
    settings : Settings
    names : list of str
    matcher : Matcher
    calibration : Calibration
    scorer : Scorer
    """

    def __init__(
        self, store: GalleryStore, n_threads: int, device: str, progress: ProgressCallback | None
    ) -> None:
        self._store, self.device = store, choose_device(device).name
        with store.reading() as file:
            self.revision = self._last_checked = file.note("revision")
            self.settings = Settings(**file.note("settings"))
            self.names, people, self._ids, signatures = file.index()
            tuning = file.note("tuning", required=False) or {}
        if not self.names:
            raise GalleryError(f"{store.path} is empty. Enroll someone first.")
        estimator, sample = self.settings.estimator(device), _sample(self.names, people)
        sizes = [int(math.log(len(each), _GROWTH)) for each in (self.names, people)]
        basis = [_TUNING_VERSION, self.settings.method, self.settings.parameters, sizes]
        basis_digest = digest(json.dumps([*basis, self._ids[sample].tolist()]).encode()).hex()
        is_current = tuning.get("basis") == basis_digest

        everyone = np.arange(len(people))
        self.matcher = Matcher(estimator, people, signatures, self._fetch, everyone, n_threads)
        if not is_current:
            tuning = {"basis": basis_digest, "learned": _learn(self.matcher, sample)}
        self._learned = _as_arrays(tuning["learned"])
        estimator.set_params(**self._learned)
        if not is_current:
            tuning["calibration"] = dataclasses.asdict(calibrate(self.matcher, sample, progress))
            self._keep(tuning)
        self.calibration = Calibration(**tuning["calibration"])
        tail, usual = self.calibration.tail, self.calibration.usual_resemblance
        self.scorer = Scorer(self.matcher, sample, tail, usual)

    def scorer_on(self, device: str) -> Scorer:
        """Return `scorer`, or one like it for a device that may be on another machine."""
        if device == self.device:
            return self.scorer
        estimator = self.settings.estimator(device).set_params(**self._learned)
        matcher = dataclasses.replace(self.matcher, estimator=estimator)
        return dataclasses.replace(self.scorer, matcher=matcher)

    def threshold(self, far: float | None = None) -> float:
        """Return the threshold for a false-accept rate, by default the stored one."""
        return self.calibration.tail.threshold(self.settings.far if far is None else check_far(far))

    def is_still_enrolled(self) -> bool:
        """Tell whether all its people and faces are still in the file."""
        with self._store.reading() as file:
            if (revision := file.note("revision")) == self._last_checked:
                return True
            n_left = file.count_faces(int(self._ids.max()))
            if n_left == len(self._ids) and set(self.names) <= set(file.names()):
                self._last_checked = revision
            return revision == self._last_checked

    def doubts(self, files: Mapping[int, str] | None = None) -> tuple[Doubt, ...]:
        """Review the faces of some files, which are given by their ids, or else the newest."""
        faces = np.argsort(self._ids)
        if files is not None:
            faces = faces[np.isin(self._ids[faces], list(files))]
        doubts = []
        for person, other, face in find_mistakes(self.matcher, faces[-_REVIEWED_FACES:]):
            file = files[self._ids[face]] if files and face is not None else None
            kind: Literal["person", "photo"] = "person" if face is None else "photo"
            doubts.append(Doubt(kind, self.names[person], self.names[other], file))
        return tuple(doubts)

    def _fetch(self, faces: NDArray[np.intp]) -> Crops:
        with self._store.reading() as file:
            return file.crops(self._ids[faces].tolist())

    def _keep(self, tuning: dict[str, Any]) -> None:
        # A read-only gallery still works, by tuning each time that it is opened.
        with contextlib.suppress(GalleryError), self._store.writing() as file:
            # Otherwise it might bring back something of a person who has just been removed.
            if file.note("revision") == self.revision:
                file.set_note("tuning", tuning)
                file.keep_checksums(self.revision)


def find_name(typed: object, names: list[str]) -> str:
    """Return the enrolled spelling of a name. No two differ only in case."""
    spellings = {name.casefold(): name for name in names}
    wanted = tidy_name(typed)
    if wanted.casefold() not in spellings:
        close = difflib.get_close_matches(wanted.casefold(), spellings, 1)
        hint = f"Did you mean {spellings[close[0]]!r}?" if close else "`Gallery.info` lists them."
        raise InputError(f"{wanted!r} is not one of the enrolled people. {hint}")
    return spellings[wanted.casefold()]


def _sample(names: list[str], people: NDArray[np.intp]) -> NDArray[np.intp]:
    """Choose people by a hash of their names, so that a newcomer rarely changes the choice."""
    if len(people) <= _SAMPLE_FACES:
        return np.arange(len(people))
    hashes = np.array([int.from_bytes(digest(name.encode())[:7]) for name in names])
    places = place_within_people(people)
    eligible = np.flatnonzero(places < max(3, _SAMPLE_FACES // len(names)))
    return np.sort(eligible[np.argsort(hashes[people[eligible]], kind="stable")[:_SAMPLE_FACES]])


def _learn(matcher: Matcher, sample: NDArray[np.intp]) -> dict[str, Any]:
    """Return a value for each parameter that is "learn", which every margin model then shares."""
    names = [
        name
        for name, value in matcher.estimator.get_params().items()
        if isinstance(value, str) and value == "learn"
    ]
    # What is learned from a few people does not hold for strangers.
    if not names or len(np.unique(matcher.people[sample])) < MIN_CLASSES:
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
