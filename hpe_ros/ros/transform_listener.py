"""Fills a transform tree from /tf and /tf_static."""

import re
import threading
import time
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

from hpe_ros.messages.transform_tree import TransformTree
from hpe_ros.track.names import name_prefix

_TOPICS = {"/tf": DurabilityPolicy.VOLATILE, "/tf_static": DurabilityPolicy.TRANSIENT_LOCAL}


class TransformListener:
    def __init__(self, node: Node, tree: TransformTree, changed: threading.Condition) -> None:
        self._own_frames = re.compile(f"body_{name_prefix(node.get_fully_qualified_name())}..\0".encode())
        self._node, self._tree, self._changed = node, tree, changed
        self._subscriptions = [
            node.create_subscription(
                TFMessage,
                topic,
                partial(self._on_message, topic != "/tf"),
                QoSProfile(depth=100, durability=durability),
                raw=True,
            )
            for topic, durability in _TOPICS.items()
        ]

    @property
    def has_publishers(self) -> bool:
        """Other than this node."""
        return sum(self._node.count_publishers(self._node.resolve_topic_name(topic)) for topic in _TOPICS) > 1

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _on_message(self, static: bool, data: bytes) -> None:
        # The node hears its own people too, and unpacking those would cost as much as tracking them.
        if self._own_frames.search(data):
            return
        with self._changed:
            for transform in deserialize_message(data, TFMessage).transforms:
                self._tree.add(transform, static, time.monotonic())
            self._changed.notify()
