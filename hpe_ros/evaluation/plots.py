"""The pictures of `hpe eval`, `hpe bench` and `hpe train`."""

import math
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from hpe_ros.evaluation.scores import Curve


def plot_curves(curves: list[Curve], path: Path) -> None:
    """Writes one picture with a plot for each curve, two in a row."""
    columns = min(max(len(curves), 1), 2)
    rows = max(math.ceil(len(curves) / columns), 1)
    figure = Figure((5 * columns, 3.5 * rows), constrained_layout=True)
    for index, curve in enumerate(curves, 1):
        axes = figure.add_subplot(rows, columns, index, title=curve.title, xlabel=curve.x_label, ylabel=curve.y_label)
        axes.plot(curve.x, curve.y, "." if curve.dots else "-", markersize=3)
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=110)


def plot_bench(rows: list[dict[str, Any]], path: Path) -> None:
    """A bar for each case, stacked by stage, with a tick at the 99th percentile."""
    figure = Figure((9, 1.5 + 0.3 * len(rows)), constrained_layout=True)
    axes = figure.add_subplot(xlabel="ms a frame")
    cases = [f"{row['interface']}, {row['size']}, {row['people']} people" for row in rows]
    left = [0.0] * len(rows)
    for stage in dict.fromkeys(stage for row in rows for stage in row["stages"]):
        means = [row["stages"].get(stage, {}).get("mean", 0.0) for row in rows]
        axes.barh(cases, means, left=left, label=stage)
        left = [start + mean for start, mean in zip(left, means, strict=True)]
    axes.plot([row["total"]["p99"] for row in rows], cases, "k|", label="p99 of the whole")
    axes.invert_yaxis()
    axes.legend()
    figure.savefig(path, dpi=110)
