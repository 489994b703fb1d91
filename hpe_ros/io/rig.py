"""`hpe run --rig`: each camera through its own pipeline, and all of them fused at the first camera's stamps."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from hpe_ros.detect.sharing import SharedLoader
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.fusion import Fusion
from hpe_ros.fusion.pace import MAX_LEAD
from hpe_ros.io.excerpt import WHOLE, Excerpt
from hpe_ros.io.rig_file import RigCamera, read_rig
from hpe_ros.io.running import steps
from hpe_ros.io.sinks import Step
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source import Skipped, Source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

_START_SECONDS = 1.0  # of the recording, in which a camera may start late without a warning
_MAX_GAP_SECONDS = 1.0  # a longer gap between a camera's frames is an outage,
_MAX_GAP_FRAMES = 3.0  # if it is also this many of its periods


class RigRun:
    """A rig's recordings as one stream of fused steps. `first` is the first camera's source."""

    def __init__(
        self,
        path: Path,
        settings: Settings,
        shared: SourceSettings,
        report: Callable[[str], None],
        excerpt: Excerpt = WHOLE,
    ) -> None:
        if shared.camera_info or shared.camera_pose or shared.depth or settings.ignore_mask:
            raise HpeError("With --rig, each camera's files are named in the rig file, not by flags.")
        self.files = [path]
        self._most_frames = excerpt.frames
        self._start = -np.inf  # the stamp at which an excerpt starts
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
            self.files += source.files + ([Path(camera.ignore_mask)] if camera.ignore_mask else [])
            pipeline = Pipeline(replace(settings, ignore_mask=camera.ignore_mask), camera.name, report, loader)
            if self._cameras:
                results = steps(self._from_start(source), pipeline, report)
            else:
                self.first = source
                results = steps(source, pipeline, report, replace(excerpt, frames=None))
            self._cameras.append(_Camera(camera, results, report))
        self._fusion = Fusion(len(self._cameras), settings.coast_time)
        self._report = report

    def steps(self) -> Iterator[Step | Skipped]:
        """While the first camera is out and others go on, frames go on at its rate, as it last saw the scene."""
        first = self._cameras[0]
        period = 1 / self.first.rate
        step = first.upcoming()
        if step is None:
            raise HpeError(first.failure or f"{first.name} has no frames.")
        first_index = step.index
        if first_index:
            self._start = step.frame.stamp
        for count in itertools.count(1):
            yield self._fuse(step)
            if count == self._most_frames:
                break
            if (step.index - first_index) * period > _START_SECONDS:
                self._tell_of_blind_cameras(step.frame.stamp)
            stamp, following = step.frame.stamp + period, first.upcoming()
            gap = following.frame.stamp - first.stamp if following else np.inf
            is_out = gap > max(_MAX_GAP_SECONDS, _MAX_GAP_FRAMES * period)
            is_due = following is not None and following.frame.stamp < stamp + period / 2
            if is_out and not is_due and any(camera.goes_on_after(stamp, period) for camera in self._cameras[1:]):
                step = Step(step.index + 1, replace(step.frame, stamp=stamp, image=None), step.people, 0.0)
            elif following:
                period = period if is_out or gap <= 0 else gap
                step = replace(following, index=max(following.index, step.index + 1))
            else:
                break
        if failures := [camera.failure for camera in self._cameras if camera.failure and not camera.optional]:
            raise HpeError(" ".join(failures))

    def _from_start(self, source: Source) -> Source:
        """Another camera's source, less what comes before the first camera's start. That is known once it is read."""

        def is_early(frame: Frame | Skipped) -> bool:
            stamp = frame.stamp if isinstance(frame, Frame) else -np.inf
            return stamp < self._start - 1 / source.rate

        return replace(source, frames=itertools.dropwhile(is_early, source.frames))

    def _fuse(self, step: Step) -> Step:
        first, *others = self._cameras
        elapsed = first.advance(step.frame.stamp, 0.0)
        elapsed += sum(camera.advance(step.frame.stamp, MAX_LEAD) for camera in others)
        reports = [camera.latest for camera in self._cameras]
        assert reports[0]
        started = time.perf_counter()
        people = self._fusion.step(step.frame.stamp, reports, reports[0])
        elapsed += time.perf_counter() - started
        complete = all(self._cameras[index].optional for index in self._fusion.blind_cameras)
        return Step(step.index, step.frame, people, elapsed, step.name, step.header, complete)

    def _tell_of_blind_cameras(self, stamp: float) -> None:
        """Once for each outage."""
        blind = self._fusion.blind_cameras
        for index, camera in enumerate(self._cameras):
            if index in blind and not camera.warned:
                rest = "The other cameras go on" if camera.optional else "People go on, but there are no obstacles"
                self._report(f"{camera.name} has no frames at {stamp:.2f} s. {rest}.")
            camera.warned = index in blind


class _Camera:
    """One camera's steps, read one ahead."""

    def __init__(self, entry: RigCamera, results: Iterator[Step | Skipped], report: Callable[[str], None]) -> None:
        self.name = entry.name
        self.optional = entry.optional
        self.failure = ""
        self.warned = False
        self.latest: CameraReport | None = None
        self._results = results
        self._report = report
        self._upcoming: Step | None = None

    @property
    def stamp(self) -> float:
        """Of the latest report."""
        return self.latest.stamp if self.latest else -np.inf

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
            if self.latest is None and not self.optional:
                raise HpeError(f"{self.name}: {error}") from error
            self.failure = f"{self.name}: {error}"
            self._results = iter(())
            if self.optional:
                self._report(self.failure)
        return self._upcoming

    def goes_on_after(self, stamp: float, period: float) -> bool:
        step = self.upcoming()
        return step is not None and -period / 2 < step.frame.stamp - stamp < _MAX_GAP_SECONDS

    def advance(self, stamp: float, most_lead: float) -> float:
        """To the frame nearest `stamp`, and at most `most_lead` after it. Returns its pipeline's seconds."""
        elapsed = 0.0
        while (step := self.upcoming()) and self._is_nearer(step, stamp, most_lead):
            self.latest = CameraReport.of(step.people, step.frame.camera)
            self._upcoming = None
            elapsed += step.elapsed
        return elapsed

    def _is_nearer(self, step: Step, stamp: float, most_lead: float) -> bool:
        lead = step.frame.stamp - stamp
        return lead <= most_lead and abs(lead) <= abs(self.stamp - stamp)
