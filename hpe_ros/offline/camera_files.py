"""Calibration and pose files."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from hpe_ros.camera import Camera
from hpe_ros.errors import HpeError
from hpe_ros.geometry import Pose
from hpe_ros.limits import MAX_TEXT_BYTES


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise HpeError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB for this kind of file.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise HpeError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise HpeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """Every scalar stays a string: YAML 1.1 would misread 1e-05, and knows no OpenCV tags."""
    try:
        content = yaml.load(re.sub(r"^\s*%YAML:1\.\d", "", read_text(path)), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise HpeError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise HpeError(f"{path} must hold YAML keys and values.")
    return content


def read_calibration(path: Path, rectified: bool = False) -> Camera:
    """ROS's calibration YAML."""
    content = read_yaml(path)
    try:
        width, height = (int(_numbers(content, key, 1)[0]) for key in ("image_width", "image_height"))
        if rectified:
            return Camera.from_calibration(
                width, height, np.reshape(_numbers(content, "projection_matrix", 12), (3, 4))
            )
        matrix = np.reshape(_numbers(content, "camera_matrix", 9), (3, 3))
        distortion = _numbers(content, "distortion_coefficients", None)
        model = content.get("distortion_model", "rational_polynomial" if len(distortion) > 5 else "plumb_bob")
        return Camera.from_calibration(width, height, matrix, model if isinstance(model, str) else "?", distortion)
    except HpeError as error:
        raise HpeError(f"{path}: {error}") from error


def read_pose(path: Path) -> Pose:
    """`x y z qx qy qz qw`, separated by spaces or commas. Lines may hold comments after a #."""
    text = re.sub(r"#.*", "", read_text(path))
    words = re.findall(r"[^\s,;\[\]]+", text)
    try:
        if len(words) != 7:
            raise HpeError(f"found {len(words)} values. Write decimals with a point, not a comma.")
        values = np.array([_number(word) for word in words])
        if abs(np.linalg.norm(values[3:]) - 1) > 0.02:
            raise HpeError(f"the quaternion's length is {np.linalg.norm(values[3:]):.3g}, not 1.")
        if abs(values[:3]).max() > 1e7 or not 0 <= values[2] <= 200:
            raise HpeError(f"the camera's height must be from 0 to 200 metres above the floor, not {values[2]:g}.")
    except HpeError as error:
        raise HpeError(f"{path} must hold seven numbers, x y z qx qy qz qw: {error}") from error
    return Pose.from_quaternion(values[:3], values[3:])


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
