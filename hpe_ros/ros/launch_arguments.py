"""Launch arguments, from the declarations of settings. It imports nothing of ROS."""

from collections.abc import Collection, Mapping
from typing import Any

from hpe_ros.errors import HpeError
from hpe_ros.settings import declarations

_SWITCHES = {"true": True, "1": True, "false": False, "0": False}
_EMPTY = ("''", '""')  # `ros2 launch` refuses name:= with nothing after it


def described(*groups: type, without: Collection[str] = ()) -> dict[str, str]:
    """A description of each setting in `groups`, by name, for `ros2 launch --show-args`."""
    descriptions = {}
    for group in groups:
        for name, default, about in declarations(group):
            allowed = f" Allowed: {about.allowed}." if about.allowed else ""
            shown = str(default).lower() if isinstance(default, bool) else default
            descriptions[name] = about.description + allowed + (f" Default: {shown}." if shown != "" else "")
    return {name: text for name, text in descriptions.items() if name not in without}


class Arguments:
    """The arguments of one launch, as text. An empty one is not given, and leaves a node its own default."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._given = {name: text for name, text in values.items() if text}
        self._read: set[str] = set()

    def __getitem__(self, name: str) -> str:
        self._read.add(name)
        text = self._given.get(name, "")
        return "" if text in _EMPTY else text

    def __contains__(self, name: str) -> bool:
        return name in self._given

    def is_true(self, name: str) -> bool:
        """Reads a switch. One that is not given is false."""
        return name in self and self._parse(name, bool)

    def parameters(self, *groups: type) -> dict[str, Any]:
        """The settings of `groups` that were given, in their own types. Raises for a value that a node would refuse."""
        parameters: dict[str, Any] = {}
        for group in groups:
            given = {name: self._parse(name, type(default)) for name, default, _ in declarations(group) if name in self}
            group(**given)
            parameters |= given
        return parameters

    def unused(self) -> list[str]:
        """Those that were given, and that nothing has read."""
        return sorted(self._given.keys() - self._read)

    def _parse(self, name: str, kind: type) -> Any:
        text = self[name]
        try:
            return _SWITCHES[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError):
            wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
            raise HpeError(f"{name} must be {wanted}, not {text!r}.") from None
