"""A subscription that takes on its publishers' type and quality of service."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


class _Offer(NamedTuple):
    topic: str
    kind: type
    reliable: bool
    latched: bool


def type_name(kind: type) -> str:
    """Such as sensor_msgs/msg/Image."""
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class Follower:
    """A reliable subscriber hears nothing from a best-effort publisher, and a best-effort one loses large images.

    `candidates` are (topic, type) pairs, the preferred first. Call `refresh` a few times a second.
    """

    def __init__(
        self, node: Node, candidates: list[tuple[str, type]], callback: Callable[[Any], None], depth: int = 1
    ) -> None:
        self.topic = candidates[0][0]
        self.last_heard = time.monotonic()
        self.published_types: set[str] = set()
        self._node = node
        self._candidates = candidates
        self._callback = callback
        self._depth = depth
        self._offer: _Offer | None = None
        self._subscription: Any = None
        self.refresh()

    @property
    def has_publisher(self) -> bool:
        return bool(self.published_types)

    @property
    def description(self) -> str:
        """The topic, type and reliability in use, for /diagnostics."""
        offer = self._offer
        return (
            f"{offer.topic} ({offer.kind.__name__}, {'reliable' if offer.reliable else 'best effort'})" if offer else ""
        )

    def refresh(self) -> None:
        """Subscribes afresh if what the publishers offer has changed."""
        offer = self._best_offer()
        if offer == self._offer:
            return
        before = self._offer
        self.close()
        if before and before.kind is not offer.kind:
            return  # DDS refuses a topic with another type until the executor has let go of the old one
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if offer.reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if offer.latched else DurabilityPolicy.VOLATILE,
        )
        self._subscription = self._node.create_subscription(offer.kind, offer.topic, self._hear, qos)
        self._offer = offer

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._subscription = self._offer = None

    def _hear(self, message: Any) -> None:
        self.last_heard = time.monotonic()
        self._callback(message)

    def _best_offer(self) -> _Offer:
        publishers = {topic: self._node.get_publishers_info_by_topic(topic) for topic in dict(self._candidates)}
        self.published_types = {info.topic_type for infos in publishers.values() for info in infos}
        for topic, kind in self._candidates:
            if profiles := [info.qos_profile for info in publishers[topic] if info.topic_type == type_name(kind)]:
                reliable = all(profile.reliability == ReliabilityPolicy.RELIABLE for profile in profiles)
                latched = reliable and all(
                    profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in profiles
                )
                return _Offer(topic, kind, reliable, latched)
        # Some discovery set-ups show a publisher only to its subscribers.
        return _Offer(*self._candidates[0], reliable=False, latched=False)
