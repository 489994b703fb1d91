"""Other detectors' files, as the lines of a keypoints file: COCO's results, and OpenPose's JSON."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.common.files import read_json
from hpe_ros.common.geometry import length
from hpe_ros.common.limits import FURTHEST_PIXEL, MAX_JSON_BYTES
from hpe_ros.common.skeleton import BONES, JOINT_COUNT
from hpe_ros.common.text_files import json_lines
from hpe_ros.errors import HpeError

Line = tuple[str, dict[str, Any]]  # where it stands, for messages; and a frame in the form of a result file

# Where each of COCO's joints is among a skeleton's.
_COCO_FIRST = list(range(JOINT_COUNT))
_SKELETONS = {
    "body_25": [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11],
    "body_25b": _COCO_FIRST,
}
_BY_COUNT = {
    18: [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10],  # OpenPose's COCO model, with a neck
    **dict.fromkeys((17, 26, 133, 135, 136), _COCO_FIRST),  # COCO, Halpe, and the whole-body skeletons
}
_OPENPOSE_KEYS = ("pose_keypoints_2d", "pose_keypoints")  # since its version 1.3, and before
_CLEARLY_LONGER = 1.15  # times the bones' length, for a skeleton's order to be ruled out
_CONSECUTIVE_SHARE = 0.8  # of the steps between image ids are 1, in a clip


class KeypointFile:
    """A file of any form, or a folder of OpenPose's files. It can be read more than once."""

    def __init__(self, files: list[Path], skeleton: str, report: Callable[[str], None]) -> None:
        self._files = files
        self._lines: list[Line] | None = None  # of a file that had to be read whole
        self.names: list[str] = []  # of the frames, where they stand for image files
        self.is_clip = True  # or else unrelated pictures
        content = _content(files[0])
        self._is_openpose = len(files) > 1 or _is_openpose(content)
        if self._is_openpose:
            self._order_of_25 = _SKELETONS.get(skeleton) or self._likelier_order(report)
            self.names = [file.stem.removesuffix("_keypoints") for file in files]
        elif isinstance(content, list) and content and isinstance(content[0], dict) and "image_id" in content[0]:
            self._read_coco_results(content, report)
        elif isinstance(content, dict) and "annotations" in content:
            raise HpeError(f"{files[0]} holds COCO's labels, which are for `hpe eval`. `hpe run` takes COCO's results.")
        elif content is not None:
            entries = content if isinstance(content, list) else [content]
            self._lines = [(f"{files[0]}, entry {number}", entry) for number, entry in enumerate(entries, 1)]

    def __iter__(self) -> Iterator[Line]:
        if self._is_openpose:
            return self._openpose_lines()
        if self._lines is not None:
            return iter(self._lines)
        return ((f"{self._files[0]}, line {number}", entry) for number, entry in json_lines(self._files[0]))

    def _read_coco_results(self, results: list, report: Callable[[str], None]) -> None:
        path = self._files[0]
        by_image = defaultdict(list)
        for number, result in enumerate(results, 1):
            try:
                image = _last_number(Path(str(result["image_id"])).stem)  # AlphaPose gives the file's name
                if image is None:
                    raise ValueError('its "image_id" has no number')
                joints = np.array(result["keypoints"], float).reshape(-1, 3)
                box = result.get("bbox") or result.get("box")
                by_image[image].append({"keypoints": _coco_joints(joints), "score": result.get("score"), "box": box})
            except (KeyError, TypeError, ValueError, OverflowError) as error:
                reason = f"it has no {error}" if isinstance(error, KeyError) else error
                raise HpeError(f"{path}, entry {number} is no COCO keypoint result: {reason}.") from error
        ids = sorted(by_image)
        self.names = [str(image) for image in ids]
        self.is_clip = len(ids) == 1 or np.mean(np.diff(ids) == 1) >= _CONSECUTIVE_SHARE
        if len(ids) > 1:
            kind = "consecutive: they are read as a clip" if self.is_clip else "not consecutive: each stands alone"
            report(f"The images in {path} are {kind}.")
        self._lines = [
            (f"{path}, image {image}", {"frame": image - ids[0] if self.is_clip else index, "people": by_image[image]})
            for index, image in enumerate(ids)
        ]

    def _openpose_lines(self) -> Iterator[Line]:
        numbers = [_last_number(name) for name in self.names]
        if len({re.sub(r"\d+(?=\D*$)", "", name) for name in self.names}) > 1:
            raise HpeError(
                f"The files in {self._files[0].parent}, from {self._files[0].name} to {self._files[-1].name}, "
                "differ in more than a frame's number. Give each recording a folder of its own."
            )
        for file, number in zip(self._files, numbers, strict=True):
            try:
                people = [
                    {"keypoints": joints[self._order_of_25].tolist() if len(joints) == 25 else _coco_joints(joints)}
                    for joints in _openpose_people(file)
                ]
            except ValueError as error:
                raise HpeError(f"{file}: {error}.") from error
            yield str(file), {"frame": (number or 0) - (numbers[0] or 0), "people": people}

    def _likelier_order(self, report: Callable[[str], None]) -> list[int]:
        """Two of OpenPose's models give 25 joints, and its files don't say which. The wrong order has longer bones."""
        some_files = self._files[:: len(self._files) // 200 + 1]
        for files in (some_files, self._files):
            people = np.array([joints for file in files for joints in _openpose_people(file) if len(joints) == 25])
            if len(people):
                break
        else:
            return _COCO_FIRST
        lengths = {name: _mean_bone(people[:, order]) for name, order in _SKELETONS.items()}
        shorter, longer = sorted(lengths, key=lengths.__getitem__)
        if not lengths[longer] > _CLEARLY_LONGER * lengths[shorter]:
            raise HpeError(
                f"The 25 joints in {self._files[0]} may be those of OpenPose's BODY_25, its default, or of BODY_25B. "
                "Choose with --skeleton body_25 or --skeleton body_25b."
            )
        report(f"The joints fit OpenPose's {shorter.upper()}. --skeleton overrides that.")
        return _SKELETONS[shorter]


def _content(path: Path) -> Any:
    """The file as one JSON value, or None for JSON lines, which are never held in memory."""
    try:
        with path.open("rb") as file:
            starts_a_list = file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
        is_one_value = starts_a_list or path.suffix.lower() == ".json"
        if is_one_value and path.stat().st_size > MAX_JSON_BYTES:
            if starts_a_list:
                raise HpeError(f"{path} is larger than the limit of {MAX_JSON_BYTES >> 20} MiB. Give a line a frame.")
            return None
    except OSError as error:
        raise HpeError(f"Can't read {path}: {error.strerror}.") from error
    try:
        return read_json(path) if is_one_value else None
    except HpeError as error:
        if starts_a_list or getattr(error.__cause__, "msg", "") != "Extra data":
            raise
        return None


def _is_openpose(content: Any) -> bool:
    people = content.get("people") if isinstance(content, dict) else None
    return isinstance(people, list) and (
        "version" in content or any(isinstance(person, dict) and person.keys() & _OPENPOSE_KEYS for person in people)
    )


def _openpose_people(file: Path) -> list[np.ndarray]:
    """Each person's joints (J, 3)."""
    content = read_json(file)
    try:
        rows = [person.get(_OPENPOSE_KEYS[1]) or person[_OPENPOSE_KEYS[0]] for person in content["people"]]
        people = [np.array(row, float).reshape(-1, 3) for row in rows if row]
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise HpeError(f'{file} is not OpenPose\'s JSON: "people", each with "{_OPENPOSE_KEYS[0]}".') from error
    if any((abs(joints) > FURTHEST_PIXEL).any() for joints in people):
        raise HpeError(f"{file}: a keypoint lies far outside any image.")
    people = [np.where(np.isnan(joints).any(1, keepdims=True), 0, joints) for joints in people]  # null is hidden
    return [joints for joints in people if joints.any()]


def _coco_joints(joints: np.ndarray) -> list:
    if len(joints) not in _BY_COUNT:
        raise ValueError(f"no skeleton of {len(joints)} joints is known. Give COCO's {JOINT_COUNT}")
    return joints[_BY_COUNT[len(joints)]].tolist()


def _mean_bone(people: np.ndarray) -> float:
    """In pixels, over the bones of people (N, 17, 3) that have both ends seen. NaN if there is none."""
    ends = people[:, BONES]
    lengths = length(ends[..., 0, :2] - ends[..., 1, :2])[(ends[..., 2] > 0).all(-1)]
    return float(lengths.mean()) if lengths.size else np.nan


def _last_number(name: str) -> int | None:
    numbers = re.findall(r"\d{1,18}", name)
    return int(numbers[-1]) if numbers else None
