#!/usr/bin/env python3
"""Drives behind whoever holds up a hand. It waits while unsure, and turns to where they were last seen when lost.

It avoids no obstacles: send cmd_vel through Nav2's collision monitor.
"""

import math
import signal
from contextlib import suppress

import rclpy
from geometry_msgs.msg import Point, Pose, PoseStamped, Twist, TwistStamped
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Header

from hpe_ros.msg import FollowState, PersonArray
from hpe_ros.ros.release import is_kilted_or_later

DISTANCE = 2.0  # metres to keep from the person
TOP_SPEED, TOP_TURN_RATE = 1.0, 1.0  # m/s and rad/s
SPEED_GAIN, TURN_GAIN = 1.0, 2.0  # a second, for each metre and radian of error
STALE_SECONDS = 0.5


class FollowPerson(Node):
    def __init__(self) -> None:
        super().__init__("follow_person")
        self._robot: Pose | None = None
        self._goal: Point | None = None
        # Nav2's parameter, with Nav2's default.
        self._stamped = self.declare_parameter("enable_stamped_cmd_vel", is_kilted_or_later()).value
        self._commands = self.create_publisher(TwistStamped if self._stamped else Twist, "cmd_vel", 1)
        self.create_subscription(PersonArray, "/hpe/people", self._on_people, 1)
        self.create_subscription(PoseStamped, "/hpe/follow", self._on_goal, 1)
        self.create_subscription(FollowState, "/hpe/follow_state", self._on_state, 1)
        # Silence on follow_state is a fault, so it stops the robot.
        self._watchdog = self.create_timer(STALE_SECONDS, lambda: self.send(Twist()))

    def send(self, twist: Twist) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id="base_link")
        self._commands.publish(TwistStamped(header=header, twist=twist) if self._stamped else twist)

    def _on_people(self, message: PersonArray) -> None:
        self._robot = message.base_pose if message.has_base and message.in_fixed_frame else None

    def _on_goal(self, message: PoseStamped) -> None:
        self._goal = message.pose.position

    def _on_state(self, message: FollowState) -> None:
        self._watchdog.reset()
        command = Twist()
        if message.state != FollowState.FOLLOWING:
            self._goal = None
        if self._robot and self._goal:
            command = approach(self._robot, self._goal)
        elif self._robot and message.state == FollowState.LOST and message.last_seen.header.frame_id:
            command.angular = approach(self._robot, message.last_seen.pose.position).angular
        self.send(command)


def approach(robot: Pose, target: Point) -> Twist:
    """Turns toward the target, and drives as far as the robot already faces it."""
    x, y = target.x - robot.position.x, target.y - robot.position.y
    heading = 2 * math.atan2(robot.orientation.z, robot.orientation.w)
    bearing = math.remainder(math.atan2(y, x) - heading, math.tau)
    command = Twist()
    command.angular.z = max(-TOP_TURN_RATE, min(TURN_GAIN * bearing, TOP_TURN_RATE))
    command.linear.x = max(0.0, min(SPEED_GAIN * (math.hypot(x, y) - DISTANCE), TOP_SPEED)) * max(
        0.0, math.cos(bearing)
    )
    return command


if __name__ == "__main__":
    # rclpy's own handler would shut ROS down before the robot could be told to stop.
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    node = FollowPerson()
    with suppress(KeyboardInterrupt):
        while True:
            rclpy.spin_once(node, timeout_sec=0.1)
    node.send(Twist())
