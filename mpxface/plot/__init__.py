"""Plots of results and of fitted models. Each draws on an `ax`, and returns it."""

from mpxface.plot._confusion import plot_confusion
from mpxface.plot._curves import (
    plot_cmc,
    plot_det,
    plot_error_by_gallery_size,
    plot_open_set,
    plot_roc,
)
from mpxface.plot._models import plot_eigenfaces, plot_som, plot_vote_map, plot_weight_map

__all__ = [
    "plot_cmc",
    "plot_confusion",
    "plot_det",
    "plot_eigenfaces",
    "plot_error_by_gallery_size",
    "plot_open_set",
    "plot_roc",
    "plot_som",
    "plot_vote_map",
    "plot_weight_map",
]
