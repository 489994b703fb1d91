"""The topics and parameters in the manual of release 0.1.0 still exist, and rclpy reads that release's bag."""

import importlib

import cv2
from rclpy.serialization import deserialize_message
from rosbags.rosbag2 import Reader

from hpe_ros.msg import PersonArray
from hpe_ros.ros.camera_node import CameraNode
from hpe_ros.ros.fusion_node import FusionNode
from hpe_ros.ros.people_messages import people_of
from support.graph import until

OUTPUT_TOPICS = {
    "/hpe/people": "hpe_ros/msg/PersonArray",
    "/hpe/events": "hpe_ros/msg/Event",
    "/hpe/markers": "visualization_msgs/msg/MarkerArray",
    "/hpe/obstacles": "sensor_msgs/msg/PointCloud2",
    "/hpe/obstacles_clearing": "sensor_msgs/msg/PointCloud2",
    "/hpe/follow": "geometry_msgs/msg/PoseStamped",
    "/hpe/social_people": "people_msgs/msg/People",
    "/hpe/tracked_objects": "autoware_perception_msgs/msg/TrackedObjects",
    "/humans/bodies/tracked": "hri_msgs/msg/IdsList",
    "/tf": "tf2_msgs/msg/TFMessage",
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
}
BODY_TOPICS = {
    "roi": "hri_msgs/msg/NormalizedRegionOfInterest2D",
    "cropped": "sensor_msgs/msg/Image",
    "skeleton2d": "hri_msgs/msg/Skeleton2D",
    "joint_states": "sensor_msgs/msg/JointState",
    "posture": "hri_msgs/msg/BodyPosture",
    "gesture": "hri_msgs/msg/Gesture",
    "urdf": "std_msgs/msg/String",
}
OUTPUT_PARAMETERS = "link_frames obstacle_horizon follow_id people_msgs autoware ros4hri autostart"
POSE_PARAMETERS = (
    "model runtime precision threads profile min_score max_people coast_time lifter person_height "
    "fixed_frame base_frame calibration_file camera_pose transform_timeout rectification require_calibration "
    f"rotation check_camera {OUTPUT_PARAMETERS}"
)
FUSION_PARAMETERS = f"rig coast_time {OUTPUT_PARAMETERS}"
CAMERA_PARAMETERS = "source calibration_file frame_id loop speed publish_clock wait_for_subscriber"
ALL_OUTPUTS = {"people_msgs": True, "autoware": True, "ros4hri": True}


def missing_parameters(node, names):
    return [name for name in names.split() if not node.has_parameter(name)]


def missing_topics(node, topics):
    published = dict(node.get_publisher_names_and_types_by_node(node.get_name(), node.get_namespace()))
    return [topic for topic, kind in topics.items() if published.get(topic) != [kind]]


def test_the_pose_nodes_topics_and_parameters(graph):
    graph.add_scripted(**ALL_OUTPUTS)
    assert missing_parameters(graph.pose_node, POSE_PARAMETERS) == []
    graph.stream(lambda: graph.people and graph.people[-1].people)
    name = graph.people[-1].people[0].name
    topics = {f"/humans/bodies/{name}/{topic}": kind for topic, kind in BODY_TOPICS.items()}
    topics |= OUTPUT_TOPICS | {"/hpe/overlay": "sensor_msgs/msg/Image"}
    graph.stream(lambda: not missing_topics(graph.pose_node, topics))


def test_the_fusion_nodes_topics_and_parameters(graph, tmp_path):
    (tmp_path / "rig.yaml").write_text("cameras: [{name: front}, {name: rear}]")
    node = graph.add(FusionNode, rig=str(tmp_path / "rig.yaml"), **ALL_OUTPUTS)
    assert missing_parameters(node, FUSION_PARAMETERS) == []
    until(lambda: not missing_topics(node, OUTPUT_TOPICS))
    until(lambda: node.count_subscribers("/hpe/front/people"))


def test_the_camera_nodes_parameters(graph, tmp_path):
    cv2.imwrite(str(tmp_path / "image.png"), graph.noise())
    node = graph.add(CameraNode, source=str(tmp_path / "image.png"))
    assert missing_parameters(node, CAMERA_PARAMETERS) == []


def test_rclpy_reads_every_message_in_the_released_bag(released):
    messages = []
    with Reader(released / "bag") as bag:
        for connection, _, raw in bag.messages():
            package, _, name = connection.msgtype.split("/")
            messages.append(deserialize_message(raw, getattr(importlib.import_module(f"{package}.msg"), name)))
    assert len(messages) == 158
    frames = [people_of(message) for message in messages if isinstance(message, PersonArray)]
    assert len(frames) == 30
    assert frames[2].ids.tolist() == [1, 2]
    assert frames[2].positions[0].round(3).tolist() == [-1.092, -0.977, 6.796]
