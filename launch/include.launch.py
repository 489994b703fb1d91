"""For a robot's own launch file. It has the other two files' arguments, as hpe_image, hpe_rig and so on."""

from hpe_ros.ros.launching import describe_for_including
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe_for_including()
