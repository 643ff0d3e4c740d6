"""Plots of results and of fitted models. Each draws on an `ax`, and returns it."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mpxface.plot._confusion import plot_confusion as plot_confusion
    from mpxface.plot._curves import plot_cmc as plot_cmc
    from mpxface.plot._curves import plot_det as plot_det
    from mpxface.plot._curves import plot_error_by_gallery_size as plot_error_by_gallery_size
    from mpxface.plot._curves import plot_open_set as plot_open_set
    from mpxface.plot._curves import plot_roc as plot_roc
    from mpxface.plot._models import plot_eigenfaces as plot_eigenfaces
    from mpxface.plot._models import plot_som as plot_som
    from mpxface.plot._models import plot_vote_map as plot_vote_map
    from mpxface.plot._models import plot_weight_map as plot_weight_map

_MODULES = {
    "plot_cmc": "_curves",
    "plot_confusion": "_confusion",
    "plot_det": "_curves",
    "plot_eigenfaces": "_models",
    "plot_error_by_gallery_size": "_curves",
    "plot_open_set": "_curves",
    "plot_roc": "_curves",
    "plot_som": "_models",
    "plot_vote_map": "_models",
    "plot_weight_map": "_models",
}

__all__ = [*_MODULES]


def __getattr__(name: str) -> object:
    """Import on first use, so that annotating a photo does not wait for Matplotlib."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
