"""Standing, walking, running, sitting, crouching or lying; or unknown, with the legs out of view."""

import numpy as np

from hpe_ros.behaviour.measures import Measures
from hpe_ros.behaviour.rules import Ramp, Rule, RuleSet, ease
from hpe_ros.common.records import Column, Records
from hpe_ros.people import POSTURES
from hpe_ros.stages import Tracks

_SECONDS = 0.2  # of smoothing; longer flickers less, and lags more
_LEAD_TO_CHANGE = 0.2  # in confidence, over the present posture

_LYING = Rule(Ramp("uprightness", 0.65, 0.4), Ramp("hip_height", 0.55, 0.35), Ramp("chest_height", 0.65, 0.45))
# Along the line of sight, networks draw someone lying as sitting or standing. But they are wide, and show no face.
_LYING_END_ON = Rule(Ramp("aspect_ratio", 1.15, 1.4), Ramp("face_shown", 1, 0))
_FLAT = Rule(Ramp("aspect_ratio", 1.35, 1.55), Ramp("chest_height", 0.8, 0.65))  # even with a face drawn on a knee
_HIPS_LOW = Rule(Ramp("hip_height", 0.68, 0.55))
_THIGHS_LEVEL = Rule(Ramp("thigh_drop", 0.33, 0.24))  # as on a high stool
_KNEES_BENT = Rule(Ramp("knee_bend", 0.7, 1.0))
_ON_A_SEAT = Rule(Ramp("off_balance", 0.17, 0.29), Ramp("thigh_drop", 0.36, 0.3))
_ON_THE_FLOOR = Rule(Ramp("hip_height", 0.2, 0.1))
_MOVING = Rule(Ramp("speed", 0.2, 0.45))
_SETTING_OFF = Rule(Ramp("speed", 0.05, 0.15), Ramp("stride_speed", 0.3, 0.55))  # before the speed shows it
_IN_MID_STRIDE = Rule(Ramp("step", 0.2, 0.35), Ramp("age", 1.0, 0.6))  # when first seen, before there is a speed
_STRIDES = Ramp("swing_speed", 0.35, 0.65), Ramp("swing_share", 0.25, 0.37), Ramp("thigh_drop", 0.28, 0.34)
_BRISK = Rule(Ramp("speed", 1.2, 1.6), *_STRIDES)  # such strides bend both knees
_ROLLING = Rule(Ramp("speed", 0.5, 0.9), Ramp("swing_share", 0.4, 0.3))  # on a bicycle, or in a wheelchair
# Speed alone is no run: it may be a vehicle's, or an error in the range. The legs fold far, or swing fast.
_FAST = Ramp("speed", 1.7, 2.2)
_JOGGING = Rule(_FAST, *_STRIDES, Ramp("deepest_knee_bend", 0.8, 1.0))
_SPRINTING = Rule(_FAST, *_STRIDES, Ramp("swing_speed", 1.4, 1.8))
_LEGS_SHOWN = Rule(Ramp("legs_shown", 0.3, 0.6))
_NO_ROOM_TO_STAND = Rule(Ramp("hips_over_floor", 0.75, 0.65))  # as behind a desk
_RULES = RuleSet(
    Measures,
    *(_LYING, _LYING_END_ON, _FLAT, _HIPS_LOW, _THIGHS_LEVEL, _KNEES_BENT, _ON_A_SEAT, _ON_THE_FLOOR),
    *(_MOVING, _SETTING_OFF, _IN_MID_STRIDE, _BRISK, _ROLLING, _JOGGING, _SPRINTING, _LEGS_SHOWN, _NO_ROOM_TO_STAND),
)


class PostureState(Records):
    posture_evidence = Column(float, len(POSTURES))
    posture = Column(np.uint8)
    posture_confidence = Column(float)


def update_posture(state: PostureState, tracks: Tracks, measures: Measures) -> None:
    smoothed = state.posture_evidence
    ease(smoothed, _evidence(measures), tracks, _SECONDS)
    people, best = np.arange(tracks.count), smoothed.argmax(1)
    changed = tracks.is_new | (smoothed[people, best] > smoothed[people, state.posture] + _LEAD_TO_CHANGE)
    state.posture = np.where(changed, best, state.posture)
    state.posture_confidence = smoothed[people, state.posture]


def _evidence(measures: Measures) -> np.ndarray:
    """(N, postures), from a soft decision tree."""
    holds = _RULES.for_the_body(measures)

    def any_of(first: Rule, second: Rule, third: Rule) -> np.ndarray:
        return np.maximum(np.maximum(holds[first], holds[second]), holds[third])

    lying = any_of(_LYING, _LYING_END_ON, _FLAT)
    fast = np.maximum(holds[_JOGGING], holds[_SPRINTING])
    holds[_KNEES_BENT] = holds[_KNEES_BENT] * (1 - holds[_BRISK])
    lowered = any_of(_HIPS_LOW, _THIGHS_LEVEL, _KNEES_BENT) * (1 - fast)
    low = lowered * (1 - lying) * np.maximum(holds[_LEGS_SHOWN], holds[_NO_ROOM_TO_STAND])
    tall = (1 - lowered) * (1 - lying) * holds[_LEGS_SHOWN]
    supported = any_of(_ON_A_SEAT, _ON_THE_FLOOR, _ROLLING)
    moving = any_of(_MOVING, _SETTING_OFF, _IN_MID_STRIDE)
    evidence = {
        "standing": tall * (1 - moving),
        "walking": tall * moving * (1 - fast),
        "running": tall * moving * fast,
        "sitting": low * supported,
        "crouching": low * (1 - supported),
        "lying": lying,
        "unknown": 1 - lying - low - tall,
    }
    return np.array([evidence[name] for name in POSTURES]).T
