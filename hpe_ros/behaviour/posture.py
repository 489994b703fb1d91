"""Standing, walking, running, sitting, crouching or lying."""

import numpy as np

from hpe_ros.behaviour.rules import Rules, eased
from hpe_ros.common.skeleton import KNEES
from hpe_ros.people import POSTURES

STATE = [("posture_odds", float, len(POSTURES)), ("posture", np.uint8), ("posture_confidence", float)]

_SECONDS = 0.2
_LEAD_TO_CHANGE = 0.2
_RULES = Rules(
    {"uprightness": (0.65, 0.4), "hip_height": (0.55, 0.35), "chest_height": (0.65, 0.45)},  # lying
    {"hip_height": (0.68, 0.55)},  # low
    {"thigh_drop": (0.33, 0.24)},  # low, on a stool
    {"knee_bend": (0.7, 1.0), "speed": (1.6, 1.2)},  # low, on bent knees
    {"off_balance": (0.17, 0.29), "thigh_drop": (0.36, 0.3)},  # held up by a seat
    {"hip_height": (0.2, 0.1)},  # or by the floor
    {"speed": (0.2, 0.45)},  # moving
    {"speed": (0.05, 0.15), "stride_speed": (0.3, 0.55)},  # setting off, before the speed shows it
    {"step": (0.2, 0.35), "age": (1.0, 0.6)},  # caught in mid-stride, before there is a speed
    {"speed": (1.7, 2.2)},  # running
)


def update_posture(tracks: np.ndarray, measures: dict[str, np.ndarray]) -> None:
    signs = _RULES.evidence(measures)[:, 0]
    lying, hips_low, thighs_level, bent, seated, grounded, moving, striding, in_step, fast = signs
    down = np.maximum(np.maximum(hips_low, thighs_level), bent) * (1 - fast)
    low, tall = down * (1 - lying), (1 - down) * (1 - lying)
    supported, moving = np.maximum(seated, grounded), np.maximum(moving, np.maximum(striding, in_step))
    evidence = [
        tall * (1 - moving),
        tall * moving * (1 - fast),
        tall * moving * fast,
        low * supported,
        low * (1 - supported),
        lying,
    ]
    odds = eased(tracks, "posture_odds", np.array(evidence).T, _SECONDS)
    people, best = np.arange(len(tracks)), odds.argmax(1)
    changed = (odds[people, best] > odds[people, tracks["posture"]] + _LEAD_TO_CHANGE) | (tracks["sightings"] == 0)
    tracks["posture"] = np.where(changed, best, tracks["posture"])
    # With the legs out of sight, the posture is the lifter's guess.
    tracks["posture_confidence"] = odds[people, tracks["posture"]] * (0.5 + 0.5 * tracks["seen"][:, KNEES].any(1))
