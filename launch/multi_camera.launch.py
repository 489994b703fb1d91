"""Several cameras, one list of people: ros2 launch hpe_ros multi_camera.launch.py rig:=rig.yaml"""

from pathlib import Path

from hpe_ros.io.rig_file import read_rig
from hpe_ros.ros.launching import Arguments, describe
from launch import LaunchDescription

ARGUMENTS = {"rig": (None, "The rig file.")}


def nodes(arguments: Arguments) -> list:
    rig = Path(arguments["rig"]).expanduser().absolute()
    cameras, started = read_rig(rig), [arguments.node("fusion_node", {"rig": str(rig)})]
    if any(camera.source or camera.topic for camera in cameras):
        words = [str(rig), f"--namespace={arguments['namespace']}"]
        started.append(arguments.node("shared_pose_node", arguments.pose_parameters, None, words=words))
    return started + [
        arguments.node(
            "camera_node",
            {"source": camera.source, "frame_id": f"{camera.name}_optical_frame"},
            f"{camera.name}/camera",
        )
        for camera in cameras
        if camera.source
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, nodes)
