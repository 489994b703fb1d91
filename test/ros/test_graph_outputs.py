"""Each consumer's messages, over real DDS."""

import importlib
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from ament_index_python.packages import get_package_share_directory
from geometry_msgs.msg import PoseStamped, Twist
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image, JointState, PointCloud2
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker, MarkerArray

from hpe_ros.behaviour.events import KINDS
from hpe_ros.behaviour.path import STEP_SECONDS
from hpe_ros.common import links, skeleton
from hpe_ros.common.geometry import Pose
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.messages.person_arrays import people_of
from hpe_ros.messages.transform_tree import TransformTree
from hpe_ros.msg import Event, Person
from hpe_ros.people import GESTURES, POSTURES, RangeSource
from support.graph import LATCHED, position, until
from support.simulation import body, mount, walker

# These packages are optional on a robot.
for package in ("autoware_perception_msgs", "hri_msgs", "people_msgs"):
    pytest.importorskip(package)

from autoware_perception_msgs.msg import TrackedObjects  # noqa: E402
from hri_msgs.msg import BodyPosture, Gesture, IdsList, NormalizedRegionOfInterest2D, Skeleton2D  # noqa: E402
from people_msgs.msg import People  # noqa: E402

RAISED = ((0.3, 0.6, 0.8), (0.1, 0, 1))


def robot(graph, **parameters):
    graph.send_info()
    graph.send_transform("odom", "base_footprint", Pose.identity())
    graph.send_transform("base_footprint", "optical", mount())
    detector = graph.add_scripted(**parameters)
    graph.stream(lambda: graph.people and graph.people[-1].has_base and graph.people[-1].in_fixed_frame)
    return detector


def play(graph, detector, scene, seconds):
    """In step with the node, so that the test doesn't depend on the computer's speed."""
    graph.catch_up()
    start = max(graph.now(), stamp_of(graph.people[-1]) + 10**8)
    for moment in np.arange(0, seconds, 0.05):
        detector.bodies = scene(moment)
        message = graph.answer(graph.send_image(stamp=start + int(moment * 1e9)))
    return message


def matching(heard, message):
    return until(lambda: [entry for entry in heard if stamp_of(entry) == stamp_of(message)])[0]


def points(cloud):
    return np.frombuffer(cloud.data, np.float32).reshape(cloud.width, 3)


def test_the_messages_constants_are_the_librarys():
    groups = {"": skeleton.JOINT_NAMES, "LINK_": links.LINK_NAMES, "POSTURE_": POSTURES, "GESTURE_": GESTURES}
    for prefix, names in groups.items():
        assert [getattr(Person, prefix + name.upper()) for name in names] == list(range(len(names)))
    assert [getattr(Event, kind.upper()) for kind in KINDS] == list(range(len(KINDS)))
    assert all(getattr(Person, f"RANGE_{flag.name}") == flag for flag in RangeSource)
    assert Person.PATH_STEP == STEP_SECONDS


def test_markers_are_valid_for_rviz_and_leave_no_ghosts(graph):
    arrays, detector = graph.listen(MarkerArray, "/hpe/markers"), robot(graph, coast_time=0)
    graph.stream(lambda: arrays)
    pointing = body(5, 1.5, right=((0.6, 0.7, -0.4),) * 2)
    play(graph, detector, lambda t: [walker((5, -2), (0, 1), t), pointing], 1.5)
    last = play(graph, detector, lambda _: [], 0.3)
    until(lambda: not arrays[-1].markers)
    shown, spaces = set(), set()
    for marker in (marker for array in arrays for marker in array.markers):
        key, turn = (marker.ns, marker.id), marker.pose.orientation
        assert marker.header.frame_id == last.header.frame_id
        if marker.action == Marker.DELETE:
            shown.remove(key)
            continue
        shown.add(key)
        spaces.add(marker.ns)
        assert np.linalg.norm([turn.x, turn.y, turn.z, turn.w]) == pytest.approx(1)
        assert marker.lifetime.sec >= 1
        assert marker.type != Marker.LINE_LIST or (marker.points and len(marker.points) % 2 == 0)
        assert len(marker.colors) in (0, len(marker.points))
    assert spaces == {"skeleton", "body", "label", "uncertainty", "velocity", "path", "pointing"}
    assert not shown


