"""Tells what kind of source a name is, and adds what the user says of its camera."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hpe_ros.camera import Camera
from hpe_ros.common import images
from hpe_ros.common.geometry import Pose
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame, floor_under
from hpe_ros.io import sample
from hpe_ros.io.sources.keypoints import open_keypoints
from hpe_ros.io.sources.pictures import list_images, open_pictures, with_depth
from hpe_ros.io.sources.source import Source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.io.sources.video import open_device, open_video

KEYPOINT_SUFFIXES = (".jsonl", ".ndjson", ".json")


def open_source(name: str, settings: SourceSettings, report: Callable[[str], None]) -> Source:
    given = [Path(file).expanduser() if file else None for file in (settings.camera_info, settings.camera_pose)]
    calibration = Camera.from_file(given[0], settings.rectified) if given[0] else None
    pose = Pose.from_file(given[1]) if given[1] else None
    path = Path(name).expanduser()
    if not name:
        raise HpeError("The source is empty. Name a video, an image, a folder, a keypoints file, a bag or a device.")
    if name == sample.NAME and not path.exists():
        source = open_video(sample.ARCHIVE.fetch(report)[0], calibration or sample.CAMERA)
    elif path.is_char_device() or (name.isdecimal() and not path.exists()):
        source = open_device(name, calibration)
    elif not path.exists():
        raise HpeError(f"The source {name} does not exist.")
    elif path.suffix.lower() in (".mcap", ".db3") or (path / "metadata.yaml").is_file() or any(path.glob("*.mcap")):
        from hpe_ros.io.sources.bag import open_bag  # slow to import

        source = open_bag(path, settings, report)
    elif path.is_dir():
        source = open_pictures(list_images(path), calibration, settings.rate)
    elif path.suffix.lower() in images.SUFFIXES:
        source = open_pictures([path], calibration, settings.rate)
    elif path.suffix.lower() in KEYPOINT_SUFFIXES:
        source = open_keypoints(path, calibration, settings.rate, report)
    else:
        source = open_video(path, calibration)
    if settings.depth:
        source = with_depth(source, Path(settings.depth).expanduser())
    mount = {"quarter_turns": settings.rotation // 90} | ({"pose": pose, "floor": floor_under(pose)} if pose else {})
    frames = (replace(frame, **mount) if isinstance(frame, Frame) else frame for frame in source.frames)  # type: ignore[arg-type]
    return replace(source, frames=frames, files=source.files + [file for file in given if file])
