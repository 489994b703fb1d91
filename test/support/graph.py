"""A real ROS graph for tests: a camera, a robot's TF and listeners, with nodes in this process or in others."""

import array
import itertools
import os
import signal
import subprocess
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import TransformStamped
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from tf2_msgs.msg import TFMessage

from hpe_ros.common.geometry import quaternions
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.messages.outputs.filling import fill_camera_info, fill_header, fill_quaternion, fill_xyz
from hpe_ros.msg import PersonArray
from hpe_ros.ros.pose_node import PoseNode
from hpe_ros.ros.process import spin_once
from hpe_ros.ros.programs import start_node
from support.encodings_of import image_fields
from support.simulation import CAMERA, Detector, body, mount

LATCHED = QoSProfile(depth=5, durability=DurabilityPolicy.TRANSIENT_LOCAL)
SMALL_CAMERA = CAMERA.resized(320, 180)
_ROOM = np.random.default_rng(1).integers(0, 192, (18, 32, 3), np.uint8)
_DOMAINS = itertools.count(os.getpid())


def until(condition, seconds=20.0, step=lambda: time.sleep(0.02)):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        step()
    return result


class Scripted:
    """Stands in for the 2D network, so that a test knows the truth and can make inference fail."""

    description = "scripted"

    def __init__(self):
        self.bodies, self.pose, self.camera, self.trouble = [body(4, 0.5)], mount(), SMALL_CAMERA, lambda: None
        self._detector = Detector(sigma=0.005)

    def warm_up(self, width, height):
        pass

    def detect(self, image, focus):
        self.trouble()
        return self._detector(self.bodies, self.pose, self.camera)


