"""What comes out of the pipeline."""

from dataclasses import dataclass, fields, replace
from enum import IntFlag
from functools import cached_property

import numpy as np

from hpe_ros.common.geometry import Pose, cross, ray_covariances, unit
from hpe_ros.common.links import BODY
from hpe_ros.common.skeleton import CLEARANCES, HIPS, SHOULDERS

POSTURES = ("standing", "walking", "running", "sitting", "crouching", "lying")
GESTURES = ("left_hand_raised", "right_hand_raised", "both_hands_raised", "waving", "stop", "arms_crossed", "pointing")

_HALF_HIP_WIDTH, _SPINE_LENGTH = 0.115, 0.5  # metres
TURN_RATE_SIGMA = 0.4  # rad/s


class RangeSource(IntFlag):
    SIZE = 1
    GROUND = 2
    DEPTH = 4
    CAMERAS = 8


@dataclass(frozen=True)
class Scene:
    """What holds for a whole frame."""

    stamp: float
    camera: Pose  # the optical frame
    up: np.ndarray  # against gravity; estimated from the people where the camera's pose is unknown
    floor: Pose | None  # a frame on the floor, with z up: the robot
    robot_velocity: np.ndarray

    @property
    def robot(self) -> np.ndarray:
        """Where the robot is, or else the camera."""
        return (self.floor or self.camera).translation


@dataclass(frozen=True)
class People:
    """Everyone in one frame, as arrays with a row a person. Lengths are metres, and angles radians.

    3D is in the fixed frame where the camera's pose was given, and in the optical frame otherwise.
    """

    scene: Scene
    ids: np.ndarray
    names: np.ndarray
    scores: np.ndarray
    boxes: np.ndarray  # (N, 4) pixels: left, top, right, bottom
    keypoints: np.ndarray  # (N, 17, 3): u, v, confidence
    joints: np.ndarray  # (N, 17, 3)
    joint_errors: np.ndarray  # (N, 17) the expected error, relative to the mid-hip
    seen: np.ndarray  # (N, 17) False for an inferred joint
    rotations: np.ndarray  # (N, 16, 3, 3) of `links.LINK_NAMES`
    angles: np.ndarray  # (N, 20) of `links.ANGLE_NAMES`
    positions: np.ndarray  # (N, 3) the mid-hip
    covariances: np.ndarray  # (N, 3, 3)
    velocities: np.ndarray  # (N, 3)
    velocity_covariances: np.ndarray  # (N, 3, 3)
    heights: np.ndarray
    height_sigmas: np.ndarray
    range_sources: np.ndarray  # RangeSource flags
    unseen_for: np.ndarray  # seconds; above 0 the person is coasting on a prediction
    tracked_for: np.ndarray  # seconds
    turn_rates: np.ndarray  # rad/s of the heading, anticlockwise from above
    postures: np.ndarray  # indices into POSTURES
    posture_confidences: np.ndarray
    gestures: np.ndarray  # (N, 7) whether each of GESTURES is being made
    gesture_confidences: np.ndarray  # (N, 7)
    pointing_sides: np.ndarray  # 0 for the left arm, and 1 for the right
    attentive: np.ndarray  # whether the person faces the robot
    attention_confidences: np.ndarray
    fallen: np.ndarray
    fall_confidences: np.ndarray
    paths: np.ndarray
    path_sigmas: np.ndarray
    approach_times: np.ndarray
    approach_distances: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, which: np.ndarray) -> "People":
        return replace(self, **{field.name: getattr(self, field.name)[which] for field in fields(self)[1:]})

    @cached_property
    def footprints(self) -> np.ndarray:
        """The point under each mid-hip that is level with the lowest part of the body."""
        up = self.scene.up
        lowest = (self.joints @ up - CLEARANCES).min(1)
        return self.positions + (lowest - self.positions @ up)[:, None] * up

    @cached_property
    def forward(self) -> np.ndarray:
        """The way that each body faces, level with the floor."""
        up = self.scene.up
        body = self.rotations[:, BODY]
        # The second term decides for someone lying on their side: toward the head.
        return unit(cross(body[..., 1], up) + 0.05 * cross(up, cross(body[..., 2], up)))

    @cached_property
    def orientation_covariances(self) -> np.ndarray:
        """Of the body's rotation, from how unsure the shoulders and hips are."""
        turn = (self.joint_errors[:, HIPS].mean(1) / _HALF_HIP_WIDTH).clip(0.05, np.pi / 2)
        tilt = (self.joint_errors[:, SHOULDERS].mean(1) / _SPINE_LENGTH).clip(0.03, np.pi / 2)
        return ray_covariances(self.rotations[:, BODY, :, 2], tilt, turn)

    def transformed(self, pose: Pose) -> "People":
        """The same people in the frame that sees the present one as `pose`."""
        turn, scene = pose.rotation, self.scene
        return replace(
            self,
            scene=Scene(
                scene.stamp,
                pose @ scene.camera,
                turn @ scene.up,
                scene.floor and pose @ scene.floor,
                turn @ scene.robot_velocity,
            ),
            joints=pose.apply(self.joints),
            paths=pose.apply(self.paths),
            rotations=turn @ self.rotations,
            positions=pose.apply(self.positions),
            covariances=turn @ self.covariances @ turn.T,
            velocities=self.velocities @ turn.T,
            velocity_covariances=turn @ self.velocity_covariances @ turn.T,
        )

    def in_optical_frame(self) -> "People":
        return self.transformed(self.scene.camera.inverse())
