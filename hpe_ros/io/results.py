"""The result file: one line of JSON a frame, in the optical frame."""

import itertools
import json
from typing import Any

import numpy as np

from hpe_ros.behaviour.pointing import pointing_rays
from hpe_ros.camera import Camera
from hpe_ros.common import boxes
from hpe_ros.people import GESTURES, POSTURES, People, RangeSource

FORMAT_VERSION = 1


def result_line(index: int, people: People, camera: Camera, elapsed: float, name: str | None = None) -> str:
    """One frame of a result file. `elapsed` is in seconds, and `name` is the image's file."""
    line: dict[str, Any] = {
        "frame": index,
        "stamp": people.scene.stamp,
        "elapsed_ms": round(1000 * elapsed, 3),
        "format": FORMAT_VERSION,
        "image_size": [camera.width, camera.height],
        "calibrated": camera.calibrated,
    }
    if name:
        line["file"] = name
    line["people"] = person_records(people.in_optical_frame())
    return json.dumps(line, separators=(",", ":"), allow_nan=False)


def person_records(people: People) -> list[dict[str, Any]]:
    """Each person as plain, rounded values, under the keys of the result file."""
    pointing = pointing_rays(people)
    columns = {
        "id": people.ids.tolist(),
        "name": people.names.tolist(),
        "score": _rounded(people.scores, 4),
        "box": _rounded(np.concatenate([people.boxes[:, :2], boxes.sizes(people.boxes)], 1), 2),
        "keypoints": _rounded(people.keypoints, 3),
        "joints": _rounded(people.joints, 4),
        "seen": people.seen.tolist(),
        "position": _rounded(people.positions, 4),
        "covariance": _rounded(people.covariances.reshape(-1, 9), 8),
        "velocity": _rounded(people.velocities, 4),
        "forward": _rounded(people.forward, 4),
        "angles": _rounded(people.angles, 4),
        "height": _rounded(people.heights, 3),
        "range_source": [
            [name.lower() for name, flag in RangeSource.__members__.items() if flag.value & sources]
            for sources in people.range_sources.tolist()
        ],
        "unseen_for": _rounded(people.unseen_for, 6),
        "posture": [POSTURES[posture] for posture in people.postures.tolist()],
        "posture_confidence": _rounded(people.posture_confidences, 3),
        "gestures": [list(itertools.compress(GESTURES, flags)) for flags in people.gestures.tolist()],
        "gesture_confidences": [
            dict(zip(GESTURES, row, strict=True)) for row in _rounded(people.gesture_confidences, 3)
        ],
        "pointing": [
            {
                "origin": _rounded(pointing.origins[index], 4),
                "direction": _rounded(pointing.directions[index], 4),
                "spot": _rounded(pointing.spots[index], 4) if pointing.meets_floor[index] else None,
            }
            if active
            else None
            for index, active in enumerate(pointing.active)
        ],
        "attentive": people.attentive.tolist(),
        "attention_confidence": _rounded(people.attention_confidences, 3),
        "fallen": people.fallen.tolist(),
        "fall_confidence": _rounded(people.fall_confidences, 3),
        "path": _rounded(people.paths, 3),
        "path_sigmas": _rounded(people.path_sigmas, 3),
        "approach_time": _rounded(people.approach_times, 3),
        "approach_distance": _rounded(people.approach_distances, 3),
    }
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def _rounded(values: np.ndarray, digits: int) -> list:
    return values.round(digits).tolist()
