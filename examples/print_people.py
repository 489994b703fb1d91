#!/usr/bin/env python3
from contextlib import suppress

import rclpy

from hpe_ros.msg import PersonArray


def show(message: PersonArray) -> None:
    for person in message.people:
        print(person.id, message.header.frame_id, person.pose.pose.position, flush=True)


rclpy.init()
node = rclpy.create_node("print_people")
node.create_subscription(PersonArray, "/hpe/people", show, 10)
with suppress(KeyboardInterrupt):
    rclpy.spin(node)
