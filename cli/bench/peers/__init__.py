"""Our jobs as the users of other libraries would best write them, to measure ours against."""

import functools
import importlib.util
import warnings

from sklearn.utils import gen_batches


def has_peer(module: str, package: str) -> bool:
    """Tell whether an optional library is installed, and warn if not."""
    if not (found := importlib.util.find_spec(module) is not None):
        warnings.warn(f"Skipped a comparison that needs: pip install {package}", stacklevel=3)
    return found


@functools.cache
def batch_slices(length: int, batch_size: int) -> tuple[slice, ...]:
    """Return `gen_batches`, without charging a peer each time for its checks of the arguments."""
    return tuple(gen_batches(length, batch_size))
