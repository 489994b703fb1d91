"""Reads a PersonArray back, for fusion and for programs that would rather have arrays."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from hpe_ros.behaviour.path import TIMES
from hpe_ros.camera import Camera
from hpe_ros.common.geometry import Pose, length
from hpe_ros.common.links import ANGLE_NAMES, LINK_NAMES
from hpe_ros.common.skeleton import JOINT_COUNT, WRISTS
from hpe_ros.errors import HpeError
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.people import GESTURES, People, Scene

# Fields of Person that are one value a person, and their names in People.
PLAIN_FIELDS = {
    "id": "ids", "name": "names", "score": "scores", "unseen_for": "unseen_for", "tracked_for": "tracked_for",
    "height": "heights", "height_sigma": "height_sigmas", "range_source": "range_sources",
    "posture": "postures", "posture_confidence": "posture_confidences",
    "attentive": "attentive", "attention_confidence": "attention_confidences",
    "fallen": "fallen", "fall_confidence": "fall_confidences",
    "approach_time": "approach_times", "approach_distance": "approach_distances",
}  # fmt: skip
_LARGEST = 1e9  # metres or pixels; a variance may be its square
_MIN_HEIGHT = 0.2  # metres
_EMPTY_TYPES = {"ids": int, "names": str, "range_sources": int, "postures": int, "attentive": bool, "fallen": bool}


def camera_of_people(message: Any) -> Camera:
    """The camera that a PersonArray's people were seen with."""
    fx, fy, cx, cy = message.intrinsics
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    return Camera.from_calibration(
        message.image_width, message.image_height, matrix, message.distortion_model, message.distortion
    )


def people_of(message: Any) -> People:
    """A PersonArray as arrays, in the message's frame. A malformed one raises an HpeError."""
    try:
        people = _people(message)
    except (ValueError, OverflowError) as error:
        raise HpeError(f"The message holds a malformed person or pose: {error}") from error
    covariances = np.concatenate([people.covariances, people.velocity_covariances])
    if (people.heights < _MIN_HEIGHT).any() or (np.linalg.eigvalsh(covariances) <= 0).any():
        raise HpeError("The message holds a person with an impossible height or covariance.")
    return people


def _people(message: Any) -> People:
    persons = message.people

    def column(values: list, *shape: int, most: float = _LARGEST) -> np.ndarray:
        return _finite(values, most).reshape(len(persons), *shape)

    def field(name: str, *shape: int) -> np.ndarray:
        return column([getattr(person, name) for person in persons], *shape)

    plain = {
        name: np.array([getattr(person, own) for person in persons], _EMPTY_TYPES[name])
        if name in _EMPTY_TYPES
        else field(own)
        for own, name in PLAIN_FIELDS.items()
    }
    up = _finite(_xyz(message.up))
    joints = field("joints", JOINT_COUNT, 3)
    quaternions = field("link_rotations", len(LINK_NAMES), 4)
    rotations = Rotation.from_quat(quaternions.reshape(-1, 4)).as_matrix() if len(persons) else np.zeros(0)
    floor = _pose(message.base_pose) if message.has_base else None
    return People(
        scene=Scene(stamp_of(message) / 1e9, _pose(message.camera_pose), up, floor, np.zeros(3)),
        boxes=field("box", 2, 2).cumsum(1).reshape(-1, 4),
        keypoints=field("keypoints", JOINT_COUNT, 3),
        joints=joints,
        joint_errors=abs(field("joint_errors", JOINT_COUNT)),
        seen=field("seen", JOINT_COUNT) > 0,
        rotations=rotations.reshape(*quaternions.shape[:2], 3, 3),
        angles=field("joint_angles", len(ANGLE_NAMES)),
        positions=column([_xyz(person.pose.pose.position) for person in persons], 3),
        covariances=column([person.pose.covariance for person in persons], 6, 6, most=_LARGEST**2)[:, :3, :3],
        velocities=column([_xyz(person.twist.twist.linear) for person in persons], 3),
        velocity_covariances=column([person.twist.covariance for person in persons], 6, 6, most=_LARGEST**2)[:, :3, :3],
        identity_confidences=np.ones(len(persons)),  # the message doesn't say
        turn_rates=column([_xyz(person.twist.twist.angular) for person in persons], 3) @ up,
        gestures=column([person.gestures[: len(GESTURES)] for person in persons], len(GESTURES)) > 0,
        gesture_confidences=column([person.gesture_confidences[: len(GESTURES)] for person in persons], len(GESTURES)),
        pointing_sides=length(joints[:, WRISTS] - field("pointing_origin", 1, 3)).argmin(1),
        viewpoints=np.tile(_xyz(message.camera_pose.position), (len(message.people), 1)),
        paths=field("path", len(TIMES), 3),
        path_sigmas=field("path_sigmas", len(TIMES)),
        **plain,
    )


def _xyz(vector: Any) -> tuple[float, float, float]:
    return vector.x, vector.y, vector.z


def _pose(pose: Any) -> Pose:
    return Pose.from_quaternion(_finite(_xyz(pose.position)), _finite([*_xyz(pose.orientation), pose.orientation.w]))


def _finite(values: Any, most: float = _LARGEST) -> np.ndarray:
    array = np.array(values, float)
    if not (abs(array) < most).all():
        raise ValueError("a value is not finite")
    return array
