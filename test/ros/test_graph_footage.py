"""Real footage through real nodes in other processes."""

import array
import json
import subprocess
import sys
import time
from functools import partial

import cv2
import numpy as np
import pytest
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import CompressedImage, Image
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from hpe_ros.cli.main import main
from hpe_ros.common.geometry import Pose
from hpe_ros.io import sample
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.messages.outputs.filling import fill_header
from hpe_ros.messages.person_arrays import people_of
from hpe_ros.msg import PersonArray
from support.bags import write_bag
from support.commands import living_members, started, wait_until
from support.graph import position, until
from support.simulation import mount

HALF_CAMERA = sample.CAMERA.resized(884, 497)
REMAP = ("--ros-args", "-r", "image:=/camera/image_raw")


def test_footage_gives_people_with_their_stamps_frames_tf_and_markers(graph, sample_images):
    transforms, markers, overlays = (
        graph.listen(*topic) for topic in ((TFMessage, "/tf"), (MarkerArray, "/hpe/markers"), (Image, "/hpe/overlay"))
    )
    graph.send_info(HALF_CAMERA)
    graph.send_transform("odom", "base_footprint", Pose(np.eye(3), np.array([2.0, 1, 0])))
    graph.send_transform("base_footprint", "optical", mount(height=1.7))
    node = graph.start("pose_node", *REMAP, model="blazepose")
    graph.stream(
        lambda: graph.people and markers and overlays, lambda: graph.send_image(sample_images[20], encoding="rgb8"), 60
    )
    graph.catch_up(lambda: sample_images[20])
    start = graph.now() + 10**8
    stamps = [start + index * 66_666_667 for index in range(25)]
    results = [
        graph.answer(graph.send_image(image, stamp, "rgb8"))
        for image, stamp in zip(sample_images[21:], stamps, strict=False)
    ]

    last = results[-1]
    assert (last.header.frame_id, last.camera_frame, last.in_fixed_frame, last.calibrated) == (
        "odom",
        "optical",
        True,
        True,
    )
    assert len(last.people) == 2
    assert [person.id for person in results[-8].people] == [person.id for person in last.people]
    assert all(9 < position(person)[0] < 16 for person in last.people)
    walker = min(last.people, key=lambda person: position(person)[2])
    assert 0.7 < walker.twist.twist.linear.y < 2

    bodies = until(lambda: [m for m in transforms if stamp_of(m.transforms[0]) == stamps[-1]])[0].transforms
    assert [(t.header.frame_id, t.child_frame_id) for t in bodies] == [
        ("odom", f"body_{person.name}") for person in last.people
    ]
    assert bodies[0].transform.translation.x == last.people[0].pose.pose.position.x
    drawn = until(lambda: [m for m in markers if m.markers and stamp_of(m.markers[0]) == stamps[-1]])[0].markers
    assert sorted(m.id for m in drawn if m.ns == "skeleton" and m.action == Marker.ADD) == [
        person.id for person in last.people
    ]
    assert {marker.header.frame_id for marker in drawn} == {"odom"}
    assert until(lambda: [m for m in overlays if stamp_of(m) == stamps[-1]])[0].header.frame_id == "optical"
    until(graph.shows("runtime", "blazepose on OpenVINO"))
    graph.interrupt(node)


