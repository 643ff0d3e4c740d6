"""Our jobs as the users of other libraries would best write them, to measure ours against."""

import importlib.util
import warnings


def has_peer(module: str, package: str) -> bool:
    """Tell whether an optional library is installed, and warn if not."""
    if not (found := importlib.util.find_spec(module) is not None):
        warnings.warn(f"Skipped a comparison that needs: pip install {package}", stacklevel=3)
    return found
