"""Takes the jumps out of a fixed frame, such as an odometry reset or a new fix on a map.

A robot can't change its velocity at once. So a pose that is far from its constant-velocity prediction means that the
frame has moved, and with it everything else that is given in that frame.
"""

import math

import numpy as np

from hpe_ros.common.geometry import Pose

# How far a real robot may be from its prediction: at once, and by accelerating. Lower catches smaller jumps, and
# takes more of a rough odometry's steps for jumps.
_SLACK_METRES, _ACCELERATION = 0.1, 6.0
_SLACK_RADIANS, _ANGULAR_ACCELERATION = 0.15, 15.0
_STAMP_JITTER = 0.5  # the share of a step that may be off, since stamps are uneven
_TOP_SPEED, _TOP_TURN_RATE = 40.0, 6.0  # m/s and rad/s, assumed possible until a velocity is known
_LONGEST_JUMP = 0.35  # seconds: TF spreads a jump over one odometry period, and what lasts longer is motion


class JumpDetector:
    """Follows a camera's pose in a fixed frame with z up. Jumps are shifts, and turns about z."""

    def __init__(self) -> None:
        self.correction: Pose | None = None  # from the fixed frame to one that never jumps; None until it has
        self._last: tuple[float, Pose] | None = None
        self._velocity: np.ndarray | None = None  # in the fixed frame
        self._turn_rate = 0.0
        self._jumping_for = 0.0

    def update(self, stamp: float, pose: Pose) -> bool:
        """Returns whether the frame has jumped since the last pose. Stamps must rise."""
        last, self._last = self._last, (stamp, pose)
        if last is None:
            return False
        elapsed, before = stamp - last[0], last[1]
        step = pose.translation - before.translation
        turn = pose.rotation @ before.rotation.T
        yaw = math.atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
        if self._is_possible(step, yaw, elapsed) or self._jumping_for > _LONGEST_JUMP:
            self._velocity, self._turn_rate, self._jumping_for = step / elapsed, yaw / elapsed, 0.0
            return False
        self._jumping_for += elapsed
        velocity = np.zeros(3) if self._velocity is None else self._velocity
        turn_back = _about_z(self._turn_rate * elapsed - yaw)
        undo = Pose(turn_back, before.translation + velocity * elapsed - turn_back @ pose.translation)
        self.correction = self.correction @ undo if self.correction else undo
        if self._velocity is not None:
            self._velocity = velocity @ turn_back
        return True

    def _is_possible(self, step: np.ndarray, yaw: float, elapsed: float) -> bool:
        if self._velocity is None:
            return math.hypot(*step) < _TOP_SPEED * elapsed and abs(yaw) < _SLACK_RADIANS + _TOP_TURN_RATE * elapsed
        expected_step, expected_yaw = self._velocity * elapsed, self._turn_rate * elapsed
        metres = _SLACK_METRES + _STAMP_JITTER * math.hypot(*expected_step) + _ACCELERATION * elapsed**2 / 2
        radians = _SLACK_RADIANS + _STAMP_JITTER * abs(expected_yaw) + _ANGULAR_ACCELERATION * elapsed**2 / 2
        return math.dist(step, expected_step) < metres and abs(yaw - expected_yaw) < radians


def _about_z(angle: float) -> np.ndarray:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
