"""Draw images/macropixels.png: one probe matched against three people from the embedded faces."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.lib.stride_tricks import sliding_window_view

from mpxface import MacropixelClassifier
from mpxface.datasets import load_orl

PATCH, SHIFT = 4, 2
TOP, LEFT = 14, 18
COLOURS = {"A": "#56b4e9", "B": "#e69f00", "C": "#009e73"}

faces = load_orl(image_shape=(32, 32)).images
probe, gallery = faces[49], faces[[10, 40, 70]]
model = MacropixelClassifier(PATCH, SHIFT, stride=PATCH, weights=None).fit(gallery, list(COLOURS))
(votes,) = model.vote_maps([probe])


def cut(image, top, left, side=PATCH):
    """Return a square of an image."""
    return image[top : top + side, left : left + side].astype(float)


def outline(panel, top, left, side=PATCH, **style):
    """Draw a square on an image."""
    panel.add_patch(Rectangle((left - 0.5, top - 0.5), side, side, **{"fill": False} | style))


def show(panel, image):
    """Draw an image without axes."""
    panel.imshow(image, cmap="gray", vmin=0, vmax=255)
    panel.set_axis_off()


figure = Figure((9.6, 3.7), layout="constrained")
first, *middle, last = figure.subplots(2, 5, height_ratios=(5, 2)).T
for (panel, _), step in (
    (first, "1. Cut a patch\nfrom the probe"),
    (middle[1], "2. In each gallery image, find the most\nsimilar patch near the same place"),
    (last, "3. Count the votes\nof all locations"),
):
    caption = panel.text(0.5, 1.2, step, transform=panel.transAxes, ha="center", weight="bold")
    caption.set_in_layout(False)
figure.suptitle("\n")  # Leaves room for the steps' captions.

whole, enlarged = first
patch = cut(probe, TOP, LEFT)
show(whole, probe)
outline(whole, TOP, LEFT, color="white", linewidth=2)
show(enlarged, patch)
whole.set_title("Probe", fontsize="medium")
enlarged.set_title("The patch", fontsize="medium")

cosines = []
for (name, colour), image, (whole, enlarged) in zip(COLOURS.items(), gallery, middle, strict=True):
    area = TOP - SHIFT, LEFT - SHIFT, PATCH + 2 * SHIFT
    nearby = sliding_window_view(cut(image, *area), patch.shape)
    similarity = np.tensordot(nearby, patch) / np.linalg.norm(nearby, axis=(2, 3))
    down, across = np.unravel_index(similarity.argmax(), similarity.shape)
    cosines.append(similarity.max() / np.linalg.norm(patch))
    wins = votes[TOP, LEFT, len(cosines) - 1] > 0
    show(whole, image)
    outline(whole, *area, color="white", linestyle=":")
    outline(whole, area[0] + down, area[1] + across, color=colour, linewidth=2)
    show(enlarged, nearby[down, across])
    whole.set_title(f"Person {name}", fontsize="medium")
    label = f"cosine {cosines[-1]:.3f}{': wins' if wins else ''}"
    enlarged.set_title(label, fontsize="medium", weight="bold" if wins else "normal")
assert np.argmax(cosines) == votes[TOP, LEFT].argmax(), "the drawing differs from the classifier"

whole, totals = last
show(whole, probe)
for top in range(SHIFT, len(probe) - SHIFT, PATCH):
    for left in range(SHIFT, len(probe) - SHIFT, PATCH):
        colour = list(COLOURS.values())[votes[top, left].argmax()]
        outline(whole, top, left, fill=True, facecolor=colour, edgecolor="white", alpha=0.7)
whole.set_title("Each location's winner", fontsize="medium")
bars = totals.barh(list(COLOURS), votes.sum(axis=(0, 1)), color=list(COLOURS.values()))
totals.bar_label(bars, fmt="%.0f", padding=3)
totals.set(xticks=[], frame_on=False, xmargin=0.2, yinverted=True)
totals.tick_params(length=0)

figure.savefig(Path(__file__).parent / "images/macropixels.png", dpi=90)
