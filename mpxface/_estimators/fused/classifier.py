"""The fused macropixel classifier."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from mpxface._compute.threads import count_threads
from mpxface._estimators.fused import learning, pooling, regression
from mpxface._estimators.fused.channels import (
    POOLED,
    PRIORS,
    View,
    kept_shape,
    make_views,
    to_levels,
)
from mpxface._estimators.fused.fusion import (
    PRIOR_SHARPNESS,
    channel_shares,
    check_weighting,
    location_weights,
    weigh_channels,
)
from mpxface._estimators.fused.pooled_channel import PooledChannel
from mpxface._estimators.fused.pooling import Descriptors
from mpxface._estimators.fused.voting import FittedChannel, FusedGallery, vote
from mpxface._estimators.macropixel.base import PatchVotingClassifier
from mpxface._estimators.macropixel.pixels import fingerprints
from mpxface._estimators.macropixel.voting import Membership
from mpxface._estimators.sharing import Run, plan_runs
from mpxface._utils.batches import batch_slices
from mpxface._utils.progress import Meter, ProgressCallback
from mpxface._utils.typing import Indices, Seed, Splits
from mpxface._utils.validation import check_choice
from mpxface.base import auto_init
from mpxface.exceptions import InputError

_SHARED_BYTES = 2**28


class _Learned(NamedTuple):
    """What one gallery teaches: the voting channels, every channel's share, and the sharpness."""

    voters: list[FittedChannel]
    shares: dict[str, float]
    sharpness: float


