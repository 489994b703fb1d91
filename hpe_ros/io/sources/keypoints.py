"""2D keypoints from another detector, as JSON lines."""

import json
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import boxes
from hpe_ros.common.limits import MAX_IMAGE_SIDE, MAX_KEYPOINT_PEOPLE, MAX_TEXT_BYTES
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.errors import HpeError
from hpe_ros.frame import Detections, Frame
from hpe_ros.io.sources.source import Source, camera_for

_COMMON_SIZES = ((640, 480), (1280, 720), (720, 1280), (1920, 1080), (1080, 1920), (3840, 2160), (2160, 3840))
_MAX_OVERSHOOT = 1.45  # keypoints this many times beyond the calibration's size are from a larger image
_MAX_STAMP = 1e11  # seconds; a larger Unix time is in milliseconds or less
_FURTHEST_PIXEL = 10 * MAX_IMAGE_SIDE


def open_keypoints(path: Path, calibration: Camera | None, rate: float, report: Callable[[str], None]) -> Source:
    """Reads the file twice, so that a bad line is refused before any work is done."""
    count = 0
    extent = np.zeros(2)  # the largest u and v
    sized = True  # whether every line gives its image's size
    for _, size, detections in _entries(path, rate):
        keypoints = detections.keypoints
        extent = np.maximum(extent, keypoints[keypoints[..., 2] > 0][:, :2].max(0, initial=0))
        count += 1
        sized = sized and size is not None
    if not count:
        raise HpeError(f"{path} holds no frames.")
    if 0 < extent.max() <= 2:
        raise HpeError(f"The keypoints in {path} all lie between 0 and 1. Give them in pixels.")
    if (
        calibration
        and not sized
        and (extent > _MAX_OVERSHOOT * np.array([calibration.width, calibration.height])).all()
    ):
        raise HpeError(
            f"The keypoints in {path} reach {extent[0]:.0f} x {extent[1]:.0f}, and the calibration is for "
            f'{calibration.width} x {calibration.height}. Add "image_size": [width, height] to each line.'
        )
    usual = calibration
    if usual is None:
        usual = Camera.assumed(*next((s for s in _COMMON_SIZES if (extent < s).all()), extent.astype(int) + 16))
        if not sized:
            report(f'{path} gives no "image_size". Its keypoints suggest {usual.width} x {usual.height}.')
    frames = (
        Frame(stamp, camera_for(calibration, *size) if size else usual, detections=detections)
        for stamp, size, detections in _entries(path, rate)
    )
    return Source(frames, count, rate, [path], has_images=False)


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, and the number of its line. Blank lines are passed over."""
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_TEXT_BYTES), ""), 1):
                if len(line) >= MAX_TEXT_BYTES:
                    raise ValueError(f"it is longer than the limit of {MAX_TEXT_BYTES >> 20} MiB")
                if line.strip():
                    entry = json.loads(line.strip().removesuffix(","))
                    if not isinstance(entry, dict):
                        raise ValueError("it is no JSON object")
                    yield number, entry
    except OSError as error:
        raise HpeError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise HpeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise HpeError(f"{path}, line {number}: each line must be one frame as JSON, but {error}.") from error


def _entries(path: Path, rate: float) -> Iterator[tuple[float, tuple[int, int] | None, Detections]]:
    before = -math.inf
    for index, (number, entry) in enumerate(json_lines(path)):
        try:
            given = entry.get("stamp")
            stamp = float(entry.get("frame", index)) / rate if given is None else float(given)
            if not before < stamp < _MAX_STAMP:
                raise ValueError(f'"stamp" must be seconds that rise from line to line, and {stamp} is not')
            before = stamp
            yield stamp, _image_size(entry), _detections(entry.get("people"))
        except (ValueError, TypeError, OverflowError) as error:
            raise HpeError(f"{path}, line {number}: {error}.") from error


def _image_size(entry: dict[str, Any]) -> tuple[int, int] | None:
    if "image_size" not in entry:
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
    people = [person for person in people if not person.get("unseen_for")]  # a result file's predictions
    keypoints = np.array([_keypoints(person["keypoints"]) for person in people]).reshape(-1, JOINT_COUNT, 3)
    corners = boxes.around(keypoints)
    for index, person in enumerate(people):
        if person.get("box") is not None:
            box = np.array(person["box"], float)
            if box.shape != (4,) or not (abs(box) < _FURTHEST_PIXEL).all() or box[2:].min() < 0:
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
    if not (abs(rows) < _FURTHEST_PIXEL).all():
        raise ValueError("a keypoint lies far outside any image")
    rows[:, 2] = rows[:, 2].clip(0, 1)
    return rows
