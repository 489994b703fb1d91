"""`tracked_objects`: autoware_perception_msgs/TrackedObjects."""

import uuid

import numpy as np

from hpe_ros.common.geometry import length, quaternions
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_pose, fill_xyz, six_by_six
from hpe_ros.messages.outputs.output import Pool, Ports, Result
from hpe_ros.people import TURN_RATE_SIGMA

_FLESH = 0.12  # metres around the joints
_SMALLEST_DIAMETER = 0.5  # metres
_STATIONARY_SPEED = 0.2  # m/s
_ACCELERATION_COVARIANCE = np.eye(6).ravel()  # it isn't estimated: 0, give or take a pedestrian's 1 m/s^2


class AutowareOutput:
    """A person is an upright cylinder. The pose is its centre, and the twist is along its own axes."""

    def __init__(self, ports: Ports) -> None:
        self._publisher = ports.publisher("autoware_perception_msgs/TrackedObjects", "tracked_objects")
        self._array = ports.message("autoware_perception_msgs/TrackedObjects")
        self._objects = Pool(ports.message("autoware_perception_msgs/TrackedObject"))
        kind = ports.message("autoware_perception_msgs/ObjectClassification")
        self._pedestrian = [kind(label=kind.PEDESTRIAN, probability=1.0)]
        self._run = uuid.uuid4()

    def publish(self, result: Result, settings: OutputSettings) -> None:
        if not self._publisher.get_subscription_count():
            return
        people = result.people
        axes = result.level_axes
        around = (people.joints - people.footprints[:, None]) @ axes
        heights = around[..., 2].max(1) + _FLESH
        diameters = np.maximum(2 * (length(around[..., :2]).max(1) + _FLESH), _SMALLEST_DIAMETER)
        centres = people.footprints + heights[:, None] / 2 * people.scene.up
        orientations = quaternions(axes)
        velocities = (people.velocities[:, None] @ axes)[:, 0]
        pose_covariances = six_by_six(people.covariances, people.orientation_covariances)
        twist_covariances = six_by_six(
            axes.swapaxes(1, 2) @ people.velocity_covariances @ axes, TURN_RATE_SIGMA**2 * np.eye(3)
        )

        objects = self._objects.only(len(people))
        for index, tracked in enumerate(objects):
            tracked.object_id.uuid = np.array(bytearray(uuid.uuid5(self._run, str(people.ids[index])).bytes), np.uint8)
            tracked.existence_probability = float(people.scores[index])
            tracked.classification = self._pedestrian
            tracked.shape.type = tracked.shape.CYLINDER
            fill_xyz(
                tracked.shape.dimensions, (float(diameters[index]), float(diameters[index]), float(heights[index]))
            )
            motion = tracked.kinematics
            pose, twist = motion.pose_with_covariance, motion.twist_with_covariance
            fill_pose(pose.pose, centres[index].tolist(), orientations[index].tolist())
            fill_xyz(twist.twist.linear, velocities[index].tolist())
            twist.twist.angular.z = float(people.turn_rates[index])
            pose.covariance, twist.covariance = pose_covariances[index], twist_covariances[index]
            motion.acceleration_with_covariance.covariance = _ACCELERATION_COVARIANCE
            motion.orientation_availability = motion.AVAILABLE
            motion.is_stationary = bool(length(velocities[index]) < _STATIONARY_SPEED)
        self._publisher.publish(result.stamped(self._array(objects=objects)))
