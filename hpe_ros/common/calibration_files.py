"""The numbers in a calibration file: ROS's YAML, a CameraInfo as `ros2 topic echo` prints it, or Kalibr's camchain."""

import re
from typing import Any, NamedTuple

import numpy as np

from hpe_ros.common.text_files import finite_number, parse_yaml
from hpe_ros.errors import HpeError

_NEEDED = (
    "Give ROS's calibration YAML (image_width, image_height, camera_matrix and distortion_coefficients), "
    "the output of `ros2 topic echo --once` on camera_info, or Kalibr's camchain."
)
# Forms that aren't read, by a pattern that only they match.
_OTHER_FORMS = {
    r"^\[image\]": "This is ROS's .ini form: run `ros2 run camera_calibration_parsers convert IN.ini OUT.yaml`.",
    r"^P(_rect_0)?2: *\d": "This is KITTI's form. The first three columns of your camera's P are its camera_matrix.",
    r"<opencv_storage>": "This is OpenCV's XML form.",
}
_KEYS = ("image_width", "image_height", "camera_matrix", "distortion_coefficients", "projection_matrix")
_MESSAGE_KEYS = ("width", "height", "k", "d", "p")


class Calibration(NamedTuple):
    """A pinhole calibration in pixels, with ROS's distortion model and coefficients."""

    width: int
    height: int
    matrix: np.ndarray  # K, or P for rectified images
    model: str
    distortion: list[float]
    region: tuple[int, ...] = (0, 0, 0, 0)  # of interest: x, y, width and height; zeros for the whole sensor
    binning: tuple[int, ...] = (0, 0)


def parse_calibration(text: str, rectified: bool) -> Calibration:
    """From a file's text, in whichever form it has."""
    for pattern, form in _OTHER_FORMS.items():
        if re.search(pattern, text, re.MULTILINE):
            raise HpeError(f"{form} {_NEEDED}")
    if first_message := re.search(r"^header:.*?(?=^---)", text, re.MULTILINE | re.DOTALL):
        text = first_message[0]  # an echo may start with warnings, and goes on until Ctrl-C cuts it
    try:
        content = {key.lower(): value for key, value in parse_yaml(text).items()}  # ROS 1 has K, D and P
    except HpeError as error:
        raise HpeError(f"{error} {_NEEDED}") from error
    if cameras := [key for key in content if re.fullmatch(r"cam\d+", key)]:
        if len(cameras) > 1:
            raise HpeError(
                f"It holds the cameras {', '.join(cameras)}. Copy the one that you mean to a file of its own."
            )
        return _from_kalibr(_mapping(content[cameras[0]]), rectified)
    if "k" not in content or "camera_matrix" in content:
        return _from_ros(content, _KEYS, rectified)
    roi = _mapping(content.get("roi"))
    return _from_ros(content, _MESSAGE_KEYS, rectified)._replace(
        region=tuple(int(finite_number(roi.get(key, 0))) for key in ("x_offset", "y_offset", "width", "height")),
        binning=tuple(int(finite_number(content.get(key, 0))) for key in ("binning_x", "binning_y")),
    )


def _from_ros(content: dict[str, Any], keys: tuple[str, ...], rectified: bool) -> Calibration:
    width_key, height_key, matrix_key, distortion_key, projection_key = keys
    width, height = (int(_numbers(content, key, 1)[0]) for key in (width_key, height_key))
    if rectified:
        return Calibration(width, height, np.reshape(_numbers(content, projection_key, 12), (3, 4)), "", [])
    matrix = np.reshape(_numbers(content, matrix_key, 9), (3, 3))
    model = content.get("distortion_model", "")
    return Calibration(
        width, height, matrix, model if isinstance(model, str) else "?", _numbers(content, distortion_key, None)
    )


def _from_kalibr(content: dict[str, Any], rectified: bool) -> Calibration:
    if rectified:
        raise HpeError("Kalibr's calibration is for raw images, and has no projection_matrix for rectified ones.")
    if (lens := str(content.get("camera_model", "pinhole"))).lower() != "pinhole":
        raise HpeError(f"camera_model is {lens[:40]!r}. Calibrate with pinhole-radtan, or pinhole-equi for a fisheye.")
    width, height = map(int, _numbers(content, "resolution", 2))
    fx, fy, cx, cy = _numbers(content, "intrinsics", 4)
    model = content.get("distortion_model", "")
    distortion = [] if model == "none" else _numbers(content, "distortion_coeffs", 1 if model == "fov" else 4)
    matrix = np.array([(fx, 0, cx), (0, fy, cy), (0, 0, 1)])
    return Calibration(width, height, matrix, model if isinstance(model, str) else "?", distortion)


def _mapping(entry: Any) -> dict[str, Any]:
    return entry if isinstance(entry, dict) else {}


def _numbers(content: dict[str, Any], key: str, count: int | None) -> list[float]:
    if key not in content:
        raise HpeError(f"{key} is missing. {_NEEDED}")
    entry = content[key]
    values = entry.get("data") if isinstance(entry, dict) else entry
    values = values if isinstance(values, list) else [values]
    values = [value for row in values for value in (row if isinstance(row, list) else [row])]  # NumPy's tolist nests
    try:
        if count is None and isinstance(entry, dict) and "cols" in entry:
            count = int(finite_number(entry["cols"]) * finite_number(entry.get("rows", "1")))
        numbers = [finite_number(value) for value in values]
    except HpeError as error:
        raise HpeError(f"in {key}, {error}") from error
    if count not in (None, len(values)):
        raise HpeError(f"{key} holds {len(values)} values, not {count}. Write decimals with a point, not a comma.")
    return numbers
