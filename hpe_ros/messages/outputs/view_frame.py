"""`/tf`: a frame with z up and the floor at 0, in which RViz shows people standing on its grid."""

from typing import Any

import numpy as np

from hpe_ros.common.geometry import Pose, level_basis, quaternions
from hpe_ros.common.skeleton import CLEARANCES
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_quaternion, fill_xyz
from hpe_ros.messages.outputs.output import Ports, Result
from hpe_ros.people import People

_FIRST_FLOOR = (0.0, 1.2, 0.0)  # metres in the optical frame, until someone shows the floor
_SMOOTHING_SECONDS = 0.5  # longer steadies the view, and leaves people off the grid for longer


class ViewFrameOutput:
    """It is the parent of a camera that has none. Otherwise it is a child, since a frame can have only one parent."""

    def __init__(self, ports: Ports, publisher: Any) -> None:
        self._publisher = publisher
        self._message = ports.message("tf2_msgs/TFMessage")
        self._transform = ports.message("geometry_msgs/TransformStamped")
        self._floor = np.array(
            _FIRST_FLOOR
        )  # a point among the feet, so that a wavering tilt turns the view about them
        self._measured_at = -np.inf
        self._is_child = False  # for good, or listeners would be left with a loop

    def publish(self, result: Result, settings: OutputSettings) -> None:
        header = result.header
        pose = Pose.identity() if header.in_fixed_frame else self._in_optical_frame(result.people)
        parent, child = header.frame_id, settings.view_frame
        self._is_child |= header.in_fixed_frame or header.camera_has_parent
        if not self._is_child:
            parent, child, pose = child, parent, pose.inverse()
        transform = result.stamped(self._transform(child_frame_id=child), parent)
        fill_xyz(transform.transform.translation, pose.translation.tolist())
        fill_quaternion(transform.transform.rotation, quaternions(pose.rotation).tolist())
        self._publisher.publish(self._message(transforms=[transform]))

    def _in_optical_frame(self, people: People) -> Pose:
        """On the floor below the camera, with x the way that it looks."""
        scene = people.scene
        if scene.floor:
            return scene.floor
        if len(people):
            below_hips = (people.joints @ scene.up - CLEARANCES).min(1) - people.positions @ scene.up
            soles = people.positions + below_hips[:, None] * scene.up
            # Some may stand on stairs or be in the air, and a few of a crowd are placed too low.
            on_floor = soles[np.argsort(soles @ scene.up)[len(people) // 4]]
            weight = 1 - np.exp(-abs(scene.stamp - self._measured_at) / _SMOOTHING_SECONDS)
            self._floor += weight * (on_floor - self._floor)
            self._measured_at = scene.stamp
        # `level_basis` starts from the x axis, so the optical axis is rolled into that place and back.
        return Pose(np.roll(level_basis(np.roll(scene.up, 1)), -1, 0), (self._floor @ scene.up) * scene.up)
