"""The script that OpenCV's tutorial on YuNet and SFace leads to."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mpxface._io.registered import NETWORKS
from mpxface._networks.alignment import TEMPLATE
from mpxface._utils.opencv import import_opencv


class NetworkScript:
    """Searches each whole photo, and takes the nearest enrolled face. OpenCV has the threads."""

    def __init__(self, enrolled: Sequence[Path], people: NDArray[np.intp]) -> None:
        cv2 = self._cv2 = import_opencv()
        # Creating the detector prints a warning that does not apply.
        level = cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
        self._detector = cv2.FaceDetectorYN.create(str(NETWORKS["yunet"].fetch()), "", (320, 320))
        cv2.utils.logging.setLogLevel(level)
        # FaceRecognizerSF cannot run this file.
        self._network = cv2.dnn.readNetFromONNX(str(NETWORKS["sface"].fetch()))
        found = {n: vectors[0] for n, path in enumerate(enrolled) if (vectors := self._embed(path))}
        self._vectors, self._people = np.array(list(found.values())), people[list(found)]

    def identify(self, paths: Sequence[Path]) -> list[list[str]]:
        """Name each photo's faces."""
        return [
            [str(self._people[np.argmax(self._vectors @ vector)]) for vector in self._embed(path)]
            for path in paths
        ]

    def _embed(self, path: Path) -> list[NDArray[np.float32]]:
        cv2, vectors = self._cv2, []
        photo = cv2.imread(str(path))
        self._detector.setInputSize(photo.shape[1::-1])
        _, faces = self._detector.detect(photo)
        for face in () if faces is None else faces:
            matrix, _ = cv2.estimateAffinePartial2D(
                face[4:14].reshape(5, 2), TEMPLATE, method=cv2.LMEDS
            )
            aligned = cv2.warpAffine(photo, matrix, (112, 112))
            self._network.setInput(cv2.dnn.blobFromImage(aligned, swapRB=True), "data")
            vector = self._network.forward().ravel()
            vectors.append(vector / np.linalg.norm(vector))
        return vectors
