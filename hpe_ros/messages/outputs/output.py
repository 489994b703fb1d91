"""What an output is given, and how it reaches its topics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from hpe_ros.behaviour.pointing import Pointing, pointing_rays
from hpe_ros.camera import Camera
from hpe_ros.common.geometry import columns, cross, quaternions
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_header
from hpe_ros.people import People


class Ports(Protocol):
    """A live graph or a bag. Types are named as package/Message."""

    def message(self, name: str) -> Any: ...

    def publisher(self, name: str, topic: str, depth: int = 5, latched: bool = False) -> Any: ...

    def remove(self, publisher: Any) -> None: ...


@dataclass(frozen=True)
class Result:
    """One frame's people. What several outputs need is worked out once, when the first asks."""

    people: People
    header: OutputHeader
    camera: Camera
    image: np.ndarray | None = None
    complete: bool = True  # Every camera that is needed took part. If not, the obstacle clouds are held back.

    def stamped(self, message: Any, frame_id: str | None = None) -> Any:
        """Fills the message's header, in the people's frame unless another is given, and returns the message."""
        fill_header(message.header, self.header.stamp, frame_id or self.header.frame_id)
        return message

    @cached_property
    def pointing(self) -> Pointing:
        return pointing_rays(self.people)

    @cached_property
    def link_quaternions(self) -> np.ndarray:
        """(N, links, 4): x, y, z, w."""
        return quaternions(self.people.rotations)

    @cached_property
    def level_axes(self) -> np.ndarray:
        """Each person's forward, left and up as columns, level with the floor whatever their posture."""
        forward = self.people.forward
        up = np.broadcast_to(self.people.scene.up, forward.shape)
        return columns(forward, cross(up, forward), up)


class Output(Protocol):
    """One topic, or a family of topics, made from each result."""

    def publish(self, result: Result, settings: OutputSettings) -> None: ...


class Pool:
    """Message objects to fill again and again. rclpy takes longer to make one than to publish it."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make
        self._items: list[Any] = []
        self._taken = 0

    def rewind(self) -> None:
        """Makes every message free to be taken again."""
        self._taken = 0

    def take(self, count: int) -> list[Any]:
        """Messages that have not been taken since the last rewind. They keep their old fields."""
        start, self._taken = self._taken, self._taken + count
        self._items += [self._make() for _ in range(self._taken - len(self._items))]
        return self._items[start : self._taken]

    def only(self, count: int) -> list[Any]:
        """Rewinds, and takes `count` messages."""
        self.rewind()
        return self.take(count)
