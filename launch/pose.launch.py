"""One camera: ros2 launch hpe_ros pose.launch.py image:=/camera/color/image_raw"""

from hpe_ros.ros.launching import Arguments, describe
from launch import LaunchDescription

ARGUMENTS = {
    "image": ("/camera/color/image_raw", "The image topic, raw or compressed."),
    "camera_info": ("", "The CameraInfo topic, or a calibration file. Default: the topic beside the image."),
    "depth": ("", "A depth topic, aligned with the image."),
    "source": ("", "A video, a folder of images, a device or `sample`, in place of a topic."),
}


def nodes(arguments: Arguments) -> list:
    info, source = arguments["camera_info"], arguments["source"]
    calibration = {"calibration_file": info} if info.lower().endswith((".yaml", ".yml")) else {}
    topics = {
        "image": "camera/image_raw" if source else arguments["image"],
        "camera_info": "" if calibration else info,
        "depth": arguments["depth"],
    }
    pose = arguments.node("pose_node", {**arguments.pose_parameters, **calibration}, remappings=topics)
    return [pose, arguments.node("camera_node", {"source": source, **calibration}, "camera")] if source else [pose]


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, nodes)
