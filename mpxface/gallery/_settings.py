"""What the owner of a gallery chooses, and the estimator that follows from it."""

import dataclasses
import json
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, Self

import numpy as np

from mpxface._estimators.fused.channels import CHANNELS
from mpxface._networks.alignment import ALIGNED_SIDE
from mpxface._networks.embedding import embed, embedding_network
from mpxface._networks.network import Network, registered_digest
from mpxface._registry import DETECTORS, NAMED_METHODS, NETWORK_METHODS
from mpxface._utils.progress import ProgressCallback
from mpxface._utils.validation import check_choice
from mpxface.base import FaceClassifier
from mpxface.detection._detectors import make_detector
from mpxface.detection._extraction import FaceExtractor
from mpxface.exceptions import DeviceError, InputError
from mpxface.gallery._background import background_faces
from mpxface.gallery._margins import MarginModel
from mpxface.gallery._store import Transaction

#: The threshold is extrapolated from the highest 30% of strangers' scores.
MAX_FAR = 0.25
#: With fewer faces, `fused`'s pooled channel has too little to learn from.
LEAST_MIXED_FACES = 50

# Each costs a pass or more over all faces at every change, and names hardly more people here.
_DEFAULT_PARAMETERS = {"penalise_common": False, "jitter": False}
_NOT_STORED = ("image_shape", "n_jobs", "device", "align")


@dataclasses.dataclass(frozen=True)
class Settings:
    """A gallery's stored choices."""

    cropped: bool = False
    method: str = "fused"
    parameters: dict[str, Any] = dataclasses.field(default_factory=dict)
    far: float = 0.01
    detector: str = "cascade"

    @property
    def uses_network(self) -> bool:
        """Whether faces are compared by their embeddings."""
        return self.method in NETWORK_METHODS

    @property
    def chooses_channels(self) -> bool:
        """Whether the method is `fused`, and the owner has not said which channels it uses."""
        stated = self.parameters.keys() & {"channels", "channel_weights"}
        return self.method == "fused" and not stated

    def as_note(self) -> dict[str, Any]:
        """Return them for storing. Format 1 has no detector, so the cascade goes unsaid."""
        note = dataclasses.asdict(self)
        if self.detector == "cascade":
            del note["detector"]
        return note

    def with_detector(self, detector: str | None, is_empty: bool) -> Self:
        """Apply a detector, or the one that the method needs, or raise if it is too late."""
        wanted = detector or ("yunet" if self.uses_network else self.detector)
        check_choice("detector", wanted, DETECTORS)
        if self.uses_network and wanted != "yunet":
            raise InputError(f"{self.method} needs the landmarks of `detector='yunet'`.")
        if wanted != self.detector and not is_empty:
            raise InputError(
                f"This gallery's faces were cut with the {self.detector} detector, and cannot be "
                f"used with {self.method if self.uses_network else wanted}. The photos must be "
                "enrolled again, in a new file, or scanned into one."
            )
        return dataclasses.replace(self, detector=wanted)

    def adopt_or_check(self, file: Transaction) -> None:
        """Store them if the gallery is empty, or raise if it has come to use another detector."""
        if file.is_empty():
            file.upgrade()
            file.set_note("settings", self.as_note())
        else:
            Settings(**file.note("settings")).with_detector(self.detector, is_empty=False)

    def network(self, progress: ProgressCallback | None = None) -> Network:
        """Return the network that embeds faces."""
        return embedding_network(self.parameters.get("model"), progress)

    def model_digest(self) -> str:
        """Return that network's digest, without a download."""
        return self.network().digest if self.parameters.get("model") else registered_digest("sface")

    def changed(
        self, method: str | None, parameters: Mapping[str, Any] | None, far: float | None
    ) -> Self:
        """Apply whichever are given, or raise if they would leave the gallery unusable."""
        kept = self.parameters if method in (None, self.method) else {}
        settings = dataclasses.replace(
            self,
            method=self.method if method is None else method,
            parameters=kept | dict(parameters or {}),
            far=self.far if far is None else check_far(far),
        )
        estimator = settings.estimator()
        if not parameters:
            return settings
        if settings.uses_network:
            if (path := settings.parameters["model"]) is not None:
                embed(settings.network(), np.zeros((ALIGNED_SIDE, ALIGNED_SIDE, 3), np.uint8))
                path = str(Path(path).expanduser().absolute())
            return dataclasses.replace(settings, parameters={"model": path} if path else {})
        crops, people = background_faces()
        model = MarginModel(estimator, crops[:2], people[:2]).classifier
        # The gallery must outlive any file that a parameter names.
        stored = {
            name: getattr(model, f"{name}_", value) if _names_a_file(value) else value
            for name, value in settings.parameters.items()
        }
        return dataclasses.replace(settings, parameters=as_json(stored))

    def extractor(self, cropped: bool | None, progress: ProgressCallback | None) -> FaceExtractor:
        """Return how to get faces out of images, unless the user says otherwise for these ones."""
        detector = make_detector(self.detector, progress)
        if cropped is None:
            return FaceExtractor(self.cropped, checks_crops=True, detector=detector)
        return FaceExtractor(bool(cropped), detector=detector)

    def estimator(self, device: str = "cpu", n_faces: int = LEAST_MIXED_FACES) -> FaceClassifier:
        """Make the unfitted estimator for a gallery of some size."""
        if not isinstance(self.method, str) or self.method not in NAMED_METHODS:
            raise InputError(
                f"The method {self.method!r} is not one of {', '.join(NAMED_METHODS)}."
            )
        estimator = NAMED_METHODS[self.method].make()
        known = estimator.get_params().keys() - _NOT_STORED
        if unknown := sorted(self.parameters.keys() - known):
            raise InputError(
                f"{unknown[0]} is not a parameter that a gallery stores for {self.method}. Choose "
                f"from {', '.join(sorted(known))}."
            )
        if hasattr(estimator, "device"):
            estimator.device = device
        elif device != "cpu":
            raise DeviceError(f"The method {self.method} has no CUDA kernels. Use device='cpu'.")
        defaults = {name: value for name, value in _DEFAULT_PARAMETERS.items() if name in known}
        if self.chooses_channels and n_faces < LEAST_MIXED_FACES:
            estimator.set_params(channels=tuple(CHANNELS))
        return estimator.set_params(**defaults | self.parameters)


def check_far(far: object) -> float:
    """Return a false-accept rate as a float, or raise."""
    if not (isinstance(far, Real) and 0 < float(far) <= MAX_FAR):
        raise InputError(
            f"far must be above 0 and at most {MAX_FAR} ({MAX_FAR:.0%}), not {far!r}. One percent "
            "is 0.01."
        )
    return float(far)


def as_json(value: object) -> Any:
    """Return a value as it will read back from the file, with lists for arrays."""

    def plain(part: object) -> object:
        if not isinstance(part, np.ndarray | np.generic):
            raise InputError(f"A gallery stores numbers, text, lists and dicts, not {part!r}.")
        return part.tolist()

    return json.loads(json.dumps(value, default=plain))


def _names_a_file(value: object) -> bool:
    return hasattr(value, "__fspath__") or (isinstance(value, str) and value != "learn")
