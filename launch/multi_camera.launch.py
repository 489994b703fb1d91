"""Several cameras, one list of people: ros2 launch hpe_ros multi_camera.launch.py rig:=rig.yaml"""

from pathlib import Path

from hpe_ros.io.rig_file import read_rig
from hpe_ros.messages.node_settings import FusionSettings
from hpe_ros.ros.launching import Arguments, describe, description_of
from launch import LaunchDescription

ARGUMENTS = {"rig": (None, description_of(FusionSettings, "rig"))}


def nodes(arguments: Arguments) -> list:
    rig = Path(arguments["rig"]).expanduser().absolute()
    cameras = read_rig(rig)
    started = [arguments.node("fusion_node", {"rig": str(rig)})]
    if any(camera.source or camera.topic for camera in cameras):
        words = [str(rig), f"--namespace={arguments['namespace']}"]
        started.append(arguments.node("shared_pose_node", arguments.pose_parameters, None, words=words))
    for camera in cameras:
        if camera.source:
            parameters = {"source": camera.source, "frame_id": f"{camera.name}_optical_frame"}
            started.append(arguments.node("camera_node", parameters, f"{camera.name}/camera"))
    return started


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, nodes)
