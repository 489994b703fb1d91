"""Turns a plan into ROS launch's actions.

An included file has no scope of its own: it reads and writes the same names as the file that includes it.
"""

import os
from collections.abc import Collection
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import yaml
from ament_index_python.packages import get_package_share_directory
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction, Shutdown
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from hpe_ros.errors import HpeError
from hpe_ros.ros.large_images import publisher_environment
from hpe_ros.ros.launch_arguments import Arguments
from hpe_ros.ros.launch_plans import ONE_CAMERA, PER_CAMERA, RIG, RVIZ, Plan, Process, below
from hpe_ros.settings import suggestion
from launch import LaunchDescription

_PREFIX = "hpe_"
_DEFAULTS = {"namespace": "hpe"}
_OF_LAUNCH = ("launch-prefix", "launch-prefix-filter", "emulate_tty", "sigterm_timeout", "sigkill_timeout")
_RESPAWN_SECONDS = 2.0


def describe(plan: Plan) -> LaunchDescription:
    """A launch for the command line."""

    def start(context: Any) -> list:
        typed = [word.partition(":=")[0] for word in context.argv]
        _warn_of_unknown([name for name in typed if name not in _OF_LAUNCH], plan, "")
        return _nodes(plan, context, "")

    return _description(plan.arguments, "", start)


def describe_for_including() -> LaunchDescription:
    """A launch of one camera or a rig, whose arguments have names that no other package uses."""

    def start(context: Any) -> list:
        given = [name for name, value in context.launch_configurations.items() if name.startswith(_PREFIX) and value]
        plan = RIG if _PREFIX + "rig" in given else ONE_CAMERA
        _warn_of_unknown(given, plan, _PREFIX)
        return _nodes(plan, context, _PREFIX)

    return _description(ONE_CAMERA.arguments | RIG.arguments, _PREFIX, start)


def _description(arguments: dict[str, str], prefix: str, start: Any) -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(prefix + name, default_value=_DEFAULTS.get(name, ""), description=text)
        for name, text in arguments.items()
    ]
    # The group keeps the defaults from whatever is included next.
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=start)], scoped=True)])


def _warn_of_unknown(names: Collection[str], plan: Plan, prefix: str) -> None:
    """Never an error, since the name may belong to a file that includes this one."""
    for name in names:
        own = name.removeprefix(prefix)
        if own in PER_CAMERA and own not in plan.arguments:
            _warn(f"{name} is ignored: in a rig it differs by camera. Use the rig file, or a node's own parameters.")
        elif own not in plan.arguments:
            hint = suggestion(name, [prefix + known for known in plan.arguments], cutoff=0.8)
            _warn(f"{name} is not an argument of this launch of hpe_ros, which ignores it.{hint}")


def _warn(message: str) -> None:
    get_logger("hpe_ros").warning(message)


def _nodes(plan: Plan, context: Any, prefix: str) -> list:
    values = context.launch_configurations
    arguments = Arguments({name: values[prefix + name] for name in plan.arguments})
    namespace = below(values.get("ros_namespace", ""), arguments["namespace"])  # PushRosNamespace sets the first
    # A played file is no use alone. But a robot's own launch must go on.
    alone = not prefix and bool(arguments["source"])
    nodes = [_node(process, arguments, alone) for process in plan.processes(arguments, namespace)]
    for name in arguments.unused():
        _warn(f"{prefix}{name} is ignored: with the other arguments, no node has a use for it.")
    return nodes


def _node(process: Process, arguments: Arguments, ends_launch: bool) -> Node:
    # Launch would read a text such as 0 or "a: b" as YAML.
    values = {name: ParameterValue(value, value_type=type(value)) for name, value in process.parameters.items()}
    if "use_sim_time" in arguments:
        values["use_sim_time"] = arguments.is_true("use_sim_time")
    parameters: list[Any] = [values] if values else []
    if process.executable == RVIZ:
        words = ["-d", f"{get_package_share_directory('hpe_ros')}/resource/people.rviz", *process.words]
        return Node(package=RVIZ, executable=RVIZ, namespace=process.namespace, arguments=words, parameters=parameters)
    if arguments["params_file"]:
        file = Path(arguments["params_file"]).expanduser()
        if not file.is_file():
            raise HpeError(f"The params_file {file} does not exist.")
        parameters = [file, *parameters, *_overriding(process.parameters)]
    respawn = arguments.is_true("respawn") and not process.finishes
    return Node(
        package="hpe_ros",
        executable=process.executable,
        namespace=process.namespace,
        parameters=parameters,
        remappings=list(process.remappings.items()),
        arguments=list(process.words),
        additional_env=publisher_environment(os.environ) if process.executable == "camera_node" else None,
        output="screen",
        respawn=respawn,
        respawn_delay=_RESPAWN_SECONDS,
        on_exit=Shutdown() if ends_launch and not respawn else None,
    )


def _overriding(parameters: dict[str, Any]) -> list[Path]:
    """A file whose values win over the user's.

    ROS applies sections in the order in which their names first appear. Launch's own goes under /**, so it loses to
    a user's /hpe/pose that follows their /**. This name also matches every node, and is new.
    """
    if not parameters:
        return []
    with NamedTemporaryFile("w", prefix="launch_params_", delete=False) as file:
        yaml.safe_dump({"/**/*": {"ros__parameters": parameters}}, file)
    return [Path(file.name)]
