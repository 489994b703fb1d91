"""Soft rules over a skeleton's measures."""

import numpy as np

Rule = dict[str, tuple[float, float]]
_SIDES = 2


class Rules:
    """A rule's evidence, from 0 to 1, is that of its weakest condition.

    A condition `measure: (a, b)` is 0 at `a` and 1 at `b`. A second condition on a measure ends its name in _.
    """

    def __init__(self, *rules: Rule) -> None:
        self._names = [name.rstrip("_") for rule in rules for name in rule]
        self._zeros, ones = np.array([ramp for rule in rules for ramp in rule.values()], float).T[..., None, None]
        self._slopes = 1 / (ones - self._zeros)
        self._starts = np.cumsum([0] + [len(rule) for rule in rules[:-1]])

    def evidence(self, measures: dict[str, np.ndarray]) -> np.ndarray:
        """(rules, sides, N): a rule with no one-sided measure is the same on both sides."""
        values = np.empty((len(self._names), _SIDES, len(measures[self._names[0]])))
        for row, name in zip(values, self._names, strict=True):
            row[:] = measures[name].T
        return np.minimum.reduceat((values - self._zeros) * self._slopes, self._starts).clip(0, 1)


def eased(
    tracks: np.ndarray,
    field: str,
    evidence: np.ndarray,
    seconds: np.ndarray | float,
    at_first_sight: np.ndarray | float = 1.0,
) -> np.ndarray:
    """Moves a track's confidences toward this frame's evidence."""
    confidence, gap = tracks[field], np.minimum(tracks["gap"], 0.2)[:, None]
    confidence += (evidence - confidence) * np.where(
        tracks["sightings"][:, None] > 0, 1 - np.exp(-gap / seconds), at_first_sight
    )
    return confidence
