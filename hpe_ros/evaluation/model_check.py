"""`hpe models check`: whether a model finds the same people through the scheduler, and on each runtime, as plainly."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.filters import hungarian
from hpe_ros.common.geometry import length
from hpe_ros.detect.loading import DetectorLoader, load_detector, load_plain_detector, usable_runtimes
from hpe_ros.frame import Detections, Frame
from hpe_ros.io import sample
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

_FRAMES = (60, 120)  # of the sample clip: two seconds with both people in view
_SAME_IOU = 0.5
_SURE_JOINT = 0.5  # confidence
_LEAST_FOUND = 0.9  # of the reference's people
_MOST_FURTHER = 0.5  # people a frame, beyond the reference's
_MOST_JOINT_ERROR = 0.03  # the median, as a share of the person's size


@dataclass(frozen=True)
class Run:
    """One way of running the model, against the reference."""

    name: str
    people: int  # sightings, over all frames
    found_share: float  # of the reference's people; NaN if it has none
    further_per_frame: float
    joint_error: float  # the median, as a share of the person's size
    milliseconds: float  # a frame, with 3D and tracking

    @property
    def agrees(self) -> bool:
        return (
            self.found_share >= _LEAST_FOUND
            and self.further_per_frame <= _MOST_FURTHER
            and self.joint_error <= _MOST_JOINT_ERROR
        )


def check_model(settings: Settings, report: Callable[[str], None]) -> Iterator[Run]:
    """The first run is the reference: the unchanged model on the whole image, on OpenVINO in 32 bits."""
    reference, seconds = _run(replace(settings, runtime="openvino", precision="full"), load_plain_detector, report)
    yield _compared("openvino, plain, 32 bits", reference, reference, seconds)
    for runtime in usable_runtimes(settings):
        for way, loader in (("plain", load_plain_detector), ("scheduled", load_detector)):
            found, seconds = _run(replace(settings, runtime=runtime), loader, report)
            yield _compared(f"{runtime}, {way}", found, reference, seconds)


def _run(settings: Settings, loader: DetectorLoader, report: Callable[[str], None]) -> tuple[list[Detections], float]:
    """The people who are seen in each frame, and the mean time."""
    pipeline = Pipeline(settings, report=report, loader=loader)
    pipeline.prepare(sample.CAMERA)
    found, seconds = [], []
    for frame in itertools.islice(open_source(sample.NAME, SourceSettings(), report).frames, *_FRAMES):
        assert isinstance(frame, Frame)
        started = time.perf_counter()
        people = pipeline.step(frame)
        seconds.append(time.perf_counter() - started)
        people = people[people.unseen_for == 0]
        found.append(Detections(people.boxes, people.scores, people.keypoints))
    return found, float(np.mean(seconds))


def _compared(name: str, found: list[Detections], reference: list[Detections], seconds: float) -> Run:
    matched, errors = 0, []
    for own, expected in zip(found, reference, strict=True):
        rows, columns = hungarian(-boxes.overlaps(own.boxes, expected.boxes), -_SAME_IOU)
        own, expected = own[rows], expected[columns]
        matched += len(rows)
        apart = length(own.keypoints[..., :2] - expected.keypoints[..., :2])
        sure = np.minimum(own.keypoints[..., 2], expected.keypoints[..., 2]) > _SURE_JOINT
        errors += (apart / boxes.sizes(expected.boxes).max(1, keepdims=True))[sure].tolist()
    people, wanted = sum(map(len, found)), sum(map(len, reference))
    return Run(
        name=name,
        people=people,
        found_share=matched / wanted if wanted else np.nan,
        further_per_frame=(people - matched) / len(found),
        joint_error=float(np.median(errors)) if errors else np.nan,
        milliseconds=1000 * seconds,
    )
