"""ROS parameters, from the declarations of settings."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from hpe_ros.errors import HpeError
from hpe_ros.messages.node_settings import NODE_GROUPS
from hpe_ros.settings import Declaration, Settings, declarations, suggestion

Group = TypeVar("Group")
_OF_ANY_NODE = {name for group in (Settings, *NODE_GROUPS) for name, _, _ in declarations(group)}
_NEAR_MISS = 0.7  # similarity, 0 to 1; lower catches more typos, and takes more of other nodes' parameters for them
_OF_ROS = ("use_sim_time", "start_type_description_service", "qos_overrides.")


class Parameters:
    """A change is checked whole, and only then applied. `in_use` says whether fixed settings are now locked.

    `changed` gets the names that were set, also of those whose value is the same.
    """

    def __init__(
        self,
        node: Node,
        groups: list[type],
        in_use: Callable[[], bool] = lambda: True,
        changed: Callable[[set[str]], None] = lambda _: None,
    ) -> None:
        self._in_use, self._changed = in_use, changed
        self._declared = {
            name: (group, default, about) for group in groups for name, default, about in declarations(group)
        }
        given = {name: p.value for name, p in node._parameter_overrides.items() if not name.startswith(_OF_ROS)}
        _warn_of_unknown(node, sorted(given.keys() - self._declared.keys() - _OF_ANY_NODE))
        self._groups = self._with({group: group() for group in groups}, given)
        for name, (group, default, about) in self._declared.items():
            value = getattr(self._groups[group], name)
            node.declare_parameter(name, value, _descriptor(default, about), ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def __getitem__(self, group: type[Group]) -> Group:
        return self._groups[group]

    def _with(self, groups: dict[type, Any], values: dict[str, Any]) -> dict[type, Any]:
        groups = dict(groups)
        for name, value in values.items():
            if name in self._declared:
                group, default, _ = self._declared[name]
                if type(default) is str and type(value) is int:  # YAML reads a device's number as an integer
                    value = str(value)
                groups[group] = replace(groups[group], **{name: value})
        return groups

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            groups = self._with(self._groups, {parameter.name: parameter.value for parameter in parameters})
            for name, (group, _, about) in self._declared.items():
                if (
                    not about.live
                    and self._in_use()
                    and getattr(groups[group], name) != getattr(self._groups[group], name)
                ):
                    raise HpeError(f"{name} can only change while the node is unconfigured.")
        except HpeError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._groups = groups
        self._changed({parameter.name for parameter in parameters})
        return SetParametersResult(successful=True)


def _warn_of_unknown(node: Node, names: list[str]) -> None:
    """Never an error: a file for every node (/**), or launch's SetParameter, holds other nodes' parameters too."""
    hints = {name: suggestion(name, _OF_ANY_NODE, cutoff=_NEAR_MISS) for name in names}
    for name in filter(hints.get, names):
        node.get_logger().warning(f"The parameter {name} is not one of this node's, and is ignored.{hints[name]}")
    if others := [name for name in names if not hints[name]]:
        node.get_logger().warning(f"These parameters are not this node's, and are ignored: {', '.join(others)}.")


def _descriptor(default: Any, about: Declaration) -> ParameterDescriptor:
    # Dynamic typing lets 1 stand for 1.0. The settings check types themselves.
    descriptor = ParameterDescriptor(
        description=about.description, additional_constraints=about.allowed, dynamic_typing=True
    )
    if about.limits and isinstance(default, float):
        descriptor.floating_point_range = [
            FloatingPointRange(from_value=float(about.limits[0]), to_value=float(about.limits[1]))
        ]
    elif about.limits:
        descriptor.integer_range = [
            IntegerRange(from_value=int(about.limits[0]), to_value=int(about.limits[1]), step=1)
        ]
    return descriptor
