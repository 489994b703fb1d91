"""A pose node for each of a rig's cameras, in one process, with one loaded model."""

import argparse
import sys
from pathlib import Path

from rclpy.parameter import Parameter
from rclpy.utilities import remove_ros_args

from hpe_ros.detect.sharing import SharedLoader
from hpe_ros.io.rig_file import RigCamera, read_rig
from hpe_ros.ros.launch_plans import below
from hpe_ros.ros.pose_node import PoseNode
from hpe_ros.ros.process import run_nodes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rig", type=Path)
    parser.add_argument("--namespace", default="hpe", help="each camera's node goes in NAMESPACE/<name>")
    options = parser.parse_args(remove_ros_args(sys.argv)[1:])
    loader = SharedLoader()

    def node(camera: RigCamera) -> PoseNode:
        # With a source, `topic` is the one to read from that bag, and a camera node plays it.
        image = "camera/image_raw" if camera.source else camera.topic
        # As a rule of the node's own, the namespace wins over the one that launch gives the whole process.
        rules = [f"__ns:={below(options.namespace, camera.name)}", f"image:={image}"]
        if camera.depth_topic:
            rules.append(f"depth:={camera.depth_topic}")
        files = {
            "calibration_file": camera.camera_info,
            "camera_pose": camera.camera_pose,
            "ignore_mask": camera.ignore_mask,
        }
        return PoseNode(
            loader,
            cli_args=["--ros-args", *(word for rule in rules for word in ("-r", rule))],
            parameter_overrides=[Parameter(name, value=file) for name, file in files.items() if file],
        )

    return run_nodes(lambda: [node(camera) for camera in read_rig(options.rig) if camera.source or camera.topic])
