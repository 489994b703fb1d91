"""The fusion node: each camera's `people` in, and one list out."""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hpe_ros.errors import HpeError
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.fusion import MAX_REPORT_AGE, Fusion
from hpe_ros.io.rig_file import read_rig
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.health import ERROR, WARN
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.messages.node_settings import FusionSettings
from hpe_ros.messages.outputs.output import Result
from hpe_ros.messages.person_arrays import camera_of_people, people_of
from hpe_ros.msg import PersonArray
from hpe_ros.ros.managed_node import ManagedNode
from hpe_ros.ros.process import run_nodes

_SILENCE_SECONDS = 1.0  # after which a camera is reported as silent
_JUMP_SECONDS = 1.0  # a longer step back in time is a new start; a shorter one is a straggler


@dataclass(frozen=True)
class _Arrival:
    report: CameraReport
    header: OutputHeader
    at: float  # monotonic


class FusionNode(ManagedNode):
    """It fuses when every live camera has news, or when one of them has news for the second time.

    So the fastest camera sets the pace, and a slow or dead one holds up nobody.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__("fusion", [FusionSettings], **options)
        self._listeners: list[Any] = []
        self._fusion: Fusion | None = None

    def configure(self) -> None:
        settings = self.settings[FusionSettings]
        before = self._fusion
        if not settings.rig:
            raise HpeError("The fusion node needs the parameter rig: the path of a rig file.")
        self._names = [camera.name for camera in read_rig(Path(settings.rig).expanduser())]
        self._fusion = Fusion(len(self._names), settings.coast_time, self.get_fully_qualified_name())
        if before:
            self._fusion.next_id = before.next_id

    def activate(self) -> None:
        self._heard: dict[int, _Arrival] = {}
        self._news: set[int] = set()
        self._since = time.monotonic()
        self._listeners = [
            self.create_subscription(PersonArray, f"{name}/people", partial(self._on_people, index), 1)
            for index, name in enumerate(self._names)
        ]

    def deactivate(self) -> None:
        while self._listeners:
            self.destroy_subscription(self._listeners.pop())

    def clean_up(self) -> None:
        """Nothing is loaded."""

    def watch(self) -> None:
        if not self._listeners:
            return
        now = time.monotonic()
        heard = [self._heard[index].at if index in self._heard else self._since for index in range(len(self._names))]
        silent = [name for name, at in zip(self._names, heard, strict=True) if now - at > _SILENCE_SECONDS]
        self.health.facts["cameras"] = f"{len(self._names) - len(silent)} of {len(self._names)}"
        if silent:
            message = f"No usable people from {', '.join(silent)}. Check each one's pose node and network link."
            self.health.problem("silent", ERROR if silent == self._names else WARN, message, seconds=1)

    def _on_people(self, camera: int, message: PersonArray) -> None:
        self.health.counts["received"] += 1
        try:
            if not message.in_fixed_frame:
                raise HpeError(
                    "TF doesn't link it to the fixed frame. Publish its transform, or give it a camera_pose."
                )
            report = CameraReport.of(people_of(message), camera_of_people(message))
        except HpeError as error:
            self.health.counts["malformed"] += 1
            self.health.problem(f"camera {camera}", WARN, f"{self._names[camera]} is left out. {error}", seconds=2)
            return
        now = time.monotonic()
        again = camera in self._news
        self._heard[camera] = _Arrival(
            report, OutputHeader(stamp_of(message), message.header.frame_id, message.camera_frame, True), now
        )
        self._news.add(camera)
        live = {index: heard for index, heard in self._heard.items() if now - heard.at < MAX_REPORT_AGE}
        if again or self._news >= live.keys():
            self._news = set()
            self._fuse(self._in_step(live))

    def _in_step(self, live: dict[int, _Arrival]) -> dict[int, _Arrival]:
        """Those who agree on time and frame with the camera whose stamp is nearest this node's clock."""
        now = self.get_clock().now().nanoseconds
        anchor = min(live.values(), key=lambda heard: abs(heard.header.stamp - now))
        frame_id = live[min(live)].header.frame_id
        agreeing = {}
        for index, heard in live.items():
            if heard.header.frame_id != frame_id:
                problem = f"is in {heard.header.frame_id}, not {frame_id}. Give every camera the same fixed_frame."
            elif abs(lag := anchor.report.stamp - heard.report.stamp) > MAX_REPORT_AGE:
                problem = f"lags the others by {lag:.1f} s. Check its load, and synchronise the computers' clocks."
            else:
                agreeing[index] = heard
                continue
            self.health.problem(f"camera {index}", WARN, f"{self._names[index]} {problem}", seconds=2)
        return agreeing

    def _fuse(self, usable: dict[int, _Arrival]) -> None:
        assert self._fusion and self.outputs
        if not usable:
            return
        newest = max(usable.values(), key=lambda heard: heard.header.stamp)
        started = time.monotonic()
        if 0 <= self._fusion.stamp - newest.report.stamp < _JUMP_SECONDS:
            return
        self._fusion.coast_time = self.settings[FusionSettings].coast_time
        first = usable[min(usable)]
        reports = [usable[index].report if index in usable else None for index in range(len(self._names))]
        people = self._fusion.step(newest.report.stamp, reports, first.report)
        elapsed = time.monotonic() - started
        header = OutputHeader(newest.header.stamp, first.header.frame_id, first.header.camera_frame, True)
        self.outputs.publish(Result(people, header, first.report.camera))
        latency = (self.get_clock().now().nanoseconds - header.stamp) / 1e9
        self.health.result(latency - (time.monotonic() - newest.at), elapsed, latency)


def main() -> int:
    return run_nodes(lambda: [FusionNode()])
