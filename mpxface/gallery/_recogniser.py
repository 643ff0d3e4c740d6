"""A gallery as it stood at one moment, with what is learned from it."""

import contextlib
import difflib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mpxface._compute.devices import choose_device
from mpxface._io.names import tidy_name
from mpxface._utils.progress import ProgressCallback
from mpxface.detection import FoundFace
from mpxface.exceptions import GalleryError, InputError
from mpxface.gallery._calibration import Trials
from mpxface.gallery._identification import Ranker
from mpxface.gallery._mistakes import SuspectLabel
from mpxface.gallery._results import Doubt, Identification
from mpxface.gallery._settings import Settings, check_far
from mpxface.gallery._store import GalleryIndex, GalleryStore

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REVIEWED_FACES = 500


class GalleryState(NamedTuple):
    """What a gallery's file held at one moment."""

    revision: str
    settings: Settings
    faces: GalleryIndex
    tuning: dict[str, Any]

    @classmethod
    def read(cls, store: GalleryStore) -> Self:
        """Read it in one transaction."""
        with store.reading() as file:
            settings, tuning = (
                Settings(**file.note("settings")),
                file.note("tuning", required=False),
            )
            return cls(file.note("revision"), settings, file.index(), tuning or {})


class Recogniser(ABC):
    """Holds a gallery's people, and tunes it unless the stored tuning still holds.

    Attributes
    ----------
    revision, device : str
    settings : Settings
    names : list of str
    people : ndarray
        Each face's index into `names`, ascending.
    calibration : Trials
    """

    calibration: Trials

    def __init__(
        self,
        store: GalleryStore,
        state: GalleryState,
        n_threads: int,
        device: str,
        progress: ProgressCallback | None,
    ) -> None:
        self._store, self.device = store, choose_device(device).name
        self._n_threads, self._progress = n_threads, progress
        self.revision = self._last_checked = state.revision
        self.settings = state.settings
        self.names, self.people, self._ids, signatures = state.faces
        if not self.names:
            raise GalleryError(f"{store.path} is empty. Enroll someone first.")
        self._prepare(signatures, state.tuning)

    @abstractmethod
    def scorer_on(self, device: str) -> Ranker:
        """Return what ranks people, on a device that may be on another machine."""

    @abstractmethod
    def explain(self, face: FoundFace, result: Identification, threshold: float) -> Figure:
        """Draw why a face got its result."""

    @abstractmethod
    def _prepare(self, signatures: NDArray[np.int64], tuning: dict[str, Any]) -> None:
        """Get ready to score, and set `calibration`."""

    @abstractmethod
    def _find_mistakes(self, faces: NDArray[np.intp]) -> list[SuspectLabel]:
        """Review some faces."""

    def threshold(self, far: float | None = None) -> float:
        """Return the threshold for a false-accept rate, by default the stored one."""
        return self.calibration.threshold(self.settings.far if far is None else check_far(far))

    def is_still_enrolled(self) -> bool:
        """Tell whether all its people and faces are still in the file, as they were."""
        with self._store.reading() as file:
            if (revision := file.note("revision")) == self._last_checked:
                return True
            owners = {face.id: face.owner for face in file.faces_of_files().values()}
            faces = zip(self._ids.tolist(), self.people.tolist(), strict=True)
            if all(owners.get(face) == self.names[person] for face, person in faces):
                self._last_checked = revision
            return revision == self._last_checked

    def doubts(self, files: Mapping[int, str] | None = None) -> tuple[Doubt, ...]:
        """Review the faces of some files, which are given by their ids, or else the newest."""
        faces = np.argsort(self._ids)
        if files is not None:
            faces = faces[np.isin(self._ids[faces], list(files))]
        doubts = []
        for person, other, face in self._find_mistakes(faces[-_REVIEWED_FACES:]):
            file = files[self._ids[face]] if files and face is not None else None
            kind: Literal["person", "photo"] = "person" if face is None else "photo"
            doubts.append(Doubt(kind, self.names[person], self.names[other], file))
        return tuple(doubts)

    def _keep(self, key: str, learned: dict[str, Any]) -> None:
        # A read-only gallery still works, by tuning each time that it is opened.
        with contextlib.suppress(GalleryError), self._store.writing() as file:
            # Otherwise it might bring back something of a person who has just been removed.
            if file.note("revision") == self.revision:
                file.set_note(key, learned)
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
