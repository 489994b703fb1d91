"""The pose node's subscriptions. Callbacks only store messages; the worker's thread makes frames of them."""

import threading
import time
from dataclasses import dataclass
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.messages import image_messages
from hpe_ros.messages.depth_pairing import PATIENCE_SECONDS
from hpe_ros.messages.frame_builder import FrameBuilder, info_topic_beside
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.health import ERROR, WARN, Fault, Health
from hpe_ros.messages.node_settings import InputSettings
from hpe_ros.messages.rate_limit import RateLimit
from hpe_ros.messages.stamps import StampOrder
from hpe_ros.ros.follower import Follower, type_name
from hpe_ros.ros.mailbox import Mailbox
from hpe_ros.ros.transform_listener import TransformListener

_REFRESH_SECONDS = 0.1
_SILENCE_SECONDS = 1.5  # without a message, after which /diagnostics says so
_DISCOVERY_SECONDS = 4.0  # that DDS may take to find a camera, before the log says that there is none
_SETTLING_SECONDS = 1.5  # after the first image, for CameraInfo and TF to be discovered too
_DEPTH_SILENCE_SECONDS = 0.5  # after which images stop waiting for depth
_IMAGE_TYPES = {type_name(Image), type_name(CompressedImage)}


@dataclass(frozen=True)
class Arrival:
    """An image message, and when it came."""

    message: Any
    clock: int  # the node's time, in nanoseconds
    monotonic: float


class Inputs:
    """Image, CameraInfo, depth and TF while the node is active. Each image on the topic `image` goes to `mailbox`."""

    def __init__(
        self,
        node: Node,
        image: str,
        settings: InputSettings,
        view_frame: str,
        health: Health,
        mailbox: Mailbox[Arrival],
        steady: Any,
    ) -> None:
        self._node = node
        self._health = health
        self._mailbox = mailbox
        info, depth = node.resolve_topic_name("camera_info"), node.resolve_topic_name("depth")
        if info == node.resolve_topic_name("camera_info", only_expand=True):
            info = info_topic_beside(image)
        self.builder = FrameBuilder(settings, health, image, info)
        self._changed = threading.Condition()
        self._order = StampOrder()
        self._rate_limit = RateLimit()
        self._first_image: float | None = None
        self._newest: Arrival | None = None
        self._depth_expected = depth != node.resolve_topic_name("depth", only_expand=True)
        self._image = Follower(node, _either_form(image, "/compressed"), self._on_image)
        self._info = Follower(node, [(info, CameraInfo)], self._on_info)
        self._depth = Follower(node, _either_form(depth, "/compressedDepth"), self._on_depth, depth=2)
        self._transforms = TransformListener(node, self.builder.tree, self._changed, view_frame)
        self._timer = node.create_timer(_REFRESH_SECONDS, self._refresh, clock=steady)

    def close(self) -> None:
        self._node.destroy_timer(self._timer)
        for listener in (self._image, self._info, self._depth, self._transforms):
            listener.close()
        self._health.forget("input", "depth input")

    def frame(self, arrival: Arrival) -> tuple[Frame, OutputHeader]:
        """Raises a Fault for an image that must not be processed."""
        message = arrival.message
        builder = self.builder
        try:
            image = image_messages.colour_image(message)
        except HpeError as error:
            self._health.counts["malformed"] += 1
            raise Fault("image", f"An image on {self._image.topic} was skipped. {error}") from error
        stamp = image_messages.stamp_of(message)
        if stamp <= 0:
            stamp = arrival.clock
            if not stamp:
                raise Fault("order", "The images have no stamps, and there is no /clock to stamp them by.")
            advice = "The images have no stamps, so their time of arrival is used. Stamp them in the driver."
            self._health.problem("stamps", WARN, advice, seconds=2)
        self._order.admit(stamp)
        with self._changed:
            self._settle(message)
            self._changed.wait_for(
                lambda: not builder.awaits_transform(message, stamp), builder.settings.transform_timeout
            )
            if time.monotonic() - self._depth.last_heard < _DEPTH_SILENCE_SECONDS:
                self._changed.wait_for(lambda: not builder.depths.awaits(stamp), PATIENCE_SECONDS)
            return builder.build(message, image, stamp)

    def _settle(self, message: Any) -> None:
        """Keeps the first images from being processed as if there were no calibration or no TF."""
        builder = self.builder

        def settled() -> bool:
            return builder.has_calibration() and (builder.has_pose(message) or not self._transforms.has_publishers)

        self._first_image = self._first_image or time.monotonic()
        left = self._first_image + _SETTLING_SECONDS - time.monotonic()
        if left > 0:
            self._changed.wait_for(settled, left)

    def _on_image(self, message: Any) -> None:
        self._health.counts["received"] += 1
        arrival = Arrival(message, self._node.get_clock().now().nanoseconds, time.monotonic())
        self._newest = arrival
        admitted = self._rate_limit.admits(arrival.monotonic, self.builder.settings.max_rate)
        self._health.counts["dropped"] += self._mailbox.put(arrival) if admitted else 1

    def _on_info(self, message: CameraInfo) -> None:
        with self._changed:
            self.builder.info = message
            self._changed.notify()

    def _on_depth(self, message: Any) -> None:
        with self._changed:
            self.builder.depths.add(message)
            if image := self._newest:
                older_by = (image_messages.stamp_of(image.message) - image_messages.stamp_of(message)) / 1e9
                self.builder.depths.note_delay(time.monotonic() - image.monotonic + older_by)
            self._changed.notify()

    def _refresh(self) -> None:
        for follower in (self._image, self._info, self._depth):
            follower.refresh()
        self._health.facts["input"] = self._image.description
        self._watch(self._image, "input", ERROR)
        if self._depth_expected:
            self._watch(self._depth, "depth input", WARN)

    def _watch(self, follower: Follower, subject: str, level: int) -> None:
        silence = time.monotonic() - follower.last_heard
        if silence < _SILENCE_SECONDS:
            self._health.clear(subject)
            return
        if not follower.has_publisher:
            cause = "it has no publisher"
        elif not follower.published_types & _IMAGE_TYPES:
            cause = f"its type is {', '.join(sorted(follower.published_types))}"
        else:
            cause = "its publisher is silent or paused, its QoS is incompatible, or large messages are being lost"
        own = self._node.resolve_topic_name("overlay")
        topics = [
            topic
            for topic, types in sorted(self._node.get_topic_names_and_types())
            if _IMAGE_TYPES & set(types) and topic != own and self._node.count_publishers(topic)
        ]
        message = f"No images on {follower.topic}: {cause}. Image topics: {', '.join(topics) or 'none'}."
        # /diagnostics is put right when DDS finds the camera, but a line in the log would stay.
        discovering = not self._health.counts["received"] and silence < _DISCOVERY_SECONDS
        self._health.problem(subject, level, message, logged=not discovering)


def _either_form(topic: str, suffix: str) -> list[tuple[str, type]]:
    if topic.endswith(suffix):
        return [(topic, CompressedImage), (topic, Image)]
    return [(topic, Image), (topic, CompressedImage), (topic + suffix, CompressedImage)]
