"""The benchmark through the ROS graph: this process is the camera and the subscriber, and the node is another."""

import os
import signal
import subprocess
import time
from typing import Any

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CameraInfo, Image

from hpe_ros.camera import Camera
from hpe_ros.cli.bench.measuring import Case, memory_mb, spread
from hpe_ros.cli.bench.scenes import RATE
from hpe_ros.errors import HpeError
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.messages.outputs.filling import fill_camera_info, fill_header, fill_image
from hpe_ros.msg import PersonArray
from hpe_ros.ros.large_images import publisher_environment
from hpe_ros.ros.programs import start_node

_START_SECONDS = 900.0  # allows for building an engine
_WINDOW_SECONDS = 2.5  # a little more than /diagnostics averages over


def through_graph(case: Case) -> dict[str, Any]:
    """Each image is sent once the last is answered, at 30 Hz at most, so no time is spent waiting in line."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    node_environment = dict(os.environ)  # the profile is for the publisher alone, as in the launch file
    os.environ.update(publisher_environment(os.environ))
    namespace = f"/hpe_bench_{os.getpid()}"
    scene = case.scene()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("bench", namespace=namespace)
    images = node.create_publisher(Image, "image", 1)
    infos = node.create_publisher(CameraInfo, "camera_info", 1)
    answers: list[tuple[int, int, int]] = []  # the stamp, when the answer came, and how many people
    reports: list[dict[str, str]] = []

    def on_people(message: PersonArray) -> None:
        answers.append((stamp_of(message), time.time_ns(), len(message.people)))

    def on_report(message: DiagnosticArray) -> None:
        own = (status for status in message.status if status.name.startswith(namespace))
        reports.extend({entry.key: entry.value for entry in status.values} for status in own)

    node.create_subscription(PersonArray, "people", on_people, 5)
    node.create_subscription(DiagnosticArray, "/diagnostics", on_report, 5)
    executor = rclpy.get_global_executor()
    executor.add_node(node)
    image, info = Image(), CameraInfo()
    fill_camera_info(info, Camera(case.width, case.height, case.width, case.width, case.width / 2, case.height / 2))

    def exchange(index: int, patience: float) -> None:
        fill_image(image, scene.image(index))
        stamp, sent = time.time_ns(), time.monotonic()
        fill_header(image.header, stamp, "camera")
        images.publish(image)
        while time.monotonic() - sent < (1 / RATE if answers and answers[-1][0] == stamp else patience):
            executor.spin_once(timeout_sec=0.005 if answers and answers[-1][0] == stamp else 0.05)

    started = time.time_ns()
    process = start_node("pose_node", namespace, case.changed_settings, env=node_environment, stderr=subprocess.DEVNULL)
    try:
        while not answers:
            if process.poll() is not None or time.time_ns() - started > _START_SECONDS * 1e9:
                raise HpeError("The pose node gave no result. Start it by hand to see why.")
            infos.publish(info)
            exchange(0, 0.1)
        start = (answers[0][1] - started) / 1e9
        index = 0
        settled = time.time_ns() + 10**9
        while index < case.frames or time.time_ns() < settled + _WINDOW_SECONDS * 1e9:
            index += 1
            exchange(index, patience=2.0)
        memory = memory_mb(process.pid)
    finally:
        process.send_signal(signal.SIGINT)
        process.wait()
        rclpy.shutdown()
    latencies = [(came - stamp) / 1e6 for stamp, came, _ in answers if stamp > settled]
    recent = np.mean(
        [(came - stamp) / 1e6 for stamp, came, _ in answers if stamp > answers[-1][0] - _WINDOW_SECONDS * 1e9]
    )
    delivery, step = (float(reports[-1][key]) for key in ("delivery (ms)", "processing (ms)"))
    stages = {"image delivery": delivery, "step": step, "rest of the graph": round(float(recent) - delivery - step, 2)}
    return {
        "found": answers[-1][2],
        "total": spread(latencies),
        "stages": {name: {"mean": mean} for name, mean in stages.items()},
        "start_s": round(start, 2),
        "memory_mb": memory,
    }