@auto_init
class FusedMacropixelClassifier(PatchVotingClassifier):
    """Identify faces by the soft votes of small patches, in several lighting-normalised views.

    This is our improvement on `MacropixelClassifier`. A face is filtered and matched in several
    ways, called *channels*. In most, a location shares its vote among people by how near their
    patches are. The "pooled" channel instead counts the kinds of patch in each part of a face, and
    learns what sets each person apart. The gallery's own images are identified by each other to
    learn which locations and channels to trust, so no settings are needed. One image per person is
    enough. The parameters up to `shrink` switch parts of the method off. See ``docs/fused.md``.

    Parameters
    ----------
    channels : str or sequence of str, default=all
        Some of "wide", "texture", "detail", "edges", "plain", "aligned" and "pooled".
    mirror : bool, default=True
        Also match each gallery face's mirror image.
    jitter : bool, default=True
        In a small gallery, also teach the "pooled" channel shifted and zoomed copies of each face.
    pad : bool, default=True
        Extend the images, so that their borders vote too.
    soft_votes : bool, default=True
        Share each location's vote. If false, the nearest person gets all of it.
    penalise_common : bool, default=True
        Lengthen the distances to gallery patches that resemble many other people's, since such
        patches would attract any probe.
    weights : "learn", None or dict, default="learn"
        Weight locations by leave-one-out results in the gallery, equally, or by another model's
        `weights_`.
    channel_weights : "learn", None or dict, default="learn"
        Weight channels by leave-one-out results in the gallery, by fixed priors, or by another
        model's `channel_weights_`. A dict without "pooled" gives that channel no weight.
    adapt : bool, default=True
        For a probe that is unlike the gallery, trust "pooled" less, and "aligned" more if it has
        the clearer winner. This needs the "pooled" channel.
    shrink : bool, default=True
        Match large images at about 32x32 or 64x64, depending on the channel.
    image_shape : (int, int), optional
        The (height, width) of flat rows of pixels. Square images do not need it.
    random_state : int, RandomState instance or None, default=0
        Seeds the samples that a large gallery learns from.
    n_jobs : int, optional
        The number of threads; by default, all the cores that the process is allowed.
    device : {"cpu", "cuda"}, default="cpu"
        Where the kernels run. The results are the same; see ``docs/gpu.md``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The people.
    channel_weights_ : dict of str to float
        Each channel's share of a score. They sum to 1.
    weights_ : dict of str to ndarray of shape (n_location_rows, n_location_columns)
        Each location's share of its channel, for all but "pooled". Each map sums to 1.
    location_boxes_ : dict of str to ndarray of shape (n_location_rows, n_location_columns, 4)
        Each location's (top, left, bottom, right), in pixels of the images as given. Those at the
        border may reach beyond it.
    sharpness_ : float
        What scores are multiplied by to give log-odds.
    image_shape_ : (int, int)
        The height and width of the images.
    n_features_in_ : int
        The pixels per image.

    See Also
    --------
    MacropixelClassifier : The method of Li's thesis, with one view and whole votes.

    Examples
    --------
    >>> from mpxface import FusedMacropixelClassifier
    >>> from mpxface.datasets import load_orl
    >>> X, y = load_orl(image_shape=(32, 32), return_X_y=True)
    >>> model = FusedMacropixelClassifier().fit(X[::5], y[::5])
    >>> model.predict(X[[11, 21]])
    array([2, 3])
    >>> model.location_votes(X[[11, 21]])["detail"].shape
    (2, 15, 15, 40)
    """

    _: KW_ONLY
    channels: str | Sequence[str] = tuple(PRIORS)
    mirror: bool = True
    jitter: bool = True
    pad: bool = True
    soft_votes: bool = True
    penalise_common: bool = True
    weights: str | Mapping[str, ArrayLike] | None = "learn"
    channel_weights: str | Mapping[str, float] | None = "learn"
    adapt: bool = True
    shrink: bool = True
    image_shape: tuple[int, int] | None = None
    random_state: Seed = 0
    n_jobs: int | None = None
    device: str = "cpu"

    def _fit(self, images: NDArray[Any], people: Indices) -> None:
        views, levels, descriptors = self._prepare(images)
        gallery = learning.order_and_sample(
            np.arange(len(people)), people, fingerprints(levels), self.random_state
        )
        (learned,) = self._learn(views, levels, descriptors, people, [gallery], None)
        voters, self.channel_weights_, self.sharpness_ = learned

        self.weights_ = {
            each.view.name: each.weights.reshape(each.view.grid.shape).copy() for each in voters
        }
        self.location_boxes_ = {view.name: view.boxes(self.image_shape_) for view in views}
        self._gallery = FusedGallery(levels[gallery.images], people[gallery.images], voters)
        self._pooled = None
        if descriptors is not None:
            self.location_boxes_[POOLED] = pooling.cell_boxes(self.image_shape_)
            self._pooled = self._fit_pooled(levels, descriptors, people, gallery.distinct)

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """Estimate who each probe is, supposing that it is someone in the gallery.

        Parameters
        ----------
        X : array-like of shape (n_probes, height, width) or (n_probes, height * width)
            Faces of the fitted size.

        Returns
        -------
        ndarray of shape (n_probes, n_classes)
            Columns follow `classes_`.
        """
        scores = self._meaningful_scores(X)
        return softmax(self.sharpness_ * scores, axis=1)

    def location_votes(self, X: ArrayLike) -> dict[str, NDArray[np.float64]]:
        """Break the scores down by channel and location, to show why a face was matched.

        Parameters
        ----------
        X : array-like of shape (n_probes, height, width) or (n_probes, height * width)
            Faces of the fitted size.

        Returns
        -------
        dict of str to ndarray of shape (n_probes, n_location_rows, n_location_columns, n_classes)
            Each channel's weighted votes, cast at `location_boxes_`. Together they sum to each
            person's score.
        """
        return self._location_votes(self._check_probes(X))

    def _location_votes(self, probes: NDArray[Any]) -> dict[str, NDArray[np.float64]]:
        return {
            name: part.reshape(len(part), *self.location_boxes_[name].shape[:2], -1)
            for name, part in self._parts(probes, by_location=True).items()
        }

    def _votes_in_boxes(self, probes: NDArray[Any]) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        for name, votes in self._location_votes(probes).items():
            yield self.location_boxes_[name], votes

    def _score_people(self, probes: NDArray[Any]) -> NDArray[np.float64]:
        scores = np.empty((len(probes), len(self.classes_)))
        for rows in batch_slices(len(probes), _SHARED_BYTES // (8 * len(PRIORS) * scores[0].size)):
            scores[rows] = sum(part[:, 0] for part in self._parts(probes[rows], False).values())
        return scores

    def _parts(self, probes: NDArray[Any], by_location: bool) -> dict[str, NDArray[np.float64]]:
        """Return each channel's (n_probes, 1 or n_locations, n_people) part of the scores."""
        levels = to_levels(probes, self._gallery.levels.shape[1:])
        device, gallery = self._device_once_fitted(), self._gallery
        parts = {
            channel.view.name: gallery.votes(channel, levels, device, by_location)
            for channel in gallery.channels
        }
        if self._pooled is None:
            return parts
        described = pooling.describe(levels, device.n_threads, self._pooled.mirror)
        return self._pooled.join(
            parts, self.channel_weights_, described, device.n_threads, by_location
        )

    def _score_in_runs(
        self,
        images: NDArray[Any],
        people: Indices,
        splits: Splits,
        progress: ProgressCallback | None,
    ) -> Iterator[tuple[Run, Iterable[NDArray[np.float64]]]]:
        views, levels, descriptors = self._prepare(images)
        content, n_people = fingerprints(levels), len(self.classes_)
        bytes_per_split = 4 * len(levels) * (sum(v.grid.n_locations for v in views) + 16 * n_people)
        for run in plan_runs(splits, most_splits=_SHARED_BYTES // bytes_per_split):
            report = progress and _numbering(progress, run, len(splits))
            galleries = [
                learning.order_and_sample(splits[number][0], people, content, self.random_state)
                for number in run.splits
            ]
            learned = self._learn(views, levels, descriptors, people, galleries, report)
            members = [run.gallery.searchsorted(each.images) for each in galleries]
            membership = Membership(members, people[run.gallery], n_people)
            shape = len(run.probes), len(run.splits), n_people
            parts = {view.name: np.empty(shape) for view in views}
            meter = Meter(report, "Matching", run.n_pairs * sum(view.copies for view in views))
            for fits in zip(*(each.voters for each in learned), strict=True):
                view, device = fits[0].view, self._device_once_fitted()
                packed = view.pack(levels[run.gallery])
                for rows, part in vote(fits, packed, membership, levels[run.probes], device, meter):
                    parts[view.name][rows] = part[:, 0]

            scores = np.full(shape, -np.inf)
            for column, number in enumerate(run.splits):
                enrolled, probes = galleries[column].distinct, np.unique(splits[number][1])
                cells = np.ix_(run.probes.searchsorted(probes), np.unique(people[enrolled]))
                own = {name: part[:, column][cells][:, None] for name, part in parts.items()}
                if descriptors is not None:
                    own = self._fit_pooled(levels, descriptors, people, enrolled).join(
                        own, learned[column].shares, descriptors[probes], count_threads(self.n_jobs)
                    )
                scores[:, column][cells] = sum(part[:, 0] for part in own.values())
            yield run, [scores]

    def _fit_pooled(
        self, levels: NDArray[Any], descriptors: Descriptors, people: Indices, gallery: Indices
    ) -> PooledChannel:
        return PooledChannel(
            levels[gallery],
            descriptors[gallery],
            people[gallery],
            mirror=self.mirror,
            jitter=self.jitter,
            adapt=self.adapt,
            n_threads=count_threads(self.n_jobs),
        )

    def _learn(
        self,
        views: Sequence[View],
        levels: NDArray[Any],
        descriptors: Descriptors | None,
        people: Indices,
        galleries: Sequence[learning.SampledGallery],
        progress: ProgressCallback | None,
    ) -> list[_Learned]:
        names = [view.name for view in views] + [POOLED] * (descriptors is not None)
        maps = None if self.weights == "learn" else location_weights(self.weights, views)
        priors = channel_shares(self.channel_weights, names)
        found = learning.fit_channels(
            views,
            levels,
            people,
            galleries,
            soft=self.soft_votes,
            penalised=self.penalise_common,
            weighted=self.weights is not None,
            leave_one_out="learn" in (self.weights, self.channel_weights),
            device=self._device_once_fitted(),
            progress=progress,
        )
        learned = []
        for gallery, (penalties, results) in zip(galleries, found, strict=True):
            own_maps = maps or [result.weights for result in results]
            multipliers = PRIOR_SHARPNESS * priors
            if self.channel_weights == "learn":
                if descriptors is not None:
                    sample = descriptors[gallery.sample], people[gallery.sample]
                    results.append(regression.leave_one_out(*sample, count_threads(self.n_jobs)))
                multipliers = weigh_channels(results, priors, names)
            sharpness = float(multipliers.sum())
            shares = dict(zip(names, (multipliers / sharpness).tolist(), strict=True))
            voters = [
                FittedChannel(view, self.soft_votes, own_penalties, weights, shares[view.name])
                for view, own_penalties, weights in zip(views, penalties, own_maps, strict=True)
            ]
            learned.append(_Learned(voters, shares, sharpness))
        return learned

    def _prepare(self, images: NDArray[Any]) -> tuple[list[View], NDArray[Any], Descriptors | None]:
        """Check the parameters, and return the voting channels, the levels and any descriptors."""
        for name in ("mirror", "jitter", "pad", "soft_votes", "penalise_common", "adapt", "shrink"):
            check_choice(name, getattr(self, name), (True, False))
        for name in ("weights", "channel_weights"):
            check_weighting(name, getattr(self, name))
        names = self.channels.split(",") if isinstance(self.channels, str) else self.channels
        if not isinstance(names, Sequence) or not names:
            raise InputError(f"channels must name some of {', '.join(PRIORS)}, not {names!r}.")
        for name in names:
            check_choice("Each of channels", name, tuple(PRIORS))
        views = make_views(
            names, self.image_shape_, shrink=self.shrink, pad=self.pad, mirror=self.mirror
        )
        levels = to_levels(images, kept_shape(views, POOLED in names, self.image_shape_))
        if POOLED not in names:
            return views, levels, None
        return views, levels, pooling.describe(levels, count_threads(self.n_jobs), self.mirror)


def _numbering(progress: ProgressCallback, run: Run, n_splits: int) -> ProgressCallback:
    where = f"splits {run.splits.start + 1}-{run.splits.stop} of {n_splits}"
    return lambda stage, fraction: progress(f"{stage}, {where}", fraction)