def test_the_obstacle_cloud_suits_the_shipped_nav2_settings(graph):
    with open(get_package_share_directory("hpe_ros") + "/config/nav2.yaml") as file:
        settings = yaml.safe_load(file)
    monitor, layer = (
        settings["collision_monitor"]["ros__parameters"],
        settings["local_costmap"]["local_costmap"]["ros__parameters"]["people_layer"],
    )
    clouds, rings = (
        graph.listen(PointCloud2, layer[source]["topic"]) for source in layer["observation_sources"].split()
    )
    detector = robot(graph, coast_time=0)
    graph.stream(lambda: clouds and rings)
    message = play(graph, detector, lambda t: [walker((4, -2), (0, 1.4), t)], 1.5)
    marks, here = points(matching(clouds, message)), position(message.people[0])
    band = marks[(marks[:, 2] > monitor["people"]["min_height"]) & (marks[:, 2] < monitor["people"]["max_height"])]
    for spot in (here[:2], here[:2] + (0, 0.6)):  # the person, and where they are about to be
        assert (np.linalg.norm(band[:, :2] - spot, axis=1) < 0.2).sum() >= 6
    assert np.abs(marks[:, :2] - here[:2]).max() < 1.2
    assert 1.4 < marks[:, 2].max() < layer["people"]["max_obstacle_height"]

    # No trails: rays to the clearing cloud cross every cell that can be marked.
    ends, reach = points(matching(rings, message))[:, :2], layer["people"]["obstacle_max_range"]
    crossed = np.zeros((401, 401), bool)
    crossed[tuple(np.round(np.linspace(0, 1, 201)[:, None, None] * ends / 0.05 + 200).astype(int).T)] = True
    assert crossed[np.hypot(*np.mgrid[-200:201, -200:201]) * 0.05 <= reach].all()
    assert matching(clouds, play(graph, detector, lambda _: [], 0.2)).width == 0


def test_autoware_and_people_msgs(graph):
    tracked, social = graph.listen(TrackedObjects, "/hpe/tracked_objects"), graph.listen(People, "/hpe/social_people")
    detector = robot(graph, autoware=True, people_msgs=True, coast_time=0)
    graph.stream(lambda: tracked and social)
    message = play(graph, detector, lambda t: [walker((6, -3), (0, 1.2), t)], 2)
    (pedestrian,), (entry,) = matching(tracked, message).objects, matching(social, message).people
    pose, twist, size = (
        pedestrian.kinematics.pose_with_covariance,
        pedestrian.kinematics.twist_with_covariance.twist,
        pedestrian.shape.dimensions,
    )
    assert (
        pedestrian.classification[0].label,
        pedestrian.shape.type,
        pedestrian.kinematics.orientation_availability,
    ) == (7, 1, 2)
    assert (size.z, pose.pose.position.z) == pytest.approx((1.72, 0.86), abs=0.12)
    assert 0.5 <= size.x == size.y < 1.2
    assert (twist.linear.x, twist.linear.y) == pytest.approx((1.2, 0), abs=0.35)  # along the person's own axes
    assert (pose.pose.orientation.z, pose.pose.orientation.w) == pytest.approx((0.707, 0.707), abs=0.1)
    assert (
        bytes(pedestrian.object_id.uuid)
        == bytes(tracked[-10].objects[0].object_id.uuid)
        != bytes(tracked[0].objects[0].object_id.uuid)
    )
    assert entry.name == message.people[0].name
    assert (entry.position.x, entry.position.z, entry.velocity.y) == pytest.approx((6, 0, 1.2), abs=0.3)


def test_ros4hri_topics_urdf_and_link_frames_agree_with_the_skeleton(graph):
    ids, transforms = graph.listen(IdsList, "/humans/bodies/tracked"), graph.listen(TFMessage, "/tf")
    detector = robot(graph, ros4hri=True, coast_time=0)
    detector.bodies = [body(4, 0.5, left=RAISED)]
    graph.more_people(20)
    (name,) = graph.stream(lambda: ids and ids[-1].ids)
    kinds = {
        "roi": NormalizedRegionOfInterest2D,
        "cropped": Image,
        "skeleton2d": Skeleton2D,
        "joint_states": JointState,
        "posture": BodyPosture,
        "gesture": Gesture,
    }
    heard = {topic: graph.listen(kind, f"/humans/bodies/{name}/{topic}") for topic, kind in kinds.items()}
    urdfs = graph.listen(String, f"/humans/bodies/{name}/urdf", LATCHED)
    graph.stream(lambda: urdfs and all(heard.values()))
    message = play(graph, detector, lambda _: detector.bodies, 0.2)
    people, last = people_of(message), {topic: matching(entries, message) for topic, entries in heard.items()}
    assert (last["posture"].posture, last["gesture"].gesture) == (BodyPosture.STANDING, Gesture.LEFT_HAND_RAISED)
    wrist = last["skeleton2d"].skeleton[7]
    assert (wrist.x * 320, wrist.y * 180) == pytest.approx(people.keypoints[0, skeleton.LEFT_WRIST, :2], abs=0.01)
    assert 0 < last["roi"].xmin < wrist.x < last["roi"].xmax < 1
    assert last["cropped"].height > last["cropped"].width > 10

    tree = TransformTree()
    for entry in until(
        lambda: (found := [m for m in transforms if stamp_of(m.transforms[0]) == stamp_of(message)])[1:] and found
    ):
        for transform in entry.transforms:
            tree.add(transform, static=False)
    angles = dict(zip(last["joint_states"].name, last["joint_states"].position, strict=True))
    joints = {joint.find("child").get("link"): joint for joint in ElementTree.fromstring(urdfs[-1].data).iter("joint")}
    assert len(angles) == sum(joint.get("name") in angles for joint in joints.values()) == 20

    def by_urdf(link):
        if link not in joints:
            return tree.lookup("odom", link, stamp_of(message))
        joint, axis = joints[link], joints[link].find("axis")
        turn = Rotation.from_rotvec(
            np.zeros(3) if axis is None else np.array(axis.get("xyz").split(), float) * angles[joint.get("name")]
        )
        return by_urdf(joint.find("parent").get("link")) @ Pose(
            turn.as_matrix(), np.array(joint.find("origin").get("xyz").split(), float)
        )

    for link, joint in (("l_wrist", skeleton.LEFT_WRIST), ("r_ankle", skeleton.RIGHT_ANKLE)):
        assert tree.lookup("odom", f"{link}_{name}", stamp_of(message)).translation == pytest.approx(
            people.joints[0, joint], abs=1e-5
        )
        assert by_urdf(f"{link}_{name}").translation == pytest.approx(people.joints[0, joint], abs=0.1)
    play(graph, detector, lambda _: [], 1.3)
    until(lambda: not ids[-1].ids and not graph.node.count_publishers(f"/humans/bodies/{name}/roi"))


