"""Following, over real DDS: the pose node, the fusion node, a bag and the example."""

import itertools
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import PoseStamped, Twist
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader
from std_srvs.srv import Trigger

from hpe_ros.cli.main import main
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import Pose
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.follow_lock import State
from hpe_ros.messages.outputs.output import Result
from hpe_ros.messages.outputs.outputs import make_outputs
from hpe_ros.msg import FollowState, Identities
from hpe_ros.ros.fusion_node import FusionNode
from hpe_ros.ros.ports import RosPorts
from support.graph import SMALL_CAMERA, until
from support.simulation import CAMERA, Detector, body, mount, walker, watch

RAISED = {"right": ((0.3, 0.6, 0.8), (0.1, 0, 1))}
STEP = 0.1  # seconds
CLOTHES = [((40, 40, 200), (120, 50, 20)), ((60, 190, 60), (200, 200, 200))]  # each body's top and trousers
ROOM = np.random.default_rng(0).integers(30, 220, (18, 32, 1), np.uint8).repeat(10, 0).repeat(10, 1).repeat(3, 2)


def painted(bodies, pose, rng):
    """Bodies in their own clothes, so that the tracker can tell them apart."""
    image = ROOM.copy()
    dressed = zip(pose.inverse().apply(np.reshape(bodies, (-1, 17, 3))), CLOTHES, strict=False)
    for joints, (top, trousers) in sorted(dressed, key=lambda entry: -entry[0][0, 2]):
        if joints[:, 2].min() > 0.5:
            pixels = SMALL_CAMERA.project(joints).round().astype(np.int32)
            width = round(0.2 * SMALL_CAMERA.fx / joints[0, 2])
            cv2.polylines(image, [pixels[[15, 13, 11, 12, 14, 16]]], False, trousers, width)
            cv2.polylines(image, [pixels[[9, 7, 5, 11, 6, 5, 12, 6, 8, 10]]], False, top, width)
            cv2.circle(image, pixels[sk.NOSE].tolist(), width // 2, (130, 160, 210), -1)
    return cv2.add(image, rng.integers(0, 6, image.shape, np.uint8))


class Robot:
    """A pose node on a base that can drive. It goes in step with the node, so the computer's speed doesn't matter."""

    def __init__(self, graph):
        self.x = self.y = self.yaw = 0.0
        self._graph, self._rng = graph, np.random.default_rng(0)
        graph.send_info()
        graph.send_transform("base_footprint", "optical", mount())
        self._detector = graph.add_scripted()
        self._detector.bodies = []
        self._stamp = graph.now()
        graph.stream(
            lambda: graph.people and graph.people[-1].in_fixed_frame and graph.shows("input", "reliable")(), self._send
        )
        graph.answer(self._send())

    def see(self, bodies):
        self._detector.bodies = bodies
        return self._graph.answer(self._send())

    def watch(self, bodies, seconds):
        return [self.see(bodies) for _ in range(round(seconds / STEP))][-1]

    def drive(self, speed, turn_rate):
        self.yaw += turn_rate * STEP
        self.x += speed * STEP * np.cos(self.yaw)
        self.y += speed * STEP * np.sin(self.yaw)

    def _send(self):
        self._stamp += round(STEP * 1e9)
        self._detector.pose = mount(self.x, self.y, yaw=np.degrees(self.yaw))
        base = Pose.from_quaternion([self.x, self.y, 0], [0, 0, np.sin(self.yaw / 2), np.cos(self.yaw / 2)])
        self._graph.send_transform("odom", "base_footprint", base, self._stamp)
        return self._graph.send_image(painted(self._detector.bodies, self._detector.pose, self._rng), self._stamp)


def listen(graph, node):
    heard = graph.listen(FollowState, "/hpe/follow_state"), graph.listen(PoseStamped, "/hpe/follow")
    until(lambda: node.count_subscribers("/hpe/follow_state") and node.count_subscribers("/hpe/follow"))
    return heard


def at(heard, stamp):
    return until(lambda: [entry for entry in heard if stamp_of(entry) == stamp])[0]


def place(stamped):
    return stamped.pose.position.x, stamped.pose.position.y, stamped.pose.position.z


def phases(states):
    return [label for label, _ in itertools.groupby(state.label for state in states)]


def assert_goals_only_while_following(states, goals):
    assert {stamp_of(goal) for goal in goals} <= {stamp_of(state) for state in states if state.label == "following"}


def test_the_messages_constants_are_the_locks():
    assert all(getattr(FollowState, state.name) == state for state in State)


def test_a_signal_locks_before_anyone_subscribes_and_holds_until_it_is_released(graph):
    robot, caller, other = Robot(graph), (4.5, -1.2, 165), (3, 0.8, 195)
    robot.watch([body(*caller, **RAISED), body(*other)], 2.5)
    states, goals = listen(graph, graph.pose_node)

    def after(seconds, *bodies):
        return at(states, stamp_of(robot.watch(list(bodies), seconds)))

    state = after(2.5, body(*caller), body(*other, **RAISED))
    assert (state.state, state.header.frame_id) == (FollowState.FOLLOWING, "odom")
    assert state.confidence > 0.9
    assert place(at(goals, stamp_of(state))) == pytest.approx((4.5, -1.2, 0), abs=0.3)
    assert state.last_seen == at(goals, stamp_of(state))

    reply = graph.call(Trigger, "/hpe/pose/release_follow", Trigger.Request())
    assert (reply.success, reply.message) == (True, f"Released the id {state.id}.")
    idle = after(1, body(*caller), body(*other))
    assert (idle.state, idle.id, idle.last_seen) == (FollowState.IDLE, 0, PoseStamped())

    # The same value, set again, locks on again.
    for _ in range(2):
        graph.call(Trigger, "/hpe/pose/release_follow", Trigger.Request())
        request = SetParameters.Request(parameters=[Parameter("follow_id", value=state.id).to_parameter_msg()])
        assert graph.call(SetParameters, "/hpe/pose/set_parameters", request).results[0].successful
        seen = after(0.3, body(*caller), body(*other))
        assert (seen.state, seen.id) == (FollowState.FOLLOWING, state.id)

    lost = after(5)
    assert (lost.state, lost.id, lost.confidence, lost.last_seen) == (FollowState.LOST, state.id, 0, seen.last_seen)
    assert_goals_only_while_following(states, goals)

    graph.pose_node.trigger_deactivate()
    graph.pose_node.trigger_cleanup()
    assert not graph.call(Trigger, "/hpe/pose/release_follow", Trigger.Request()).success


def test_the_fusion_node_is_unsure_when_its_camera_is_and_can_be_released(graph, tmp_path):
    (tmp_path / "rig.yaml").write_text("cameras: [{name: front}]")
    fusion = graph.add(FusionNode, rig=str(tmp_path / "rig.yaml"))
    states, goals = listen(graph, fusion)
    identities = graph.listen(Identities, "/hpe/identities")
    camera = graph.spin(rclpy.create_node("camera", context=graph.context, namespace="/hpe/front"))
    outputs, _ = make_outputs(RosPorts(camera), OutputSettings())
    until(lambda: camera.count_subscribers("/hpe/front/people") and camera.count_subscribers("/hpe/front/identities"))
    frames, start = iter(watch(lambda t: [body(3, 0, **(RAISED if t < 2.5 else {}))], 6, rate=1 / STEP)), graph.now()

    def after(seconds, confidence):
        for moment, _, people in itertools.islice(frames, round(seconds / STEP)):
            header = OutputHeader(start + round(moment * 1e9), "odom", "optical", True)
            people = replace(people, identity_confidences=np.full(len(people), confidence))
            for output in outputs:
                output.publish(Result(people, header, CAMERA), OutputSettings())
            state = at(states, header.stamp)
        return state

    assert after(3.5, 1.0).state == FollowState.FOLLOWING
    unsure = after(0.5, 0.4)
    assert (unsure.state, unsure.confidence) == (FollowState.UNSURE, pytest.approx(0.4))
    assert stamp_of(unsure.last_seen) < stamp_of(unsure)
    assert list(at(identities, stamp_of(unsure)).ids) == [unsure.id]
    assert after(0.5, np.nan).state == FollowState.UNSURE
    assert place(at(goals, stamp_of(after(0.5, 1.0)))) == pytest.approx((3, 0, 0), abs=0.3)
    assert graph.call(Trigger, "/hpe/fusion/release_follow", Trigger.Request()).success
    after(0.5, 1.0)
    assert phases(states) == ["idle", "following", "unsure", "following", "idle"]
    assert_goals_only_while_following(states, goals)


def test_a_written_bag_holds_the_state_and_the_goals(tmp_path):
    detector, lines = Detector(sigma=0.005), []
    for index in range(50):
        found = detector([body(3, 0, **RAISED)] if index < 30 else [], mount())
        people = [{"keypoints": keypoints.tolist(), "score": 0.9} for keypoints in found.keypoints]
        lines.append({"stamp": 1 + index * STEP, "image_size": [CAMERA.width, CAMERA.height], "people": people})
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert main(["run", str(tmp_path / "in.jsonl"), "--bag", str(tmp_path / "out")]) == 0
    with Reader(tmp_path / "out") as reader:
        stored = [(connection.topic, bytes(data)) for connection, _, data in reader.messages()]
    states, goals, identities = (
        [deserialize_message(data, kind) for topic, data in stored if topic == f"/hpe/{name}"]
        for kind, name in ((FollowState, "follow_state"), (PoseStamped, "follow"), (Identities, "identities"))
    )
    assert (len(states), phases(states)) == (50, ["idle", "following", "lost"])
    assert states[-1].last_seen == at(goals, stamp_of(states[29]))
    assert list(identities[29].ids) == [states[29].id]
    assert_goals_only_while_following(states, goals)


def test_the_example_follows_someone_through_a_turn_away_and_back(graph):
    """He calls, turns his back and walks off. The robot is then swung away for 7 s, and turns back."""
    robot = Robot(graph)
    states, goals = listen(graph, graph.pose_node)
    commands = graph.listen(Twist, "/hpe/cmd_vel")
    graph.start("follow_person.py")
    until(lambda: commands and graph.pose_node.count_subscribers("/hpe/follow_state") == 2)

    def go(seconds, leader, swing=None):
        for moment in np.arange(0, seconds - STEP / 2, STEP):
            heard = len(commands)
            stranger = body(9, 3, 200, **RAISED)
            state = at(states, stamp_of(robot.see([leader(moment), stranger])))
            until(lambda: len(commands) > heard)  # noqa: B023
            robot.drive(*((commands[-1].linear.x, commands[-1].angular.z) if swing is None else (0, swing)))
        return state

    assert go(1, lambda _: body(3, 0)).state == FollowState.IDLE
    assert (robot.x, robot.yaw) == (0, 0)
    chosen = go(2.5, lambda _: body(3, 0, **RAISED)).id
    go(1, lambda t: body(3, 0, 180 - 180 * t))
    go(4, lambda t: walker((3, 0), (0.8, -0.25), t))
    go(1, lambda t: body(6.2, -1, 180 * t))
    assert phases(states) == ["idle", "following"]
    assert robot.x > 3

    go(2, lambda _: body(6.2, -1), swing=1.0)
    assert go(5, lambda _: body(6.2, -1), swing=0.0).state == FollowState.LOST
    state = go(6, lambda t: walker((6.2, -1), (0.1, -0.2), t))
    assert (state.state, state.id) == (FollowState.FOLLOWING, chosen)
    x, y = 6.8 - robot.x, -2.2 - robot.y
    assert np.hypot(x, y) == pytest.approx(2, abs=0.5)
    assert robot.yaw == pytest.approx(np.arctan2(y, x), abs=0.2)
    assert_goals_only_while_following(states, goals)
    until(lambda: commands[-1] == Twist())  # the images have stopped
