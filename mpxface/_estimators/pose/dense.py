"""Head pose from dense SIFT and kernel ridge regression."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import check_random_state

from mpxface._compute.threads import count_threads, limit_blas, stream
from mpxface._estimators.pose.base import LabelAngles, PoseClassifier, State
from mpxface._utils.batches import batch_slices
from mpxface._utils.grey import to_grey_levels
from mpxface._utils.typing import Indices, Seed
from mpxface._utils.validation import check_integer, check_real
from mpxface.base import auto_init
from mpxface.features import DenseSIFT

_CHUNK_FACES = 1024


@auto_init
class DenseSIFTPoseClassifier(PoseClassifier):
    """A head's pan or tilt, as a class and as an angle, from SIFT on a grid.

    This is our improvement on `PatchSIFTPoseClassifier`. Kernel ridge regression learns a score for
    each pose. A training face counts fully for its own pose and partly for those at nearby angles,
    by a Gaussian, so neighbouring poses share their examples. Give it cropped faces: in whole
    frames, it would learn where the head is instead. See ``docs/pose.md``.

    Parameters
    ----------
    label_angles : dict or "degrees", optional
        Each label's angle. By default numbers are degrees, unless they look like class numbers (0,
        1, 2, ...); those, and other labels, are unordered classes.
    spread : float, default=22.0
        That Gaussian's standard deviation, in degrees.
    ridge : float, default=0.02
        The strength of the regularisation.
    jitter : float, default=0.1
        Also train on a copy of each face that is moved and scaled by up to this share, as a
        detector's box would be. 0 makes no copies.
    cells, cell_size, sigma : default=8, 12 and 0.6
        As in `mpxface.features.DenseSIFT`.
    max_landmarks : int, default=6000
        The most training examples, copies included, that a face is compared with. If there are
        more, this many are chosen at random.
    random_state : int, RandomState or None, default=0
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    angles_ : ndarray of shape (n_classes,), or None
        Each class in degrees.
    image_shape_ : (int, int)
    n_features_in_ : int

    See Also
    --------
    PatchSIFTPoseClassifier : The method of Mokoena's thesis.
    mpxface.features.DenseSIFT : The features alone.

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> faces = load_orl().images[:40]
    >>> turned = [ndimage.rotate(face, 20, reshape=False) for face in faces]
    >>> model = DenseSIFTPoseClassifier().fit([*faces[:30], *turned[:30]], [0] * 30 + [20] * 30)
    >>> model.predict([faces[35], turned[35]])
    array([ 0, 20])
    """

    _: KW_ONLY
    label_angles: LabelAngles = None
    spread: float = 22.0
    ridge: float = 0.02
    jitter: float = 0.1
    cells: int = 8
    cell_size: int = 12
    sigma: float = 0.6
    max_landmarks: int = 6000
    random_state: Seed = 0
    image_shape: tuple[int, int] | None = None
    n_jobs: int | None = None

    def _fit(self, images: NDArray[Any], poses: Indices) -> None:
        spread = check_real("spread", self.spread, 0.1, 360)
        ridge = check_real("ridge", self.ridge, 1e-6, 1e6)
        jitter = check_real("jitter", self.jitter, 0, 0.5)
        random = check_random_state(self.random_state)
        n_landmarks = check_integer("max_landmarks", self.max_landmarks, 1)
        levels = to_grey_levels(images)
        if jitter:
            moves = zip(levels, random.uniform(-jitter, jitter, (len(levels), 3)), strict=True)
            copies = list(stream(lambda pair: _move(*pair), moves, count_threads(self.n_jobs)))
            levels, poses = np.concatenate([levels, copies]), np.tile(poses, 2)
        features, angles = self._describe(levels), self.angles_
        if angles is None:
            targets = np.equal.outer(poses, range(len(self.classes_))).astype(float)
        else:
            targets = np.exp(-(((angles[poses, None] - angles) / spread) ** 2) / 2)
        gamma = 1 / (2 * float(features.var(axis=0, dtype=float).sum()) or 1)
        means = targets.mean(axis=0)
        landmarks = features[np.sort(random.permutation(len(features))[:n_landmarks])]
        with limit_blas(self.n_jobs):
            weights = _solve(features, landmarks, targets - means, gamma, ridge)
        self._restore(
            {"landmarks": landmarks, "weights": weights, "means": means, "gamma": np.array(gamma)}
        )

    def _restore(self, state: State) -> None:
        self._state, self._landmarks = state, state["landmarks"].astype(float)
        self._squares = np.vecdot(self._landmarks, self._landmarks)

    def _describe(self, images: NDArray[Any]) -> NDArray[np.float32]:
        sift = DenseSIFT(self.cells, self.cell_size, self.sigma, n_jobs=self.n_jobs)
        return np.asarray(sift.fit_transform(images))

    def _score_people(self, probes: NDArray[Any]) -> NDArray[np.float64]:
        state, scores = self._state, []
        with limit_blas(self.n_jobs):
            for rows in batch_slices(len(probes), _CHUNK_FACES):
                features = self._describe(probes[rows]).astype(float)
                squares = self._squares - 2 * (features @ self._landmarks.T)
                squares += np.vecdot(features, features)[:, None]
                scores.append(np.exp(-state["gamma"] * squares) @ state["weights"])
        return np.concatenate(scores) + state["means"]

    def _to_angles(
        self, scores: NDArray[np.float64], angles: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Find the place near the best class where a Gaussian fits the scores best."""
        best, spread = angles[scores.argmax(axis=1)], float(self.spread)
        reach = np.abs(np.diff(np.sort(angles))).max() / 2
        offsets = np.linspace(-reach, reach, 151)
        found = np.empty(len(scores))
        for i, (row, centre) in enumerate(zip(scores, best, strict=True)):
            tried = np.clip(
                centre + offsets[np.abs(offsets).argsort(kind="stable")], angles.min(), angles.max()
            )
            gaussians = np.exp(-(((tried[:, None] - angles) / spread) ** 2) / 2)
            found[i] = tried[np.square(gaussians - row).sum(axis=1).argmin()]
        return found


def _move(image: NDArray[Any], move: NDArray[np.float64]) -> NDArray[Any]:
    shape, zoom = np.array(image.shape), 1 + move[2]
    offset = (shape - 1) / 2 * (1 - zoom) + move[:2] * shape
    return ndimage.affine_transform(image, [zoom, zoom], offset, order=1, mode="nearest")


def _solve(
    features: NDArray[np.float32],
    landmarks: NDArray[np.float32],
    targets: NDArray[Any],
    gamma: float,
    ridge: float,
) -> NDArray[np.float64]:
    """Return the landmarks' weights."""
    among = rbf_kernel(landmarks.astype(float), gamma=gamma)
    if len(landmarks) == len(features):
        among.flat[:: len(among) + 1] += ridge
        return scipy.linalg.cho_solve(scipy.linalg.cho_factor(among.T, overwrite_a=True), targets)
    # The small diagonal allows for landmarks that are alike.
    among.flat[:: len(among) + 1] += 1e-6
    among *= ridge
    wanted = np.zeros((len(landmarks), targets.shape[1]))
    for part in batch_slices(len(features), _CHUNK_FACES):
        similarities = rbf_kernel(features[part].astype(float), landmarks, gamma)
        among += similarities.T @ similarities
        wanted += similarities.T @ targets[part]
    return np.linalg.solve(among, wanted)
