"""`obstacles` and `obstacles_clearing`: point clouds for Nav2's costmaps and collision monitor."""

from typing import Any

import numpy as np

from hpe_ros.common.geometry import level_basis
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import sequence
from hpe_ros.messages.outputs.obstacle_points import POINT_HEIGHT, obstacle_points
from hpe_ros.messages.outputs.output import Ports, Result

_CLEARING_REACH = 10.0  # metres from the robot to each side of the clearing square
_CLEARING_SPACING = 0.04  # finer than a costmap's cells, so that the rays cross every one


def _square() -> np.ndarray:
    along = np.arange(-_CLEARING_REACH, _CLEARING_REACH, _CLEARING_SPACING)
    side = np.stack([along, np.full_like(along, _CLEARING_REACH)], 1)
    corners = np.concatenate([side, -side, side[:, ::-1] * (1, -1), side[:, ::-1] * (-1, 1)])
    return np.c_[corners, np.full(len(corners), POINT_HEIGHT)]


_SQUARE = _square()


class ObstacleOutput:
    """Both clouds go out on every processed frame: the collision monitor stops the robot when a source goes quiet."""

    def __init__(self, ports: Ports) -> None:
        self._marks = ports.publisher("sensor_msgs/PointCloud2", "obstacles")
        self._clearing = ports.publisher("sensor_msgs/PointCloud2", "obstacles_clearing")
        self._cloud, field = ports.message("sensor_msgs/PointCloud2"), ports.message("sensor_msgs/PointField")
        self._fields = [field(name=axis, offset=4 * i, datatype=field.FLOAT32, count=1) for i, axis in enumerate("xyz")]

    def publish(self, result: Result, settings: OutputSettings) -> None:
        if not result.complete:  # the side that nobody watches must not be cleared, and the robot is to stop
            return
        scene = result.people.scene
        if self._clearing.get_subscription_count():
            self._clearing.publish(self._message(result, scene.robot + _SQUARE @ level_basis(scene.up).T))
        if self._marks.get_subscription_count():
            self._marks.publish(self._message(result, obstacle_points(result.people, settings.obstacle_horizon)))

    def _message(self, result: Result, points: np.ndarray) -> Any:
        cloud = self._cloud(
            height=1, width=len(points), fields=self._fields, point_step=12, row_step=12 * len(points), is_dense=True
        )
        cloud.data = sequence(np.ascontiguousarray(points, "<f4").view(np.uint8))
        return result.stamped(cloud)
