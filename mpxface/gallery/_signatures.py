"""A 512-byte summary of each face, from which a large gallery draws a shortlist.

A signature is four one-bit images of 32x32 pixels, cut into 4x4 patches of one 64-bit word each.
Signatures are stored, so a change here needs a new format version.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from mpxface._utils.grey import resample_stack
from mpxface.kernels.signature_cpu import compare_signatures

_SIDE, _PATCH = 32, 4
#: The words in a signature.
N_WORDS = (_SIDE // _PATCH) ** 2

_REACH = 2
_SHIFTS = [(y, x) for y, x in np.ndindex(5, 5) if abs(y - _REACH) + abs(x - _REACH) <= _REACH]
# Close patches count for far more than fair ones, so that a shadow or a hand costs little.
_PATCH_SCORES = np.rint(2**20 * np.exp(-np.arange(65) / 8)).astype(np.int32)


def make_signatures(crops: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return the (n_faces, N_WORDS) signatures of some crops."""
    return _to_words(_to_bits(crops))


def match_signatures(
    crop: NDArray[np.uint8], signatures: NDArray[np.int64], shifted: bool = True
) -> NDArray[np.int32]:
    """Say how like a crop, or its mirror image, each signed face is. Shifts take most time."""
    margins = (0, 0), (_REACH, _REACH), (_REACH, _REACH), (0, 0)
    bits = np.pad(_to_bits(np.stack([crop, crop[:, ::-1]])), margins, "edge")
    shifts = _SHIFTS if shifted else [(_REACH, _REACH)]
    probe = np.stack([_to_words(bits[:, y : y + _SIDE, x : x + _SIDE]) for y, x in shifts], axis=1)
    found = np.empty(len(signatures), np.int32)
    compare_signatures(probe, signatures, _PATCH_SCORES, found)
    return found


def _to_bits(crops: NDArray[np.uint8]) -> NDArray[np.bool_]:
    logs = np.log(resample_stack(crops, (_SIDE, _SIDE)) + 3.0)

    def blur(sigma: float, order: tuple[int, int]) -> NDArray[np.float64]:
        return gaussian_filter(logs, sigma, order, mode="nearest", axes=(1, 2))

    spots, bars = logs - blur(1, (0, 0)), blur(0.8, (2, 0))
    edges, corners = blur(0.6, (1, 0)), blur(0.8, (1, 1))
    # Not zero, so that rounding in a flat area does not decide a bit.
    return np.stack([spots, bars, edges, corners], axis=-1) > 1e-9


def _to_words(bits: NDArray[np.bool_]) -> NDArray[np.int64]:
    n_across = _SIDE // _PATCH
    patches = bits.reshape(len(bits), n_across, _PATCH, n_across, -1).swapaxes(2, 3)
    return np.packbits(patches.reshape(len(bits), -1), axis=1).view(np.int64)
