"""`overlay`: the image with skeletons."""

from hpe_ros.io.drawing import draw_overlay
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_image
from hpe_ros.messages.outputs.output import Ports, Result


class OverlayOutput:
    def __init__(self, ports: Ports) -> None:
        self._publisher = ports.publisher("sensor_msgs/Image", "overlay", depth=2)
        self._message = ports.message("sensor_msgs/Image")

    def publish(self, result: Result, settings: OutputSettings) -> None:
        if result.image is not None and self._publisher.get_subscription_count():
            message = result.stamped(self._message(), result.header.camera_frame)
            fill_image(message, draw_overlay(result.image, result.people))
            self._publisher.publish(message)
