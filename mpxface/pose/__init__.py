"""Which way a head is turned."""

from mpxface._estimators.pose.dense import DenseSIFTPoseClassifier
from mpxface._estimators.pose.patch import PatchSIFTPoseClassifier
from mpxface.pose._evaluation import PoseResult, evaluate_poses
from mpxface.pose._loading import PosedFaces, load_poses
from mpxface.pose._model_files import load_pose_model, save_pose_model
from mpxface.pose._prediction import Pose, predict_poses

__all__ = [
    "DenseSIFTPoseClassifier",
    "PatchSIFTPoseClassifier",
    "Pose",
    "PoseResult",
    "PosedFaces",
    "evaluate_poses",
    "load_pose_model",
    "load_poses",
    "predict_poses",
    "save_pose_model",
]
