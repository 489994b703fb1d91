"""Where the results of a run go. A file is only created with the first frame, so a failed start loses nothing."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TextIO

import numpy as np

from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.results import person_records, result_line
from hpe_ros.io.video_writer import VideoWriter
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
    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: TextIO | None = None

    def _write(self, text: str) -> None:
        self._file = self._file or self._path.open("w", encoding="utf-8", buffering=1)
        self._file.write(text)

    def close(self) -> None:
        if self._file:
            self._file.close()


class ResultSink(_TextSink):
    """The result file, written line by line."""

    def add(self, step: Step) -> None:
        self._write(result_line(step.index, step.people, step.frame.camera, step.elapsed, step.name) + "\n")


class CocoSink(_TextSink):
    """COCO's keypoint results. An image's id is the number that ends its file's name, or else the frame's."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._separator = ""

    def add(self, step: Step) -> None:
        if self._file is None:
            self._write("[")
        stem = Path(step.name or "").stem
        digits = stem[len(stem.rstrip("0123456789")) :]
        for result in coco_results(step.people, int(digits) if digits else step.index):
            self._write(self._separator + json.dumps(result))
            self._separator = ",\n"

    def close(self) -> None:
        if self._file:
            self._write("]\n")
        super().close()


class VideoSink:
    """The image beside the 3D scene. A frame without an image is black."""

    def __init__(self, path: Path, rate: float) -> None:
        self._writer = VideoWriter(path, rate)

    def add(self, step: Step) -> None:
        image, camera = step.frame.image, step.frame.camera
        self._writer.add(np.zeros((camera.height, camera.width, 3), np.uint8) if image is None else image, step.people)

    def close(self) -> None:
        self._writer.close()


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


def check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    """Refuses, before any work, an output that can't be written or would replace an input or another output."""

    def identity(path: Path) -> tuple[int, int]:
        return path.stat().st_dev, path.stat().st_ino

    read, written = {identity(file) for file in inputs if file.exists()}, set()
    for output in outputs:
        if not output.parent.is_dir():
            raise HpeError(f"Can't write {output}: the folder {output.parent} does not exist.")
        if output.is_dir():
            raise HpeError(f"Can't write {output}: it is a folder that exists.")
        if output.exists() and identity(output) in read:
            raise HpeError(f"The output {output} is also an input, and would be overwritten. Choose another name.")
        if output.resolve() in written:
            raise HpeError(f"{output} is named for two outputs.")
        written.add(output.resolve())
