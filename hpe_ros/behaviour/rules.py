"""Fuzzy rules over a skeleton's measures: a rule's evidence, from 0 to 1, is that of its weakest condition."""

from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from hpe_ros.common.filters import LONGEST_INTERVAL, low_pass_gain
from hpe_ros.stages import Tracks

_SIDES = 2


class Ramp(NamedTuple):
    """A condition on one measure. It is linear between the value where it doesn't hold and that where it does."""

    measure: str
    no: float
    yes: float


class Rule:
    def __init__(self, *conditions: Ramp) -> None:
        self.conditions = conditions


class RuleSet:
    """Works out many rules in a few array operations. `measures` is the dataclass that their conditions name."""

    def __init__(self, measures: type, *rules: Rule) -> None:
        conditions = [condition for rule in rules for condition in rule.conditions]
        self._rules = rules
        self._names = [condition.measure for condition in conditions]
        if unknown := set(self._names) - {field.name for field in fields(measures)}:
            raise ValueError(f"{measures.__name__} has no measure {', '.join(sorted(unknown))}.")
        self._zeros = np.array([condition.no for condition in conditions], float)[:, None, None]
        self._slopes = np.array([1 / (condition.yes - condition.no) for condition in conditions])[:, None, None]
        self._starts = np.cumsum([0] + [len(rule.conditions) for rule in rules[:-1]])

    def for_each_side(self, measures: Any) -> dict[Rule, np.ndarray]:
        """Each rule's evidence (2, N), for the left and the right side."""
        return dict(zip(self._rules, self._evidence(measures), strict=True))

    def for_the_body(self, measures: Any) -> dict[Rule, np.ndarray]:
        """Each rule's evidence (N,), where no measure has sides."""
        return dict(zip(self._rules, self._evidence(measures)[:, 0], strict=True))

    def _evidence(self, measures: Any) -> np.ndarray:
        values = np.empty((len(self._names), _SIDES, len(getattr(measures, self._names[0]))))
        for row, name in zip(values, self._names, strict=True):
            row[:] = getattr(measures, name).T
        return np.minimum.reduceat((values - self._zeros) * self._slopes, self._starts).clip(0, 1)


def ease(
    confidences: np.ndarray,
    evidence: np.ndarray,
    tracks: Tracks,
    time_constants: np.ndarray | float,
    at_first_sight: np.ndarray | float = 1.0,
) -> None:
    """Low-pass filters `confidences` (N, K) toward this frame's evidence, in place."""
    gains = low_pass_gain(np.minimum(tracks.intervals, LONGEST_INTERVAL)[:, None], time_constants)
    confidences += (evidence - confidences) * np.where(tracks.is_new[:, None], at_first_sight, gains)
