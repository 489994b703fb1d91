"""2D keypoints from another detector."""

import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import boxes
from hpe_ros.common.limits import FURTHEST_PIXEL, MAX_IMAGE_SIDE, MAX_KEYPOINT_PEOPLE
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.errors import HpeError
from hpe_ros.frame import Detections, Frame
from hpe_ros.io.sources.keypoint_forms import KeypointFile
from hpe_ros.io.sources.keypoint_units import Survey
from hpe_ros.io.sources.source import Source, camera_for
from hpe_ros.io.sources.source_settings import SourceSettings

_MAX_STAMP = 1e11  # seconds; a larger Unix time is in milliseconds or less
_PER_SECOND = {"auto": 1, "s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


class _Entry(NamedTuple):
    stamp: float
    size: tuple[int, int] | None  # of the image
    detections: Detections
    has_unsure_unit: bool  # a stamp that neither the user nor this program has said to be in seconds


def open_keypoints(
    files: list[Path], calibration: Camera | None, settings: SourceSettings, report: Callable[[str], None]
) -> Source:
    """One file, or OpenPose's for each frame. They are read twice, so that a bad line is refused before any work."""
    name = files[0] if len(files) == 1 else files[0].parent
    lines = KeypointFile(files, settings.skeleton, report)
    survey = Survey(name, calibration)
    for entry in _entries(lines, settings):
        survey.add(entry.stamp if entry.has_unsure_unit else None, entry.size is not None, entry.detections)
    survey.check(report)
    usual = calibration or survey.assumed_camera(report)
    frames = (
        Frame(stamp, camera_for(calibration, *size) if size else usual, detections=found, continues=lines.is_clip)
        for stamp, size, found, _ in _entries(lines, settings)
    )
    return Source(frames, survey.frames, settings.rate, files, lines.names, has_images=False)


def _entries(lines: KeypointFile, settings: SourceSettings) -> Iterator[_Entry]:
    given_size = _given_size(settings.image_size)
    before = -math.inf
    for index, (where, entry) in enumerate(lines):
        try:
            if not isinstance(entry, dict):
                raise ValueError('it must be an object with "people"')
            given = entry.get("stamp")
            if given is None:
                stamp = float(entry.get("frame", index)) / settings.rate
            else:
                stamp = float(given) / _PER_SECOND[settings.stamp_unit]
            if not before < stamp < math.inf:
                raise ValueError(f'"stamp" must be seconds that rise from line to line, and {stamp} is not')
            if stamp > _MAX_STAMP:
                raise ValueError(f'"stamp" is too large for seconds: {stamp:.0f}. Give --stamp-unit ms, us or ns')
            before = stamp
            has_unsure_unit = given is not None and settings.stamp_unit == "auto" and "elapsed_ms" not in entry
            yield _Entry(stamp, _image_size(entry) or given_size, _detections(entry.get("people")), has_unsure_unit)
        except (ValueError, TypeError, OverflowError) as error:
            raise HpeError(f"{where}: {error}.") from error


def _given_size(text: str) -> tuple[int, int] | None:
    if not text:
        return None
    try:
        return _image_size({"image_size": re.split(r"[xX,* ]+", text.strip())})
    except ValueError:
        raise HpeError(f"--image-size must be a width and a height, such as 1920x1080, not {text!r}.") from None


def _image_size(entry: dict[str, Any]) -> tuple[int, int] | None:
    if entry.get("image_size") is None:
        return None
    size = np.array(entry["image_size"], float)
    if size.shape != (2,) or not ((size >= 1) & (size <= MAX_IMAGE_SIDE)).all():
        raise ValueError(f'"image_size" must be a width and a height of up to {MAX_IMAGE_SIDE} pixels')
    return int(size[0]), int(size[1])


def _detections(people: Any) -> Detections:
    if not isinstance(people, list) or not all(isinstance(p, dict) and "keypoints" in p for p in people):
        raise ValueError('"people" must be a list of objects, each with "keypoints"')
    if len(people) > MAX_KEYPOINT_PEOPLE:
        raise ValueError(f"{len(people)} people are more than the limit of {MAX_KEYPOINT_PEOPLE}")
    people = [person for person in people if not float(person.get("unseen_for") or 0)]  # a result file's predictions
    keypoints = np.array([_keypoints(person["keypoints"]) for person in people]).reshape(-1, JOINT_COUNT, 3)
    corners = boxes.around(keypoints)
    for index, person in enumerate(people):
        if person.get("box") is not None:
            box = np.array(person["box"], float)
            if box.shape != (4,) or not (abs(box) < FURTHEST_PIXEL).all() or box[2:].min() < 0:
                raise ValueError('"box" must be x, y, width and height in pixels')
            corners[index] = *box[:2], *(box[:2] + box[2:])
    scores = np.array([1.0 if person.get("score") is None else float(person["score"]) for person in people])
    if not np.isfinite(scores).all():
        raise ValueError('"score" must be a finite number')
    return Detections(corners, scores.clip(0, 1), keypoints)


def _keypoints(values: Any) -> np.ndarray:
    """A joint that is null or NaN is hidden, and so is one at (0, 0) that has no confidence given."""
    shape_error = ValueError(f'"keypoints" must be the {JOINT_COUNT} COCO joints, each as [u, v, confidence]')
    if not isinstance(values, list) or len(values) not in (JOINT_COUNT, 3 * JOINT_COUNT):
        raise shape_error
    if len(values) == JOINT_COUNT:
        width = next((len(joint) for joint in values if isinstance(joint, list)), 3)
        values = [[None] * width if joint is None else joint for joint in values]
    try:
        rows = np.array(values, float).reshape(JOINT_COUNT, -1)
    except (ValueError, TypeError):
        raise shape_error from None
    if rows.shape[1] == 2:
        rows = np.c_[rows, rows.any(1)]
    if rows.shape[1] != 3:
        raise shape_error
    rows[np.isnan(rows).any(1)] = 0
    if not (abs(rows) < FURTHEST_PIXEL).all():
        raise ValueError("a keypoint lies far outside any image")
    rows[:, 2] = rows[:, 2].clip(0, 1)
    return rows
