"""Where the results of a run go. A file is only created with the first frame, so a failed start loses nothing."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol

import cv2
import numpy as np

from hpe_ros.common.files import is_stream
from hpe_ros.frame import Frame
from hpe_ros.io.results import person_records, result_line
from hpe_ros.io.video_writer import VideoWriter, draw_picture
from hpe_ros.messages.header import OutputHeader
from hpe_ros.people import People


@dataclass(frozen=True)
class Step:
    """One frame with its people."""

    index: int
    frame: Frame
    people: People
    elapsed: float  # seconds
    name: str | None = None  # of the image's file
    header: OutputHeader | None = None
    complete: bool = True  # every camera that is needed took part


class Sink(Protocol):
    """Takes each step of a run, and is closed at the end."""

    def add(self, step: Step) -> None: ...

    def close(self) -> None: ...


class _TextSink:
    """A file is valid after every write, also one that fails: it holds whole records, and then `ending`."""

    ending = b""

    def __init__(self, target: Path | BinaryIO) -> None:
        self._target = target
        self._can_rewind = isinstance(target, Path) and not is_stream(target)
        self._file: BinaryIO | None = None
        self._length = 0  # of the whole records

    def _write(self, text: str) -> None:
        if self._file is None:
            self._file = self._target.open("wb", buffering=0) if isinstance(self._target, Path) else self._target
        data = text.encode()
        if not self._can_rewind:
            _write_all(self._file, data)
            return
        try:
            self._file.seek(self._length)
            _write_all(self._file, data + self.ending)
        except OSError:
            ending = self.ending if self._length else b""
            self._file.seek(self._length)
            self._file.truncate(self._length + len(ending))
            self._file.write(ending)
            raise
        self._length += len(data)

    def close(self) -> None:
        file, self._file = self._file, None
        try:
            if file and not self._can_rewind:
                _write_all(file, self.ending)
        finally:
            if file and file is not self._target:
                file.close()


def _write_all(file: BinaryIO, data: bytes) -> None:
    while data:
        data = data[file.write(data) or 0 :]


class ResultSink(_TextSink):
    """The result file, written line by line."""

    def add(self, step: Step) -> None:
        self._write(result_line(step.index, step.people, step.frame.camera, step.elapsed, step.name) + "\n")


class CocoSink(_TextSink):
    """COCO's keypoint results. An image's id is the number that ends its file's name, or else the frame's."""

    ending = b"]\n"

    def __init__(self, target: Path | BinaryIO) -> None:
        super().__init__(target)
        self._separator = ""

    def add(self, step: Step) -> None:
        if self._file is None:
            self._write("[")
        stem = Path(step.name or "").stem
        digits = stem[len(stem.rstrip("0123456789")) :]
        for result in coco_results(step.people, int(digits) if digits else step.index):
            self._write(self._separator + json.dumps(result))
            self._separator = ",\n"


class VideoSink:
    """The image beside the 3D scene. A frame without an image is black."""

    def __init__(self, path: Path, rate: float) -> None:
        self._writer = VideoWriter(path, rate)

    def add(self, step: Step) -> None:
        self._writer.add(_image_of(step.frame), step.people)

    def close(self) -> None:
        self._writer.close()


class PictureSink:
    """One image beside its 3D scene, in the format that the name ends in."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def add(self, step: Step) -> None:
        picture = draw_picture(_image_of(step.frame), step.people)
        self._path.write_bytes(cv2.imencode(self._path.suffix, picture)[1].tobytes())

    def close(self) -> None:
        """The picture is whole already."""


def _image_of(frame: Frame) -> np.ndarray:
    return np.zeros((frame.camera.height, frame.camera.width, 3), np.uint8) if frame.image is None else frame.image


def coco_results(people: People, image_id: int) -> list[dict]:
    """COCO's keypoint results for those who are seen in this image."""
    return [
        {
            "image_id": image_id,
            "category_id": 1,
            "keypoints": np.ravel(person["keypoints"]).tolist(),
            "score": person["score"],
            "track_id": person["id"],
        }
        for person in person_records(people[people.unseen_for == 0])
    ]
