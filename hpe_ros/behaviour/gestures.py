"""What people signal with their arms, and whether they face the robot."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hpe_ros.behaviour.measures import Measures
from hpe_ros.behaviour.rules import Ramp, Rule, RuleSet, ease
from hpe_ros.common.filters import low_pass_gain
from hpe_ros.common.records import Column, Records
from hpe_ros.common.skeleton import LEFT, RIGHT
from hpe_ros.people import GESTURES
from hpe_ros.stages import Tracks

_ON, _OFF = 0.55, 0.3  # the confidences at which a signal starts and ends; further apart flickers less
_ALIKE_SLOPES = 0.3  # two arms held out within this sine of each other point at nothing
_SIDE_SECONDS = 0.15  # of smoothing on which arm points
_HIGHER_ARM = 0.1  # how much its slope counts in that

_UPRIGHT = Ramp("uprightness", 0.4, 0.6)
_SHOWN = Ramp("wrist_confidence", 0.3, 0.55)
_NOT_WAVING = Ramp("wave_reversals", 1.2, 0.6)
_RAISED = Rule(
    _SHOWN,
    _UPRIGHT,
    Ramp("wrist_rise", -0.05, 0.03),
    Ramp("forearm_rise", 0.04, 0.12),
    Ramp("hand_clearance", 0.18, 0.26),
    Ramp("forearm_outward", -0.2, -0.12),  # or the hand rests on the head
)
_WAVING = Rule(_SHOWN, _UPRIGHT, Ramp("wave_reversals", 1.1, 1.7))
_HELD_OUT_AT_ROBOT = Rule(
    _SHOWN,
    _UPRIGHT,
    _NOT_WAVING,
    Ramp("arm_at_robot", 0.6, 0.8),
    Ramp("wrist_ahead", 0.31, 0.38),
    Ramp("forearm_outward", -0.14, -0.08),  # one that turns inward brings the hand to the face or the chest
    Ramp("wrist_rise", -0.16, -0.06),
    Ramp("wrist_rise", 0.28, 0.2),
    Ramp("wrist_speed", 1.0, 0.5),
)
_AT_THE_EAR = Rule(Ramp("hand_clearance", 0.19, 0.14), Ramp("forearm_rise", 0.12, 0.17))
_FOLDED = Rule(
    _UPRIGHT,
    Ramp("wrist_outward", -0.13, -0.2),
    Ramp("elbow_bend", 1.1, 1.4),
    Ramp("wrist_rise", -0.38, -0.3),
    Ramp("wrist_rise", 0.02, -0.06),
    Ramp("wrist_ahead", 0.34, 0.26),
)
_OUTSTRETCHED = (
    _SHOWN,
    _NOT_WAVING,
    Ramp("uprightness", 0.65, 0.8),
    Ramp("arm_slope", 0.8, 0.6),
    Ramp("wrist_speed", 1.3, 0.7),
    Ramp("wrist_ahead", -0.3, -0.15),
)
_POINTING = Rule(
    *_OUTSTRETCHED, Ramp("arm_slope", -0.6, -0.45), Ramp("elbow_bend", 1.05, 0.75), Ramp("speed", 2.0, 1.5)
)
# A walker's arm swings as high as this, and one that carries something is nearly as straight.
_POINTING_DOWN = Rule(
    *_OUTSTRETCHED,
    Ramp("arm_slope", -0.89, -0.82),
    Ramp("elbow_bend", 0.8, 0.5),
    Ramp("speed", 0.45, 0.25),
    Ramp("slope_difference", 0.08, 0.16),  # both hands on a table or a handlebar
)
_FACING = Rule(Ramp("facing", np.cos(np.radians(55)), np.cos(np.radians(25))))
# Of someone small in the image, only an arm that is well out from a still body can be read.
_LARGE = Rule(Ramp("resolution", 46, 58))
_BOLD = Rule(Ramp("resolution", 28, 38), Ramp("speed", 0.6, 0.35), Ramp("arm_slope", -0.58, -0.46))
_HIGH = Rule(Ramp("wrist_rise", 0.1, 0.2))
_ARM_RULES = _RAISED, _WAVING, _HELD_OUT_AT_ROBOT, _FOLDED, _POINTING
_RULES = RuleSet(Measures, *_ARM_RULES, _AT_THE_EAR, _POINTING_DOWN, _FACING, _LARGE, _BOLD, _HIGH)


def _left_arm(sides: np.ndarray) -> np.ndarray:
    return sides[LEFT]


def _right_arm(sides: np.ndarray) -> np.ndarray:
    return sides[RIGHT]


def _either_arm(sides: np.ndarray) -> np.ndarray:
    return np.maximum(sides[LEFT], sides[RIGHT])


def _both_arms(sides: np.ndarray) -> np.ndarray:
    return np.minimum(sides[LEFT], sides[RIGHT])


@dataclass(frozen=True)
class _Signal:
    rule: Rule
    made_with: Callable[[np.ndarray], np.ndarray]
    seconds: float = 0.15  # of smoothing; longer starts later, and falsely less often
    at_first_sight: float = 1.0  # the share of the evidence that one image gives


_SIGNALS = {
    "left_hand_raised": _Signal(_RAISED, _left_arm),
    "right_hand_raised": _Signal(_RAISED, _right_arm),
    "both_hands_raised": _Signal(_RAISED, _both_arms),
    "waving": _Signal(_WAVING, _either_arm),
    "arms_crossed": _Signal(_FOLDED, _both_arms, seconds=0.2),
    # A swinging arm passes through these two, so they have to be held, and one image can't show them.
    "stop": _Signal(_HELD_OUT_AT_ROBOT, _either_arm, seconds=0.25, at_first_sight=0.5),
    "pointing": _Signal(_POINTING, _either_arm, seconds=0.35, at_first_sight=0.25),
    "attention": _Signal(_FACING, _either_arm, seconds=0.2),
}
_IN_ORDER = [_SIGNALS[name] for name in (*GESTURES, "attention")]
_SECONDS = np.array([signal.seconds for signal in _IN_ORDER])
_AT_FIRST_SIGHT = np.array([signal.at_first_sight for signal in _IN_ORDER])
ARM_SIGNALS, ATTENTION = slice(len(GESTURES)), len(GESTURES)  # columns of the state's signals


class GestureState(Records):
    signals = Column(bool, len(_IN_ORDER))
    signal_confidences = Column(float, len(_IN_ORDER))
    pointing_evidence = Column(float, 2)  # for each arm


def update_gestures(state: GestureState, tracks: Tracks, measures: Measures, elapsed: float) -> None:
    """`elapsed` is the time since the last frame: someone new can have held a signal for no longer."""
    holds = _RULES.for_each_side(measures)
    holds[_HELD_OUT_AT_ROBOT] = np.minimum(holds[_HELD_OUT_AT_ROBOT], 1 - holds[_AT_THE_EAR])
    holds[_RAISED] = np.minimum(holds[_RAISED], 1 - holds[_HELD_OUT_AT_ROBOT])
    holds[_POINTING] = np.maximum(holds[_POINTING], holds[_POINTING_DOWN])
    slopes = measures.arm_slope.T
    other_arm_alike = holds[_POINTING][::-1] * (measures.slope_difference < _ALIKE_SLOPES)
    holds[_POINTING] = np.minimum(holds[_POINTING], 1 - holds[_HELD_OUT_AT_ROBOT]) * (1 - other_arm_alike)
    readable = np.maximum(holds[_LARGE], holds[_BOLD])
    holds |= {rule: holds[rule] * readable for rule in _ARM_RULES}
    # A low hand and a foreshortened arm are a matter of a few pixels.
    holds[_RAISED] *= np.maximum(holds[_LARGE], holds[_HIGH])
    holds[_HELD_OUT_AT_ROBOT] *= holds[_LARGE]

    evidence = np.array([signal.made_with(holds[signal.rule]) for signal in _IN_ORDER]).T
    ease(state.signal_confidences, evidence, tracks, _SECONDS, _AT_FIRST_SIGHT * low_pass_gain(elapsed, _SECONDS))
    state.signals = state.signal_confidences > np.where(state.signals, _OFF, _ON)
    ease(state.pointing_evidence, (holds[_POINTING] + _HIGHER_ARM * slopes).T, tracks, _SIDE_SECONDS)
