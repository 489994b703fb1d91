"""Pseudo-labelling: labels recordings with a teacher model, the far search and the tracker."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from hpe_ros.common import boxes
from hpe_ros.common.files import atomic, writing
from hpe_ros.errors import HpeError
from hpe_ros.io.running import steps, tell
from hpe_ros.io.sinks import Step
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

_MIN_SIGHTINGS = 4  # a briefer track may be no person
_MIN_JOINT_CONFIDENCE = 0.35  # higher gives fewer and better labels
_JPEG_QUALITY = 95
_LEAD_IN_SECONDS = 1.0  # before a track starts, its person may already be in view


def label_recordings(
    names: list[str], teacher: Settings, sources: SourceSettings, folder: Path, most_frames: int
) -> Path:
    """Writes the frames and labels.json, in COCO's form, into `folder`. Uncertain people become regions to ignore."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    images: list[dict] = []
    annotations: list[dict] = []
    seconds = 0.0
    for name in names:
        source = open_source(name, sources, tell)
        if not source.has_images or (source.live and not most_frames):
            raise HpeError(f"{name} must be a recording of images. A device needs --frames.")
        first = len(images)
        people: list[dict] = []
        stamps = []
        stills = set()  # images that continue no earlier one
        results = steps(source, Pipeline(replace(teacher, profile="far"), report=tell), lambda _: None)
        for step in tqdm(
            results, f"labelling {Path(name).name}", most_frames or source.count, unit="frame", disable=None
        ):
            if not isinstance(step, Step):
                raise HpeError(step.reason)
            assert step.frame.image is not None
            number = len(images)
            height, width = step.frame.image.shape[:2]
            jpeg = cv2.imencode(".jpg", step.frame.image, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
            with writing(folder):
                (folder / f"images/{number:08}.jpg").write_bytes(jpeg.tobytes())
            images.append(
                {"id": number, "file_name": f"{number:08}.jpg", "width": width, "height": height, "recording": name}
            )
            people += _annotations(step, number)
            stamps.append(step.frame.stamp)
            if not step.frame.continues:
                stills.add(number)
            seconds += step.elapsed
            if len(images) - first == most_frames:
                break
        annotations += _with_uncertain_ignored(people, first, np.array(stamps), stills)
    if all(person["iscrowd"] for person in annotations):
        raise HpeError(f"{teacher.model} found nobody in {', '.join(names)}, so there is nothing to learn from.")
    info = {"description": f"Model-labelled by {Path(teacher.model).name}", "teacher_ms": 1000 * seconds / len(images)}
    path = folder / "labels.json"
    with writing(path), atomic(path) as scratch:
        scratch.write_text(json.dumps({"info": info, "images": images, "annotations": annotations}))
    return path


def _annotations(step: Step, image: int) -> list[dict]:
    """One frame's people in COCO's form. Someone with no sure joint is marked as a crowd, which training ignores."""
    people = step.people
    width, height = step.frame.camera.width, step.frame.camera.height
    labelled = (people.keypoints[..., 2:] > _MIN_JOINT_CONFIDENCE) & people.seen[..., None]
    keypoints = np.concatenate([people.keypoints[..., :2].round(1), np.full(labelled.shape, 2)], 2) * labelled
    corners = people.boxes.clip(0, (width, height, width, height)).round(1)
    return [
        {
            "image_id": image, "track_id": int(people.ids[index]), "iscrowd": int(not labelled[index].any()),
            "bbox": [*corners[index, :2], *boxes.sizes(corners[index])], "keypoints": keypoints[index].ravel().tolist(),
        }
        for index in range(len(people))
    ]  # fmt: skip


def _with_uncertain_ignored(people: list[dict], first: int, stamps: np.ndarray, stills: set[int]) -> list[dict]:
    """Makes regions to ignore of brief tracks, and of where a person may have been before their track began."""
    sightings = Counter(person["track_id"] for person in people if not person["iscrowd"])
    started = set()
    regions = []
    for person in people:
        if person["image_id"] in stills:
            continue
        if sightings[person["track_id"]] < _MIN_SIGHTINGS:
            person["iscrowd"] = 1
        if person["iscrowd"] or person["track_id"] in started:
            continue
        started.add(person["track_id"])
        index = person["image_id"] - first
        x, y, width, height = person["bbox"]
        for earlier in np.flatnonzero(abs(stamps[index] - stamps[:index]) <= _LEAD_IN_SECONDS).tolist():
            reach = height * abs(stamps[index] - stamps[earlier])  # a walker covers about their height in a second
            box = [x - reach, y - reach / 3, width + 2 * reach, height + 2 * reach / 3]
            regions.append({"image_id": first + earlier, "iscrowd": 1, "bbox": box})
    return people + regions
