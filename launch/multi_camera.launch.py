"""Several cameras, one list of people: ros2 launch hpe_ros multi_camera.launch.py rig:=rig.yaml"""

from hpe_ros.ros.launch_plans import RIG
from hpe_ros.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(RIG)
