"""Where people are heading, and their closest point of approach to the robot.

Walkers keep their speed. Their path bends toward where the body faces, and goes on with its turn. On motion capture,
that gains 2 cm of 36 a second ahead, over constant velocity.
"""

from typing import NamedTuple

import numpy as np

from hpe_ros.common.filters import low_pass_gain, shrunk
from hpe_ros.common.geometry import cross, dot, length, level_part, unit
from hpe_ros.common.links import TORSO
from hpe_ros.common.records import Column, Records
from hpe_ros.stages import Motion

STEP_SECONDS = 0.5
TIMES = np.arange(1, 7) * STEP_SECONDS

_TURN_RATE_SECONDS = 0.3  # of smoothing
_FASTEST_TURN = 4.0  # rad/s
_HEADING_SHARE = 0.5  # of the angle between the body and its velocity that the path comes round by,
_FOLLOW_SECONDS = 0.5  # and how soon
_TURN_SECONDS = 0.6  # how long a turn goes on
_SWAY = 0.4  # rad/s at which the shoulders turn in a straight walk
_SIDESTEP = np.radians(70)  # a body at a larger angle to its path is walking sideways or backward
_WANDER = 0.06  # metres off the path after one second, for anyone,
_WANDER_PER_SPEED = 0.16  # and more for each m/s
# For the middle of each step: how much of the body's angle, and how many seconds of its turn rate, have taken effect.
_FACING_GAINS = _HEADING_SHARE * low_pass_gain(TIMES - STEP_SECONDS / 2, _FOLLOW_SECONDS)
_TURN_GAINS = _TURN_SECONDS * low_pass_gain(TIMES - STEP_SECONDS / 2, _TURN_SECONDS)


class TurningState(Records):
    heading = Column(float, 3)
    turn_rate = Column(float)  # rad/s


class Paths(NamedTuple):
    points: np.ndarray  # (T, 6, 3) the mid-hip at TIMES
    sigmas: np.ndarray  # (T, 6) metres, level and the same in every direction
    approach_times: np.ndarray  # (T,) seconds until the person is closest to the robot, from 0 to 3
    approach_distances: np.ndarray  # (T,) level, between their centres


def update_turning(state: TurningState, rotations: np.ndarray, intervals: np.ndarray, up: np.ndarray) -> None:
    """From the link rotations (N, 16, 3, 3) of the people who are seen."""
    heading = unit(cross(rotations[:, TORSO, :, 1], up))
    # A flip of the lifted pose is no turn, and has no sine.
    rate = (cross(state.heading, heading) @ up / intervals).clip(-_FASTEST_TURN, _FASTEST_TURN)
    state.turn_rate += (rate - state.turn_rate) * low_pass_gain(intervals, _TURN_RATE_SECONDS)
    state.heading = heading


def predict_paths(motion: Motion, forward: np.ndarray, turn_rates: np.ndarray) -> Paths:
    """`forward` (T, 3) is the level way that each body faces, and `turn_rates` (T,) are in rad/s."""
    up = motion.scene.up
    ahead = level_part(motion.velocities, up)
    leftward = cross(up, ahead)
    facing = np.arctan2(dot(forward, leftward), dot(forward, ahead))
    facing *= np.exp(-((facing / _SIDESTEP) ** 4))
    turns = (facing[:, None] * _FACING_GAINS + shrunk(turn_rates, _SWAY)[:, None] * _TURN_GAINS)[..., None]
    velocities = np.cos(turns) * ahead[:, None] + np.sin(turns) * leftward[:, None]
    points = motion.positions[:, None] + velocities.cumsum(1) * STEP_SECONDS

    mean_level = ((np.eye(3) - up[:, None] * up) / 2).reshape(9, 1)  # takes the mean variance along the floor
    variances = motion.covariances.reshape(-1, 9) @ mean_level
    variances = variances + motion.velocity_covariances.reshape(-1, 9) @ mean_level * TIMES**2
    variances += (_WANDER + _WANDER_PER_SPEED * length(ahead)[:, None]) ** 2 * TIMES**3
    return Paths(points, np.sqrt(variances), *_closest_approach(motion, points, velocities))


def _closest_approach(motion: Motion, points: np.ndarray, velocities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The time and the distance, over each straight step of the path. The robot keeps its velocity."""
    scene = motion.scene
    starts = points - velocities * STEP_SECONDS
    robot_starts = scene.robot + (TIMES - STEP_SECONDS)[:, None] * scene.robot_velocity
    offsets = level_part(starts - robot_starts, scene.up)
    closing = level_part(velocities - scene.robot_velocity, scene.up)
    delays = (-dot(offsets, closing) / (dot(closing, closing) + 1e-9)).clip(0, STEP_SECONDS)
    distances = length(offsets + closing * delays[..., None])
    people, nearest = np.arange(len(points)), distances.argmin(1)
    return nearest * STEP_SECONDS + delays[people, nearest], distances[people, nearest]
