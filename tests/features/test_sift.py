import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from mpxface.exceptions import InputError
from mpxface.features import DenseSIFT, FacePatches, GuidedFilter, PatchSIFT
from tests import oracles

cv2 = pytest.importorskip("cv2", exc_type=ImportError)
seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(4, 7), st.integers(1, 5), st.integers(1, 3), st.floats(0.3, 2))
def test_dense_descriptors_equal_the_oracle(seed, cells, cell_size, zoom, sigma):
    side = cells * cell_size
    image = np.random.default_rng(seed).integers(0, 256, (side * zoom, side), np.uint8)
    blurred = ndimage.gaussian_filter(
        image.reshape(side, zoom, side).mean(axis=1), sigma, mode="nearest", truncate=3
    )
    pooled = oracles.sift_cells(blurred, cells)
    expected = [
        oracles.sift_normalise(pooled[y : y + 4, x : x + 4])
        for y, x in np.ndindex(cells - 3, cells - 3)
    ]
    found = DenseSIFT(cells, cell_size, sigma).fit_transform([image])
    np.testing.assert_allclose(found[0] ** 2, np.concatenate(expected), atol=1e-4)


@pytest.mark.parametrize(("vector", "n_parts"), [("per_patch", 3), ("global", 1)])
def test_upright_descriptors_equal_the_oracle(vector, n_parts):
    # Stripes give gradients exactly along the axes, in all four directions.
    image = np.random.default_rng(0).integers(0, 256, (22, 57), np.uint8)
    image[:, :19], image[:, 38:] = image[:, :1], image[:1, 38:]
    parts = [
        ndimage.gaussian_filter(part * 1.0, 1.5, mode="nearest")
        for part in np.hsplit(image, n_parts)
    ]
    expected = [oracles.sift_normalise(oracles.sift_cells(part, 4)) for part in parts]
    np.testing.assert_allclose(
        PatchSIFT(1.5, vector).fit_transform([image])[0], np.concatenate(expected), atol=1e-4
    )


# The strongest keypoint may have two orientations, of which a turn can put either first.
@pytest.mark.parametrize(("vector", "n_recognised"), [("strongest", 5), ("mean", 7)])
def test_keypoint_descriptors_turn_with_the_image(vector, n_recognised, faces):
    patches = FacePatches([0, 0, 1, 1], 65).fit_transform(faces[0][::10])
    upright, turned = (
        PatchSIFT(vector=vector).fit_transform(each)
        for each in (patches, np.rot90(patches, axes=(1, 2)))
    )
    assert (
        np.sum(oracles.squared_distances(upright, turned).argmin(axis=1) == range(8))
        >= n_recognised
    )


def test_an_image_without_keypoints_gets_its_global_descriptor_and_a_warning():
    ramp = np.tile(np.arange(60, dtype=np.uint8), (1, 20, 1))
    with pytest.warns(UserWarning, match="1 of 1 images have no keypoints"):
        found = PatchSIFT(vector="strongest").fit_transform(ramp)
    assert found.any()
    np.testing.assert_array_equal(found, PatchSIFT(vector="global").fit_transform(ramp))


@pytest.mark.parametrize("transformer", [DenseSIFT(), PatchSIFT()])
def test_a_flat_image_is_never_silent_zeros(transformer, faces):
    with pytest.warns(UserWarning, match="1 of 2 images .*flat"):
        transformer.fit_transform([np.full((20, 17), 201, np.uint8), faces[0][0]])


def test_the_guided_filter_equals_opencvs_away_from_the_edge(faces):
    image = faces[0][0].astype(np.float32)
    expected = cv2.ximgproc.guidedFilter(image, image, 2, 0.01 * 255**2)
    np.testing.assert_allclose(
        GuidedFilter().fit_transform([image])[0, 4:-4, 4:-4], expected[4:-4, 4:-4], atol=0.01
    )


def test_a_users_rectangles_lie_side_by_side():
    image = np.arange(200, dtype=np.uint8).reshape(10, 20)
    found = FacePatches([(0.5, 0, 0.75, 0.5), (0, 0.5, 0.25, 1)], 5).fit_transform([image])
    np.testing.assert_allclose(found[0], np.hstack([image[:5, 10:15], image[5:, :5]]), atol=1e-4)


@pytest.mark.parametrize("boxes", [[(10, 10, 50, 40)], [(0.5, 0, 0.5, 1)], [(0, 1)], [], "eyes"])
def test_bad_rectangles_are_refused(boxes):
    with pytest.raises(InputError, match="in shares of the image"):
        FacePatches(boxes).fit(np.zeros((1, 9, 9)))
