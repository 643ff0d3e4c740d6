import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from mpxface._utils.grey import resample_stack, to_grey_levels


@given(st.integers(1, 4), st.integers(1, 70), st.integers(1, 70))
def test_a_stack_is_resampled_as_pillow_does_each_image(n_images, side, new_side):
    images = np.random.default_rng(side).integers(0, 256, (n_images, side, side), np.uint8)
    expected = [Image.fromarray(image).resize((new_side, new_side)) for image in images]
    np.testing.assert_array_equal(resample_stack(images, (new_side, new_side)), np.stack(expected))


def test_an_image_that_spills_from_0_to_1_keeps_its_scale():
    images = np.array([[[-0.2, 0.4]], [[1.2, 0.4]], [[2, 1]], [[2.4, 0.4]]])
    np.testing.assert_allclose(
        to_grey_levels(images)[:, 0], [[-51, 102], [306, 102], [2, 1], [2.4, 0.4]], 1e-6
    )
