"""Fills common message fields from arrays."""

import array
from collections.abc import Sequence
from typing import Any

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common.geometry import Pose, quaternions


def fill_header(header: Any, stamp: int, frame_id: str) -> None:
    """`stamp` is in nanoseconds."""
    header.stamp.sec, header.stamp.nanosec = divmod(stamp, 10**9)
    header.frame_id = frame_id


def fill_xyz(target: Any, values: Sequence[float]) -> None:
    """Fills a Point or a Vector3 from three Python floats."""
    target.x, target.y, target.z = values


def fill_quaternion(target: Any, values: Sequence[float]) -> None:
    """From x, y, z and w."""
    target.x, target.y, target.z, target.w = values


def fill_pose(target: Any, position: Sequence[float], quaternion: Sequence[float]) -> None:
    """Fills a geometry_msgs/Pose from x, y, z and a quaternion x, y, z, w."""
    fill_xyz(target.position, position)
    fill_quaternion(target.orientation, quaternion)


def fill_frame(target: Any, pose: Pose) -> None:
    """Fills a geometry_msgs/Pose from a Pose."""
    fill_pose(target, pose.translation.tolist(), quaternions(pose.rotation).tolist())


def sequence(values: np.ndarray) -> array.array:
    """rclpy takes an array.array as it is, and checks anything else value by value."""
    filled = array.array(values.dtype.char)
    filled.frombytes(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return filled


def flat(values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
    """A contiguous row a person, as rclpy needs for an array of fixed size."""
    return np.ascontiguousarray(values.reshape(len(values), int(np.prod(values.shape[1:]))), dtype)


def six_by_six(linear: np.ndarray, angular: np.ndarray) -> np.ndarray:
    """Rows for a message's covariance, from (N, 3, 3) blocks."""
    blocks = np.zeros((len(linear), 6, 6))
    blocks[:, :3, :3], blocks[:, 3:, 3:] = linear, angular
    return blocks.reshape(-1, 36)


def fill_image(message: Any, bgr: np.ndarray) -> None:
    """Fills an Image from (height, width, 3) 8-bit BGR."""
    message.height, message.width = bgr.shape[:2]
    message.encoding, message.step, message.data = "bgr8", 3 * bgr.shape[1], sequence(bgr)


def fill_camera_info(message: Any, camera: Camera) -> None:
    """An assumed camera leaves K at zero, which is how ROS says uncalibrated."""
    message.width, message.height = camera.width, camera.height
    if camera.calibrated:
        matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
        message.k, message.r, message.p = matrix.ravel(), np.eye(3).ravel(), np.c_[matrix, np.zeros(3)].ravel()
        message.distortion_model, message.d = camera.model, sequence(camera.coefficients)
