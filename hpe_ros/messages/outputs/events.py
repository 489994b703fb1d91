"""`events`: who appeared or left, signalled, fell or got up."""

from hpe_ros.behaviour.events import KINDS, EventLog
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_xyz
from hpe_ros.messages.outputs.output import Ports, Result
from hpe_ros.people import GESTURES


class EventOutput:
    def __init__(self, ports: Ports) -> None:
        self._publisher = ports.publisher("hpe_ros/Event", "events", depth=500)
        self._message = ports.message("hpe_ros/Event")
        self._log = EventLog()
        self._frames: dict[int, str] = {}  # that each person's last position is in

    def publish(self, result: Result, settings: OutputSettings) -> None:
        self._frames.update(dict.fromkeys(result.people.ids.tolist(), result.header.frame_id))
        for event in self._log.update(result.people):
            message = self._message(
                kind=KINDS.index(event.kind),
                gesture=GESTURES.index(event.gesture) if event.gesture else self._message.NO_GESTURE,
                label=f"{event.kind} {event.gesture}".strip(),
                id=event.id,
                name=event.name,
            )
            fill_xyz(message.position, event.position.tolist())
            frame_id = self._frames.pop(event.id) if event.kind == "left" else self._frames[event.id]
            self._publisher.publish(result.stamped(message, frame_id))
