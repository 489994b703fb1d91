"""Sends 1080p images to another process, and prints how they went. It is run in namespaces of its own."""

import array
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image

from hpe_ros.ros.large_images import publisher_environment

COUNT = 30
BEST_EFFORT = QoSProfile(depth=COUNT, reliability=ReliabilityPolicy.BEST_EFFORT)


def send():
    publisher = rclpy.create_node("sender").create_publisher(Image, "image", BEST_EFFORT)
    image = Image(data=array.array("B", bytes(1920 * 1080 * 3)))
    while not publisher.get_subscription_count():
        time.sleep(0.1)
    time.sleep(1)
    for _ in range(COUNT):
        publisher.publish(image)
        time.sleep(0.1)


def network_bytes():
    return sum(int(line.split()[1]) for line in Path("/proc/net/dev").read_text().splitlines()[2:])


def receive():
    node, heard, used = rclpy.create_node("receiver"), [], 0
    node.create_subscription(Image, "image", lambda data: heard.append(len(data)), BEST_EFFORT, raw=True)
    sender = subprocess.Popen([sys.executable, __file__, "send"], env=os.environ | publisher_environment(os.environ))
    while sender.poll() is None:
        rclpy.spin_once(node, timeout_sec=0.1)
        used = max(used, shutil.disk_usage("/dev/shm").used)
    print(json.dumps({"share": len(heard) / COUNT, "shm_mib": used / 2**20, "network_mib": network_bytes() / 2**20}))


if __name__ == "__main__":
    rclpy.init()
    (send if sys.argv[1:] else receive)()
