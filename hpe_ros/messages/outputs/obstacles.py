"""`obstacles` and `obstacles_clearing`: point clouds for Nav2's costmaps and collision monitor."""

from typing import Any

import numpy as np

from hpe_ros.behaviour.path import TIMES
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import level_basis
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import sequence
from hpe_ros.messages.outputs.output import Ports, Result

BODY_RADIUS = 0.28  # metres, for the standard height
MOST_DOUBT = 0.5  # metres that uncertainty adds, each way
CLEARING_REACH = 10.0  # metres from the robot to each side of the clearing square
_POINT_HEIGHT = 0.3  # inside the band that the collision monitor's sample settings watch
_COLUMN_HEIGHTS = (0.45, 0.7, 0.95)  # as shares of the body's top
_OTHER_STOREY = 0.6  # metres off the floor from which someone's own feet give the level
_STEP = 0.35  # metres between discs along a path
_CLEARING_SPACING = 0.04  # finer than a costmap's cells, so that the rays cross every one


def _ring(count: int) -> np.ndarray:
    angles = np.arange(count) * 2 * np.pi / count
    return np.stack([np.cos(angles), np.sin(angles), np.zeros(count)], 1)


def _square() -> np.ndarray:
    along = np.arange(-CLEARING_REACH, CLEARING_REACH, _CLEARING_SPACING)
    side = np.stack([along, np.full_like(along, CLEARING_REACH)], 1)
    corners = np.concatenate([side, -side, side[:, ::-1] * (1, -1), side[:, ::-1] * (-1, 1)])
    return np.c_[corners, np.full(len(corners), _POINT_HEIGHT)]


_DISC = np.concatenate([np.zeros((1, 3)), _ring(6) / 3, _ring(12) * 2 / 3, _ring(24)])
_COLUMN, _SQUARE = _ring(8), _square()


class ObstacleOutput:
    """Both clouds go out on every processed frame: the collision monitor stops the robot when a source goes quiet."""

    def __init__(self, ports: Ports) -> None:
        self._marks = ports.publisher("sensor_msgs/PointCloud2", "obstacles")
        self._clearing = ports.publisher("sensor_msgs/PointCloud2", "obstacles_clearing")
        self._cloud, field = ports.message("sensor_msgs/PointCloud2"), ports.message("sensor_msgs/PointField")
        self._fields = [field(name=axis, offset=4 * i, datatype=field.FLOAT32, count=1) for i, axis in enumerate("xyz")]

    def publish(self, result: Result, settings: OutputSettings) -> None:
        scene = result.people.scene
        if self._clearing.get_subscription_count():
            self._clearing.publish(self._message(result, scene.robot + _SQUARE @ level_basis(scene.up).T))
        if self._marks.get_subscription_count():
            self._marks.publish(self._message(result, obstacle_points(result, settings.obstacle_horizon)))

    def _message(self, result: Result, points: np.ndarray) -> Any:
        cloud = self._cloud(
            height=1, width=len(points), fields=self._fields, point_step=12, row_step=12 * len(points), is_dense=True
        )
        cloud.data = sequence(np.ascontiguousarray(points, "<f4").view(np.uint8))
        return result.stamped(cloud)


def obstacle_points(result: Result, horizon: float) -> np.ndarray:
    """Discs over the body, one sigma of doubt and the path ahead, and a column as tall as the person."""
    people, scene = result.people, result.people.scene
    if not len(people):
        return np.zeros((0, 3))
    basis = level_basis(scene.up)
    hips, joints, feet = people.positions @ basis, people.joints @ basis, people.footprints @ scene.up
    if scene.floor:
        normal = scene.floor.rotation[:, 2]
        above = (people.footprints - scene.floor.translation) @ normal
        feet = feet - above * (abs(above) < _OTHER_STOREY)

    variances, axes = np.linalg.eigh((basis.T @ people.covariances @ basis)[:, :2, :2])
    doubt = np.pad(axes[..., 1] * np.minimum(np.sqrt(abs(variances[:, 1:])), MOST_DOUBT), ((0, 0), (0, 1)))
    spots = [hips, hips + doubt, hips - doubt, *(sk.midpoint(joints, pair) for pair in (sk.EARS, sk.KNEES, sk.ANKLES))]
    reach = np.linalg.norm(people.velocities, axis=1).max() * horizon
    times = np.linspace(0, horizon, min(int(reach / _STEP) + 2, 32))[1:]
    blend = np.stack([np.interp(times, [0, *TIMES], row) for row in np.eye(len(TIMES) + 1)], 1)
    centres = np.concatenate([np.stack(spots, 1), blend @ np.concatenate([hips[:, None], people.paths @ basis], 1)], 1)
    centres[..., 2] = feet[:, None] + _POINT_HEIGHT

    radii = BODY_RADIUS * np.maximum(people.heights / sk.STANDARD_HEIGHT, 0.8)[:, None, None, None]
    levels = np.repeat(hips[:, None], len(_COLUMN_HEIGHTS), 1)
    levels[..., 2] = (
        feet[:, None] + np.maximum(joints[..., 2].max(1) + 0.1 - feet, _POINT_HEIGHT)[:, None] * _COLUMN_HEIGHTS
    )
    parts = [centres[:, :, None] + radii * _DISC, levels[:, :, None] + 0.8 * radii * _COLUMN]
    return np.concatenate([part.reshape(-1, 3) for part in parts]) @ basis.T
