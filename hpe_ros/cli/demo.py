"""`make demo`: plays the sample clip through a camera node and the pose node, and shows what a subscriber hears."""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from hpe_ros.cli.workers import STOP_SECONDS
from hpe_ros.common.interrupts import Interrupted, stop_on_signals, uninterrupted
from hpe_ros.detect.catalogue import BLAZEPOSE, model_files
from hpe_ros.errors import HpeError
from hpe_ros.io import sample
from hpe_ros.io.output_checks import VIDEO, check_outputs
from hpe_ros.io.running import tell
from hpe_ros.io.targets import Output
from hpe_ros.io.video_writer import VideoWriter
from hpe_ros.messages.image_messages import colour_image, stamp_of
from hpe_ros.messages.person_arrays import people_of
from hpe_ros.msg import PersonArray
from hpe_ros.people import POSTURES
from hpe_ros.ros.large_images import publisher_environment
from hpe_ros.ros.programs import start_node

_SPEED = 0.4  # slow enough for a laptop to process every frame
_CLIP_RATE = 30.0
_LINE_SECONDS = 0.25


class Audience:
    """A subscriber that prints the people, and writes a video of each overlay beside its 3D scene."""

    def __init__(self, namespace: str, video: Path) -> None:
        self.node = rclpy.create_node("audience", namespace=namespace)
        self.node.create_subscription(PersonArray, "people", self._on_people, 10)
        self.node.create_subscription(Image, "overlay", self._on_overlay, 10)
        self.frames = 0
        self._writer = VideoWriter(video, _CLIP_RATE)
        self.video = Output(video, self._writer.close)
        self._people: dict[int, Any] = {}
        self._overlays: dict[int, Any] = {}
        self._first: int | None = None
        self._printed = -_LINE_SECONDS

    def _on_people(self, message: PersonArray) -> None:
        stamp = stamp_of(message)
        self._first = self._first or stamp
        self._people[stamp] = message
        seconds = (stamp - self._first) / 1e9
        if seconds - self._printed >= _LINE_SECONDS:
            self._printed = seconds
            print(f"{seconds:4.1f} s  " + "   ".join(map(_describe, message.people)), flush=True)
        self._draw(stamp)

    def _on_overlay(self, message: Image) -> None:
        self._overlays[stamp_of(message)] = message
        self._draw(stamp_of(message))

    def _draw(self, stamp: int) -> None:
        if stamp in self._people and stamp in self._overlays:
            with self.video.guard():
                self._writer.add_drawn(colour_image(self._overlays.pop(stamp)), people_of(self._people.pop(stamp)))
            self.frames += 1


def _describe(person: Any) -> str:
    place = person.pose.pose.position
    velocity = person.twist.twist.linear
    speed = np.linalg.norm([velocity.x, velocity.y, velocity.z])
    two_sigma = 2 * np.sqrt(person.pose.covariance.reshape(6, 6)[2, 2])
    where = f"{place.x:+.1f} m right, {place.z:4.1f} +/- {two_sigma:.1f} m ahead"
    return f"#{person.id} {where}, {speed:.1f} m/s, {POSTURES[person.posture]:<9}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    video = parser.parse_args().video
    try:
        with stop_on_signals():
            _play(video)
    except (HpeError, OSError) as error:
        tell(f"hpe_ros: {error}")
        return 1
    except Interrupted as interrupt:
        tell("Interrupted.")
        return interrupt.status
    return 0


def _play(video: Path) -> None:
    check_outputs([(video, VIDEO)])
    model_files(BLAZEPOSE, tell)
    sample.ARCHIVE.fetch(tell)
    namespace = f"/hpe_demo_{os.getpid()}"
    own_clock = "/clock:=clock"
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    audience = Audience(namespace, video)
    nodes = []
    try:
        with uninterrupted():
            playing = {"loop": False, "speed": _SPEED, "publish_clock": True}
            environment = os.environ | publisher_environment(os.environ)
            nodes.append(start_node("camera_node", namespace, playing, [own_clock], env=environment))
            finding = {"model": BLAZEPOSE, "use_sim_time": True}
            nodes.append(start_node("pose_node", namespace, finding, [own_clock, "image:=image_raw"]))
        while all(node.poll() is None for node in nodes) and not audience.video.problem:
            with uninterrupted():
                rclpy.spin_once(audience.node, timeout_sec=0.1)
    finally:
        with uninterrupted():
            audience.video.close()
            _stop(nodes)
            rclpy.try_shutdown()
            if audience.video.problem:
                raise HpeError(audience.video.problem)
            if audience.frames:
                print(f"Wrote {audience.frames} frames to {video}.")
    if not audience.frames:
        raise HpeError("No people arrived; the nodes' messages above say why.")


def _stop(nodes: list[subprocess.Popen]) -> None:
    for node in nodes:
        node.terminate()
    for node in nodes:
        try:
            node.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            node.kill()
            node.wait()


if __name__ == "__main__":
    sys.exit(main())
