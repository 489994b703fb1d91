"""The heartbeat that Nav2's lifecycle manager waits for, in bond_core's protocol."""

import uuid
from typing import Any

from rclpy.node import Node

from hpe_ros.ros.ports import RosPorts

_PERIOD_SECONDS, _TIMEOUT_SECONDS = 0.1, 4.0  # Nav2's own


class Bond:
    """A manager listens on `bond` in its own namespace, for the node's name as its `node_names` spells it.

    So this beats in every namespace from the node's up, under the name that is relative to it and the absolute one.
    Like Nav2's servers, the node outlives its manager, and so it doesn't listen.
    """

    def __init__(self, node: Node, steady: Any) -> None:
        """Publishers are made now, as the manager waits only 2 s after activation, and discovery can take longer."""
        ports, name = RosPorts(node), node.get_fully_qualified_name()
        self._node, self._status = node, ports.message("bond/Status")
        self._instance = ""  # while the bond holds
        self._channels = []
        for end in (index + 1 for index, letter in enumerate(name) if letter == "/"):
            publisher = ports.publisher("bond/Status", name[:end] + "bond")
            self._channels += [(publisher, name[end:]), (publisher, name)]
        node.create_timer(_PERIOD_SECONDS, lambda: self._publish(active=True), clock=steady)

    def start(self) -> None:
        self._instance = str(uuid.uuid4())

    def end(self) -> None:
        """Tells the manager at once, which would otherwise wait for its timeout."""
        self._publish(active=False)
        self._instance = ""

    def _publish(self, active: bool) -> None:
        if not self._instance:
            return
        status = self._status(instance_id=self._instance, active=active)
        status.heartbeat_period, status.heartbeat_timeout = _PERIOD_SECONDS, _TIMEOUT_SECONDS
        status.header.stamp = self._node.get_clock().now().to_msg()
        for publisher, name in self._channels:
            status.id = name
            publisher.publish(status)
