#!/usr/bin/env python3
"""Sends Nav2 a goal on goal_pose when someone has pointed at one spot on the floor for a second."""

import math
from contextlib import suppress

import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from hpe_ros.msg import Person, PersonArray

HOLD_SECONDS, HOLD_RADIUS = 1.0, 0.6


class GoWherePointed(Node):
    def __init__(self) -> None:
        super().__init__("go_where_pointed")
        self._holds: dict[int, tuple[float, list[float]]] = {}  # by id: since when, and at which spot
        self._goals = self.create_publisher(PoseStamped, "goal_pose", 1)
        self.create_subscription(PersonArray, "/hpe/people", self._on_people, 1)

    def _on_people(self, message: PersonArray) -> None:
        now = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        before, self._holds = self._holds, {}
        for person in message.people:
            if message.in_fixed_frame and person.gestures[Person.GESTURE_POINTING] and person.points_at_floor:
                spot = person.pointing_spot.tolist()
                since, first_spot = before.get(person.id, (now, spot))
                if math.dist(spot, first_spot) > HOLD_RADIUS:
                    since, first_spot = now, spot
                if now - since >= HOLD_SECONDS:
                    self._send(message, spot)
                    since = math.inf  # one goal a gesture
                self._holds[person.id] = since, first_spot

    def _send(self, message: PersonArray, spot: list[float]) -> None:
        goal, robot = PoseStamped(), message.camera_pose.position
        # No stamp means the latest transform. Humble's Nav2 looks it up on every replan, and TF keeps only 10 s.
        goal.header.frame_id = message.header.frame_id
        heading = math.atan2(spot[1] - robot.y, spot[0] - robot.x)
        goal.pose.position.x, goal.pose.position.y = spot[:2]
        goal.pose.orientation.z, goal.pose.orientation.w = math.sin(heading / 2), math.cos(heading / 2)
        self._goals.publish(goal)


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(GoWherePointed())
