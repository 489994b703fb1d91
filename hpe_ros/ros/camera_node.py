"""Plays a file or a device as a camera: image_raw and camera_info."""

import threading
import time
from collections.abc import Iterator
from typing import Any

from rclpy.node import Node

from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source import Source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.messages.node_settings import PlayerSettings
from hpe_ros.messages.outputs.filling import fill_camera_info, fill_header, fill_image
from hpe_ros.ros.parameters import Parameters
from hpe_ros.ros.ports import RosPorts
from hpe_ros.ros.process import run_nodes

_DRAIN_SECONDS = 0.5  # for the last image to arrive before the node ends
_MAX_LATENESS_SECONDS = 0.1  # beyond which the clip waits for a busy computer, so that stamps stay current


class CameraNode(Node):
    """Reads and publishes in a thread of its own. `fatal` becomes True at a file's end, or the error that ended it."""

    def __init__(self, **options: Any) -> None:
        super().__init__("camera", **options)
        self.fatal: HpeError | bool = False
        parameters = Parameters(self, [PlayerSettings])
        self._settings = parameters[PlayerSettings]
        self._source_settings = SourceSettings(camera_info=self._settings.calibration_file, topic=self._settings.topic)
        self._ports = RosPorts(self)
        self._images = self._ports.publisher("sensor_msgs/Image", "image_raw", depth=2)
        self._infos = self._ports.publisher("sensor_msgs/CameraInfo", "camera_info", depth=1, latched=True)
        self._clock_topic = self._settings.publish_clock and self._ports.publisher("rosgraph_msgs/Clock", "/clock")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def autostart(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(2)

    def report_failure(self, error: Exception) -> None:
        """A camera that has failed ends its process, so that it never lives on in silence."""
        failure = error if isinstance(error, HpeError) else HpeError(f"The camera node failed: {error!r}")
        self.get_logger().error(str(failure))
        self.fatal = failure

    def _run(self) -> None:
        try:
            source = self._open()
            while self._settings.wait_for_subscriber and not source.live and not self._images.get_subscription_count():
                if self._stopping.wait(0.05):
                    return
            for stamp, frame in self._live(source) if source.live else self._paced(source):
                if self._stopping.is_set():
                    return
                self._publish(stamp, frame)
            self._stopping.wait(_DRAIN_SECONDS)
            self.fatal = True
        except Exception as error:
            self.report_failure(error)

    def _open(self) -> Source:
        source = open_source(self._settings.source, self._source_settings, lambda text: self.get_logger().info(text))
        if not source.has_images:
            raise HpeError(f"{self._settings.source} holds no images. Use `hpe run` for keypoints.")
        return source

    def _readable(self, source: Source) -> Iterator[Frame]:
        good = False
        for frame in source.frames:
            if isinstance(frame, Frame):
                good = True
                yield frame
            else:
                self.get_logger().warning(frame.reason)
        if not good:
            raise HpeError(f"{self._settings.source} holds no image that can be read.")

    def _live(self, source: Source) -> Iterator[tuple[int, Frame]]:
        return ((self.get_clock().now().nanoseconds, frame) for frame in self._readable(source))

    def _paced(self, source: Source) -> Iterator[tuple[int, Frame]]:
        """Each pass goes on in time from the one before."""
        origin = self.get_clock().now().nanoseconds
        started = time.monotonic()
        played = 0.0  # seconds of the clip
        while True:
            first: float | None = None
            for frame in self._readable(source):
                first = frame.stamp - played if first is None else first
                played = frame.stamp - first
                early = started + played / self._settings.speed - time.monotonic()
                self._stopping.wait(max(early, 0))
                if early < -_MAX_LATENESS_SECONDS:
                    started -= early
                    origin -= round(early * 1e9)
                yield origin + round(played * 1e9), frame
            if not self._settings.loop:
                return
            played += 1 / source.rate
            source = self._open()

    def _publish(self, stamp: int, frame: Frame) -> None:
        assert frame.image is not None
        image, info = (self._ports.message(name)() for name in ("sensor_msgs/Image", "sensor_msgs/CameraInfo"))
        if self._clock_topic:
            tick = self._ports.message("rosgraph_msgs/Clock")()
            tick.clock.sec, tick.clock.nanosec = divmod(stamp, 10**9)
            self._clock_topic.publish(tick)
        fill_image(image, frame.image)
        fill_camera_info(info, frame.camera)
        for publisher, message in ((self._infos, info), (self._images, image)):
            fill_header(message.header, stamp, self._settings.frame_id)
            publisher.publish(message)


def main() -> int:
    return run_nodes(lambda: [CameraNode()])
