"""Tells what kind of source a name is, and adds what the user says of its camera."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from hpe_ros.camera import Camera
from hpe_ros.common import images
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame, floor_under
from hpe_ros.io import sample
from hpe_ros.io.sources.device import open_device
from hpe_ros.io.sources.keypoints import open_keypoints
from hpe_ros.io.sources.pictures import list_images, natural_order, open_pictures, with_depth
from hpe_ros.io.sources.source import Source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.io.sources.stream import open_stream
from hpe_ros.io.sources.video import open_video
from hpe_ros.messages.optical_frame import read_camera_pose

_BAG_SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")
_ROS1_BAG_SUFFIXES = (".bag", ".bag.active")
KEYPOINT_SUFFIXES = (".jsonl", ".ndjson", ".json")


def open_source(name: str, settings: SourceSettings, report: Callable[[str], None]) -> Source:
    """Opens a video, an image, a folder of images, a keypoints file, a bag, a device, a stream, or the sample clip."""
    own_files = []
    calibration = None
    if settings.camera_info:
        own_files.append(Path(settings.camera_info).expanduser())
        calibration = Camera.from_file(own_files[-1], settings.rectified)
    mount: dict[str, Any] = {"quarter_turns": settings.rotation // 90}
    if settings.camera_pose:
        own_files.append(Path(settings.camera_pose).expanduser())
        pose = read_camera_pose(own_files[-1], settings.camera_axes, report)
        mount |= {"pose": pose, "floor": floor_under(pose)}
    source = _open_by_kind(name, calibration, settings, report)
    if settings.depth:
        source = with_depth(source, Path(settings.depth).expanduser())
    frames = (replace(frame, **mount) if isinstance(frame, Frame) else frame for frame in source.frames)
    check_camera = source.check_camera and settings.check_camera
    return replace(source, frames=frames, files=source.files + own_files, check_camera=check_camera)


def _open_by_kind(
    name: str, calibration: Camera | None, settings: SourceSettings, report: Callable[[str], None]
) -> Source:
    path = Path(name).expanduser()
    if not name:
        raise HpeError("The source is empty. Name a video, an image, a folder, a keypoints file, a bag or a device.")
    if "://" in name and not path.exists():
        return open_stream(name, calibration)
    if name == sample.NAME and not path.exists():
        return open_video(sample.ARCHIVE.fetch(report)[0], calibration or sample.CAMERA)
    if path.is_char_device() or (name.isdecimal() and not path.exists()):
        return open_device(name, calibration)
    if not path.exists():
        raise HpeError(f"The source {name} does not exist.")
    if _is_bag(path):
        from hpe_ros.io.sources.bag import open_bag  # slow to import

        return open_bag(path, settings, report)
    if path.is_dir() and (files := _openpose_files(path)):
        return open_keypoints(files, calibration, settings, report)
    if path.is_dir():
        return open_pictures(list_images(path), calibration, settings.rate)
    if path.suffix.lower() in images.SUFFIXES:
        return open_pictures([path], calibration, settings.rate)
    if path.suffix.lower() in KEYPOINT_SUFFIXES:
        return open_keypoints([path], calibration, settings, report)
    return open_video(path, calibration)


def holds_keypoints(path: Path) -> bool:
    """Whether the source needs no model."""
    return bool(_openpose_files(path)) if path.is_dir() else path.suffix.lower() in KEYPOINT_SUFFIXES


def _openpose_files(folder: Path) -> list[Path]:
    """A folder's JSON files that are numbered, unless it has images."""
    files = [file for file in folder.glob("*") if not file.name.startswith(".")]
    if any(file.suffix.lower() in images.SUFFIXES for file in files):
        return []
    return natural_order([file for file in files if re.search(r"\d(_keypoints)?\.json$", file.name)])


def _is_bag(path: Path) -> bool:
    if not path.is_dir():
        return path.name.lower().endswith(_BAG_SUFFIXES + _ROS1_BAG_SUFFIXES)
    return (path / "metadata.yaml").is_file() or any(file.name.endswith(_BAG_SUFFIXES) for file in path.glob("*"))
