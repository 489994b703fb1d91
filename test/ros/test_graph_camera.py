"""Cameras, TF and depth as robots have them, over real DDS."""

import time
from collections import deque
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_ros.common.geometry import Pose
from hpe_ros.messages.health import ERROR, OK, WARN
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.msg import Person
from support.covers import covered
from support.graph import SMALL_CAMERA, position, speed
from support.simulation import OPTICAL, body, capsule_depth, mount

HERE = Pose.identity()
TILTED_LINK = Pose(Rotation.from_euler("y", 25, degrees=True).as_matrix(), np.array([0, 0, 2.0]))
ROBOT = [("odom", "base_footprint", HERE), ("base_footprint", "camera_link", TILTED_LINK)]
LENS = ("camera_link", "lens", Pose(OPTICAL, np.zeros(3)))


def ids(messages):
    return {person.id for message in messages for person in message.people}


def test_a_finger_on_the_lens_stops_the_output_and_never_gives_an_empty_list(graph):
    graph.send_info()
    detector, rng = graph.add_scripted(), np.random.default_rng(0)
    graph.more_people(8)
    graph.catch_up()
    count_before, detector.bodies = len(graph.people), []
    finger = [covered(graph.noise(), "finger", rng) for _ in range(2)]
    graph.stream(graph.says("covered", ERROR), lambda: graph.send_image(finger[rng.integers(2)]))
    assert len(graph.people) == count_before
    graph.more_people()


def test_a_tilted_link_is_an_error_until_tf_has_its_optical_frame(graph):
    def send():
        graph.send_image(frame_id="camera_link")

    graph.send_info()
    graph.send_transforms(*ROBOT)
    detector = graph.add_scripted()
    detector.pose = mount(height=2, pitch=25)
    graph.stream(graph.says("camera_link seems to be the camera's link", ERROR), send)
    assert not any(message.in_fixed_frame for message in graph.people)
    graph.send_transforms(*ROBOT, LENS)
    message = graph.more_people(send=send)[-1]
    assert (message.header.frame_id, message.camera_frame) == ("odom", "lens")
    assert position(message.people[0]) == pytest.approx((4, 0.5, 0.9), abs=0.3)


def test_an_unknown_frame_is_a_warning_and_camera_frame_replaces_it(graph):
    graph.send_info()
    graph.send_transforms(*ROBOT, LENS)
    graph.add_scripted()
    graph.stream(graph.says("TF's frames: odom, base_footprint, camera_link, lens.", WARN))
    graph.add_scripted(namespace="/told", camera_frame="lens")
    graph.stream(lambda: graph.status("/told/pose")[2]["tf"] == "lens in odom")


def test_tracks_ride_out_an_odometry_reset_and_a_wandering_calibration_with_no_reload(graph):
    rng, warm_ups, robot = np.random.default_rng(0), [], [HERE]
    stamps = count(graph.now(), 40_000_000)

    def send():
        stamp = next(stamps)
        graph.send_info(replace(SMALL_CAMERA, fx=SMALL_CAMERA.fx + rng.normal(0, 0.001)))
        graph.send_transform("odom", "base_footprint", robot[0], stamp)
        graph.send_image(stamp=stamp)

    graph.send_transform("base_footprint", "optical", mount())
    detector = graph.add_scripted(coast_time=3)
    graph.stream(lambda: graph.people and graph.people[-1].in_fixed_frame and graph.people[-1].calibrated, send)
    before = graph.more_people(10, send)
    detector.warm_up = lambda *size: warm_ups.append(size)
    robot[0] = Pose(np.eye(3), np.array([-6.0, 2, 0]))
    graph.stream(lambda: graph.people[-1].camera_pose.position.x < -5, send)
    graph.more_people(5, send)
    since = graph.people[graph.people.index(before[-1]) :]
    assert len(ids(before + since)) == 1
    assert position(since[-1].people[0]) - position(before[-1].people[0]) == pytest.approx((-6, 2, 0), abs=0.2)
    assert max(speed(message.people[0]) for message in since) < 0.4
    assert warm_ups == []


@pytest.fixture
def depth(graph):
    graph.send_info()
    detector = graph.add_scripted(remap=["depth:=/camera/depth"])
    detector.bodies = [body(3, 0, height=1.3)]
    return capsule_depth(detector.bodies, mount(), SMALL_CAMERA)


@pytest.mark.parametrize("offset", [-30_000_000, 30_000_000])
def test_depth_that_is_stamped_30_ms_off_is_used(graph, depth, offset):
    def send():
        graph.send_depth(depth, graph.send_image() + offset)
        time.sleep(0.06)

    graph.stream(graph.measured_by(Person.RANGE_DEPTH), send)
    assert position(graph.more_people(3, send)[-1].people[0])[2] == pytest.approx(3, abs=0.06)


def test_late_depth_is_neither_waited_for_nor_laid_over_a_newer_image_and_the_warning_says_why(graph, depth):
    stamps, on_the_way = count(graph.now(), 50_000_000), deque()

    def send():
        on_the_way.append(graph.send_image(stamp=next(stamps)))
        if len(on_the_way) > 4:
            graph.send_depth(depth, on_the_way.popleft())

    graph.stream(graph.says("s after the colour image", WARN), send)
    # On a busy machine, an image may lie in the mailbox until its own depth has come.
    graph.stream(lambda: graph.people and not graph.measured_by(Person.RANGE_DEPTH)(), send)
    message = graph.people[-1]
    assert not graph.pose_node._worker.inputs.builder.depths.awaits(stamp_of(message) + 50_000_000)


def test_a_low_rate_is_a_warning_until_it_rises(graph):
    graph.send_info()
    graph.add_scripted()
    stamps = count(graph.now(), 500_000_000)
    graph.stream(graph.says("falls may be missed", WARN), lambda: graph.send_image(stamp=next(stamps)))
    graph.stream(graph.says("Running", OK))
