"""Beside a robot's other software: its cameras, its TF, RViz and Nav2."""

import sys
import time

import pytest
from geometry_msgs.msg import Twist, TwistStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.parameter import Parameter
from tf2_msgs.msg import TFMessage

from hpe_ros.common.geometry import Pose
from hpe_ros.messages.health import ERROR
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.messages.person_arrays import people_of
from hpe_ros.messages.transform_tree import TransformTree
from hpe_ros.ros.pose_node import PoseNode
from support.graph import Scripted, until
from support.simulation import body, mount

REALSENSE = "/camera/camera/color/image_raw"


def without_a_topic(graph, namespace="/hpe"):
    return graph.add(PoseNode, lambda *_: Scripted(), namespace=namespace)


def for_seconds(graph, seconds, send=None):
    deadline = time.monotonic() + seconds
    graph.stream(lambda: time.monotonic() > deadline, send)


def test_the_only_colour_camera_is_taken_and_never_swapped_until_the_usual_one_comes(graph, capfd):
    def realsense():
        graph.send_image(topic=REALSENSE)
        graph.send_image(topic="/camera/camera/infra1/image_rect_raw", encoding="mono8", frame_id="infra1")

    graph.send_info(topic="/camera/camera/color/camera_info")
    node = without_a_topic(graph)
    graph.more_people(send=realsense)
    assert f"Using the only colour camera: {REALSENSE}." in capfd.readouterr().err
    graph.stream(graph.shows("calibration", "plumb_bob"), realsense)
    assert node.count_subscribers("/camera/camera/infra1/image_rect_raw") == 0

    graph.unpublish(REALSENSE)
    for_seconds(graph, 3, lambda: graph.send_image(topic="/rear/image_raw", frame_id="rear"))
    until(graph.says(f"No images on {REALSENSE}", ERROR))
    graph.stream(
        lambda: graph.people[-1].camera_frame == "usual",
        lambda: graph.send_image(topic="/camera/color/image_raw", frame_id="usual"),
    )


def test_of_two_cameras_none_is_taken_but_a_robot_in_a_fleet_takes_its_own(graph, capfd):
    def send():
        for robot in ("one", "two"):
            graph.send_image(topic=f"/{robot}/camera/image_raw", frame_id=robot)

    send()
    for namespace in ("/hpe", "/two/hpe", "/three/hpe"):
        without_a_topic(graph, namespace)
    graph.stream(lambda: graph.status("/two/hpe/pose")[2]["input"].startswith("/two/camera/image_raw"), send)
    for_seconds(graph, 1.5, send)
    assert graph.status()[2]["received"] == graph.status("/three/hpe/pose")[2]["received"] == "0"
    assert "Set image to /one/camera/image_raw or /two/camera/image_raw." in capfd.readouterr().err


def test_a_topic_that_is_given_is_kept_even_if_it_is_the_nodes_own(graph, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["pose_node", "--ros-args", "-r", "image:=/hpe/image"])
    without_a_topic(graph)
    graph.stream(
        graph.says("No images on /hpe/image", ERROR), lambda: graph.send_image(topic="/camera/color/image_raw")
    )


def test_max_rate_thins_the_images_out_while_the_node_runs(graph, detector):
    graph.pose_node.set_parameters([Parameter("max_rate", value=4)])
    stamps = [stamp_of(message) for message in graph.more_people(8)]
    assert 7e9 / (stamps[-1] - stamps[0]) < 4.6


def view(graph, heard):
    """The newest people's joints in the view frame, and that frame's transform."""
    message = graph.people[-1]
    stamp = stamp_of(message)
    [transform] = until(
        lambda: [
            transform
            for each in heard
            for transform in each.transforms
            if stamp_of(transform) == stamp and "view" in (transform.header.frame_id, transform.child_frame_id)
        ]
    )
    tree = TransformTree()
    tree.add(transform, static=True)
    pose = tree.lookup("view", message.header.frame_id, stamp)
    return people_of(message).joints @ pose.rotation.T + pose.translation, transform


