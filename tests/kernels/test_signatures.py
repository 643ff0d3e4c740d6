import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mpxface.gallery._background import background_faces
from mpxface.gallery._signatures import make_signatures, match_signatures
from mpxface.kernels.signature_cpu import compare_signatures
from tests import oracles


@given(st.integers(0, 2**32), st.tuples(*[st.integers(1, 3)] * 2, *[st.integers(1, 70)] * 2))
def test_kernel_equals_the_oracle(seed, sizes):
    random, (n_versions, n_shifts, n_patches, n_faces) = np.random.default_rng(seed), sizes
    probe = random.integers(-(2**63), 2**63, (n_versions, n_shifts, n_patches))
    gallery = random.integers(-(2**63), 2**63, (n_faces, n_patches))
    gallery[0] = ~probe[0, 0]
    worths, found = random.integers(0, 2**20, 65, np.int32), np.empty(n_faces, np.int32)
    compare_signatures(probe, gallery, worths, found)
    np.testing.assert_array_equal(found, oracles.signature_likeness(probe, gallery, worths))


def test_a_face_is_found_when_shifted_mirrored_or_dimmed():
    crops = background_faces()[0]
    signatures, crop = make_signatures(crops), crops[37]
    for probe in (np.roll(crop, 2, axis=1), crop[:, ::-1], crop // 2):
        assert match_signatures(probe, signatures).argmax() == 37
