import io

import numpy as np
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy.sparse import eye_array
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier

import mpxface
from mpxface import plot
from mpxface.evaluation import error_interval, evaluate
from mpxface.exceptions import InputError
from mpxface.features import SelfOrganizingMap
from mpxface.plot._explanation import draw_explanation
from mpxface.plot._palette import COLOURS
from tests.helpers import run_python


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def results(faces):
    return evaluate(mpxface.EigenfaceClassifier(3), *faces, train=[1, 3], splits=3, strangers=2)


def as_svg(ax):
    text = io.StringIO()
    with rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(text, format="svg")
    return text.getvalue()


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (plot.plot_cmc, lambda r, x: [100 * r.rank(int(k)) for k in x]),
        (plot.plot_roc, lambda r, x: 100 * r.verification.true_accepts_at(x / 100)),
        (plot.plot_det, lambda r, x: 100 - 100 * r.verification.true_accepts_at(x / 100)),
        (plot.plot_open_set, lambda r, x: 100 * r.open_set.true_accepts_at(x / 100)),
    ],
)
def test_curves_show_the_results_under_literal_names(results, ax, draw, expected):
    assert draw({"$x^{$": results, "_mine": results[0]}, ax=ax) is ax
    for line, result in zip(ax.lines, [*results, results[0]], strict=True):
        np.testing.assert_allclose(
            line.get_ydata(), expected(result, line.get_xdata()), equal_nan=False
        )
    for name in ("$x^{$, 1 per person", "$x^{$, 3 per person", "_mine"):
        assert name in as_svg(ax)


def test_errors_come_with_their_intervals_on_a_new_figure(results):
    with rc_context({"backend": "agg"}):
        ax = plot.plot_error_by_gallery_size(results)
    pyplot.close(ax.figure)
    assert ax.get_legend() is None
    assert ax.lines[0].get_xydata().tolist() == [[r.train, r.error_percent] for r in results]
    band = ax.collections[0].get_paths()[0].vertices
    assert set(band[band[:, 0] == 3, 1]) == set(error_interval(results[1]))


def test_the_confusion_matrix_has_true_people_in_rows(results, ax):
    plot.plot_confusion(results[0], ["$a^{$", "\a", *"cdefgh"], ax=ax)
    drawn = sum(image.get_array().filled(0) for image in ax.images)
    np.testing.assert_array_equal(drawn, results[0].confusion.toarray())
    assert as_svg(ax).count("$a^{$") == as_svg(ax).count("\\x07") == 2


def test_one_mistake_among_a_thousand_people_is_visible(ax):
    counts = eye_array(1000, dtype=int, format="lil")
    counts[700, 20] = 1
    plot.plot_confusion(counts, ax=ax)
    assert ax.collections[1].get_offsets().tolist() == [[20, 700]]
    assert len(ax.get_xticks()) <= 20
    zoomed = plot.plot_confusion(counts, ax=Figure().subplots(), most=2)
    assert [label.get_text() for label in zoomed.get_yticklabels()] == ["20", "700"]


def test_weights_lie_at_their_patches_centres(faces, ax):
    model = mpxface.MacropixelClassifier(stride=(4, 2)).fit(*faces)
    face, weights = plot.plot_weight_map(model, faces[0], ax=ax).images
    np.testing.assert_allclose(face.get_array(), faces[0].mean(axis=0))
    np.testing.assert_array_equal(weights.get_array(), model.weights_)
    # Patches start at rows 2 to 14 and columns 2 to 10, and are 4 pixels wide.
    assert list(weights.get_extent()) == [3, 13, 18, 2]
    assert (ax.get_xlim(), ax.get_ylim()) == ((0, 17), (20, 0))


def test_a_fused_models_channels(faces, ax):
    model = mpxface.FusedMacropixelClassifier().fit(faces[0][::5], faces[1][::5])
    plot.plot_weight_map(model, faces[0], ax=ax, channel="wide")
    np.testing.assert_array_equal(ax.images[1].get_array(), model.weights_["wide"])
    with pytest.raises(InputError, match="channel must be"):
        plot.plot_weight_map(model, faces[0], ax=ax, channel="green")


@pytest.mark.parametrize(("person", "column"), [(None, 1), (5, 4)])
def test_a_vote_map_sums_to_the_score(faces, ax, person, column):
    model, probe = mpxface.MacropixelClassifier().fit(faces[0][::2], faces[1][::2]), faces[0][11]
    votes = plot.plot_vote_map(model, probe, person, ax=ax).images[1].get_array()
    assert votes.sum() == pytest.approx(model.decision_function([probe])[0, column])
    assert ax.get_title().startswith(f"{column + 1}: ")


