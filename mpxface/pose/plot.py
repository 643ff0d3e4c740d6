"""Draw a pose evaluation."""

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from mpxface.pose.evaluation import PoseResult

_MOST_LABELLED = 20


def draw_result(result: PoseResult) -> Figure:
    """Set the confusion matrix beside each class's ROC curve."""
    figure = Figure((12, 5.5), layout="constrained")
    matrix, curves = figure.subplots(1, 2)
    counts, rows = result.confusion, result.per_class()
    step = -(-len(counts) // _MOST_LABELLED)
    matrix.imshow(counts, "Blues")
    names = [str(label) for label in result.classes[::step]]
    matrix.set_xticks(range(0, len(counts), step), names, rotation=45, parse_math=False)
    matrix.set_yticks(range(0, len(counts), step), names, parse_math=False)
    matrix.set(xlabel="Predicted", ylabel="True", title=f"Accuracy {result.accuracy:.1%}")
    for row, column in np.argwhere(counts * (step == 1)):
        colour = "white" if counts[row, column] > counts.max() / 2 else "black"
        matrix.text(
            column,
            row,
            str(counts[row, column]),
            color=colour,
            ha="center",
            va="center",
            size="small",
        )
    for each, colour in zip(rows, colormaps["turbo"](np.linspace(0, 1, len(rows))), strict=True):
        label = f" {each['pose']}: {each['auc']:.3f}".replace("$", r"\$")
        curves.plot(
            each["false_positive_rates"], each["true_positive_rates"], color=colour, label=label
        )
    curves.set(xlabel="1 - specificity", ylabel="Sensitivity", title="Each pose against the others")
    if step == 1:
        curves.legend(title="Area under the curve", loc="lower right", fontsize="small")
    return figure
