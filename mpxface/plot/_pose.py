"""Draw a pose evaluation."""

from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from mpxface.plot._confusion import plot_confusion
from mpxface.plot._style import line_style, literal

if TYPE_CHECKING:
    from mpxface.pose import PoseResult

_MOST_LABELLED = 20


def draw_result(result: PoseResult) -> Figure:
    """Set the confusion matrix beside each class's ROC curve."""
    figure = Figure((12, 5.5), layout="constrained")
    matrix, curves = figure.subplots(1, 2)
    plot_confusion(result.confusion, result.classes, ax=matrix)
    matrix.set_title(f"Accuracy {result.accuracy:.1%}")
    rows = result.per_class()
    for number, each in enumerate(rows):
        rates = each["false_positive_rates"], each["true_positive_rates"]
        curves.plot(
            *rates, label=f"{literal(each['pose'])}: {each['auc']:.3f}", **line_style(number)
        )
    curves.set(xlabel="1 - specificity", ylabel="Sensitivity", title="Each pose against the others")
    if len(rows) <= _MOST_LABELLED:
        curves.legend(title="Area under the curve", loc="lower right", fontsize="small")
    return figure
