"""The numbers in calibration and pose files. `Camera.from_file` and `Pose.from_file` make objects of them."""

import math
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from hpe_ros.common.camera_axes import seems_a_link
from hpe_ros.common.text_files import read_text
from hpe_ros.errors import HpeError

_QUATERNION_TOLERANCE = 0.02  # in length; allows values rounded to two decimals
_MAX_COORDINATE = 1e7  # metres; holds UTM coordinates
_MAX_HEIGHT = 200  # metres; more is likely to be millimetres


class Calibration(NamedTuple):
    """A pinhole calibration in pixels, with ROS's distortion model and coefficients."""

    width: int
    height: int
    matrix: np.ndarray  # K, or P for rectified images
    model: str
    distortion: list[float]


def parse_calibration(content: dict[str, Any], rectified: bool) -> Calibration:
    """From the keys of ROS's calibration YAML."""
    width, height = (int(_numbers(content, key, 1)[0]) for key in ("image_width", "image_height"))
    if rectified:
        return Calibration(width, height, np.reshape(_numbers(content, "projection_matrix", 12), (3, 4)), "", [])
    matrix = np.reshape(_numbers(content, "camera_matrix", 9), (3, 3))
    distortion = _numbers(content, "distortion_coefficients", None)
    model = content.get("distortion_model", "rational_polynomial" if len(distortion) > 5 else "plumb_bob")
    return Calibration(width, height, matrix, model if isinstance(model, str) else "?", distortion)


def read_pose_values(path: Path, refuse_link: bool = True) -> np.ndarray:
    """`x y z qx qy qz qw`, separated by spaces or commas. Lines may hold comments after a #."""
    text = re.sub(r"#.*", "", read_text(path))
    words = re.findall(r"[^\s,;\[\]]+", text)
    try:
        if len(words) != 7:
            raise HpeError(f"found {len(words)} values. Write decimals with a point, not a comma.")
        values = np.array([_number(word) for word in words])
        if abs(np.linalg.norm(values[3:]) - 1) > _QUATERNION_TOLERANCE:
            raise HpeError(f"the quaternion's length is {np.linalg.norm(values[3:]):.3g}, not 1.")
        if abs(values[:3]).max() > _MAX_COORDINATE or not 0 <= values[2] <= _MAX_HEIGHT:
            raise HpeError(
                f"the camera's height must be from 0 to {_MAX_HEIGHT} metres above the floor, not {values[2]:g}."
            )
    except HpeError as error:
        raise HpeError(f"{path} must hold seven numbers, x y z qx qy qz qw: {error}") from error
    if refuse_link and seems_a_link(Rotation.from_quat(values[3:]).as_matrix(), values[2]):
        raise HpeError(
            f"{path} seems to give the camera's link (x forward), not its optical frame (x right, y down, z forward). "
            "Give the optical frame, or set camera_axes to link. If it is the optical one, set camera_axes to optical."
        )
    return values


def _numbers(content: dict[str, Any], key: str, count: int | None) -> list[float]:
    if key not in content:
        raise HpeError(f"{key} is missing. The file must be a camera calibration in ROS's YAML form.")
    entry = content[key]
    values = entry.get("data") if isinstance(entry, dict) else entry
    values = values if isinstance(values, list) else [values]
    if count is None and isinstance(entry, dict) and "cols" in entry:
        count = int(_number(entry["cols"]) * _number(entry.get("rows", "1")))
    if count not in (None, len(values)):
        raise HpeError(f"{key} holds {len(values)} values, not {count}. Write decimals with a point, not a comma.")
    try:
        return [_number(value) for value in values]
    except HpeError as error:
        raise HpeError(f"in {key}, {error}") from error


def _number(text: Any) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    shown = repr(text[:40]) if isinstance(text, str) else "an entry"
    raise HpeError(f"{shown} is not a finite number.")
