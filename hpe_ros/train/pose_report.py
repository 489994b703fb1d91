"""What training shows of itself: the loss, sample pictures, and accuracy and speed beside the teacher's."""

import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import images
from hpe_ros.evaluation.coco import score_coco
from hpe_ros.evaluation.plots import plot_curves
from hpe_ros.evaluation.scores import Curve
from hpe_ros.frame import Frame
from hpe_ros.io.coco_labels import CocoLabels
from hpe_ros.io.drawing import draw_overlay
from hpe_ros.io.sinks import coco_results
from hpe_ros.io.sources.pictures import read_image
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from hpe_ros.train.pose_data import Picture

_SAMPLES = 6  # pictures that are saved with their skeletons
_MIN_SCORE = 0.05  # AP needs the weak detections too
_LOSS_POINTS = 300  # in the plot, each the mean of its steps


def plot_losses(losses: list[float], path: Path) -> None:
    """Writes a picture of the loss against the step."""
    groups = np.array_split(np.c_[np.arange(1, len(losses) + 1), losses], min(len(losses), _LOSS_POINTS))
    steps, means = np.array([group.mean(0) for group in groups]).T
    plot_curves([Curve("Training loss", "step", "loss, log10", steps, np.log10(means))], path)


def compare(
    labels: CocoLabels,
    pictures: list[Picture],
    held_back: bool,
    student: Path,
    teacher: str,
    teacher_ms: float | None,
    work: Path,
) -> dict:
    """The accuracy and milliseconds per frame of the student and the teacher on `pictures`.

    `teacher_ms` is given where the labels are the teacher's own; accuracy is then agreement with it.
    """
    chosen = {picture.id: picture.file for picture in pictures}
    part = replace(labels, files=chosen, people=[person for person in labels.people if person["image_id"] in chosen])
    report: dict = {
        "measured on": f"{len(pictures)} {'held-back' if held_back else 'training'} pictures, "
        + ("model-labelled" if teacher_ms else "with your labels"),
        student.name: _figures(part, str(student), work),
    }
    if teacher_ms:
        report["teacher"] = {"ap": "its labels are the reference", "ms_a_frame": round(teacher_ms, 1)}
    elif teacher:
        report["teacher"] = _figures(part, teacher, None)
    return report


def _figures(labels: CocoLabels, model: str, samples: Path | None) -> dict[str, float]:
    pipeline = Pipeline(Settings(model, min_score=_MIN_SCORE))
    found = []
    seconds = []
    for index, (image_id, file) in enumerate(labels.files.items()):
        image = read_image(file, images.decode_colour)
        started = time.perf_counter()
        people = pipeline.step(Frame(index, Camera.assumed(*image.shape[1::-1]), image, continues=False))
        seconds.append(time.perf_counter() - started)
        found += [result | {"image_id": image_id} for result in coco_results(people, index)]
        if samples and index % max(len(labels.files) // _SAMPLES, 1) == 0:
            picture = draw_overlay(image, people[people.scores >= Settings.min_score])
            (samples / f"sample-{index:04}.jpg").write_bytes(cv2.imencode(".jpg", picture)[1].tobytes())
    figures = score_coco(labels, found).figures
    wanted = {name: figures[name] for name in ("ap", "ap50", "ar", "pck_pct") if name in figures}
    return wanted | {"ms_a_frame": round(1000 * float(np.median(seconds)), 1)}
