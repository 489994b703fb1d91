"""All outputs, in the order that keeps the urgent ones from waiting."""

import threading

from hpe_ros.ros.health import WARN, Health
from hpe_ros.ros.mailbox import Mailbox
from hpe_ros.ros.node_settings import OutputSettings
from hpe_ros.ros.outputs.autoware import AutowareOutput
from hpe_ros.ros.outputs.events import EventOutput
from hpe_ros.ros.outputs.follow import FollowOutput
from hpe_ros.ros.outputs.markers import MarkerOutput
from hpe_ros.ros.outputs.obstacles import ObstacleOutput
from hpe_ros.ros.outputs.output import Output, Ports, Result
from hpe_ros.ros.outputs.overlay import OverlayOutput
from hpe_ros.ros.outputs.people import PeopleOutput
from hpe_ros.ros.outputs.ros4hri import Ros4hriOutput
from hpe_ros.ros.outputs.social import SocialOutput
from hpe_ros.ros.outputs.transforms import TransformOutput


def make_outputs(ports: Ports, settings: OutputSettings) -> tuple[list[Output], list[Output]]:
    """Those that a robot acts on, and those that may skip frames."""
    tf = ports.publisher("tf2_msgs/TFMessage", "/tf", depth=100)
    urgent: list[Output] = [PeopleOutput(ports), ObstacleOutput(ports), TransformOutput(ports, tf, links=False)]
    urgent += [EventOutput(ports), FollowOutput(ports)]
    leisurely: list[Output] = [MarkerOutput(ports), TransformOutput(ports, tf, links=True)]
    if settings.people_msgs:
        urgent.append(SocialOutput(ports))
    if settings.autoware:
        urgent.append(AutowareOutput(ports))
    if settings.ros4hri:
        leisurely.append(Ros4hriOutput(ports))
    return urgent, [*leisurely, OverlayOutput(ports)]


class Outputs:
    """Pictures and per-body topics go out from a thread of their own, during the next frame's inference."""

    def __init__(self, ports: Ports, settings: OutputSettings, health: Health) -> None:
        self.settings = settings
        self._health = health
        self._urgent, self._leisurely = make_outputs(ports, settings)
        self._mailbox: Mailbox[Result] = Mailbox()
        self._thread = threading.Thread(target=self._run, name="hpe_outputs", daemon=True)
        self._thread.start()

    def publish(self, result: Result) -> None:
        self._publish(self._urgent, result)
        self._mailbox.put(result)

    def close(self) -> None:
        self._mailbox.close()
        self._thread.join()

    def _run(self) -> None:
        while result := self._mailbox.take():
            self._publish(self._leisurely, result)

    def _publish(self, outputs: list[Output], result: Result) -> None:
        for output in outputs:
            try:
                output.publish(result, self.settings)
            except Exception as error:  # one consumer's trouble must not silence the others
                name = type(output).__name__
                self._health.problem(name, WARN, f"{name} failed: {error!r}", seconds=2)
