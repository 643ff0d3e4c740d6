"""Draw a pose evaluation."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from mpxface.plot import plot_confusion
from mpxface.plot._style import literal
from mpxface.pose._evaluation import PoseResult

_MOST_LABELLED = 20


def draw_result(result: PoseResult) -> Figure:
    """Set the confusion matrix beside each class's ROC curve."""
    figure = Figure((12, 5.5), layout="constrained")
    matrix, curves = figure.subplots(1, 2)
    plot_confusion(result.confusion, result.classes, ax=matrix)
    matrix.set_title(f"Accuracy {result.accuracy:.1%}")
    rows = result.per_class()
    for each, colour in zip(rows, colormaps["turbo"](np.linspace(0, 1, len(rows))), strict=True):
        label = f"{literal(each['pose'])}: {each['auc']:.3f}"
        curves.plot(
            each["false_positive_rates"], each["true_positive_rates"], color=colour, label=label
        )
    curves.set(xlabel="1 - specificity", ylabel="Sensitivity", title="Each pose against the others")
    if len(rows) <= _MOST_LABELLED:
        curves.legend(title="Area under the curve", loc="lower right", fontsize="small")
    return figure
