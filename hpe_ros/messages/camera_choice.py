"""Tells which of a graph's image topics are colour cameras."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from hpe_ros.messages.frame_builder import info_topic_beside
from hpe_ros.messages.image_messages import frame_of

# In an Image's encoding, or a CompressedImage's format.
_ONE_CHANNEL = re.compile(r"mono|\d[usf]c1|compresseddepth", re.IGNORECASE)


def colour_cameras(samples: Mapping[str, Any], info_topics: Collection[str]) -> list[str]:
    """One topic for each camera, given a message from each image topic, and the CameraInfo topics that exist.

    Names don't tell: Gazebo's /depth_camera/image_raw is in colour.
    """
    frames = {topic: frame_of(message) for topic, message in samples.items() if _is_colour(message)}
    calibrated = {topic for topic in frames if info_topic_beside(topic) in info_topics}
    known_frames = {frames[topic] for topic in calibrated} - {""}
    cameras: dict[tuple[str, str], str] = {}
    for topic in sorted(frames, key=lambda topic: ("image_raw" not in topic, len(topic), topic)):
        # Another node's drawing on a camera's image has that camera's frame, and no CameraInfo.
        if topic in calibrated or frames[topic] not in known_frames:
            cameras.setdefault((info_topic_beside(topic), frames[topic]), topic)
    return sorted(cameras.values())


def _is_colour(message: Any) -> bool:
    return not _ONE_CHANNEL.search(message.encoding if hasattr(message, "encoding") else message.format)
