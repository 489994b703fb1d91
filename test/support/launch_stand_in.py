"""Stands in for ROS's `launch` and `launch_ros`, which no registry has, and records what would be started.

It keeps their rules of scope: an include has none, a value that exists wins over a default, and a group has one.
"""

import logging
import runpy
import sys
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest.mock import patch

FOLDER = Path(__file__).parents[2] / "launch"


@dataclass
class Context:
    argv: list
    launch_configurations: dict = field(default_factory=dict)
    declared: dict = field(default_factory=dict)  # descriptions, by name
    nodes: list = field(default_factory=list)

    def run(self, actions):
        for action in actions:
            action(self)

    def only(self, executable):
        [node] = [node for node in self.nodes if node.executable == executable]
        return node


def launch(*actions, **typed):
    """As `ros2 launch`, of a file with these actions, with `typed` as its command line."""
    context = Context([f"{name}:={value}" for name, value in typed.items()], dict(typed))
    context.run(actions)
    return context


def include(file, **arguments):
    """Includes one of the package's launch files."""

    def action(context):
        context.launch_configurations.update(arguments)
        context.run(_load(file))

    return action


def declare(name, *, default_value, description=""):
    def action(context):
        context.declared[name] = description
        context.launch_configurations.setdefault(name, default_value)

    return action


def group(actions, *, scoped=True):
    def action(context):
        outer = context.launch_configurations
        context.launch_configurations = dict(outer) if scoped else outer
        context.run(actions)
        context.launch_configurations = outer

    return action


def push_namespace(namespace):
    return lambda context: context.launch_configurations.update(ros_namespace=f"/{namespace}")


def _node(
    *, package, executable, namespace, parameters, arguments, remappings=(), additional_env=None, output=None,
    respawn=False, respawn_delay=None, on_exit=None,
):  # fmt: skip
    def action(context):
        outer = "" if namespace.startswith("/") else context.launch_configurations.get("ros_namespace", "") + "/"
        record = SimpleNamespace(
            package=package,
            executable=executable,
            namespace=outer + namespace,
            files=[entry for entry in parameters if not isinstance(entry, dict)],
            parameters={k: v for entry in parameters if isinstance(entry, dict) for k, v in entry.items()},
            remappings=dict(remappings),
            arguments=arguments,
            environment=additional_env or {},
            respawn=respawn,
            ends_launch=on_exit is not None,
        )
        context.nodes.append(record)

    return action


def _parameter_value(value, *, value_type):
    assert type(value) is value_type
    return value


_MODULES = {
    "launch": {"LaunchDescription": list},
    "launch.actions": {
        "DeclareLaunchArgument": declare,
        "GroupAction": group,
        "OpaqueFunction": lambda *, function: lambda context: context.run(function(context)),
        "Shutdown": object,
    },
    "launch.logging": {"get_logger": logging.getLogger},
    "launch_ros": {},
    "launch_ros.actions": {"Node": _node},
    "launch_ros.parameter_descriptions": {"ParameterValue": _parameter_value},
}


def _load(file):
    import hpe_ros.ros.large_images
    import hpe_ros.ros.launch_plans  # noqa: F401  patch.dict forgets what is imported under it, which NumPy can't bear

    modules = {name: ModuleType(name) for name in _MODULES}
    for name, contents in _MODULES.items():
        vars(modules[name]).update(contents)
    with patch.dict(sys.modules, modules):
        return runpy.run_path(str(FOLDER / file))["generate_launch_description"]()
