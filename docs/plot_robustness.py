"""Draw images/robustness.png from ``mpxface bench --errors robustness --format json`` on stdin."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

rows = sorted(json.load(sys.stdin)["results"], key=lambda row: -row["clean"])
names, clean = [row["method"] for row in rows], [row["clean"] for row in rows]
kinds = list(rows[0])[2:]

figure = Figure((12, 5), layout="constrained")
for panel, kind in zip(
    figure.subplots(1, len(kinds), sharex=True, sharey=True), kinds, strict=True
):
    panel.barh(names, [row[kind] for row in rows], color="#d55e00", label="Disturbed probes")
    panel.barh(names, clean, height=0.35, color="#222222", label="Clean probes")
    panel.set(title=kind, xlim=(0, 100), xticks=[0, 50], ymargin=0.01)
    panel.tick_params(axis="y", length=0)
    panel.spines[["top", "right"]].set_visible(False)
figure.supxlabel("Error %", fontsize="medium")
figure.legend(
    *panel.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
)
figure.savefig(Path(__file__).parent / "images/robustness.png", dpi=80)
