"""Where people are heading, and how close that brings them to the robot."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common.geometry import cross, dot, length, unit
from hpe_ros.common.links import TORSO
from hpe_ros.people import People

STATE = [("heading", float, 3), ("turn_rate", float)]

STEP_SECONDS = 0.5
TIMES = np.arange(1, 7) * STEP_SECONDS
_TURN_RATE_SECONDS = 0.3
_FOLLOW_SECONDS = 0.5  # how soon the path comes round to the body's heading
_HEADING_SHARE = 0.5
_TURN_SECONDS = 0.6  # how long a turn goes on
_SIDESTEP = np.radians(70)  # a body at a larger angle to its path is walking sideways or backward
_WANDER = (0.06, 0.16)  # metres after one second: for anyone, and more for each m/s


@dataclass(frozen=True)
class Paths:
    points: np.ndarray  # (N, 6, 3) the mid-hip at TIMES
    sigmas: np.ndarray  # (N, 6) metres, level and the same in every direction
    approach_times: np.ndarray  # (N,) seconds until the person is closest to the robot, from 0 to 3
    approach_distances: np.ndarray  # (N,) level, between their centres


def update_turning(tracks: np.ndarray, up: np.ndarray) -> None:
    heading = unit(cross(tracks["rotations"][:, TORSO, :, 1], up))
    # A flip of the lifted pose is no turn, and has no sine.
    rate = (cross(tracks["heading"], heading) @ up / tracks["gap"]).clip(-4, 4)
    tracks["turn_rate"] += (rate - tracks["turn_rate"]) * (1 - np.exp(-tracks["gap"] / _TURN_RATE_SECONDS))
    tracks["heading"] = heading


def predict_paths(people: People) -> Paths:
    """Walkers keep their speed. Their path bends toward where the body faces, and goes on with its turn."""
    scene, up = people.scene, people.scene.up
    ahead = people.velocities - (people.velocities @ up)[:, None] * up
    leftward, speed = cross(up, ahead), length(ahead)
    facing = np.arctan2(dot(people.forward, leftward), dot(people.forward, ahead))
    facing *= np.exp(-((facing / _SIDESTEP) ** 4))
    middles = TIMES - STEP_SECONDS / 2
    turns = _HEADING_SHARE * facing[:, None] * (1 - np.exp(-middles / _FOLLOW_SECONDS))
    turns += people.turn_rates[:, None] * _TURN_SECONDS * (1 - np.exp(-middles / _TURN_SECONDS))
    steps = np.cos(turns)[..., None] * ahead[:, None] + np.sin(turns)[..., None] * leftward[:, None]
    points = people.positions[:, None] + np.cumsum(steps, 1) * STEP_SECONDS

    def level_variance(covariances: np.ndarray) -> np.ndarray:
        return (np.trace(covariances, axis1=1, axis2=2) - up @ covariances @ up)[:, None] / 2

    wander = (_WANDER[0] + _WANDER[1] * speed[:, None]) ** 2 * TIMES**3
    sigmas = np.sqrt(
        level_variance(people.covariances) + level_variance(people.velocity_covariances) * TIMES**2 + wander
    )

    relative = np.concatenate([people.positions[:, None], points[:, :-1]], 1) - scene.robot
    relative -= (TIMES - STEP_SECONDS)[:, None] * scene.robot_velocity
    relative, closing = (v - (v @ up)[..., None] * up for v in (relative, steps - scene.robot_velocity))
    delays = (-dot(relative, closing) / (dot(closing, closing) + 1e-9)).clip(0, STEP_SECONDS)
    distances = length(relative + closing * delays[..., None])
    rows, nearest = np.arange(len(people)), distances.argmin(1)
    return Paths(points, sigmas, nearest * STEP_SECONDS + delays[rows, nearest], distances[rows, nearest])
