"""Each camera's latest report, in one steady frame: the fixed frame with its jumps taken out.

Cameras meet a jump at different stamps. Each one's own correction bridges it, and all then take one common correction,
so that no error between them remains.
"""

from dataclasses import dataclass, field

import numpy as np

from hpe_ros.common.continuity import JumpDetector
from hpe_ros.common.geometry import Pose
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.pace import MAX_LEAD, MAX_REPORT_AGE, Pace


@dataclass(frozen=True)
class View:
    """A camera that takes part in a step."""

    report: CameraReport  # in the steady frame
    is_new: bool  # no earlier step has had this report
    shift: Pose | None  # how its people have just moved in the steady frame, if it had no part in a jump


@dataclass
class _Feed:
    given: CameraReport | None = None
    steady: CameraReport | None = None
    heard_at: float = -np.inf  # the stamp of the step that first had the report
    pace: Pace = field(default_factory=Pace)
    jumps: JumpDetector = field(default_factory=JumpDetector)


class Feeds:
    """Call `views` once a step."""

    def __init__(self, count: int) -> None:
        self.correction: Pose | None = None  # from the fixed frame as it now is to the steady one; None before a jump
        self._feeds = [_Feed() for _ in range(count)]
        self._jump_start = self._jump_end = -np.inf  # the stamps between which the last jump came
        self._is_jumping = False

    def views(self, stamp: float, reports: list[CameraReport | None]) -> dict[int, View]:
        """Of the cameras that are neither silent nor too far from `stamp`, from the newest report to the oldest."""
        usable = {
            camera: report
            for camera, report in enumerate(reports)
            if report and -MAX_LEAD <= stamp - report.stamp <= MAX_REPORT_AGE
        }
        views = {}
        for camera in sorted(usable, key=lambda camera: -usable[camera].stamp):
            feed, report = self._feeds[camera], usable[camera]
            before, shift = feed.steady, None
            if feed.given is None or report.stamp != feed.given.stamp:
                feed.heard_at = stamp
                feed.pace.note(report.stamp, stamp - report.stamp)
                shift = self._receive(feed, report)
            if feed.steady and stamp - feed.heard_at <= feed.pace.patience:
                views[camera] = View(feed.steady, feed.steady is not before, shift)
        return views

    def steady(self, report: CameraReport) -> CameraReport:
        """One of the reports that `views` was last given, in the steady frame."""
        for feed in self._feeds:
            if feed.given is report and feed.steady:
                return feed.steady
        return report.transformed(self.correction)

    def _receive(self, feed: _Feed, report: CameraReport) -> Pose | None:
        """Sets the feed's steady report, unless there is no telling which side of a jump it is on."""
        last, feed.given = feed.given, report
        if last is None or report.stamp < last.stamp or (report.floor is None) != (last.floor is None):
            last, feed.steady, feed.jumps = None, None, JumpDetector()
        jumped = feed.jumps.update(report.stamp, report.base)
        shift = None
        if report.stamp < self._jump_end:
            if last is None or (report.stamp > self._jump_start and not jumped):
                return None
        elif last and jumped and (self._is_jumping or last.stamp >= self._jump_end):
            if not self._is_jumping:
                self._jump_start = last.stamp
            self._jump_end, self._is_jumping = report.stamp, True
            self.correction = feed.jumps.correction
        else:
            self._is_jumping &= report.stamp == self._jump_end
            if not jumped:
                shift = self._shift(feed, report)
            feed.jumps.correction = self.correction
        feed.steady = report.transformed(feed.jumps.correction)
        return shift

    def _shift(self, feed: _Feed, report: CameraReport) -> Pose | None:
        """A camera on a wall stays where it is when a robot's fix on the map jumps, and so do its people."""
        if feed.steady is None or self.correction is None or feed.jumps.correction is self.correction:
            return None
        own = feed.jumps.correction or Pose.identity()
        before = feed.steady.base
        stayed = _apart(own @ report.base, before) < _apart(self.correction @ report.base, before)
        return self.correction @ own.inverse() if stayed else None


def _apart(first: Pose, second: Pose) -> float:
    """About the metres between what two poses make of a point one metre away."""
    shift = np.linalg.norm(first.translation - second.translation)
    return float(shift + np.linalg.norm(first.rotation - second.rotation))
