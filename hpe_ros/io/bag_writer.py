"""Writes the node's own messages to a rosbag2 (MCAP), with no ROS installed."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import Nodetype
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from hpe_ros.frame import Frame
from hpe_ros.io.sinks import Step
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.node_settings import InputSettings, OutputSettings, PlayerSettings
from hpe_ros.messages.outputs.output import Result
from hpe_ros.messages.outputs.outputs import make_outputs

_DEFINITIONS = Path(__file__).parents[1] / "definitions"
_NAMESPACE = "/hpe/"
_LEFT_OUT = ("obstacles_clearing",)  # large, and nothing is learnt from it


class BagSink:
    """Writes each step's outputs under /hpe, as a node with the default settings would publish them."""

    def __init__(self, path: Path) -> None:
        self._ports = _BagPorts(path)
        self._settings = OutputSettings()
        urgent, background = make_outputs(self._ports, self._settings)
        self._outputs = urgent + background

    def add(self, step: Step) -> None:
        frame = step.frame
        header = step.header or _default_header(frame)
        self._ports.now = header.stamp
        for output in self._outputs:
            output.publish(Result(step.people, header, frame.camera, complete=step.complete), self._settings)

    def close(self) -> None:
        self._ports.close()


def _default_header(frame: Frame) -> OutputHeader:
    """For a source without ROS headers: the nodes' default frames."""
    in_fixed_frame = frame.pose is not None
    optical = PlayerSettings.frame_id
    stamp = max(round(frame.stamp * 1e9), 0)
    return OutputHeader(stamp, InputSettings.fixed_frame if in_fixed_frame else optical, optical, in_fixed_frame)


class _BagPorts:
    """The outputs fill messages as rclpy makes them, with every field at its default. rosbags' have no defaults."""

    def __init__(self, path: Path) -> None:
        self.now = 0
        self._store = get_typestore(Stores.ROS2_HUMBLE)
        # Person comes before PersonArray, which holds it.
        for file in sorted(_DEFINITIONS.glob("*.msg"), key=lambda file: len(file.stem)):
            self._store.register(get_types_from_msg(file.read_text(), f"hpe_ros/msg/{file.stem}"))
        self._writer = Writer(path, version=8, storage_plugin=StoragePlugin.MCAP)
        self._connections: dict[str, Any] = {}
        self._classes: dict[str, type] = {}

    def message(self, name: str) -> Any:
        name = name if "/msg/" in name else name.replace("/", "/msg/")
        if name not in self._classes:
            self._classes[name] = self._with_defaults(name)
        return self._classes[name]

    def publisher(self, name: str, topic: str, depth: int = 5, latched: bool = False) -> Any:
        return _Topic(self, topic if topic.startswith("/") else _NAMESPACE + topic, topic not in _LEFT_OUT)

    def remove(self, publisher: Any) -> None:
        """A bag keeps its topics."""

    def write(self, topic: str, message: Any) -> None:
        if not self._connections:
            try:
                self._writer.open()
            except WriterError as error:  # another program has made the folder meanwhile
                raise FileExistsError(str(error)) from error
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(topic, message.__msgtype__, typestore=self._store)
        self._writer.write(self._connections[topic], self.now, self._store.serialize_cdr(message, message.__msgtype__))

    def close(self) -> None:
        if self._connections:
            self._connections = {}
            self._writer.close()

    def _with_defaults(self, name: str) -> type:
        ports = self
        fields = dict(self._store.fielddefs[name][1])
        array_types = {
            field: np.dtype(details[0][1][0])
            for field, (kind, details) in fields.items()
            if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE)
            and details[0][0] == Nodetype.BASE
            and details[0][1][0] != "string"
        }

        class Message(self._store.types[name]):  # type: ignore[name-defined]
            def __init__(self, **values: Any) -> None:
                for field, description in fields.items():
                    setattr(self, field, values[field] if field in values else ports._default(*description))
                if name.endswith("/Quaternion"):
                    self.w = values.get("w", 1.0)

            def __setattr__(self, field: str, value: Any) -> None:
                super().__setattr__(field, np.asarray(value, array_types[field]) if field in array_types else value)

        return Message

    def _default(self, kind: Nodetype, details: Any) -> Any:
        if kind == Nodetype.NAME:
            return self.message(details)()
        if kind == Nodetype.BASE:
            return "" if details[0] == "string" else 0
        return [self._default(*details[0]) for _ in range(details[1] if kind == Nodetype.ARRAY else 0)]


@dataclasses.dataclass(frozen=True)
class _Topic:
    ports: _BagPorts
    name: str
    recorded: bool

    def get_subscription_count(self) -> int:
        return self.recorded

    def publish(self, message: Any) -> None:
        self.ports.write(self.name, message)
