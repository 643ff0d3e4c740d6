"""Compare two photos, as if each in turn were all that a gallery held. Nothing is written."""

import numpy as np

from mpxface._compute.threads import count_threads
from mpxface._io.walking import PhotoLike, only_photo
from mpxface._networks.embedding import embed_all, unit_rows
from mpxface._networks.network import registered_network
from mpxface._networks.yunet import YuNet
from mpxface._utils.progress import ProgressCallback
from mpxface.detection import FoundFace
from mpxface.detection._detectors import make_detector
from mpxface.detection._extraction import look_cropped
from mpxface.gallery._calibration import calibrate
from mpxface.gallery._cosine_calibration import calibrate_cosines, measure_background
from mpxface.gallery._cosines import weigh_by_quality
from mpxface.gallery._crop_recogniser import learned_names
from mpxface.gallery._matching import Matcher
from mpxface.gallery._results import PhotoComparison
from mpxface.gallery._scores import Scorer
from mpxface.gallery._settings import Settings
from mpxface.gallery._signatures import make_signatures


def compare(
    first: PhotoLike,
    second: PhotoLike,
    *,
    method: str = "fused",
    far: float = 0.01,
    cropped: bool | None = None,
    detector: str | None = None,
    n_jobs: int | None = None,
    progress: ProgressCallback | None = None,
) -> PhotoComparison:
    """Tell whether two photos are of the same person. See ``docs/pairs.md``.

    Parameters
    ----------
    first, second : path or image
        Each must have one face, or one that is clearly the largest. Their order does not matter.
    method : str, default="fused"
        As for ``--method``.
    far : float, default=0.01
        The share of pairs of different people that may be called a match.
    cropped : bool, optional
        Take the images as cropped faces (True), or search them (False). By default they are taken
        as cropped only if both look so.
    detector : {"cascade", "yunet"}, optional
        By default the cascade, or YuNet for the method "sface".
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    progress : callable, optional
        Called with the name of a stage and the fraction of it that is done.

    Returns
    -------
    PhotoComparison

    Examples
    --------
    >>> from mpxface.datasets import load_orl
    >>> faces = load_orl().images
    >>> compare(faces[10], faces[15]).match, compare(faces[10], faces[20]).match
    (True, False)
    """
    photos, n_threads = [only_photo(first), only_photo(second)], count_threads(n_jobs)
    settings = Settings().changed(method, None, far).with_detector(detector, is_empty=True)
    if cropped is None:
        finder = make_detector(settings.detector, progress)
        cropped = all(look_cropped([photo], finder, 1) for photo in photos)
    faces = list(map(settings.extractor(cropped, progress).subject, photos))
    measure = _by_embeddings if settings.uses_network else _by_crops
    score, threshold = measure(faces, settings, n_threads, progress)
    files, boxes = (photos[0].file, photos[1].file), (faces[0].box, faces[1].box)
    return PhotoComparison(files, score > threshold, score, threshold, boxes)


def _by_crops(
    faces: list[FoundFace], settings: Settings, n_threads: int, progress: ProgressCallback | None
) -> tuple[float, float]:
    estimator = settings.estimator(n_faces=1)
    estimator.set_params(**dict.fromkeys(learned_names(estimator)))
    only, scores = np.zeros(1, np.intp), []
    for enrolled, probe in faces, faces[::-1]:
        crops = enrolled.crop[None]
        parts = only, make_signatures(crops), crops.__getitem__, only, n_threads
        matcher = Matcher(estimator, *parts)
        calibration = calibrate(matcher, only, progress)
        (ranking,) = Scorer(matcher, only, calibration.tail, None).rank_faces([probe], 1)
        scores.append(ranking.scores.item())
    return max(scores), calibration.threshold(settings.far)


def _by_embeddings(
    faces: list[FoundFace], settings: Settings, n_threads: int, progress: ProgressCallback | None
) -> tuple[float, float]:
    network, yunet = settings.network(progress), YuNet(registered_network("yunet", progress))
    background = measure_background(network, yunet, n_threads)
    vectors = embed_all(network, [f.aligned for f in faces if f.aligned is not None], n_threads)
    units = unit_rows(vectors)
    scores = np.vecdot(weigh_by_quality(vectors, background.usual_length), units[::-1])
    calibration = calibrate_cosines(vectors[:1], np.zeros(1, np.intp), units[:1], background)
    return float(scores.mean()), calibration.threshold(settings.far)
