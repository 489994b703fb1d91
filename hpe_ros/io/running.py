"""`hpe run` on one source."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from hpe_ros.camera import ASSUMED_FIELD_OF_VIEW_DEG
from hpe_ros.errors import HpeError
from hpe_ros.io import video_writer
from hpe_ros.io.sinks import CocoSink, ResultSink, Sink, Step, VideoSink, check_outputs
from hpe_ros.io.sources.source import Skipped, Source
from hpe_ros.messages.camera_check import CameraCheck
from hpe_ros.messages.health import Fault
from hpe_ros.messages.rate_check import RateCheck
from hpe_ros.pipeline import Pipeline


@dataclass(frozen=True)
class Targets:
    """The files that a run is asked to write."""

    results: Path | None = None
    video: Path | None = None
    coco: Path | None = None
    bag: Path | None = None

    def open(self, inputs: list[Path], rate: float) -> list[Sink]:
        """A sink for each, after checking that none would replace one of `inputs`. `rate` is the video's, in Hz."""
        check_outputs([path for path in (self.results, self.video, self.coco, self.bag) if path], inputs)
        if self.video and self.video.suffix.lower() not in video_writer.SUFFIXES:
            raise HpeError(
                f"The video's name must end in one of {', '.join(video_writer.SUFFIXES)}, unlike {self.video}."
            )
        sinks: list[Sink] = [ResultSink(self.results)] if self.results else []
        if self.video:
            sinks.append(VideoSink(self.video, rate))
        if self.coco:
            sinks.append(CocoSink(self.coco))
        if self.bag:
            from hpe_ros.io.bag_writer import BagSink  # slow to import

            sinks.append(BagSink(self.bag))
        return sinks


@dataclass
class Summary:
    """What a run did. `seconds` is the time spent in the pipeline."""

    frames: int = 0
    last_id: int = 0
    seconds: float = 0.0
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"{self.frames} frames, {self.last_id} tracks, {1000 * self.seconds / max(self.frames, 1):.1f} ms a frame"
        )


def tell(message: str) -> None:
    """Prints to standard error, without breaking a progress bar."""
    tqdm.write(message, sys.stderr)


def steps(source: Source, pipeline: Pipeline, report: Callable[[str], None]) -> Iterator[Step | Skipped]:
    """Each frame of the source with its people. The model loads at the first image."""
    first = True
    camera_check, rate_check = CameraCheck(), RateCheck()
    said = {""}
    for index, frame in enumerate(source.frames):
        if isinstance(frame, Skipped):
            yield frame
            continue
        if first and not frame.camera.calibrated:
            report(
                f"No calibration: a {ASSUMED_FIELD_OF_VIEW_DEG:.0f} degree field of view is assumed, and the "
                "covariances allow for that. --camera-info gives true distances."
            )
        if first and frame.image is not None:
            if source.count == 1:
                pipeline.detector  # noqa: B018 - loads the model, outside the frame's time
            else:
                pipeline.prepare(frame.upright_camera)
        first = False
        started = time.perf_counter()
        people = pipeline.step(frame)
        elapsed = time.perf_counter() - started
        try:
            doubt = camera_check.check(frame, people) if source.check_camera else ""
        except Fault as fault:
            yield Skipped(f"At {frame.stamp:.3f} s: {fault} --no-check-camera keeps such frames.")
            continue
        for warning in (doubt, rate_check.check(frame.stamp) if frame.continues else ""):
            if warning not in said:
                said.add(warning)
                report(warning)
        name = source.names[index] if source.names else None
        yield Step(index, frame, people, elapsed, name, source.header() if source.header else None)


def drain(results: Iterable[Step | Skipped], sinks: list[Sink], count: int | None, progress: bool = True) -> Summary:
    """Sends every step to the sinks, and closes them.

    What was processed before a failure is kept, and the summary tells of the failure.
    """
    summary = Summary()
    skipped = 0
    first_reason = ""
    with ExitStack() as stack:
        for sink in sinks:
            stack.enter_context(closing(sink))
        bar = None
        try:
            for step in results:
                if isinstance(step, Skipped):
                    skipped += 1
                    first_reason = first_reason or step.reason
                    continue
                # The bar starts with the first result, so that a failed start is one message and nothing else.
                if bar is None:
                    bar = stack.enter_context(tqdm(total=count, unit="frame", disable=not progress, mininterval=0.5))
                for sink in sinks:
                    sink.add(step)
                summary.frames += 1
                summary.seconds += step.elapsed
                summary.last_id = int(step.people.ids.max(initial=summary.last_id))
                bar.update(step.index + 1 - bar.n)
        except HpeError as error:
            if not summary.frames:
                raise
            summary.problems.append(f"{error} The results of the {summary.frames} frames before that are kept.")
    if not summary.frames:
        raise HpeError(first_reason or "The source holds no frames.")
    if skipped:
        summary.problems.append(
            f"{skipped} of {skipped + summary.frames} frames were skipped. The first: {first_reason}"
        )
    return summary
