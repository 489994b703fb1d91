"""The numbers in a camera's pose file. `Pose.from_file` makes an object of them."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from hpe_ros.common.camera_axes import seems_a_link
from hpe_ros.common.text_files import finite_number, read_text
from hpe_ros.errors import HpeError

_QUATERNION_TOLERANCE = 0.02  # in length; allows values rounded to two decimals
_MAX_COORDINATE = 1e7  # metres; holds UTM coordinates
_USUAL_HEIGHT = 15  # metres; a larger number is more often a robot's camera in centimetres than a mast
_MAX_DISTANCE = 200  # metres to the floor that a high camera looks at; nobody could be made out further away
_METRES = {"mm": 0.001, "cm": 0.01, "m": 1.0}


def read_pose_values(path: Path, axes: str = "auto", report: Callable[[str], None] = warnings.warn) -> np.ndarray:
    """`x y z qx qy qz qw` in metres, separated by spaces or commas. `axes` is the setting `camera_axes`.

    Lines may hold comments after a #, and x, y and z may each be followed by a unit.
    """
    text = re.sub(r"#.*", "", read_text(path))
    entries = re.findall(r"([^\s,;\[\]()]+?)(?:\s*(mm|cm|m))?(?![^\s,;\[\]()])", text)
    try:
        if len(entries) != 7:
            raise HpeError(f"found {len(entries)} values. Write decimals with a point, not a comma.")
        values = np.array([finite_number(word) * _METRES.get(unit, 1) for word, unit in entries])
        units = {unit for word, unit in entries[:3] if float(word)}
        if "" in units and units - {"", "m"}:
            raise HpeError("give each of x, y and z its unit, or none of them.")
        if abs(np.linalg.norm(values[3:]) - 1) > _QUATERNION_TOLERANCE:
            raise HpeError(f"the quaternion's length is {np.linalg.norm(values[3:]):.3g}, not 1.")
        if abs(values[:3]).max() > _MAX_COORDINATE or values[2] < 0:
            raise HpeError(f"x, y and z must be metres, with z above the floor, not {values[:3].tolist()}.")
    except HpeError as error:
        raise HpeError(f"{path} must hold seven numbers, x y z qx qy qz qw: {error}") from error

    rotation, height = Rotation.from_quat(values[3:]).as_matrix(), values[2]
    if height > _USUAL_HEIGHT and not entries[2][1]:
        doubt = (
            f"{path} puts the camera {height:g} metres above the floor. If that is centimetres or millimetres, "
            f"give x, y and z in metres. If it is right, write it as {height:g}m."
        )
        descent = -rotation[2, 0 if axes == "link" else 2]
        if height > descent * _MAX_DISTANCE:
            raise HpeError(doubt)
        report(doubt)
    if axes == "auto" and seems_a_link(rotation, height):
        raise HpeError(
            f"{path} seems to give the camera's link (x forward), not its optical frame (x right, y down, z forward). "
            "Give the optical frame, or set camera_axes to link. If it is the optical one, set camera_axes to optical."
        )
    return values
