"""Sends each result to every output, the urgent ones first."""

import threading

from hpe_ros.messages.health import ERROR, WARN, Health
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.follow_lock import FollowLock
from hpe_ros.messages.outputs.output import Output, Ports, Result
from hpe_ros.messages.outputs.outputs import make_outputs
from hpe_ros.ros.mailbox import Mailbox
from hpe_ros.ros.overlay import OverlayOutput


class Outputs:
    """Pictures and per-body topics go out from a thread of their own, during the next frame's inference."""

    def __init__(self, ports: Ports, settings: OutputSettings, health: Health) -> None:
        self.settings = settings
        self.follow_lock = FollowLock()
        self._health = health
        self._urgent, self._background = make_outputs(ports, settings, self.follow_lock)
        self._background.append(OverlayOutput(ports))
        self._mailbox: Mailbox[Result] = Mailbox()
        self._thread = threading.Thread(target=self._run, name="hpe_outputs", daemon=True)
        self._thread.start()

    def publish(self, result: Result) -> None:
        self._publish(self._urgent, result, ERROR)
        self._mailbox.put(result)

    def close(self) -> None:
        self._mailbox.close()
        self._thread.join()

    def _run(self) -> None:
        while result := self._mailbox.take():
            self._publish(self._background, result, WARN)

    def _publish(self, outputs: list[Output], result: Result, level: int) -> None:
        for output in outputs:
            try:
                output.publish(result, self.settings)
            except Exception as error:  # one consumer's trouble must not silence the others
                name = type(output).__name__
                self._health.problem(
                    name, level, f"{name} failed, and its topic is not published: {error!r}", seconds=2
                )
