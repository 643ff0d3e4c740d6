"""Demonstrate the leak in Mokoena's thesis. Nothing here can classify a new photo."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler

from mpxface._utils.progress import ProgressCallback
from mpxface.pose import PatchSIFTPoseClassifier, PosedFaces, evaluate_poses
from mpxface.reproduction._experiments import DataSpec
from mpxface.reproduction._loading import load_posed


class _DescriptorClassifier(PatchSIFTPoseClassifier):
    """Takes descriptors for images, so that folds and classifiers share the slow part."""

    def _describe(self, images: NDArray[Any]) -> NDArray[Any]:
        return images.reshape(len(images), -1)


class _UnscaledClassifier(_DescriptorClassifier):
    """Takes descriptors too, and does not standardise them."""

    _standardises = False


def describe_poses(data: DataSpec, sigma: float, vector: str, n_jobs: int | None) -> PosedFaces:
    """Return faces whose images are their descriptors, which learn nothing from other faces."""
    faces = load_posed(data, n_jobs)
    rows: NDArray[Any] = PatchSIFTPoseClassifier(sigma, vector, n_jobs=n_jobs)._describe(
        faces.images
    )
    return replace(faces, images=rows.reshape(len(rows), -1, 8))


def scale_by_true_class(descriptors: NDArray[Any], poses: NDArray[Any]) -> NDArray[Any]:
    """Return |x - mean| / deviation by each sample's own class: Mokoena's equation 3.5."""
    rows = descriptors.reshape(len(descriptors), -1).astype(float)
    for pose in np.unique(poses):
        rows[poses == pose] = np.abs(StandardScaler().fit_transform(rows[poses == pose]))
    return rows.reshape(descriptors.shape)


def score_poses(
    estimator: PatchSIFTPoseClassifier,
    faces: PosedFaces,
    seed: int,
    progress: ProgressCallback | None = None,
    scaling: str = "by training fold",
    mixed_folds: int | None = None,
    shuffle: bool = False,
) -> float:
    """Cross-validate on the descriptors from `describe_poses`, and return the accuracy %.

    `scaling` is "by training fold", "none", or "by class", which is the leak. Five folds keep
    people apart, unless `mixed_folds` asks for so many that share them. `shuffle` permutes the
    poses first, so that there is nothing to learn.
    """
    if shuffle:
        faces = replace(faces, target=np.random.default_rng(seed).permutation(faces.target))
    if scaling == "by class":
        faces = replace(faces, images=scale_by_true_class(faces.images, faces.target))
    kind = _DescriptorClassifier if scaling == "by training fold" else _UnscaledClassifier
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Hamming distance")
        result = evaluate_poses(
            kind(**estimator.get_params()),
            faces,
            n_folds=mixed_folds or 5,
            mix_people=bool(mixed_folds),
            seed=seed,
            progress=progress,
        )
    return 100 * result.accuracy
