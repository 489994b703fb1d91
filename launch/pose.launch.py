"""One camera: ros2 launch hpe_ros pose.launch.py image:=/camera/camera/color/image_raw"""

from hpe_ros.ros.launch_plans import ONE_CAMERA
from hpe_ros.ros.launching import describe
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return describe(ONE_CAMERA)
