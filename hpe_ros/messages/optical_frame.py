"""Finds a camera's optical frame, where its images or its pose file give its link."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hpe_ros.common.camera_axes import OPTICAL_IN_LINK, has_level_y, seems_a_link
from hpe_ros.common.geometry import Pose, length
from hpe_ros.common.pose_files import read_pose_values
from hpe_ros.messages.health import Fault
from hpe_ros.messages.transform_tree import TransformTree

LINK_TO_OPTICAL = Pose(OPTICAL_IN_LINK, np.zeros(3))
_HOUSING_METRES = 0.15  # within which an optical frame belongs to a link
_SAME_ROTATION = 0.05  # in a matrix's entries; robot descriptions round a right angle to 1.57
_UPRIGHT = 0.25  # the sine of the roll up to which a camera is upright
_ALONG = 0.7  # the cosine from which two axes point the same way


def read_camera_pose(path: Path, axes: str, report: Callable[[str], None] = warnings.warn) -> Pose:
    """The optical frame, from a pose file. `axes` is the setting `camera_axes`."""
    values = read_pose_values(path, axes, report)
    pose = Pose.from_quaternion(values[:3], values[3:])
    return pose @ LINK_TO_OPTICAL if axes == "link" else pose


def optical_frame_below(tree: TransformTree, frame: str, topic: str) -> str | None:
    """The optical frame that TF has in the same housing as the link `frame`.

    Of several, it is the one whose name shares most with the image's topic, and then the nearest.
    """
    if "optical" in frame or _is_turned_to_optical(tree, frame):
        return None
    wanted = _words(topic) | {"color", "rgb"}
    ranked = [
        (-len(wanted & _words(name)), float(length(pose.translation)), name)
        for name, pose in tree.below(frame, _HOUSING_METRES).items()
        if _is_optical_rotation(pose)
    ]
    return min(ranked)[2] if ranked else None


def refuse_link(tree: TransformTree, frame: str, mount: Pose) -> None:
    """Raises a Fault if `frame` seems to be a link. `mount` is its pose over the floor, with z up."""
    if _is_turned_to_optical(tree, frame):
        return
    in_parent = tree.in_parent(frame) or mount
    named_optical = "optical" in frame
    named_link = "link" in _words(frame) and not named_optical
    # A name that says link is overruled only by an upright camera that looks where its x axis doesn't.
    is_upright = abs(mount.rotation[2, 0]) < _UPRIGHT and mount.rotation[2, 1] < 0 and not has_level_y(mount.rotation)
    as_named = named_link and (not is_upright or in_parent.rotation[0, 0] > _ALONG)
    if as_named or seems_a_link(mount.rotation, mount.translation[2], named_optical):
        raise Fault(
            "tf",
            f"By TF, {frame} seems to be the camera's link (x forward), and no optical frame (x right, y down, "
            "z forward) is below it. Set camera_frame to the optical frame, or camera_axes to link. "
            "If it is an optical frame, set camera_axes to optical.",
        )


def _is_turned_to_optical(tree: TransformTree, frame: str) -> bool:
    in_parent = tree.in_parent(frame)
    return in_parent is not None and _is_optical_rotation(in_parent)


def _is_optical_rotation(pose: Pose) -> bool:
    return bool(abs(pose.rotation - OPTICAL_IN_LINK).max() < _SAME_ROTATION)


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z0-9]+", name.lower()))
