"""The outputs' way into a live ROS graph."""

import importlib
from typing import Any

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile

from hpe_ros.errors import HpeError


class RosPorts:
    """Makes a node's publishers, and destroys them together."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publishers: list[Any] = []

    def message(self, name: str) -> Any:
        """The class of package/Message. It is imported here, so that an optional output's package is optional too."""
        package, kind = name.split("/")
        try:
            return getattr(importlib.import_module(f"{package}.msg"), kind)
        except (ImportError, AttributeError) as error:
            raise HpeError(
                f"This output needs {kind} from the ROS package {package}. "
                "Install and source it, or switch the output off."
            ) from error

    def publisher(self, name: str, topic: str, depth: int = 5, latched: bool = False) -> Any:
        """Reliable, which every subscriber can hear."""
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        # Without event handlers the executor has nothing of it to wait on, so another thread may destroy it.
        publisher = self._node.create_publisher(
            self.message(name),
            topic,
            QoSProfile(depth=depth, durability=durability),
            event_callbacks=PublisherEventCallbacks(use_default_callbacks=False),
        )
        self._publishers.append(publisher)
        return publisher

    def remove(self, publisher: Any) -> None:
        self._publishers.remove(publisher)
        self._node.destroy_publisher(publisher)

    def close(self) -> None:
        for publisher in list(self._publishers):
            self.remove(publisher)