def test_the_demo_shows_both_people_and_leaves_a_video(tmp_path):
    run = subprocess.run(
        [sys.executable, "-m", "hpe_ros.cli.demo", "demo.mp4"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert run.returncode == 0, run.stderr
    assert sum(line.count("#") == 2 for line in run.stdout.splitlines()) >= 8
    assert cv2.VideoCapture(str(tmp_path / "demo.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) > 50


def test_sigterm_ends_the_demo_with_its_nodes_and_a_whole_video(tmp_path):
    video = tmp_path / "demo.mp4"
    with started([sys.executable, "-m", "hpe_ros.cli.demo", video], cwd=tmp_path) as demo:
        wait_until(lambda: video.exists() or demo.poll() is not None)
        demo.terminate()
        printed, said = demo.communicate(timeout=60)
        assert living_members(demo) == []
    assert demo.returncode == 143, said
    assert f"Wrote {cv2.VideoCapture(str(video)).get(cv2.CAP_PROP_FRAME_COUNT):.0f} frames" in printed


@pytest.mark.parametrize(("name", "cause"), [("lost/demo.mp4", "does not exist"), ("demo.mp4", "File too large")])
def test_the_demo_fails_when_its_video_cant_be_written(name, cause, tmp_path):
    limited = "resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))"
    # The limit comes with the first frame, so that neither the nodes nor DDS's shared memory get it.
    program = (
        "import resource, sys; from hpe_ros.cli import demo; draw = demo.VideoWriter.add_drawn; "
        f"demo.VideoWriter.add_drawn = lambda *frame: {limited} or draw(*frame); sys.exit(demo.main())"
    )
    run = subprocess.run(
        [sys.executable, "-c", program, name], cwd=tmp_path, capture_output=True, text=True, timeout=200
    )
    assert run.returncode == 1
    assert cause in run.stderr.splitlines()[-1]


def test_cameras_as_they_come_give_the_same_people(graph, yolo, sample_images):
    picture, steps = sample_images[45], iter(range(1, 10**6))
    graph.send_info(HALF_CAMERA)
    graph.start("pose_node", *REMAP, model=yolo, check_camera=False)

    def people(send):
        """Going back in time starts afresh, so every form gets the same full search."""
        sent = set()
        graph.stream(
            lambda: graph.people and stamp_of(graph.people[-1]) in sent,
            lambda: sent.add(send(10**15 - next(steps) * 10**10)),
            60,
        )
        return sorted(map(tuple, people_of(graph.people[-1]).positions))

    def send_jpeg(stamp):
        message = CompressedImage(format="jpeg", data=array.array("B", cv2.imencode(".jpg", picture)[1].tobytes()))
        fill_header(message.header, stamp, "optical")
        graph.publish("/camera/image_raw/compressed", message)
        return stamp

    clean = people(lambda stamp: graph.send_image(picture, stamp))
    assert len(clean) == 2
    for encoding in ("bgra8", "mono16", "bayer_grbg8", "yuv422_yuy2", "nv21"):
        assert np.array(people(partial(graph.send_image, picture, encoding=encoding))) == pytest.approx(
            np.array(clean), abs=0.6
        ), encoding
    graph.unpublish("/camera/image_raw")
    assert np.array(people(send_jpeg)) == pytest.approx(np.array(clean), abs=0.4)


def test_live_and_offline_results_agree_and_the_bag_holds_the_same_messages(graph, sample_images, tmp_path):
    pictures, stamps = sample_images[30:42], [1_700_000_000 * 10**9 + index * 66_666_667 for index in range(12)]
    write_bag(tmp_path / "in", pictures, stamps, HALF_CAMERA, mount())
    assert (
        main(
            [
                "run",
                str(tmp_path / "in"),
                "--model",
                "blazepose",
                "--output",
                str(tmp_path / "out.jsonl"),
                "--bag",
                str(tmp_path / "out"),
            ]
        )
        == 0
    )
    with Reader(tmp_path / "out") as reader:
        stored = {connection.topic: data for connection, _, data in reader.messages()}
    offline = deserialize_message(bytes(stored["/hpe/people"]), PersonArray)
    assert deserialize_message(bytes(stored["/hpe/markers"]), MarkerArray).markers[-1].header == offline.header

    graph.send_info(HALF_CAMERA)
    graph.send_transform("base_footprint", "optical", mount())
    graph.send_transform("odom", "base_footprint", Pose.identity())
    graph.start("pose_node", *REMAP, model="blazepose")
    graph.stream(lambda: graph.people, lambda: graph.send_image(cv2.resize(graph.noise(), (884, 497))), 60)
    graph.catch_up(lambda: cv2.resize(graph.noise(), (884, 497)))
    live = [graph.answer(graph.send_image(picture, stamp)) for picture, stamp in zip(pictures, stamps, strict=True)][-1]
    assert live.header == offline.header
    assert len(live.people) == 2
    assert people_of(live).joints == pytest.approx(people_of(offline).joints, abs=1e-3)
    line = json.loads((tmp_path / "out.jsonl").read_text().splitlines()[-1])
    assert np.array([p["position"] for p in line["people"]]) == pytest.approx(
        people_of(live).in_optical_frame().positions, abs=1e-3
    )


@pytest.mark.parametrize(
    ("program", "parameters", "cause"),
    [
        ("pose_node", {"model": "rtmo-xl"}, "neither a file nor one of"),
        ("pose_node", {"min_score": 7}, "min_score must be from"),
        ("pose_node", {"model": "blazepose", "calibration_file": "lost.yaml"}, "lost.yaml"),
        ("camera_node", {"source": "lost.mp4"}, "does not exist"),
        ("fusion_node", {}, "needs the parameter rig"),
    ],
)
def test_a_bad_start_is_one_message_and_a_failing_exit(graph, program, parameters, cause):
    process = graph.start(program, **parameters)
    output = process.communicate(timeout=60)[0]
    assert process.returncode == 1
    assert cause in output
    assert "Traceback" not in output


def test_a_parameter_file_as_windows_saves_it_is_read(graph, tmp_path):
    file = tmp_path / "réglages 1.yaml"
    file.write_bytes(
        (
            "\ufeff/**:\r\n  ros__parameters:\r\n\r\n    model: "
            "blazepose\r\n    coast_time: 1\r\n    min_score: 5e-01\r\n"
        ).encode()
    )
    node = graph.start("pose_node", "--ros-args", "--params-file", str(file))
    until(graph.shows("runtime", "blazepose"), 60)
    graph.interrupt(node)


@pytest.mark.parametrize("delay", [0, 0.5, 1.1, 2.4])
def test_ctrl_c_is_clean_at_any_moment(graph, delay):
    nodes = [
        graph.start("pose_node", "--ros-args", "-r", "image:=image_raw", model="blazepose"),
        graph.start("camera_node"),
    ]
    until(lambda: all(map(graph.has_started, nodes)))
    time.sleep(delay)
    for node in nodes:
        graph.interrupt(node)
