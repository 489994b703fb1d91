"""Which processes each launch file starts, and with what. It imports nothing of ROS."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hpe_ros.errors import HpeError
from hpe_ros.io.rig_file import read_rig
from hpe_ros.messages.node_settings import (
    FusionSettings,
    InputSettings,
    LifecycleSettings,
    OutputSettings,
    PlayerSettings,
)
from hpe_ros.ros.launch_arguments import Arguments, described
from hpe_ros.settings import Settings, declarations

RVIZ = "rviz2"
# One value can't serve all of a rig's cameras.
PER_CAMERA = ("source", "topic", "calibration_file", "camera_pose", "ignore_mask", "camera_frame", "frame_id")


@dataclass(frozen=True)
class Process:
    """One program to start."""

    executable: str
    namespace: str  # absolute
    parameters: dict[str, Any] = field(default_factory=dict)
    remappings: dict[str, str] = field(default_factory=dict)
    words: tuple[str, ...] = ()  # its own command line
    finishes: bool = False  # whether it ends by itself, when its work is done


@dataclass(frozen=True)
class Plan:
    """A launch file: its arguments' descriptions, and its processes for given arguments and an absolute namespace."""

    arguments: dict[str, str]
    processes: Callable[[Arguments, str], list[Process]]


def _one_camera(arguments: Arguments, namespace: str) -> list[Process]:
    info, source = arguments["camera_info"], arguments["source"]
    calibration = {"calibration_file": info} if info.lower().endswith((".yaml", ".yml")) else {}
    topics = {
        "image": "camera/image_raw" if source else arguments["image"],
        "camera_info": "" if calibration else info,
        "depth": arguments["depth"],
    }
    parameters = arguments.parameters(Settings, InputSettings, OutputSettings, LifecycleSettings) | calibration
    processes = []
    if arguments.is_true("rviz"):
        # Only the node can tell whether people will be in the fixed frame, or in an optical frame with z forward.
        own_view = "_".join([*filter(None, namespace.split("/")), "view"])
        parameters["view_frame"] = parameters.get("view_frame") or own_view
        processes.append(Process(RVIZ, namespace, words=("-f", parameters["view_frame"])))
    if source:
        processes.append(_player(arguments, namespace, calibration))
    remappings = {name: topic for name, topic in topics.items() if topic}
    return [Process("pose_node", namespace, parameters, remappings), *processes]


def _rig(arguments: Arguments, namespace: str) -> list[Process]:
    if not arguments["rig"]:
        raise HpeError("Name the rig file, as in rig:=rig.yaml.")
    rig = Path(arguments["rig"]).expanduser().absolute()
    cameras = read_rig(rig)
    # Outputs are the fusion node's alone. ROS4HRI's topics, for one, must have a single publisher.
    parameters = arguments.parameters(FusionSettings, OutputSettings, LifecycleSettings) | {"rig": str(rig)}
    processes = [Process("fusion_node", namespace, parameters)]
    if any(camera.source or camera.topic for camera in cameras):
        parameters = arguments.parameters(Settings, InputSettings, LifecycleSettings)
        words = (str(rig), f"--namespace={namespace}")
        processes.append(Process("shared_pose_node", namespace, parameters, words=words))
    for camera in cameras:
        if camera.source:
            own = {"source": camera.source, "topic": camera.topic, "frame_id": f"{camera.name}_optical_frame"}
            processes.append(_player(arguments, below(namespace, camera.name), own))
    if arguments.is_true("rviz"):
        processes.append(Process(RVIZ, namespace, words=("-f", arguments["fixed_frame"] or InputSettings.fixed_frame)))
    return processes


def _player(arguments: Arguments, namespace: str, own: dict[str, str]) -> Process:
    parameters = arguments.parameters(PlayerSettings) | own
    return Process("camera_node", below(namespace, "camera"), parameters, finishes=not parameters.get("loop", True))


def below(parent: str, namespace: str) -> str:
    """The absolute name of a namespace, which may be relative to `parent`."""
    whole = namespace if namespace.startswith("/") else f"{parent}/{namespace}"
    return "/" + "/".join(filter(None, whole.split("/")))


_COMMON = {
    "namespace": "Of the nodes and their topics.",
    "params_file": "A ROS parameter file. The other arguments override it.",
    "rviz": "Also start RViz. Default: false.",
    "respawn": "Start a node again when it has ended. Default: false.",
    "use_sim_time": "Follow /clock. Default: false.",
}
_GROUPS = (Settings, InputSettings, OutputSettings, LifecycleSettings, PlayerSettings)
_TOPICS = {
    "image": "The image topic, raw or compressed. Default: /camera/color/image_raw, or else the only colour camera.",
    "camera_info": "The CameraInfo topic, or a calibration file ending in .yaml. Default: beside the image.",
    "depth": "A depth topic, aligned with the image.",
}
_PLAYED = next(about for name, _, about in declarations(PlayerSettings) if name == "source")
_SOURCE = {"source": f"{_PLAYED.description} It is played in place of the image topic."}

ONE_CAMERA = Plan(_TOPICS | _SOURCE | _COMMON | described(*_GROUPS, without=_SOURCE), _one_camera)
RIG = Plan(described(FusionSettings) | _COMMON | described(*_GROUPS, without=PER_CAMERA), _rig)
