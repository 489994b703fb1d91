"""What the launch files share. An argument that is left empty keeps the node's own default."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from hpe_ros.errors import HpeError
from hpe_ros.messages.node_settings import InputSettings, PlayerSettings
from hpe_ros.settings import Settings, declarations, suggestion
from launch import LaunchDescription


def description_of(group: type, name: str) -> str:
    """A setting's own description, for the launch argument that sets it."""
    return next(about.description for declared, _, about in declarations(group) if declared == name)


_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_NEAR_MISS = 0.8  # similarity, 0 to 1; lower catches more typos, and refuses more of another file's arguments
_POSE_ARGUMENTS = {
    name: ("", f"{about.description} Default: {default}.")
    for group in (Settings, InputSettings)
    for name, default, about in declarations(group)
    if name in ("model", "profile", "runtime", "fixed_frame", "base_frame")
}
_COMMON_ARGUMENTS = {
    **_POSE_ARGUMENTS,
    "namespace": ("hpe", "Of the nodes and their topics."),
    "params_file": ("", "A ROS parameter file. The arguments above override it."),
    "rviz": ("false", "Also start RViz."),
    "use_sim_time": ("", "Follow /clock."),
}


class Arguments:
    """The values of a launch's arguments, and the nodes that they describe."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> str:
        return self._values.get(name, "")

    def is_true(self, name: str) -> bool:
        """Reads a switch. An empty one is false."""
        if self[name].lower() not in ("true", "1", "false", "0", ""):
            raise HpeError(f"{name} must be true or false, not {self[name]!r}.")
        return self[name].lower() in ("true", "1")

    @property
    def pose_parameters(self) -> dict[str, str]:
        """The pose node's parameters that were given as arguments."""
        return {name: self[name] for name in _POSE_ARGUMENTS if self[name]}

    def node(
        self,
        executable: str,
        texts: dict[str, str],
        below: str | None = "",
        remappings: dict[str, str] | None = None,
        words: list[str] | None = None,
    ) -> Node:
        """One of this package's nodes, with `texts` as string parameters and `words` as its command line.

        It goes in the namespace, or `below` it; None leaves that to the program.
        """
        # Launch would read a value such as 0 or "a: b" as YAML.
        parameters: list[Any] = [{name: ParameterValue(text, value_type=str) for name, text in texts.items()}]
        if self["use_sim_time"]:
            parameters[0]["use_sim_time"] = self.is_true("use_sim_time")
        if self["params_file"]:
            file = Path(self["params_file"]).expanduser()
            if not file.is_file():
                raise HpeError(f"The params_file {file} does not exist.")
            parameters.insert(0, file)
        environment = None
        if executable == "camera_node" and os.environ.keys().isdisjoint(_PROFILE_VARIABLES):
            environment = {_PROFILE_VARIABLES[0]: _shared("config/fastdds_large_images.xml")}
        namespace = None
        if below is not None:
            namespace = "/".join(part for part in (self["namespace"].rstrip("/"), below) if part)
        return Node(
            package="hpe_ros",
            executable=executable,
            namespace=namespace or None,
            parameters=[entry for entry in parameters if entry],
            remappings=[(name, topic) for name, topic in (remappings or {}).items() if topic],
            arguments=words,
            additional_env=environment,
            output="screen",
            # A played file is no use alone. A live camera's launch may be part of the robot's, which must go on.
            on_exit=Shutdown() if self["source"] else None,
        )

    def rviz(self) -> Node:
        """RViz, in the frame that people will be published in."""
        frame = self["fixed_frame"] or (PlayerSettings.frame_id if self["source"] else InputSettings.fixed_frame)
        return Node(
            package="rviz2",
            executable="rviz2",
            namespace=self["namespace"] or None,
            arguments=["-d", _shared("resource/people.rviz"), "-f", frame],
            parameters=[{"use_sim_time": self.is_true("use_sim_time")}],
        )


def describe(own: Mapping[str, tuple[str | None, str]], nodes: Callable[[Arguments], list]) -> LaunchDescription:
    """A launch of `nodes`. `own` adds arguments, each as (default, description); a default of None requires one."""
    declared = {**own, **_COMMON_ARGUMENTS}

    def start(context: Any) -> list:
        arguments = Arguments(dict(context.launch_configurations))
        # Launch takes any name. A file that includes this one brings its own, so only near misses are refused.
        for word in context.argv:
            name = word.partition(":=")[0]
            if name not in declared and (hint := suggestion(name, declared, cutoff=_NEAR_MISS)):
                raise HpeError(f"There is no launch argument {name}.{hint}")
        return nodes(arguments) + ([arguments.rviz()] if arguments.is_true("rviz") else [])

    actions = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in declared.items()
    ]
    return LaunchDescription([*actions, OpaqueFunction(function=start)])


def _shared(name: str) -> str:
    return f"{get_package_share_directory('hpe_ros')}/{name}"
