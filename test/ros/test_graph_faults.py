"""What goes wrong on a real robot, over real DDS."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters, GetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rosgraph_msgs.msg import Clock

from hpe_ros.common.geometry import Pose
from hpe_ros.messages.health import ERROR, OK, WARN
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.msg import Person
from hpe_ros.ros.pose_node import PoseNode
from support.graph import SMALL_CAMERA, position, speed, until
from support.simulation import body, capsule_depth, mount

OPTICAL_POSITION = (-0.5, 0.3, 4)


def stays_silent(graph, condition, send=None):
    """Once the condition holds, nothing more is published."""
    graph.stream(condition, send)
    count, deadline = len(graph.people), time.monotonic() + 0.4
    graph.stream(lambda: time.monotonic() > deadline, send)
    assert len(graph.people) == count


def test_a_camera_that_tf_never_linked_gives_people_in_its_own_frame_and_says_so(graph, detector):
    message = graph.people[-1]
    assert (message.header.frame_id, message.in_fixed_frame) == ("optical", False)
    assert position(message.people[0]) == pytest.approx(OPTICAL_POSITION, abs=0.25)
    graph.stream(graph.says("Running", OK))
    graph.stream(graph.shows("tf", "stand still"))
    detector.bodies = []
    graph.stream(lambda: not graph.people[-1].people)


def test_silence_is_explained_with_the_topics_that_do_exist(graph):
    graph.add_scripted()
    graph.stream(
        graph.says("no publisher. Image topics: /elsewhere/image", ERROR),
        lambda: graph.send_image(topic="/elsewhere/image"),
    )


def test_the_camera_stops_and_returns_with_other_qos(graph, detector):
    until(graph.says("silent or paused", ERROR))
    graph.unpublish("/camera/image_raw")
    graph.more_people(send=lambda: graph.send_image(qos=qos_profile_sensor_data))
    graph.stream(lambda: "best effort" in graph.status()[2]["input"] and graph.status()[0] == OK)
    graph.unpublish("/camera/image_raw")
    graph.stream(graph.shows("input", "reliable"))
    graph.more_people()


def test_a_malformed_image_is_counted_and_skipped(graph, detector):
    graph.catch_up()
    bad = graph.send_image(data=b"short")
    until(lambda: graph.status()[2]["malformed"] == "1")
    graph.more_people()
    assert bad not in map(stamp_of, graph.people)


def test_frames_never_queue(graph, detector):
    gate, entered = threading.Event(), threading.Event()
    graph.catch_up()
    detector.trouble = lambda: (entered.set(), gate.wait(10))
    first = graph.send_image()
    assert entered.wait(10)
    received = graph.pose_node.health.counts["received"]
    for count in range(1, 11):
        last = graph.send_image()
        until(lambda: graph.pose_node.health.counts["received"] == received + count)  # noqa: B023
    gate.set()
    graph.answer(last)
    assert [stamp for stamp in map(stamp_of, graph.people) if stamp >= first] == [first, last]


def test_inference_that_throws_or_hangs_is_an_error_with_no_people_and_then_recovers(graph, detector):
    detector.trouble = lambda: 1 / 0
    stays_silent(graph, graph.says("ZeroDivisionError", ERROR))
    gate = threading.Event()
    detector.trouble = lambda: gate.wait(30)
    stays_silent(graph, graph.says("hangs", ERROR))
    gate.set()
    assert len(graph.more_people()[-1].people) == 1


def test_a_covered_or_frozen_camera_is_no_empty_scene(graph, detector):
    graph.more_people(8)
    detector.bodies, picture = [], graph.noise()
    stays_silent(graph, graph.says("covered", ERROR), lambda: graph.send_image(graph.noise() // 40))
    stays_silent(graph, graph.says("same picture", ERROR), lambda: graph.send_image(picture))
    graph.more_people()


def test_camera_info_that_is_late_zero_for_another_size_or_changed(graph):
    detector = graph.add_scripted()
    graph.stream(graph.says("No usable CameraInfo on /camera/camera_info", WARN))
    graph.send_info(replace(SMALL_CAMERA, calibrated=False))
    graph.stream(graph.says("not calibrated", WARN))
    assert not graph.more_people(1)[-1].calibrated

    graph.send_info(SMALL_CAMERA.resized(1280, 720))
    graph.stream(lambda: graph.people[-1].calibrated)
    assert position(graph.people[-1].people[0]) == pytest.approx(OPTICAL_POSITION, abs=0.25)
    assert all(speed(person) < 0.3 for message in graph.more_people() for person in message.people)

    graph.send_info(replace(SMALL_CAMERA, height=240))
    stays_silent(graph, graph.says("320 x 240", ERROR))
    detector.camera = replace(
        SMALL_CAMERA,
        fx=150.0,
        fy=150.0,
        model="rational_polynomial",
        distortion=(0.5, -2.6, 0, 0, 1.5, 0.4, -2.45, 1.43),
    )
    graph.send_info(detector.camera)
    assert position(graph.more_people()[-1].people[0]) == pytest.approx(OPTICAL_POSITION, abs=0.25)


def test_zero_stamps_and_an_empty_frame_id_are_repaired_and_reported(graph, detector):
    messages = graph.more_people(send=lambda: graph.send_image(stamp=0, frame_id=""))
    assert messages[-1].header.frame_id == "optical"  # the CameraInfo's
    assert abs(stamp_of(messages[-1]) - graph.now()) < 10 * 10**9
    graph.stream(graph.says("no stamps", WARN), lambda: graph.send_image(stamp=0))


def test_a_camera_clock_with_an_offset_is_followed_and_reported(graph, detector):
    graph.stream(graph.says("Synchronise", WARN), lambda: graph.send_image(stamp=graph.now() - 3600 * 10**9))
    assert speed(graph.people[-1].people[0]) < 0.3


def test_simulated_time_that_pauses_and_loops_makes_up_no_velocity(graph):
    graph.send_info()
    detector = graph.add_scripted(use_sim_time=True)

    def play(start, y):
        detector.bodies, stamps = [body(4, y)], iter(range(start * 10**9, 10**12, 40_000_000))

        def send():
            tick = Clock()
            tick.clock.sec, tick.clock.nanosec = divmod(graph.send_image(stamp=next(stamps)), 10**9)
            graph.publish("/clock", tick)

        return graph.more_people(8, send)

    before = play(50, 1)
    until(graph.says("paused", ERROR))  # the diagnostics go on while the clock stands
    after = play(5, -1)
    assert before[-1].people[0].id != after[-1].people[0].id
    assert max(speed(person) for message in graph.people for person in message.people) < 0.4


def test_tf_is_taken_at_the_images_stamp_when_late_and_is_a_fault_when_missing(graph):
    graph.send_info()
    graph.send_transform("base_footprint", "optical", mount())
    detector, start = graph.add_scripted(transform_timeout=2), graph.now()
    detector.bodies = [body(6, 0)]

    def robot(stamp):
        return mount(height=0, x=0.5 * np.sin((stamp - start) / 10**9)).translation

    def odometry(stamp):
        graph.send_transform("odom", "base_footprint", Pose(np.eye(3), robot(stamp)), stamp)

    graph.stream(lambda: graph.people and graph.people[-1].in_fixed_frame, lambda: odometry(graph.send_image() + 10**6))
    graph.stream(graph.shows("input", "reliable"), lambda: odometry(graph.send_image() + 10**6))
    linked_at = len(graph.people)
    for _ in range(30):
        stamp = graph.now()
        detector.pose = mount(x=robot(stamp)[0])
        graph.send_image(stamp=stamp)
        time.sleep(0.05)
        odometry(graph.now())
        person = graph.answer(stamp).people[0]
    assert position(person)[:2] == pytest.approx((6, 0), abs=0.3)
    assert speed(person) < 0.15
    stays_silent(graph, graph.says("older than the image", ERROR))
    assert {message.header.frame_id for message in graph.people[linked_at:]} == {"odom"}


def test_an_image_in_a_frame_that_is_not_optical_is_refused(graph):
    graph.send_info()
    graph.send_transform("odom", "optical", Pose(np.eye(3), np.ones(3)))
    graph.add_scripted()
    stays_silent(graph, graph.says("optical frame", ERROR))


def test_depth_is_paired_by_stamp(graph):
    graph.send_info()
    detector = graph.add_scripted(remap=["depth:=/camera/depth"])
    detector.bodies = [body(3, 0, height=1.3)]

    earlier, right = (capsule_depth(bodies, mount(), SMALL_CAMERA) for bodies in ([body(3.9, 0)], detector.bodies))

    def send(lag=0):
        stamp = graph.send_image()
        graph.send_depth(earlier, stamp - 30_000_000 - lag)
        graph.send_depth(right, stamp - lag)

    graph.stream(graph.measured_by(Person.RANGE_DEPTH), send)
    assert position(graph.more_people(3, send)[-1].people[0])[2] == pytest.approx(3, abs=0.06)
    graph.stream(graph.says("Depth is not used", WARN), lambda: send(lag=5 * 10**9))
    assert not graph.more_people(1, lambda: send(lag=5 * 10**9))[-1].people[0].range_source & Person.RANGE_DEPTH


def test_lifecycle_transitions_under_load_keep_ids_unique(graph, detector):
    def change(*transitions):
        for number in transitions:
            graph.send_image()
            assert graph.call(
                ChangeState, "/hpe/pose/change_state", ChangeState.Request(transition=Transition(id=number))
            ).success

    first = graph.people[-1].people[0].id
    change(Transition.TRANSITION_DEACTIVATE)
    stays_silent(graph, graph.says("Not active"))
    change(Transition.TRANSITION_ACTIVATE)
    graph.more_people()
    for _ in range(3):
        change(
            Transition.TRANSITION_DEACTIVATE,
            Transition.TRANSITION_CLEANUP,
            Transition.TRANSITION_CONFIGURE,
            Transition.TRANSITION_ACTIVATE,
        )
    assert graph.more_people()[-1].people[0].id > first
    change(Transition.TRANSITION_ACTIVE_SHUTDOWN)


def test_a_rejected_parameter_changes_nothing_and_a_good_one_applies(graph, detector):
    def set_together(**values):
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return graph.call(
            SetParametersAtomically,
            "/hpe/pose/set_parameters_atomically",
            SetParametersAtomically.Request(parameters=parameters),
        ).result

    detector.bodies = [*detector.bodies, body(5, -1)]
    for bad in ({"min_score": 1.5}, {"rectification": "maybe"}, {"model": "other"}, {"coast_time": "long"}):
        assert not set_together(max_people=1, **bad).successful
    assert (
        graph.call(GetParameters, "/hpe/pose/get_parameters", GetParameters.Request(names=["max_people"]))
        .values[0]
        .integer_value
        == 100
    )
    assert len(graph.more_people()[-1].people) == 2
    assert set_together(max_people=1, coast_time=0).successful
    assert len(graph.more_people()[-1].people) == 1
    about = graph.call(
        DescribeParameters, "/hpe/pose/describe_parameters", DescribeParameters.Request(names=["coast_time"])
    ).descriptors[0]
    assert about.description
    assert about.floating_point_range[0].to_value == 3


def test_diagnostics_tell_of_an_engine_being_built(graph):
    done = threading.Event()

    def slow_loader(settings, report):
        report("Building a TensorRT engine in FP16.")
        done.wait(30)
        raise RuntimeError("out of memory")

    graph.add(PoseNode, slow_loader, remap=["image:=/camera/image_raw"], autostart=False).trigger_configure()
    until(graph.says("Building a TensorRT engine", WARN))
    done.set()
    until(graph.says("out of memory", ERROR))
