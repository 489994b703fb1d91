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
_DEPTH = 100  # messages, as in tf2


class TransformListener:
    def __init__(self, node: Node, tree: TransformTree, changed: threading.Condition, view_frame: str) -> None:
        own = [f"body_{name_prefix(node.get_fully_qualified_name())}..\0"]
        if view_frame:
            own.append(f"\0{re.escape(view_frame)}\0")  # the first zero ends the name's length
        self._own_frames = re.compile("|".join(own).encode())
        self._node, self._tree, self._changed = node, tree, changed
        self._subscriptions = {
            topic: node.create_subscription(
                TFMessage, topic, partial(self._drain, topic), QoSProfile(depth=_DEPTH, durability=durability), raw=True
            )
            for topic, durability in _TOPICS.items()
        }

    @property
    def has_publishers(self) -> bool:
        """Other than this node."""
        return sum(self._node.count_publishers(self._node.resolve_topic_name(topic)) for topic in _TOPICS) > 1

    def close(self) -> None:
        for subscription in self._subscriptions.values():
            self._node.destroy_subscription(subscription)

    def _drain(self, topic: str, first: bytes) -> None:
        """Reads all that wait. The executor takes one a turn, so large images would hold TF to the camera's rate."""
        static, handle = topic != "/tf", self._subscriptions[topic].handle
        self._add(static, first)
        for _ in range(_DEPTH):
            with handle:
                taken = handle.take_message(TFMessage, True)
            if taken is None:
                return
            self._add(static, taken[0])

    def _add(self, static: bool, data: bytes) -> None:
        # The node hears its own people too, and unpacking those would cost as much as tracking them.
        if self._own_frames.search(data):
            return
        with self._changed:
            for transform in deserialize_message(data, TFMessage).transforms:
                self._tree.add(transform, static, time.monotonic())
            self._changed.notify()
