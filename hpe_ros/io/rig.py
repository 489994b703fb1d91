"""`hpe run --rig`: each camera through its own pipeline, and all of them fused at the first camera's stamps."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from hpe_ros.detect.sharing import SharedLoader
from hpe_ros.errors import HpeError
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.fusion import MAX_REPORT_AGE, Fusion
from hpe_ros.io.rig_file import read_rig
from hpe_ros.io.running import steps
from hpe_ros.io.sinks import Step
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source import Skipped
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

_START_SECONDS = 1.0  # of the recording, in which a camera may start late without a warning
_MAX_GAP_SECONDS = 1.0  # once the first camera has ended, a longer gap in all the others ends the run


class RigRun:
    """A rig's recordings as one stream of fused steps. `first` is the first camera's source."""

    def __init__(self, path: Path, settings: Settings, shared: SourceSettings, report: Callable[[str], None]) -> None:
        if shared.camera_info or shared.camera_pose or shared.depth:
            raise HpeError("With --rig, each camera's files are named in the rig file, not by flags.")
        self.files = [path]
        self._cameras: list[_Camera] = []
        loader = SharedLoader()
        for camera in read_rig(path):
            if not camera.source:
                raise HpeError(f"{path}: {camera.name} has no source. `hpe run` reads recordings, not live topics.")
            own = replace(
                shared,
                camera_info=camera.camera_info,
                camera_pose=camera.camera_pose,
                topic=camera.topic,
                depth_topic=camera.depth_topic,
            )
            source = open_source(camera.source, own, report)
            self.files += source.files
            self._cameras.append(
                _Camera(camera.name, steps(source, Pipeline(settings, camera.name, report, loader), report))
            )
            if len(self._cameras) == 1:
                self.first = source
        self._fusion = Fusion(len(self._cameras), settings.coast_time)
        self._report = report

    def steps(self) -> Iterator[Step | Skipped]:
        """When the first camera ends before the others, frames go on at its rate, as it last saw the scene."""
        first = self._cameras[0]
        period = 1 / self.first.rate
        step = first.upcoming()
        if step is None:
            raise HpeError(first.failure or f"{first.name} has no frames.")
        while True:
            yield self._fuse(step)
            if step.index * period > _START_SECONDS:
                self._tell_of_silent_cameras(step.frame.stamp)
            stamp = step.frame.stamp + period
            if following := first.upcoming():
                period = following.frame.stamp - step.frame.stamp
                step = following
            elif any(camera.goes_on_after(stamp, period) for camera in self._cameras):
                step = Step(step.index + 1, replace(step.frame, stamp=stamp, image=None), step.people, 0.0)
            else:
                break
        if failures := [camera.failure for camera in self._cameras if camera.failure]:
            raise HpeError(" ".join(failures))

    def _fuse(self, step: Step) -> Step:
        elapsed = sum(camera.advance(step.frame.stamp) for camera in self._cameras)
        reports = [camera.latest for camera in self._cameras]
        assert reports[0]
        started = time.perf_counter()
        people = self._fusion.step(step.frame.stamp, reports, reports[0])
        return replace(step, people=people, elapsed=elapsed + time.perf_counter() - started)

    def _tell_of_silent_cameras(self, stamp: float) -> None:
        for camera in self._cameras:
            current = camera.latest and abs(camera.latest.stamp - stamp) <= MAX_REPORT_AGE
            if not current and not camera.warned:
                camera.warned = True
                self._report(f"{camera.name} has no frames at {stamp:.2f} s. The other cameras go on.")


class _Camera:
    """One camera's steps, read one ahead."""

    def __init__(self, name: str, results: Iterator[Step | Skipped]) -> None:
        self.name = name
        self.failure = ""
        self.warned = False
        self.latest: CameraReport | None = None
        self._results = results
        self._upcoming: Step | None = None

    def upcoming(self) -> Step | None:
        try:
            while self._upcoming is None and (result := next(self._results, None)):
                if isinstance(result, Skipped):
                    self.failure = f"{self.name} skipped a frame: {result.reason}"
                elif result.frame.pose is None:
                    raise HpeError("Its place is unknown. Give it a camera_pose in the rig file.")
                else:
                    self._upcoming = result
        except HpeError as error:
            if self.latest is None:
                raise HpeError(f"{self.name}: {error}") from error
            self.failure = f"{self.name}: {error}"
            self._results = iter(())
        return self._upcoming

    def goes_on_after(self, stamp: float, period: float) -> bool:
        step = self.upcoming()
        return step is not None and -period / 2 < step.frame.stamp - stamp < _MAX_GAP_SECONDS

    def advance(self, stamp: float) -> float:
        """To the frame nearest `stamp`. Returns the seconds that its pipeline took."""
        elapsed = 0.0
        while (step := self.upcoming()) and self._is_nearer(step, stamp):
            self.latest = CameraReport.of(step.people, step.frame.camera)
            self._upcoming = None
            elapsed += step.elapsed
        return elapsed

    def _is_nearer(self, step: Step, stamp: float) -> bool:
        if self.latest is None:
            return step.frame.stamp <= stamp + MAX_REPORT_AGE
        return abs(step.frame.stamp - stamp) <= abs(self.latest.stamp - stamp)
