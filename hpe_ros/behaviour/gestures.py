"""What people signal with their arms, and whether they face the robot."""

import numpy as np

from hpe_ros.behaviour.rules import Rules, eased
from hpe_ros.people import GESTURES

_SIGNALS = len(GESTURES) + 1  # the last is attention
STATE = [("signal_confidences", float, _SIGNALS), ("signals", bool, _SIGNALS), ("arm_odds", float, (2,))]

_SECONDS = np.array([0.15] * 4 + [0.25, 0.2, 0.35, 0.2])
# A swinging arm passes through stop and pointing, so those have to be held, and one image can't show them.
_AT_FIRST_SIGHT = np.array([1] * 4 + [0.5, 1, 0.25, 1])
_ON, _OFF = 0.55, 0.3
_SHOWN = {"wrist_shown": (0.0, 1.0), "uprightness": (0.4, 0.6)}
_RULES = Rules(
    {**_SHOWN, "wrist_rise": (-0.05, 0.03), "forearm_rise": (0.04, 0.12), "wrist_to_face": (0.1, 0.17)},  # raised
    {**_SHOWN, "wave_reversals": (0.9, 1.5)},  # waving
    {  # stop: a hand held out toward the robot
        **_SHOWN, "arm_at_robot": (0.6, 0.8), "wrist_ahead": (0.22, 0.32), "wrist_rise": (-0.16, -0.06),
        "wrist_speed": (1.0, 0.5), "wave_reversals": (1.2, 0.6),
    },
    {  # folded across the chest
        "uprightness": (0.4, 0.6), "wrist_outward": (-0.13, -0.2), "elbow_bend": (1.1, 1.4),
        "wrist_rise": (-0.38, -0.3), "wrist_rise_": (0.02, -0.06), "wrist_ahead": (0.34, 0.26),
    },
    {  # pointing
        **_SHOWN, "elbow_bend": (1.05, 0.75), "arm_slope": (-0.8, -0.66), "arm_slope_": (0.8, 0.6),
        "wrist_speed": (1.3, 0.7), "wave_reversals": (1.2, 0.6), "wrist_ahead": (-0.3, -0.15), "speed": (2.0, 1.5),
    },
    {"facing": (np.cos(np.radians(55)), np.cos(np.radians(25)))},
)  # fmt: skip


def update_gestures(tracks: np.ndarray, measures: dict[str, np.ndarray]) -> None:
    raised, waving, stop, folded, straight, facing = _RULES.evidence(measures)
    both = raised.min(0)
    # Two arms held out alike point at nothing.
    pointing = np.minimum(straight, 1 - stop) * (1 - straight[::-1] * (abs(np.diff(measures["arm_slope"]).T) < 0.3))
    evidence = [*raised, both, waving.max(0), stop.max(0), folded.min(0), pointing.max(0), facing[0]]
    confidence = eased(tracks, "signal_confidences", np.array(evidence).T, _SECONDS, _AT_FIRST_SIGHT)
    tracks["signals"] = confidence > np.where(tracks["signals"], _OFF, _ON)
    eased(tracks, "arm_odds", (pointing + 0.1 * measures["arm_slope"].T).T, 0.15)
