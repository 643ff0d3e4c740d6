"""Draw images/plots.png, which shows everything in ``mpxface.plot`` on the embedded faces."""

from pathlib import Path

from matplotlib.figure import Figure

from mpxface import EigenfaceClassifier, MacropixelClassifier, SOMGMMClassifier, plot
from mpxface.datasets import load_orl
from mpxface.evaluation import evaluate

X, y = load_orl(image_shape=(32, 32), return_X_y=True)
models = {"macropixel": MacropixelClassifier(), "eigenfaces": EigenfaceClassifier()}
results = {name: evaluate(model, X, y, strangers=0.25) for name, model in models.items()}
smallest = {name: own[0] for name, own in results.items()}
voter, eigenfaces, som = (m.fit(X[::2], y[::2]) for m in (*models.values(), SOMGMMClassifier()))

drawings = [
    (plot.plot_error_by_gallery_size, results),
    (plot.plot_cmc, smallest),
    (plot.plot_roc, smallest),
    (plot.plot_det, smallest),
    (plot.plot_open_set, smallest),
    (plot.plot_confusion, smallest["macropixel"]),
    (plot.plot_weight_map, voter, X[::2]),
    (plot.plot_vote_map, voter, X[11]),
    (plot.plot_eigenfaces, eigenfaces),
    (plot.plot_som, som),
]
figure = Figure((18, 7.2), layout="constrained")
for panel, (draw, *arguments) in zip(figure.subfigures(2, 5).flat, drawings, strict=True):
    panel.suptitle(draw.__name__, family="monospace")
    draw(*arguments, ax=panel.subplots())
figure.savefig(Path(__file__).parent / "images/plots.png", dpi=80)
