"""Reads a clip's labels, and results, into checked numbers. A bad value would otherwise drop a figure in silence."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.common.files import read_json
from hpe_ros.common.json_values import flag, identifier, numbers
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.common.text_files import json_lines
from hpe_ros.errors import HpeError

Record = dict[str, Any]  # a person in truth.json or in a result file, or a line of one

MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError)  # what JSON of the wrong form raises
_LABEL_SHAPES = {"box": (4,), "limbs2d": (12, 2), "head_size": (), "limbs": (12, 3), "position": (3,), "forward": (3,)}
_RESULT_SHAPES = {
    "box": (4,), "score": (), "unseen_for": (), "keypoints": (JOINT_COUNT, 3), "joints": (JOINT_COUNT, 3),
    "position": (3,), "covariance": (3, 3), "forward": (3,),
}  # fmt: skip


def read_truth(path: Path) -> tuple[list[list[Record]], bool]:
    """Each frame's labels, and whether everyone in view has one."""
    truth = read_json(path)
    if not isinstance(truth, dict) or not isinstance(truth.get("frames"), list):
        raise HpeError(f'{path} must hold "frames": a list of people for each frame.')
    frames = []
    for index, entries in enumerate(truth["frames"]):
        with _blaming(f"{path}, frame {index}"):
            frames.append([_label(entry) for entry in entries])
    with _blaming(str(path)):
        return frames, flag(truth.get("complete"), "complete")


def read_result(path: Path) -> list[Record]:
    """The lines of a result file."""
    lines = []
    for number, line in json_lines(path):
        with _blaming(f"{path}, line {number}"):
            people = [_checked(person, _RESULT_SHAPES) for person in line["people"]]
            frame = {"frame": int(numbers(line["frame"], "frame", ()))} if "frame" in line else {}
            lines.append(line | frame | {"people": people})
    if not lines:
        raise HpeError(f"{path} holds no frames.")
    return lines


def read_coco_results(path: Path) -> list[Record] | None:
    """COCO's keypoint results, or None if the file is no JSON list."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            if not file.read(64).lstrip().startswith("["):
                return None
    except OSError as error:
        raise HpeError(f"Can't read {path}: {error.strerror}.") from error
    found = []
    for number, entry in enumerate(read_json(path), 1):
        with _blaming(f"{path}, entry {number}"):
            keypoints = numbers(entry["keypoints"], "keypoints", (JOINT_COUNT, 3)).ravel().tolist()
            score = float(numbers(entry["score"], "score", ()))
            found.append({"image_id": identifier(entry["image_id"]), "keypoints": keypoints, "score": score})
    return found


def _label(entry: Record) -> Record:
    """A key that is null, or NaN throughout, is unlabelled."""
    given = {key: value for key, value in entry.items() if key not in _LABEL_SHAPES or not _is_blank(value)}
    label = _checked(given, _LABEL_SHAPES) | {"ignore": flag(entry.get("ignore"), "ignore")}
    if "box" not in label and (label["ignore"] or "limbs2d" not in label):
        raise ValueError("a person needs a box or limbs2d, and a region to ignore needs a box")
    if "id" not in label and not label["ignore"]:
        raise KeyError("id")
    return label


def _checked(record: Record, shapes: dict[str, Any]) -> Record:
    checked = {key: numbers(record[key], key, shapes[key], gaps=key == "limbs2d") for key in shapes if key in record}
    if "box" in checked and checked["box"][2:].min() < 0:
        raise ValueError("box must be x, y, width and height")
    return record | checked | ({} if record.get("id") is None else {"id": identifier(record["id"])})


def _is_blank(value: Any) -> bool:
    return all(str(entry).lower() in ("none", "nan", "") for entry in np.array(value, object).ravel())


@contextmanager
def _blaming(where: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise HpeError(f"{where}: {error} is missing.") from error
    except ValueError as error:
        raise HpeError(f"{where}: {error}.") from error
    except MALFORMED as error:
        raise HpeError(f"{where} is not as docs/evaluation.md describes: {error}.") from error
