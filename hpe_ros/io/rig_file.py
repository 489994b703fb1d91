"""The rig file: a list of cameras."""

import re
from dataclasses import dataclass, fields
from pathlib import Path

from hpe_ros.common.limits import MOST_CAMERAS
from hpe_ros.common.text_files import read_yaml
from hpe_ros.errors import HpeError
from hpe_ros.io import sample
from hpe_ros.settings import suggestion

_PATHS = ("source", "camera_info", "camera_pose", "ignore_mask")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class RigCamera:
    """Paths are absolute. A camera with neither `source` nor `topic` has its pose node on another computer."""

    name: str
    source: str = ""
    topic: str = ""
    depth_topic: str = ""
    camera_info: str = ""
    camera_pose: str = ""
    ignore_mask: str = ""
    optional: bool = False  # whether `obstacles` goes on without it


def read_rig(path: Path) -> list[RigCamera]:
    """The cameras, in the file's order. Relative paths start from the file's folder."""
    entries = read_yaml(path).get("cameras")
    if not isinstance(entries, list) or not 1 <= len(entries) <= MOST_CAMERAS:
        raise HpeError(f"{path} must hold `cameras:`, a list of 1 to {MOST_CAMERAS} cameras.")
    keys = [field.name for field in fields(RigCamera)]
    cameras: list[RigCamera] = []
    for index, entry in enumerate(entries):
        where = f"{path}, camera {index + 1}"
        if not isinstance(entry, dict) or not all(isinstance(value, str) for value in entry.values()):
            raise HpeError(f"{where}: give keys and values, such as source, camera_info and camera_pose.")
        for key in entry.keys() - keys:
            raise HpeError(f"{where}: there is no key {key}.{suggestion(key, keys)}")
        values = {"name": f"camera{index}"} | entry
        for key in _PATHS:
            text = values.get(key, "")
            beside = (path.parent / Path(text).expanduser()).absolute()
            is_no_path = key == "source" and (text.isdecimal() or text == sample.NAME or "://" in text)
            if text and (beside.exists() or not is_no_path):
                values[key] = str(beside)
        optional = values.pop("optional", "false")
        if optional.lower() not in _BOOLEANS:
            raise HpeError(f"{where}: optional must be true or false, not {optional!r}.")
        camera = RigCamera(**values, optional=_BOOLEANS[optional.lower()])
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", camera.name) or camera.name in [other.name for other in cameras]:
            raise HpeError(
                f"{where}: the name {camera.name!r} must be unique, of letters, digits and _, and start with a letter."
            )
        cameras.append(camera)
    return cameras
