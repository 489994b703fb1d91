"""Times the stages after 2D, the outputs and fusion on one core, and a long run's memory: `make stages`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import rclpy

from hpe_ros.frame import Frame, floor_under
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.fusion import Fusion
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.output import Result
from hpe_ros.messages.outputs.outputs import make_outputs
from hpe_ros.people import People
from hpe_ros.pipeline import Pipeline
from hpe_ros.ros.ports import RosPorts

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.files_of import write_keypoints
from support.simulation import CAMERA, Detector, mount, walker

FRAMES = 120


def crowd_frames(count: int, angle: float = 0.0) -> list[Frame]:
    pose = mount(-14 * np.cos(angle), -14 * np.sin(angle), 4, np.degrees(angle), 12)
    starts = [(1.3 * (index % 7) - 4, 1.1 * (index // 7) - 4) for index in range(count)]
    detector = Detector(count)
    return [
        Frame(
            moment,
            CAMERA,
            detections=detector([walker(start, (0, 0.6), moment) for start in starts], pose),
            pose=pose,
            floor=floor_under(pose),
        )
        for moment in np.arange(FRAMES) / 30
    ]


def timed(name: str, step: Callable[[int], object]) -> None:
    times = []
    for index in range(FRAMES):
        started = time.perf_counter()
        step(index)
        times.append(1000 * (time.perf_counter() - started))
    print(f"{name}: {np.mean(times[10:]):.2f} ms")


def tracked(frames: list[Frame]) -> list[People]:
    return list(map(Pipeline().step, frames))


def after_2d(count: int) -> None:
    pipeline, frames = Pipeline(), crowd_frames(count)
    timed(f"all stages after 2D, {count} people", lambda index: pipeline.step(frames[index]))


def outputs() -> None:
    rclpy.init()
    node, settings, people = (
        rclpy.create_node("stages", namespace="hpe_stages"),
        OutputSettings(),
        tracked(crowd_frames(10)),
    )
    ports = RosPorts(node)
    urgent, leisurely = make_outputs(ports, settings)
    for name, topic in (
        ("hpe_ros/PersonArray", "people"),
        ("sensor_msgs/PointCloud2", "obstacles"),
        ("visualization_msgs/MarkerArray", "markers"),
    ):
        node.create_subscription(ports.message(name), topic, lambda _: None, 1)

    def publish(index: int) -> None:
        result = Result(people[index], OutputHeader(index + 1, "odom", "optical", True), CAMERA)
        for output in urgent + leisurely:
            output.publish(result, settings)

    timed("people, TF, obstacles, events and markers, 10 people", publish)


def fusion() -> None:
    views = [
        [CameraReport.of(people, CAMERA) for people in tracked(crowd_frames(20, angle))]
        for angle in np.arange(6) * np.pi / 3
    ]
    fuser = Fusion(6)
    timed(
        "fusing 6 cameras and 20 people",
        lambda index: fuser.step(index / 30, [own[index] for own in views], views[0][index]),
    )


def long_recordings() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for frames in (500, 5000):
            write_keypoints(folder / "in.jsonl", frames)
            (folder / "pose.txt").write_text("0 0 1.2 -0.5 0.5 -0.5 0.5")
            (folder / "rig.yaml").write_text(
                json.dumps({"cameras": [{"source": "in.jsonl", "camera_pose": "pose.txt"}] * 2})
            )
            program = (
                "import sys; from hpe_ros.cli import main as cli; from hpe_ros.cli.bench import measuring; "
                "cli.main(sys.argv[1:]); print(measuring.memory_mb())"
            )
            command = [sys.executable, "-c", program, "run", "--rig", "rig.yaml", "--output", "out.jsonl"]
            print(
                f"a rig of {frames} frames: "
                f"{float(subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL).split()[-1])} MB"
            )


if __name__ == "__main__":
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    after_2d(5)
    after_2d(50)
    outputs()
    fusion()
    long_recordings()
