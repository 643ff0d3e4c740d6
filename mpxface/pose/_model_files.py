"""Save and load pose models. ``docs/pose.md`` describes the file."""

import contextlib
import json
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from mpxface._estimators.pose.base import PoseClassifier, find_angles
from mpxface._io.saving import FileKind
from mpxface._registry import POSE_METHODS
from mpxface.exceptions import InputError

FORMAT_VERSION = 1

_DESCRIPTION = "mpxface_pose_model"
_NOT_STORED = ("n_jobs", "random_state")


def _is_pose_model(path: Path) -> bool:
    with contextlib.suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return f"{_DESCRIPTION}.npy" in archive.namelist()
    return False


MODEL_FILE = FileKind("a pose model", _is_pose_model)


def save_pose_model(model: PoseClassifier, path: str | os.PathLike[str]) -> None:
    """Write a fitted model. It replaces nothing but another pose model, and only once it is whole.

    Parameters
    ----------
    model : DenseSIFTPoseClassifier or PatchSIFTPoseClassifier
    path : path-like
    """
    check_is_fitted(model)
    parameters = {
        name: value for name, value in model.get_params().items() if name not in _NOT_STORED
    }
    # JSON's keys are text, and labels need not be.
    if isinstance(mapping := parameters["label_angles"], Mapping):
        parameters["label_angles"] = list(mapping.items())
    method = next(name for name, each in POSE_METHODS.items() if isinstance(model, each.load()))
    description = {
        "version": FORMAT_VERSION,
        "method": method,
        "parameters": parameters,
        "classes": model.classes_,
        "image_shape": model.image_shape_,
    }
    text = json.dumps(description, default=lambda array: array.tolist())
    with MODEL_FILE.writing(path) as draft, draft.open("wb") as file:
        arrays: dict[str, Any] = {_DESCRIPTION: text, **model._state}
        np.savez(file, **arrays)


def load_pose_model(path: str | os.PathLike[str], *, n_jobs: int | None = None) -> PoseClassifier:
    """Read a model that `save_pose_model` wrote.

    Parameters
    ----------
    path : path-like
    n_jobs : int, optional
        The threads that the model will use.

    Returns
    -------
    DenseSIFTPoseClassifier or PatchSIFTPoseClassifier
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            state = dict(np.load(file, allow_pickle=False))
            description = json.loads(state.pop(_DESCRIPTION).item())
            version = description["version"]
            model = _rebuild(description, state) if version <= FORMAT_VERSION else None
        # NumPy, zipfile and scikit-learn raise many kinds of error for damaged data.
        except Exception as error:
            raise InputError(
                f"{path} is not a pose model, or is damaged. `save_pose_model` makes one."
            ) from error
    if model is None:
        raise InputError(
            f"{path} has format version {version}, and this mpxface reads up to {FORMAT_VERSION}. "
            "Upgrade mpxface."
        )
    return model.set_params(n_jobs=n_jobs)


def _rebuild(description: dict[str, Any], state: dict[str, Any]) -> PoseClassifier:
    parameters = description["parameters"]
    if isinstance(parameters["label_angles"], list):
        parameters["label_angles"] = dict(parameters["label_angles"])
    model = POSE_METHODS[description["method"]].make().set_params(**parameters)
    model.classes_ = np.array(description["classes"])
    model.image_shape_ = tuple(description["image_shape"])
    model.n_features_in_ = int(np.prod(model.image_shape_))
    model.angles_ = find_angles(model.classes_, model.label_angles)
    model._restore(state)
    return model
