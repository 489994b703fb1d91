"""A bag, through the same frame builder as the node."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.bag_reader import BagReader
from hpe_ros.io.sources.source import Skipped, Source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.messages import image_messages
from hpe_ros.messages.frame_builder import FrameBuilder, info_topic_beside
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.health import Health
from hpe_ros.messages.node_settings import InputSettings
from hpe_ros.messages.stamps import StampOrder

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_TRANSFORMS = "tf2_msgs/msg/TFMessage"
_PATIENCE = 10**9  # nanoseconds of the recording that an image waits for its transform and depth
_MOST_WAITING = 60  # messages; bounds the memory when a recording's own times stand still
_MOST_WARNINGS = 20
_THERMAL_TOPIC = re.compile("therm|lwir|infra|flir|boson|lepton|[/_]ir([/_]|$)", re.IGNORECASE)  # these are 16UC1 too


def open_bag(path: Path, settings: SourceSettings, report: Callable[[str], None]) -> Source:
    """A bag's images, with the CameraInfo, depth and TF recorded beside them."""
    bag = _Bag(path, settings, report)
    files = [file for file in path.iterdir() if file.is_file()] if path.is_dir() else [path]
    return Source(bag.frames(), bag.count, bag.rate, files, check_camera=True, header=lambda: bag.header)


class _Bag:
    header: OutputHeader

    def __init__(self, path: Path, settings: SourceSettings, report: Callable[[str], None]) -> None:
        self._path = path
        self._report = report
        self._reader = reader = BagReader(path)
        topics = reader.types
        pictures = {topic: self._first(topic) for topic, kind in sorted(topics.items()) if kind in _IMAGE_TYPES}
        if not pictures and reader.cut_files:
            raise HpeError(f"{reader.cut_files[0]} was cut short before its first image.")
        depths = [topic for topic, message in pictures.items() if _is_depth(topic, message)]
        self._image = _choose(
            "--topic", settings.topic, [topic for topic in pictures if topic not in depths], list(pictures), path
        )
        frame = image_messages.frame_of(pictures[self._image])
        aligned = [
            topic for topic in depths if topic != self._image and image_messages.frame_of(pictures[topic]) == frame
        ]
        wanted = settings.depth_topic != "none" and bool(settings.depth_topic or aligned)
        self._depth = _choose("--depth-topic", settings.depth_topic, aligned, list(pictures), path) if wanted else None
        self._info = info_topic_beside(self._image)
        self._topics = {self._image, self._depth, self._info} | {
            topic for topic, kind in topics.items() if kind == _TRANSFORMS
        }
        self.count = reader.counts[self._image]
        self.rate = min(max(self.count / max(reader.seconds, 1e-3), 1), 1000)

        inputs = InputSettings(
            fixed_frame=settings.fixed_frame,
            base_frame=settings.base_frame,
            camera_frame=settings.camera_frame,
            camera_axes=settings.camera_axes,
            calibration_file=settings.camera_info,
            camera_pose=settings.camera_pose,
            rectification="rectified" if settings.rectified else "auto",
            rotation=settings.rotation,
        )
        self._builder = FrameBuilder(inputs, Health(lambda _, message: self._once(message)), self._image, self._info)
        self._order = StampOrder()
        self._said: set[str] = set()
        if topics.get(self._info) == "sensor_msgs/msg/CameraInfo":
            self._builder.info = self._first(self._info)
        else:
            self._topics.discard(self._info)
        report(f"Reading {self._image}" + (f" and {self._depth}" if self._depth else ""))

    def frames(self) -> Iterator[Frame | Skipped]:
        builder = self._builder
        waiting: deque[tuple[int, Any]] = deque()  # images and CameraInfos, with their times of recording
        has_transforms = len(self._topics - {self._image, self._depth, self._info}) > 0
        try:
            for topic, recorded, message in self._reader.messages(self._topics):
                if topic in (self._image, self._info):
                    waiting.append((recorded, message))
                elif topic == self._depth:
                    builder.depths.add(message)
                else:
                    builder.add_transforms(message, topic.endswith("tf_static"), recorded / 1e9)
                while waiting and (
                    recorded - waiting[0][0] > _PATIENCE
                    or len(waiting) > _MOST_WAITING
                    or self._ready(waiting[0][1], has_transforms)
                ):
                    yield from self._release(*waiting.popleft())
        except HpeError:
            for entry in waiting:
                yield from self._release(*entry)
            raise
        finally:
            self._reader.close()
        for entry in waiting:
            yield from self._release(*entry)
        if cut := self._reader.cut_files:
            raise HpeError(f"{cut[0]} was cut short, as when its recorder is killed. It was read as far as it goes.")

    def _ready(self, message: Any, has_transforms: bool) -> bool:
        builder = self._builder
        stamp = image_messages.stamp_of(message)
        if _is_camera_info(message):
            return True
        if not hasattr(self, "header"):  # the first image also waits to learn whether TF and depth come at all
            if has_transforms and not builder.has_pose(message):
                return False
            if self._depth and not builder.depths:
                return False
        return not builder.awaits_transform(message, stamp) and not builder.depths.awaits(stamp)

    def _release(self, recorded: int, message: Any) -> Iterator[Frame | Skipped]:
        """A CameraInfo waits in line too, so that it doesn't apply to the images before it."""
        if _is_camera_info(message):
            self._builder.info = message
            return
        try:
            stamp = image_messages.stamp_of(message) or recorded
            image = image_messages.colour_image(message)
            self._order.admit(stamp)
            frame, self.header = self._builder.build(message, image, stamp)
        except HpeError as error:
            yield Skipped(f"{self._path}, {self._image} at {recorded / 1e9:.3f}: {error}")
        else:
            yield frame

    def _first(self, topic: str) -> Any:
        return next(self._reader.messages({topic}))[2]

    def _once(self, message: str) -> None:
        if message not in self._said and len(self._said) < _MOST_WARNINGS:
            self._said.add(message)
            self._report(message)


def _is_camera_info(message: Any) -> bool:
    return hasattr(message, "k")


def _is_depth(topic: str, message: Any) -> bool:
    kind = (message.format if hasattr(message, "format") else message.encoding).lower()
    if _THERMAL_TOPIC.search(topic) and "depth" not in topic.lower():
        return False
    return kind.startswith(("16uc1", "32fc1")) or (kind.startswith("mono16") and "depth" in topic.lower())


def _choose(flag: str, asked: str, likely: list[str], possible: list[str], path: Path) -> str:
    """The topic that was asked for, or else the only likely one. A raw topic stands for its compressed twin."""
    asked = "/" + asked.lstrip("/") if asked else ""
    likely = [
        topic
        for topic in likely
        if topic.removesuffix("/compressed").removesuffix("/compressedDepth") not in set(likely) - {topic}
    ]
    if asked in possible or (not asked and len(likely) == 1):
        return asked or likely[0]
    if not possible:
        raise HpeError(f"{path} holds no images.")
    if not (asked or likely):
        raise HpeError(
            f"{path} seems to hold only depth. If one is a picture, name it with {flag}: {', '.join(possible)}."
        )
    problem = f"has no image topic {asked}" if asked else f"has {len(likely)} topics that could be meant"
    raise HpeError(f"{path} {problem}. Choose with {flag}: {', '.join(likely or possible)}.")
