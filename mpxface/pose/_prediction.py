"""Estimate the pose of every face in some photos."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mpxface._compute.threads import count_threads, in_batches
from mpxface._estimators.pose.base import PoseClassifier
from mpxface._io.walking import PhotosLike, as_arguments, walk_photos
from mpxface._utils.grey import resample
from mpxface._utils.typing import Label
from mpxface.detection import Box
from mpxface.detection._detectors import make_detector
from mpxface.detection._extraction import Extraction
from mpxface.pose._squares import square_extractor

_BATCH_PHOTOS, _BATCH_SECONDS = 128, 2


@dataclass(frozen=True)
class Pose:
    """One face of a photo, or the reason why the photo has none.

    Attributes
    ----------
    file : str
    status : {"ok", "no-face", "error"}
    pose : label or None
        The best class.
    angle : float or None
        In degrees, if the classes have an order.
    box : Box or None
    error : str or None
    """

    file: str
    status: Literal["ok", "no-face", "error"]
    pose: Label | None = None
    angle: float | None = None
    box: Box | None = None
    error: str | None = None


def predict_poses(
    model: PoseClassifier, photos: PhotosLike, *, cropped: bool = False, detector: str = "cascade"
) -> Iterator[Pose]:
    """Find the faces in photos as a gallery does, and estimate their poses.

    Parameters
    ----------
    model : DenseSIFTPoseClassifier or PatchSIFTPoseClassifier
        Fitted on squares like those of `load_poses`.
    photos : path, image, or sequence of these
        As for `mpxface.Gallery`.
    cropped : bool, default=False
        Take each image as a face square.
    detector : {"cascade", "yunet"}, default="cascade"

    Yields
    ------
    Pose
        Each photo's faces, largest first, or one row with the status "no-face" or "error".
    """
    extractor, n_threads = (
        square_extractor(cropped, make_detector(detector)),
        count_threads(model.n_jobs),
    )
    extractions = extractor.extract_each(walk_photos(as_arguments(photos)), n_threads)
    for batch in in_batches(extractions, _BATCH_PHOTOS, _BATCH_SECONDS, Extraction.held_bytes):
        found = [face for each in batch for face in each.faces]
        squares = [resample(face.crop, model.image_shape_) for face in found]
        labels, angles = model.predict_all(np.array(squares))[:2] if squares else np.empty((2, 0))
        answers = zip(labels.tolist(), angles.tolist(), strict=True)
        for photo, faces, error, _ in batch:
            if not faces:
                yield Pose(photo.file, "error" if error else "no-face", error=error)
            for face, (label, angle) in zip(faces, answers, strict=False):
                # Adding 0 turns -0.0 into 0.0.
                rounded = None if math.isnan(angle) else round(angle, 1) + 0
                yield Pose(photo.file, "ok", label, rounded, face.box)
