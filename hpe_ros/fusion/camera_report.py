"""What fusion needs of one camera's people."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common.geometry import Pose
from hpe_ros.common.records import Column, Records
from hpe_ros.common.skeleton import JOINT_COUNT, STANDARD_HEIGHT
from hpe_ros.people import POSTURES, People

LIMB_SPEED = 0.7  # m/s at which a joint strays from where a report had it
_ACCELERATION = 0.6  # m^2/s^3, white noise, as in a camera's own filter
_LONGEST_SWING = 0.2  # seconds for which a limb, or a rise or drop, is taken to keep its speed


class Sightings(Records):
    """The fields of `People` that fusion reads."""

    ids = Column(np.int64)
    scores = Column(float)
    keypoints = Column(float, JOINT_COUNT, 3)
    seen = Column(bool, JOINT_COUNT)
    joint_errors = Column(float, JOINT_COUNT)
    positions = Column(float, 3)
    covariances = Column(float, 3, 3)
    velocities = Column(float, 3)
    velocity_covariances = Column(float, 3, 3)
    range_sources = Column(np.uint8)
    unseen_for = Column(float)
    identity_confidences = Column(float)
    fallen = Column(bool)
    # Worked out from them.
    poses = Column(float, JOINT_COUNT, 3)  # standard, around the mid-hip
    scales = Column(float)
    scale_sigmas = Column(float)  # as a ratio
    aspect_ratios = Column(float)
    lying = Column(bool)


def travel(velocities: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(..., 3) how far people get in `seconds` (...). Only a level velocity lasts."""
    moved = velocities * seconds[..., None]
    moved[..., 2] = velocities[..., 2] * swing_time(seconds)
    return moved


def swing_time(seconds: np.ndarray) -> np.ndarray:
    """The part of `seconds` for which a passing motion goes on."""
    return np.minimum(seconds, _LONGEST_SWING)


def add_doubt(rows: Sightings, seconds: np.ndarray | float) -> None:
    """Widens the errors of sightings that are `seconds` old, in place. Someone fallen goes nowhere."""
    elapsed = abs(seconds) * ~rows.fallen
    rows.joint_errors += LIMB_SPEED * elapsed[..., None]
    elapsed = elapsed[..., None, None]
    rows.covariances += rows.velocity_covariances * elapsed**2 + _ACCELERATION / 3 * elapsed**3 * np.eye(3)
    rows.velocity_covariances += _ACCELERATION * elapsed * np.eye(3)


@dataclass(frozen=True)
class CameraReport:
    """In the fixed frame, with z up."""

    stamp: float
    camera: Camera
    pose: Pose
    floor: Pose | None
    sightings: Sightings

    @staticmethod
    def of(people: People, camera: Camera) -> "CameraReport":
        scene, rows = people.scene, Sightings.zeros(len(people))
        rows.ids = people.ids
        rows.scores = people.scores
        rows.keypoints = people.keypoints
        rows.seen = people.seen
        rows.joint_errors = people.joint_errors
        rows.positions = people.positions
        rows.covariances = people.covariances
        rows.velocities = people.velocities
        rows.velocity_covariances = people.velocity_covariances
        rows.range_sources = people.range_sources
        rows.fallen = people.fallen
        rows.scales = people.heights / STANDARD_HEIGHT
        rows.scale_sigmas = people.height_sigmas / people.heights
        rows.poses = (people.joints - people.positions[:, None]) / rows.scales[:, None, None]
        rows.aspect_ratios = camera.outlines(people.boxes, scene.up @ scene.camera.rotation)
        rows.unseen_for = people.unseen_for
        rows.identity_confidences = people.identity_confidences
        rows.lying = people.postures == POSTURES.index("lying")
        return CameraReport(scene.stamp, camera, scene.camera, scene.floor, rows)

    def transformed(self, pose: Pose | None) -> "CameraReport":
        """The same report in the frame that sees the present one as `pose`."""
        if pose is None:
            return self
        rows, turn = Sightings(self.sightings.array.copy()), pose.rotation
        rows.positions = pose.apply(rows.positions)
        rows.covariances = turn @ rows.covariances @ turn.T
        rows.velocities = rows.velocities @ turn.T
        rows.velocity_covariances = turn @ rows.velocity_covariances @ turn.T
        rows.poses = rows.poses @ turn.T
        return replace(self, pose=pose @ self.pose, floor=self.floor and pose @ self.floor, sightings=rows)

    @property
    def base(self) -> Pose:
        """The robot, or else the camera."""
        return self.floor or self.pose

    @cached_property
    def measured(self) -> np.ndarray:
        """(N,) whom the image shows. The others are the camera's predictions."""
        return self.sightings.unseen_for == 0

    @cached_property
    def rays(self) -> np.ndarray:
        """(N, 17, 3) unit vectors through the keypoints."""
        return self.camera.rays(self.sightings.keypoints[..., :2]) @ self.pose.rotation.T
