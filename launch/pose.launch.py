"""One camera: ros2 launch hpe_ros pose.launch.py image:=/camera/color/image_raw"""

from hpe_ros.messages.node_settings import InputSettings, PlayerSettings
from hpe_ros.ros.launching import Arguments, describe, description_of
from launch import LaunchDescription

ARGUMENTS = {
    "image": ("/camera/color/image_raw", "The image topic, raw or compressed."),
    "camera_info": (
        "",
        "The CameraInfo topic (default: beside the image), or " + description_of(InputSettings, "calibration_file"),
    ),
    "depth": ("", "A depth topic, aligned with the image."),
    "camera_frame": ("", description_of(InputSettings, "camera_frame")),
    "camera_axes": ("", description_of(InputSettings, "camera_axes")),
    "source": ("", f"{description_of(PlayerSettings, 'source')} It is played in place of the image topic."),
}


def nodes(arguments: Arguments) -> list:
    info, source = arguments["camera_info"], arguments["source"]
    calibration = {"calibration_file": info} if info.lower().endswith((".yaml", ".yml")) else {}
    topics = {
        "image": "camera/image_raw" if source else arguments["image"],
        "camera_info": "" if calibration else info,
        "depth": arguments["depth"],
    }
    mount = {name: arguments[name] for name in ("camera_frame", "camera_axes") if arguments[name]}
    pose = arguments.node("pose_node", {**arguments.pose_parameters, **calibration, **mount}, remappings=topics)
    if not source:
        return [pose]
    return [pose, arguments.node("camera_node", {"source": source, **calibration}, "camera")]


def generate_launch_description() -> LaunchDescription:
    return describe(ARGUMENTS, nodes)
