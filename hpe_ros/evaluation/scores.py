"""What an evaluation gives."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Curve:
    title: str
    x_label: str
    y_label: str
    x: np.ndarray
    y: np.ndarray
    dots: bool = False


@dataclass
class Scores:
    figures: dict[str, float] = field(default_factory=dict)
    curves: list[Curve] = field(default_factory=list)

    def add(self, **figures: float) -> None:
        """A figure that had nothing to be worked out from is left out."""
        self.figures |= {name: round(float(value), 2) for name, value in figures.items() if np.isfinite(value)}

    def add_share_curve(self, title: str, x_label: str, errors: np.ndarray, most: float) -> None:
        limits = np.linspace(0, most, 61)
        self.curves.append(
            Curve(
                title, x_label, "within (%)", limits, 100 * np.searchsorted(np.sort(errors, None), limits) / errors.size
            )
        )