class Graph:
    def __init__(self, domain=None):
        self.domain = domain or 20 + next(_DOMAINS) % 60
        self.context = rclpy.Context()
        rclpy.init(context=self.context, domain_id=self.domain)
        self.node = rclpy.create_node("test", context=self.context)
        self._executors, self._nodes, self._processes, self._publishers = [], [], [], {}
        self._closing, self._rng = False, np.random.default_rng(0)
        self.people = self.listen(PersonArray, "/hpe/people")
        self._reports = self.listen(DiagnosticArray, "/diagnostics")
        self.spin(self.node)

    def close(self):
        for process in self._processes:
            process.kill()
            process.communicate()
        self._closing = True
        for thread in self._executors:
            thread.join()
        for node in self._nodes:
            getattr(node, "stop", lambda: None)()
            node.destroy_node()
        rclpy.shutdown(context=self.context)

    def spin(self, node):
        executor = SingleThreadedExecutor(context=self.context)
        executor.add_node(node)

        def run():
            while not self._closing:
                if hasattr(node, "report_failure"):
                    spin_once(executor, 0.05)
                    continue
                with suppress(rclpy.exceptions.InvalidHandle):  # the test's own thread closed a publisher
                    executor.spin_once(timeout_sec=0.05)

        self._nodes.append(node)
        self._executors.append(threading.Thread(target=run, daemon=True))
        self._executors[-1].start()
        return node

    def add(self, kind, *arguments, namespace="/hpe", remap=(), **parameters):
        rules = ["--ros-args", *(word for rule in remap for word in ("-r", rule))]
        overrides = [Parameter(name, value=value) for name, value in parameters.items()]
        node = kind(
            *arguments, context=self.context, namespace=namespace, cli_args=rules, parameter_overrides=overrides
        )
        node.autostart()
        return self.spin(node)

    def add_scripted(self, remap=(), **parameters):
        detector = Scripted()
        self.pose_node = self.add(
            PoseNode, lambda *_: detector, remap=["image:=/camera/image_raw", *remap], **parameters
        )
        return detector

    def start(self, program, *words, namespace="/hpe", **parameters):
        process = start_node(
            program,
            namespace,
            parameters,
            arguments=words,
            env=os.environ | {"ROS_DOMAIN_ID": str(self.domain)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._processes.append(process)
        return process

    @staticmethod
    def has_started(process):
        """Until a program sets its signal handlers, Ctrl-C meets only the interpreter."""
        caught = Path(f"/proc/{process.pid}/status").read_text().split("SigCgt:")[1].split()[0]
        return int(caught, 16) >> (signal.SIGTERM - 1) & 1

    @staticmethod
    def interrupt(process):
        process.send_signal(signal.SIGINT)
        output = process.communicate(timeout=10)[0]
        assert process.returncode == 0, output
        assert "Traceback" not in output
        return output

    def listen(self, kind, topic, qos=200):
        heard = []
        self.node.create_subscription(kind, topic, lambda message: heard.append(message), qos)
        return heard

    def publish(self, topic, message, qos=5):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, qos)
        self._publishers[topic].publish(message)

    def unpublish(self, topic):
        self.node.destroy_publisher(self._publishers.pop(topic))

    def call(self, kind, name, request):
        client = self.node.create_client(kind, name)
        assert client.wait_for_service(20)
        future = client.call_async(request)
        until(future.done)
        return future.result()

    def now(self):
        return self.node.get_clock().now().nanoseconds

    def send_info(self, camera=SMALL_CAMERA, topic="/camera/camera_info", frame_id="optical"):
        info = CameraInfo()
        fill_camera_info(info, camera)
        info.header.frame_id = frame_id
        self.publish(topic, info, LATCHED)

    def send_transform(self, parent, child, pose, stamp=None):
        """Without a stamp it is static."""
        transform = stamped_transform(parent, child, pose, stamp or 0)
        self.publish(
            *(
                ("/tf", TFMessage(transforms=[transform]), 100)
                if stamp
                else ("/tf_static", TFMessage(transforms=[transform]), LATCHED)
            )
        )

    def send_transforms(self, *edges):
        """Static ones, each as (parent, child, pose), in one message as robot_state_publisher sends them."""
        self.publish("/tf_static", TFMessage(transforms=[stamped_transform(*edge) for edge in edges]), LATCHED)

    def send_depth(self, metres, stamp):
        data = array.array("B", (metres * 1000).astype(np.uint16).tobytes())
        message = Image(height=len(metres), width=metres.shape[1], encoding="16UC1", data=data)
        fill_header(message.header, stamp, "optical")
        self.publish("/camera/depth", message)

    def noise(self):
        """One room, with new noise. A wholly new picture would be a scene cut, which ends every track."""
        return (_ROOM + self._rng.integers(0, 8, _ROOM.shape, np.uint8)).repeat(10, 0).repeat(10, 1)

    def send_image(
        self, picture=None, stamp=None, encoding="bgr8", frame_id="optical", qos=5, topic="/camera/image_raw", **changes
    ):
        fields = image_fields(self.noise() if picture is None else picture, encoding) | changes
        message, stamp = (
            Image(**fields | {"data": array.array("B", fields["data"])}),
            self.now() if stamp is None else stamp,
        )
        fill_header(message.header, stamp, frame_id)
        self.publish(topic, message, qos)
        return stamp

    def stream(self, condition, send=None, seconds=20.0):
        """Sends images at about 25 Hz until the condition holds."""
        return until(condition, seconds, lambda: ((send or self.send_image)(), time.sleep(0.04)))

    def more_people(self, count=3, send=None):
        """The next messages, without those for images sent earlier."""
        start = len(self.people) + 2
        self.stream(lambda: len(self.people) >= start + count, send)
        return self.people[start:]

    def answer(self, stamp):
        return until(lambda: [message for message in self.people[-3:] if stamp_of(message) == stamp])[0]

    def catch_up(self, picture=lambda: None):
        """After this, no image is still on its way through the node, and each further one is sure to arrive.

        A node that started before its camera changes its subscription once it has found the publisher.
        """
        self.stream(self.shows("input", "reliable"), lambda: self.send_image(picture()))
        self.answer(self.send_image(picture(), max(self.now(), stamp_of(self.people[-1]) + 10**7)))

    def status(self, name="/hpe/pose"):
        """The level, the message and the values of a node's latest report. What it has yet to report is empty."""
        for report in reversed(self._reports):
            if (status := report.status[0]).name == name:
                return status.level[0], status.message, defaultdict(str, {v.key: v.value for v in status.values})
        return -1, "", defaultdict(str)

    def shows(self, key, text):
        return lambda: text in self.status()[2][key]

    def measured_by(self, source):
        return lambda: self.people and any(person.range_source & source for person in self.people[-1].people)

    def says(self, text, level=None, name="/hpe/pose"):
        return lambda: text in self.status(name)[1] and level in (None, self.status(name)[0])


def stamped_transform(parent, child, pose, stamp=0):
    transform = TransformStamped(child_frame_id=child)
    fill_header(transform.header, stamp, parent)
    fill_xyz(transform.transform.translation, pose.translation.tolist())
    fill_quaternion(transform.transform.rotation, quaternions(pose.rotation).tolist())
    return transform


def position(person):
    point = person.pose.pose.position
    return np.array([point.x, point.y, point.z])


def speed(person):
    linear = person.twist.twist.linear
    return np.linalg.norm([linear.x, linear.y, linear.z])
