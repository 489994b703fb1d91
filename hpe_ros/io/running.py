"""`hpe run` on one source."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from tqdm import tqdm

from hpe_ros.camera import ASSUMED_FIELD_OF_VIEW_DEG
from hpe_ros.common.interrupts import uninterrupted
from hpe_ros.errors import HpeError
from hpe_ros.io.excerpt import WHOLE, Excerpt
from hpe_ros.io.sinks import Step
from hpe_ros.io.sources.source import Skipped, Source
from hpe_ros.io.targets import SinkOutput
from hpe_ros.messages.camera_check import CameraCheck
from hpe_ros.messages.health import Fault
from hpe_ros.messages.rate_check import RateCheck
from hpe_ros.pipeline import Pipeline


@dataclass
class Summary:
    """What a run did. `seconds` is the time spent in the pipeline."""

    frames: int = 0
    last: Step | None = None
    last_id: int = 0
    seconds: float = 0.0
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"{self.frames} frames, {self.last_id} tracks, {1000 * self.seconds / max(self.frames, 1):.1f} ms a frame"
        )


def tell(message: str) -> None:
    """Prints to standard error, without breaking a progress bar. A log that can't be written stops nothing."""
    with suppress(OSError):
        tqdm.write(message, sys.stderr)


def steps(
    source: Source, pipeline: Pipeline, report: Callable[[str], None], excerpt: Excerpt = WHOLE
) -> Iterator[Step | Skipped]:
    """Each frame of the source with its people. The model loads at the first image."""
    first = True
    camera_check, rate_check = CameraCheck(), RateCheck()
    said = {""}
    for index, frame in excerpt.of(source):
        if isinstance(frame, Skipped):
            yield frame
            continue
        if first and not frame.camera.calibrated:
            report(
                f"No calibration: a {ASSUMED_FIELD_OF_VIEW_DEG:.0f} degree field of view is assumed, and the "
                "covariances allow for that. --camera-info gives true distances."
            )
        if first and frame.image is not None:
            if excerpt.is_one_image(source):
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


def drain(
    results: Iterable[Step | Skipped], outputs: list[SinkOutput], count: int | None, progress: bool = True
) -> Summary:
    """Sends every step to the outputs, and closes them. An interrupt leaves the same whole frames in each.

    What was processed before a failure is kept, and the summary tells of the failure. When an output fails, the
    others go on.
    """
    summary = Summary()
    skipped = 0
    first_reason = ""
    working = outputs
    bar = None
    try:
        for step in results:
            if isinstance(step, Skipped):
                skipped += 1
                first_reason = first_reason or step.reason
                continue
            # The bar starts with the first result, so that a failed start is one message and nothing else.
            if bar is None:
                bar = tqdm(total=count, unit="frame", disable=None if progress else True, mininterval=0.5)
            with uninterrupted():
                working = _add(step, working)
            if outputs and not working:
                break
            summary.frames += 1
            summary.seconds += step.elapsed
            summary.last = step
            summary.last_id = int(step.people.ids.max(initial=summary.last_id))
            bar.update(summary.frames + skipped - bar.n)
    except HpeError as error:
        if not summary.frames:
            raise
        summary.problems.append(f"{error} The results of the {summary.frames} frames before that are kept.")
    finally:
        with uninterrupted():
            for output in outputs:
                output.close()
            if bar is not None:
                bar.close()
            if sys.exc_info()[1]:  # no summary will tell of them
                for output in working:
                    if output.problem:
                        tell(output.problem)
    summary.problems += [output.problem for output in outputs if output.problem]
    if not summary.frames:
        raise HpeError(" ".join(summary.problems) or first_reason or "The source holds no frames.")
    if skipped:
        summary.problems.append(
            f"{skipped} of {skipped + summary.frames} frames were skipped. The first: {first_reason}"
        )
    return summary


def _add(step: Step, outputs: list[SinkOutput]) -> list[SinkOutput]:
    """Returns those that still work."""
    for output in outputs:
        output.add(step)
    working = [output for output in outputs if not output.problem]
    for output in outputs:
        if output.problem and working:
            tell(f"{output.problem} The other outputs go on.")
    return working
