"""What all of a `Gallery`'s methods share: its file, and the recogniser loaded from it."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mpxface._compute.devices import choose_device
from mpxface._compute.threads import count_threads
from mpxface._io.photo import Photo
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.validation import check_device
from mpxface.detection._detectors import make_detector
from mpxface.detection._extraction import look_cropped
from mpxface.gallery._crop_recogniser import CropRecogniser
from mpxface.gallery._embedding_recogniser import EmbeddingRecogniser
from mpxface.gallery._recogniser import GalleryState, Recogniser
from mpxface.gallery._settings import Settings
from mpxface.gallery._store import GalleryStore


class GalleryBase:
    """Opens a gallery's file."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        n_jobs: int | None = None,
        device: str = "cpu",
        progress: ProgressCallback | None = None,
    ) -> None:
        self.path = Path(path).expanduser()
        self._store = GalleryStore(self.path)
        self._n_threads = count_threads(n_jobs)
        check_device(device)
        self._device = device
        self._progress = progress
        self._loaded: Recogniser | None = None

    def __repr__(self) -> str:
        return f"Gallery({str(self.path)!r})"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_loaded": None}

    @property
    def revision(self) -> str:
        """A token that is replaced whenever people, faces or settings change."""
        with self._store.reading() as file:
            return file.note("revision")

    @property
    def people(self) -> list[str]:
        """The enrolled names, sorted."""
        if not self._store.exists():
            return []
        with self._store.reading() as file:
            return sorted(file.names())

    def configure(
        self,
        *,
        method: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        far: float | None = None,
    ) -> None:
        """Change stored settings. The faces are kept, so no photo is needed again.

        Parameters
        ----------
        method : str, optional
            As for ``--method``; "fused" to begin with. A change drops the old parameters.
        parameters : dict, optional
            Parameters of the method's estimator.
        far : float, optional
            The share of strangers' faces that may be given a name; 0.01 to begin with.
        """
        old = self._settings()
        if (
            new := old.changed(method, parameters, far).with_detector(None, self._is_empty())
        ) != old:
            new.estimator(choose_device(self._device).name)
            with self._store.writing() as file:
                if file.is_empty():
                    file.upgrade()
                file.set_note("settings", new.as_note())
                file.mark_changed()
        self._refresh()

    def _settings(self) -> Settings:
        with self._store.reading() as file:
            return Settings(**file.note("settings"))

    def _refresh(self) -> None:
        """Do the work that a change calls for now, so that the next reader need not."""
        self._store.finish_erasing()
        if self.people:
            self._recogniser(self._device)

    def _recogniser(self, device: str) -> Recogniser:
        revision, loaded = self.revision, self._loaded
        if loaded is None or (loaded.revision, loaded.device) != (revision, device):
            state = GalleryState.read(self._store)
            kind = EmbeddingRecogniser if state.settings.uses_network else CropRecogniser
            loaded = kind(self._store, state, self._n_threads, device, self._progress)
            self._loaded = loaded
        return loaded

    def _is_empty(self) -> bool:
        if not self._store.exists():
            return True
        with self._store.reading() as file:
            return file.is_empty()

    def _settings_for(
        self,
        method: str | None,
        parameters: Mapping[str, Any] | None,
        far: float | None,
        detector: str | None,
    ) -> Settings:
        """Return the settings with which to add faces, or raise if the gallery cannot have them."""
        settings = self._settings() if self._store.exists() else Settings()
        settings = settings.changed(method, parameters, far).with_detector(
            detector, self._is_empty()
        )
        settings.estimator(choose_device(self._device).name)
        return settings

    def _with_kind(
        self, settings: Settings, cropped: bool | None, photos: Sequence[Photo]
    ) -> Settings:
        """Decide whether an empty gallery is of cropped faces."""
        if cropped is None:
            finder = make_detector(settings.detector, self._progress)
            cropped = look_cropped(photos, finder, self._n_threads)
        return dataclasses.replace(settings, cropped=bool(cropped))
