"""What fusion needs of one camera's people."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common.geometry import Pose
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.people import People

# The fields of People that fusion reads, as one record a person.
SIGHTING = np.dtype(
    [
        ("ids", np.int64), ("scores", float), ("keypoints", float, (JOINT_COUNT, 3)), ("seen", bool, JOINT_COUNT),
        ("joints", float, (JOINT_COUNT, 3)), ("joint_errors", float, JOINT_COUNT),
        ("positions", float, 3), ("covariances", float, (3, 3)),
        ("velocities", float, 3), ("velocity_covariances", float, (3, 3)),
        ("heights", float), ("height_sigmas", float), ("range_sources", np.uint8), ("fallen", bool),
        ("unseen_for", float),
    ],
    align=True,
)  # fmt: skip


@dataclass(frozen=True)
class CameraReport:
    """In the fixed frame, with z up."""

    stamp: float
    camera: Camera
    pose: Pose
    floor: Pose | None
    sightings: np.ndarray

    @staticmethod
    def of(people: People, camera: Camera) -> "CameraReport":
        rows = np.zeros(len(people), SIGHTING)
        for name in SIGHTING.names or ():
            rows[name] = getattr(people, name)
        return CameraReport(people.scene.stamp, camera, people.scene.camera, people.scene.floor, rows)

    @cached_property
    def measured(self) -> np.ndarray:
        """A camera's own predictions add nothing, except that someone fallen is still there."""
        return self.sightings.compress((self.sightings["unseen_for"] == 0) | self.sightings["fallen"])

    @cached_property
    def rays(self) -> np.ndarray:
        return self.camera.rays(self.measured["keypoints"][..., :2]) @ self.pose.rotation.T