def test_an_explanation_gives_each_candidate_their_own_face_votes_and_colour():
    probe, *faces = np.random.default_rng(0).integers(0, 256, (3, 8, 8), np.uint8)
    # Of three people, the last wins the left column, and the first wins one pixel.
    votes = np.array([[[0, 0, 3], [1, 0, 0]], [[0, 0, 4], [0, 2, 0]]], float)
    shown = probe, [("$Ann", 0.5), ("Bo", 0.1)], np.array(faces)
    figure = draw_explanation(*shown, match="$Ann", threshold=0.2, votes=votes, columns=[2, 0])
    assert figure.get_suptitle() == "Match: $Ann (score 0.500, threshold 0.200)"
    for panel, face in zip(figure.axes, [probe, *faces, probe, probe, probe], strict=True):
        np.testing.assert_array_equal(panel.images[0].get_array(), face)
    winners, ann, bo = figure.axes[3:]
    colours = winners.images[1].get_array()
    np.testing.assert_allclose(colours[0, :, :3], [to_rgb(each) for each in COLOURS[:2]])
    assert colours[1, 1, 3] == 0
    np.testing.assert_array_equal(ann.images[1].get_array(), votes[..., 2])
    assert (ann.get_title(), bo.get_title()) == ("70% of the votes", "10% of the votes")
    assert ann.images[1].get_clim() == bo.images[1].get_clim()

    without_votes = draw_explanation(*shown, match=None, threshold=0.6)
    assert (len(without_votes.axes), without_votes.get_suptitle()[:7]) == (3, "Unknown")


def test_the_palette_does_not_load_matplotlib():
    script = "import sys, mpxface.plot._palette; print('matplotlib' in sys.modules)"
    assert run_python("-c", script).stdout.strip() == "False"


def test_eigenfaces_are_the_principal_axes(faces, ax):
    pca = PCA(5, svd_solver="full").fit(faces[0].reshape(80, -1))
    plot.plot_eigenfaces(mpxface.EigenfaceClassifier().fit(*faces), 5, ax=ax)
    plot.plot_eigenfaces(pca, ax=ax, image_shape=(20, 17))
    fourth = np.abs(pca.components_[3].reshape(20, 17))
    for image in ax.images:
        assert image.get_array().shape == (41, 53)
        np.testing.assert_allclose(
            abs(image.get_array()[21:, :17]), fourth / fourth.max(), atol=1e-6
        )


def test_a_maps_nodes_keep_their_places(faces, ax):
    model = mpxface.SOMGMMClassifier((2, 3), window=(5, 4), n_steps=200).fit(*faces)
    sheet = plot.plot_som(model, ax=ax).images[0].get_array()
    np.testing.assert_array_equal(sheet[6:, 10:].ravel(), model.pipeline_[0].maps_[0].nodes_[1, 2])
    bare = SelfOrganizingMap(2, n_steps=9).fit(np.eye(9))
    assert plot.plot_som(bare, ax=ax).images[1].get_array().shape == (7, 7)


def test_what_cannot_be_drawn_is_explained(faces, ax):
    rows, labels = faces[0].reshape(80, -1), faces[1]
    other, voter = KNeighborsClassifier().fit(rows, labels), mpxface.MacropixelClassifier()
    with pytest.raises(NotFittedError):
        plot.plot_weight_map(voter, rows, ax=ax)
    voter.fit(*faces)
    plain = evaluate(other, rows, labels, train=2, splits=1)
    for draw, arguments, cause in [
        (plot.plot_cmc, [plain], "metrics=True"),
        (plot.plot_open_set, [plain], "strangers="),
        (plot.plot_roc, [{}], "nothing to draw"),
        (plot.plot_confusion, [np.eye(3), "ab"], "for each name"),
        (plot.plot_weight_map, [other, rows], "casts no votes"),
        (plot.plot_vote_map, [voter, rows[0], 99], "99 is not"),
        (plot.plot_vote_map, [voter, rows[0, :9]], "17 wide by 20 high"),
        (plot.plot_eigenfaces, [other], "no components_"),
        (plot.plot_eigenfaces, [PCA(2).fit(rows)], "give their height and width"),
        (plot.plot_som, [other], "no self-organising map"),
    ]:
        with pytest.raises(InputError, match=cause):
            draw(*arguments, ax=ax)