def test_a_missing_message_package_is_named_only_when_its_output_is_on(graph, monkeypatch):
    monkeypatch.setitem(sys.modules, "hri_msgs.msg", None)
    with pytest.raises(ImportError):
        importlib.import_module("hri_msgs.msg")
    robot(graph)
    graph.add_scripted(namespace="/other", ros4hri=True)
    assert "ROS package hri_msgs" in str(graph.pose_node.fatal)


def test_a_raised_hand_is_an_event_and_chooses_whom_to_follow(graph):
    events, follows = graph.listen(Event, "/hpe/events"), graph.listen(PoseStamped, "/hpe/follow")
    detector = robot(graph)
    until(lambda: graph.pose_node.count_subscribers("/hpe/follow") and graph.node.count_publishers("/hpe/events"))
    graph.more_people(10)
    assert not follows
    message = play(
        graph,
        detector,
        lambda t: [body(4, 0.5), body(5, -1.5, 165, **({"right": RAISED} if 0.5 < t < 2.7 else {}))],
        3.5,
    )
    until(lambda: Event.GESTURE_ENDED in [event.kind for event in events])
    assert [(event.kind, event.gesture) for event in events if event.id == message.people[1].id] == [
        (Event.APPEARED, Event.NO_GESTURE),
        (Event.GESTURE_STARTED, Person.GESTURE_RIGHT_HAND_RAISED),
        (Event.GESTURE_ENDED, Person.GESTURE_RIGHT_HAND_RAISED),
    ]
    target = matching(follows, message).pose.position
    assert (target.x, target.y, target.z) == pytest.approx((5, -1.5, 0), abs=0.3)


def test_the_example_stops_before_a_pedestrian_crosses(graph):
    commands, detector, drive = graph.listen(Twist, "/hpe/cmd_vel"), robot(graph, coast_time=0), Twist()
    drive.linear.x, detector.bodies = 0.5, [body(4, 2)]
    graph.start("stop_for_crossing.py")
    graph.stream(
        lambda: commands and commands[-1].linear.x == 0.5,
        lambda: (graph.send_image(), graph.publish("/hpe/cmd_vel_in", drive)),
    )

    def approaching(moment):
        graph.publish("/hpe/cmd_vel_in", drive)
        return [walker((2.7, -1.9), (0, 0.8), moment)]

    message = play(graph, detector, approaching, 1.0)
    assert position(message.people[0])[1] < -0.9
    until(lambda: commands[-1].linear.x == 0)  # the answer to the last command, which may be on its way


def test_the_example_sends_a_goal_where_someone_points_and_the_other_prints_them(graph):
    goals, detector = graph.listen(PoseStamped, "/hpe/goal_pose"), robot(graph)
    printer = graph.start("print_people.py")
    sender = graph.start("go_where_pointed.py")
    until(
        lambda: graph.pose_node.count_subscribers("/hpe/people") == 3 and graph.node.count_publishers("/hpe/goal_pose")
    )
    detector.bodies = [body(4, 0.5, left=((0, 1, -0.7),) * 2)]
    graph.stream(lambda: goals)
    assert (goals[0].header.frame_id, stamp_of(goals[0])) == ("odom", 0)
    assert (goals[0].pose.position.x, goals[0].pose.position.y) == pytest.approx((4, -1.7), abs=0.7)
    assert " odom geometry_msgs.msg.Point(x=" in printer.stdout.readline()
    graph.interrupt(printer)
    graph.interrupt(sender)
