"""The fusion node: each camera's `people` in, and one list out."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from hpe_ros.errors import HpeError
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.fusion import Fusion
from hpe_ros.fusion.pace import MAX_CLEARING_AGE, MAX_LEAD, MAX_REPORT_AGE, Pace
from hpe_ros.io.rig_file import read_rig
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.health import ERROR, OK, WARN
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.messages.node_settings import FusionSettings
from hpe_ros.messages.outputs.output import Result
from hpe_ros.messages.person_arrays import camera_of_people, people_of
from hpe_ros.msg import Identities, PersonArray
from hpe_ros.ros.managed_node import ManagedNode
from hpe_ros.ros.process import run_nodes

_JUMP_SECONDS = 1.0  # a longer step back in a camera's time is a new start; a shorter one is a straggler
_LATE_SECONDS = 0.3  # a camera that is further behind is named, and nobody waits for it
_LATE_MEMORY = 2.0  # seconds for which it counts as late
_LIKE_PACE = 1.5  # a camera is waited for if its period is within this many of the shortest


@dataclass(frozen=True)
class _Arrival:
    report: CameraReport
    header: OutputHeader


@dataclass
class _Camera:
    name: str
    optional: bool
    heard_at: float  # monotonic, as is `late_until`
    latest: _Arrival | None = None
    fault: str = ""  # why its messages are of no use
    has_news: bool = False
    late_until: float = 0.0
    pace: Pace = field(default_factory=Pace)
    identities: dict[int, float] = field(default_factory=dict)  # the latest confidences; 0.1.0 sends none

    @property
    def silence(self) -> str:
        return f"No usable people from {self.name}. Check its pose node and network link."


class FusionNode(ManagedNode):
    """It fuses when all of the fastest cameras have news, or when one of them has news for the second time.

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
        self._rig = read_rig(Path(settings.rig).expanduser())
        self._fusion = Fusion(len(self._rig), settings.coast_time, self.get_fully_qualified_name())
        if before:
            self._fusion.next_id = before.next_id
        self._attendance = self._ports.publisher("diagnostic_msgs/DiagnosticArray", "cameras")

    def activate(self) -> None:
        self._cameras = [_Camera(entry.name, entry.optional, time.monotonic()) for entry in self._rig]
        self._statuses: list[tuple[int, str]] = [(OK, "")] * len(self._rig)  # as of the last list
        self._restarted = False
        topics = [(Identities, "identities", self._on_identities), (PersonArray, "people", self._on_people)]
        self._listeners = [
            self.create_subscription(kind, f"{camera.name}/{topic}", partial(callback, camera), 1)
            for camera in self._cameras
            for kind, topic, callback in topics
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
        statuses = []
        for camera, status in zip(self._cameras, self._statuses, strict=True):
            if camera.fault or now - camera.heard_at > camera.pace.patience:
                status = _absent(camera, camera.fault or camera.silence)
            statuses.append(status)
        usable = [camera.name for camera in self._cameras if self._is_heard(camera, now)]
        self.health.facts["cameras"] = f"{len(usable)} of {len(self._cameras)}"
        self.health.facts["cameras heard"] = ", ".join(usable)
        for camera, (level, message) in zip(self._cameras, statuses, strict=True):
            if level == OK:
                self.health.clear(f"camera {camera.name}")
            else:
                self.health.problem(f"camera {camera.name}", level if usable else ERROR, message, seconds=1)

    @staticmethod
    def _is_heard(camera: _Camera, now: float) -> bool:
        return camera.latest is not None and now - camera.heard_at <= camera.pace.patience

    def _on_identities(self, camera: _Camera, message: Identities) -> None:
        """An id whose confidence is missing, or is no probability, is in doubt."""
        pairs = zip(message.ids, message.confidences, strict=False)
        camera.identities = dict.fromkeys(message.ids, 0.0) | {
            number: value for number, value in pairs if 0 <= value <= 1
        }

    def _on_people(self, camera: _Camera, message: PersonArray) -> None:
        self.health.counts["received"] += 1
        try:
            if not message.in_fixed_frame:
                raise HpeError(
                    "TF doesn't link it to the fixed frame. Publish its transform, or give it a camera_pose."
                )
            confidences = np.array([camera.identities.get(person.id, 1.0) for person in message.people])
            people = replace(people_of(message), identity_confidences=confidences)
            report = CameraReport.of(people, camera_of_people(message))
        except HpeError as error:
            self.health.counts["malformed"] += 1
            camera.latest, camera.fault = None, f"{camera.name} is left out. {error}"
            return
        step_back = camera.latest.report.stamp - report.stamp if camera.latest else -1.0
        if 0 <= step_back < _JUMP_SECONDS:
            return
        if step_back > 0:
            self._restart()
        now = time.monotonic()
        header = OutputHeader(stamp_of(message), message.header.frame_id, message.camera_frame, True)
        camera.latest, camera.fault, camera.heard_at = _Arrival(report, header), "", now
        camera.pace.note(report.stamp)
        again, camera.has_news = camera.has_news, True
        recent = [other for other in self._cameras if other.latest and now - other.heard_at < _LATE_SECONDS]
        longest_period = _LIKE_PACE * min(other.pace.period for other in recent)
        if again or all(other.has_news for other in recent if other.pace.period <= longest_period):
            self._fuse(now)

    def _restart(self) -> None:
        """Time has gone back, as when a bag loops, so what was heard before lies in the future."""
        self._restarted = True
        for camera in self._cameras:
            camera.latest = None

    def _agreeing(self, now: float) -> tuple[dict[int, _Arrival], dict[int, str]]:
        """The cameras' reports that can be fused, and what is wrong with the rest."""
        latest = {index: camera.latest for index, camera in enumerate(self._cameras) if camera.latest}
        clock = self.get_clock().now().nanoseconds / 1e9
        heard = [arrival for index, arrival in latest.items() if self._is_heard(self._cameras[index], now)]
        frame_id = heard[0].header.frame_id
        # If all are ahead of this node's clock, it is the odd one out.
        clock_holds = any(abs(arrival.report.stamp - clock) <= MAX_REPORT_AGE for arrival in heard)
        clock_holds &= any(arrival.report.stamp - clock <= MAX_LEAD for arrival in heard)
        problems = {}
        for index, arrival in latest.items():
            name, lead = self._cameras[index].name, arrival.report.stamp - clock
            if (own := arrival.header.frame_id) != frame_id:
                problems[index] = f"{name} is in {own}, not {frame_id}. Give every camera the same fixed_frame."
            elif clock_holds and lead > MAX_LEAD:
                problems[index] = f"{name} is {lead:.1f} s ahead of the others. Synchronise the computers' clocks."
        return {index: arrival for index, arrival in latest.items() if index not in problems}, problems

    def _fuse(self, now: float) -> None:
        assert self._fusion and self.outputs
        for camera in self._cameras:
            camera.has_news = False
        usable, problems = self._agreeing(now)
        if not usable:
            self._statuses = [self._status(index, problems, None) for index in range(len(self._cameras))]
            return
        newest = max(usable, key=lambda index: usable[index].header.stamp)
        stamp = usable[newest].report.stamp
        if 0 <= self._fusion.stamp - stamp < MAX_REPORT_AGE and not self._restarted:
            return
        self._restarted = False
        for index, arrival in usable.items():
            if stamp - arrival.report.stamp > _LATE_SECONDS:
                self._cameras[index].late_until = now + _LATE_MEMORY
        # A late camera's pose would put the robot where it no longer is.
        reference = usable[next((index for index in usable if self._cameras[index].late_until < now), newest)]

        started = time.monotonic()
        self._fusion.coast_time = self.settings[FusionSettings].coast_time
        reports = [usable[index].report if index in usable else None for index in range(len(self._cameras))]
        people = self._fusion.step(stamp, reports, reference.report)
        elapsed = time.monotonic() - started
        self._statuses = [self._status(index, problems, stamp) for index in range(len(self._cameras))]
        complete = all(self._cameras[index].optional for index in self._fusion.blind_cameras)
        header = replace(reference.header, stamp=usable[newest].header.stamp)
        result = Result(people, header, reference.report.camera, complete=complete)
        self.outputs.publish(result)
        self._publish_attendance(result)
        latency = (self.get_clock().now().nanoseconds - header.stamp) / 1e9
        self.health.result(latency - (time.monotonic() - self._cameras[newest].heard_at), elapsed, latency)

    def _status(self, index: int, problems: dict[int, str], stamp: float | None) -> tuple[int, str]:
        """A camera's level and message, for the list at `stamp`."""
        assert self._fusion
        camera, now = self._cameras[index], time.monotonic()
        if index in problems or camera.latest is None or stamp is None:
            return _absent(camera, problems.get(index) or camera.fault or camera.silence)
        lag = stamp - camera.latest.report.stamp
        lagging = (
            f"{camera.name} lags the others by {lag:.1f} s. Check its load, and synchronise the computers' clocks."
        )
        if index in self._fusion.blind_cameras:
            return _absent(
                camera, lagging if lag > MAX_CLEARING_AGE and self._is_heard(camera, now) else camera.silence
            )
        if camera.late_until > now:
            return WARN, f"{camera.name} lags the others, so its people are predicted. Check its load and its clock."
        return OK, "In step"

    def _publish_attendance(self, result: Result) -> None:
        """`cameras` says who took part in the list that has the same stamp."""
        assert self._fusion
        if not self._attendance.get_subscription_count():
            return
        message = result.stamped(DiagnosticArray())
        for index, (camera, (level, text)) in enumerate(zip(self._cameras, self._statuses, strict=True)):
            age = self._fusion.ages.get(index)
            values = {"took part": str(age is not None).lower(), "age (s)": "" if age is None else f"{age:.3f}"}
            pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
            message.status.append(DiagnosticStatus(level=bytes([level]), name=camera.name, message=text, values=pairs))
        self._attendance.publish(message)


def _absent(camera: _Camera, why: str) -> tuple[int, str]:
    return (WARN, why) if camera.optional else (ERROR, f"{why} Obstacles are held back.")


def main() -> int:
    return run_nodes(lambda: [FusionNode()])
