"""Chooses the image topic of a pose node that was given none."""

import sys
import time
from functools import partial
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from hpe_ros.messages.camera_choice import colour_cameras
from hpe_ros.ros.follower import Follower, type_name

USUAL_TOPIC = "/camera/color/image_raw"
_DISCOVERY_SECONDS = 3.0  # that DDS may take to show every camera
_STEADY_SECONDS = 1.0  # for which a camera must have been the only one
_KINDS = {type_name(kind): kind for kind in (Image, CompressedImage)}


def is_image_given(node: Node) -> bool:
    """A rule that leaves the name as it is, such as image:=/camera/image in /camera, shows only on the command line."""
    is_remapped = node.resolve_topic_name("image") != node.resolve_topic_name("image", only_expand=True)
    return is_remapped or any(word.startswith("image:=") for word in sys.argv)


class CameraFinder:
    """Takes the node's own `image`, then the usual topic, and then the only colour camera.

    It looks only in the namespace above the node's, so that /robot1/hpe/pose never takes another robot's camera.
    A camera that has been chosen is never swapped for another that was merely found: when it dies, that is a fault.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._defaults = (node.resolve_topic_name("image"), USUAL_TOPIC)
        self._scope = node.get_namespace().rpartition("/")[0] + "/"
        self.topic = USUAL_TOPIC
        self._has_chosen = False
        self._probes: dict[str, Follower] = {}
        self._samples: dict[str, Any] = {}
        self._cameras: list[str] = []
        self._decide_at = time.monotonic() + _DISCOVERY_SECONDS

    def refresh(self) -> bool:
        """Call it a few times a second. Returns whether `topic` has changed."""
        if self._has_chosen and self.topic in self._defaults:
            return False
        found = next(filter(self._is_published, self._defaults), None)
        if not found and not self._has_chosen and (found := self._only_camera()):
            self._node.get_logger().info(
                f"No image topic was given, and {USUAL_TOPIC} has no publisher. Using the only colour camera: {found}."
            )
        if not found:
            return False
        before, self.topic, self._has_chosen = self.topic, found, True
        self.pause()
        return found != before

    def pause(self) -> None:
        """Stops listening to cameras, until the next `refresh`."""
        for probe in self._probes.values():
            probe.close()
        self._probes, self._samples, self._cameras = {}, {}, []

    def _is_published(self, topic: str) -> bool:
        return bool(self._node.count_publishers(topic) or self._node.count_publishers(topic + "/compressed"))

    def _only_camera(self) -> str | None:
        published = {
            topic: types[0]
            for topic, types in self._node.get_topic_names_and_types()
            if topic.startswith(self._scope) and types and self._node.count_publishers(topic)
        }
        images = {topic: _KINDS[kind] for topic, kind in published.items() if kind in _KINDS and not _is_output(topic)}
        # To listen to image_transport's copies would only make the driver compress them.
        self._sample({topic: kind for topic, kind in images.items() if topic.rpartition("/")[0] not in images})
        infos = [topic for topic, kind in published.items() if kind == type_name(CameraInfo)]
        cameras, now = colour_cameras(self._samples, infos), time.monotonic()
        if cameras != self._cameras:
            self._cameras, self._decide_at = cameras, max(self._decide_at, now + _STEADY_SECONDS)
            if len(cameras) > 1:
                self._node.get_logger().warning(
                    f"There are several colour cameras. Set image to {' or '.join(cameras)}."
                )
        return cameras[0] if len(cameras) == 1 and now >= self._decide_at else None

    def _sample(self, topics: dict[str, type]) -> None:
        """Listens to each topic until one message has come. A camera that has gone still counts."""
        waiting = topics.keys() - self._samples.keys()
        for topic in self._probes.keys() - waiting:
            self._probes.pop(topic).close()
        for topic in waiting:
            if topic not in self._probes:
                self._probes[topic] = Follower(self._node, [(topic, topics[topic])], partial(self._keep, topic))
            self._probes[topic].refresh()

    def _keep(self, topic: str, message: Any) -> None:
        self._samples[topic] = message


def _is_output(topic: str) -> bool:
    """Of a pose node, or another that publishes ROS4HRI's topics."""
    return topic.endswith("/overlay") or "/humans/" in topic
