"""What fusion needs of one camera's people."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import boxes
from hpe_ros.common.geometry import Pose
from hpe_ros.common.records import Column, Records
from hpe_ros.common.skeleton import JOINT_COUNT, STANDARD_HEIGHT
from hpe_ros.people import People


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
    fallen = Column(bool)
    # Worked out from them.
    poses = Column(float, JOINT_COUNT, 3)  # standard, around the mid-hip
    scales = Column(float)
    scale_sigmas = Column(float)  # as a ratio
    aspect_ratios = Column(float)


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
        rows.aspect_ratios = boxes.aspect_ratios(people.boxes, scene.camera.is_on_its_side(scene.up))
        # A camera's own predictions add nothing, except that someone fallen is still there.
        measured = (people.unseen_for == 0) | people.fallen
        return CameraReport(scene.stamp, camera, scene.camera, scene.floor, rows[measured])

    @cached_property
    def rays(self) -> np.ndarray:
        """(N, 17, 3) unit vectors through the keypoints."""
        return self.camera.rays(self.sightings.keypoints[..., :2]) @ self.pose.rotation.T
