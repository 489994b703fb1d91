#!/usr/bin/env python3
"""Passes cmd_vel_in on to cmd_vel, but stops the robot while a pedestrian is about to cross in front of it."""

import math
import signal
from contextlib import suppress

import numpy as np
import rclpy
from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from scipy.spatial.transform import Rotation
from std_msgs.msg import Header

from hpe_ros.msg import PersonArray
from hpe_ros.ros.release import is_kilted_or_later

LANE_LENGTH, LANE_HALF_WIDTH = 3.0, 0.6  # metres ahead of the robot, and to each side
LOOK_AHEAD_STEPS = 4  # of the predicted path: two seconds
STALE_SECONDS = 0.5


class StopForCrossing(Node):
    def __init__(self) -> None:
        super().__init__("stop_for_crossing")
        self._clear_at = -math.inf  # when the lane was last known to be clear
        self._frame = ""  # of the commands
        # Nav2's parameter, with Nav2's default.
        self._stamped = self.declare_parameter("enable_stamped_cmd_vel", is_kilted_or_later()).value
        kind = TwistStamped if self._stamped else Twist
        self._commands = self.create_publisher(kind, "cmd_vel", 1)
        self.create_subscription(PersonArray, "/hpe/people", self._on_people, 1)
        self.create_subscription(kind, "cmd_vel_in", self._on_command, 1)

    def send(self, twist: Twist) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame)
        self._commands.publish(TwistStamped(header=header, twist=twist) if self._stamped else twist)

    def _on_people(self, message: PersonArray) -> None:
        self._clear_at = self._now() if message.has_base and not lane_is_crossed(message) else -math.inf

    def _on_command(self, command: Twist | TwistStamped) -> None:
        if self._stamped:
            self._frame = command.header.frame_id
        # Silence is no empty scene: a frame that failed publishes nothing.
        if self._now() - self._clear_at < STALE_SECONDS:
            self._commands.publish(command)
        else:
            self.send(Twist())

    def _now(self) -> float:
        return self.get_clock().now().nanoseconds / 1e9


def lane_is_crossed(message: PersonArray) -> bool:
    base, turn = message.base_pose.position, message.base_pose.orientation
    to_robot = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).inv()
    for person in message.people:
        here = person.pose.pose.position
        path = np.vstack([(here.x, here.y, here.z), np.reshape(person.path, (-1, 3))[:LOOK_AHEAD_STEPS]])
        ahead, left, _ = to_robot.apply(
            np.linspace(path[:-1], path[1:], 10).reshape(-1, 3) - (base.x, base.y, base.z)
        ).T
        if ((ahead > 0) & (ahead < LANE_LENGTH) & (abs(left) < LANE_HALF_WIDTH)).any():
            return True
    return False


if __name__ == "__main__":
    # rclpy's own handler would shut ROS down before the robot could be told to stop.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    node = StopForCrossing()
    with suppress(KeyboardInterrupt):
        while True:
            rclpy.spin_once(node, timeout_sec=0.1)
    node.send(Twist())