def test_people_stand_on_the_grid_of_the_view_frame_which_gives_way_to_the_robots_tf(graph):
    heard = graph.listen(TFMessage, "/tf")
    graph.send_info()
    detector = graph.add_scripted(view_frame="view")
    detector.pose = mount(height=2.0, pitch=12)
    detector.bodies = [body(5, 1)]
    graph.more_people(40)
    [joints], transform = view(graph, heard)
    assert (transform.header.frame_id, transform.child_frame_id) == ("view", "optical")
    assert joints == pytest.approx(body(5, 1), abs=0.6)
    assert joints[:, 2].min() == pytest.approx(0.08, abs=0.1)
    assert (graph.people[-1].header.frame_id, graph.people[-1].in_fixed_frame) == ("optical", False)
    assert "TF" not in graph.status()[1]  # it doesn't take its own frame for a robot's

    graph.send_transform("camera_link", "optical", mount(height=0))
    graph.stream(lambda: graph.people and view(graph, heard)[1].child_frame_id == "view")
    assert view(graph, heard)[0][0, :, 2].min() == pytest.approx(0.08, abs=0.1)

    graph.send_transforms(("odom", "optical", detector.pose))
    graph.stream(lambda: graph.people[-1].in_fixed_frame)
    joints, transform = view(graph, heard)
    assert transform.header.frame_id == "odom"
    assert joints == pytest.approx(people_of(graph.people[-1]).joints)


def test_the_view_frame_cant_be_one_of_the_robots(graph):
    graph.add_scripted(view_frame="odom")
    assert "must be a new frame" in str(graph.pose_node.fatal)


def test_tf_keeps_up_when_each_turn_of_the_executor_is_long(graph):
    """As it is when large images arrive back to back."""

    def send():
        stamp = graph.send_image()
        for step in range(1, 9):
            graph.send_transform("odom", "optical", mount(), stamp + step * 10**6)

    graph.send_info()
    graph.add_scripted(base_frame="")
    graph.pose_node.create_timer(0.001, lambda: time.sleep(0.03))
    graph.stream(lambda: graph.people and graph.people[-1].in_fixed_frame, send)
    for_seconds(graph, 1, send)
    before = len(graph.people)
    for_seconds(graph, 2, send)
    assert len(graph.people) - before > 12  # each image would wait for 0.3 s


def change(graph, transition):
    request = ChangeState.Request(transition=Transition(id=transition))
    assert graph.call(ChangeState, "/hpe/pose/change_state", request).success


def test_a_lifecycle_manager_gets_its_bond_however_it_names_the_node(graph):
    status = pytest.importorskip("bond.msg").Status
    above, beside = graph.listen(status, "/bond"), graph.listen(status, "/hpe/bond")
    graph.add_scripted(autostart=False)
    change(graph, Transition.TRANSITION_CONFIGURE)
    time.sleep(0.3)
    assert not above
    instances = set()
    for _ in range(2):
        above.clear()
        change(graph, Transition.TRANSITION_ACTIVATE)
        until(lambda: len(above) > 6 and len(beside) > 6, 2)  # a manager waits for half of its bond_timeout
        assert {(beat.id, beat.active) for beat in above} == {("hpe/pose", True), ("/hpe/pose", True)}
        assert {beat.id for beat in beside} == {"pose", "/hpe/pose"}
        change(graph, Transition.TRANSITION_DEACTIVATE)
        time.sleep(0.3)
        until(lambda: not (above[-1].active or above[-2].active))
        instances |= {beat.instance_id for beat in above}
    assert len(instances) == 2


def test_without_the_bond_package_a_managed_node_says_what_to_set(graph, monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, "bond.msg", None)
    graph.add_scripted(autostart=False)
    change(graph, Transition.TRANSITION_CONFIGURE)
    change(graph, Transition.TRANSITION_ACTIVATE)
    assert "bond_timeout: 0.0" in capfd.readouterr().err


def test_the_examples_that_drive_speak_twist_stamped_and_leave_the_robot_stopped(graph):
    graph.send_info()
    graph.send_transforms(("odom", "base_footprint", Pose.identity()), ("base_footprint", "optical", mount()))
    graph.add_scripted().bodies = [body(4, 2)]
    passed, own = graph.listen(TwistStamped, "/hpe/cmd_vel"), graph.listen(TwistStamped, "/other/cmd_vel")
    stopper = graph.start("stop_for_crossing.py", enable_stamped_cmd_vel=True)
    follower = graph.start("follow_person.py", namespace="/other", enable_stamped_cmd_vel=True)
    drive = TwistStamped()
    drive.header.frame_id, drive.twist.linear.x = "base", 0.5
    graph.stream(
        lambda: own and passed and passed[-1] == drive,
        lambda: (graph.send_image(), graph.publish("/hpe/cmd_vel_in", drive)),
        60,
    )
    graph.interrupt(stopper)
    graph.interrupt(follower)
    until(lambda: passed[-1].twist == Twist())
    assert passed[-1].header.frame_id == "base"
    assert stamp_of(passed[-1]) > 0 and stamp_of(own[-1]) > 0
