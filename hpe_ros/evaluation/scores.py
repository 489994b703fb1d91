"""What an evaluation gives."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Curve:
    """One plot: `y` against `x`, as a line or as dots."""

    title: str
    x_label: str
    y_label: str
    x: np.ndarray
    y: np.ndarray
    dots: bool = False


@dataclass
class Scores:
    """Named figures, whose names end in their unit, and the curves that `--plots` draws."""

    figures: dict[str, float] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)

    def add(self, **figures: float) -> None:
        """Rounds to two decimals. A figure that is NaN, for lack of labels, is left out."""
        self.figures |= {name: round(float(value), 2) for name, value in figures.items() if np.isfinite(value)}

    def add_cumulative_curve(self, title: str, x_label: str, errors: np.ndarray, x_max: float) -> None:
        """Plots the percentage of `errors` (any shape) that lie under each threshold from 0 to `x_max`."""
        thresholds = np.linspace(0, x_max, 61)
        within = np.searchsorted(np.sort(errors, None), thresholds)
        self.curves.append(Curve(title, x_label, "within (%)", thresholds, 100 * within / errors.size))
