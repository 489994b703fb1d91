"""Scores a clip: a folder with a recording, truth.json, and camera.yaml and pose.txt where they are known."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hpe_ros.common.files import read_json
from hpe_ros.common.geometry import length, unit
from hpe_ros.common.skeleton import LIMB_JOINTS
from hpe_ros.errors import HpeError
from hpe_ros.evaluation.matching import Matcher, Record
from hpe_ros.evaluation.pose_metrics import score_2d, score_3d
from hpe_ros.evaluation.scores import Curve, Scores
from hpe_ros.io.results import person_records
from hpe_ros.io.running import steps, tell
from hpe_ros.io.sources.keypoints import json_lines
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source import Skipped, Source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

MALFORMED = (KeyError, IndexError, TypeError, ValueError, AttributeError)


def evaluate_clip(folder: Path, settings: Settings, result: Path | None = None, first_frame: int = 0) -> Scores:
    truth = read_json(folder / "truth.json")
    frames = truth.get("frames") if isinstance(truth, dict) else None
    if not isinstance(frames, list) or not 0 <= first_frame < len(frames):
        raise HpeError(f'{folder / "truth.json"} must hold "frames": a list with frame {first_frame} in it.')
    lines = [line for _, line in json_lines(result)] if result else list(run_lines(open_clip(folder), settings))
    matcher, scores = Matcher(), Scores()
    try:
        results = {line["frame"]: line["people"] for line in lines}
        for index in range(first_frame, len(frames)):
            matcher.add_frame(frames[index], results.get(index, []))
        matcher.score(scores, bool(truth.get("complete")))
        _score_pairs(scores, matcher.pairs)
    except MALFORMED as error:
        raise HpeError(
            f"The labels in {folder}, or the result, are not as docs/evaluation.md describes: {error!r}"
        ) from error
    return scores


def open_clip(folder: Path) -> Source:
    recording = next(
        (path for pattern in ("video.*", "images", "keypoints.jsonl") for path in folder.glob(pattern)), None
    )
    if recording is None:
        raise HpeError(f"{folder} holds no video.mp4, images/ or keypoints.jsonl.")
    info, pose, depth = (
        str(folder / name) if (folder / name).exists() else "" for name in ("camera.yaml", "pose.txt", "depth")
    )
    return open_source(str(recording), SourceSettings(camera_info=info, camera_pose=pose, depth=depth), tell)


def run_lines(source: Source, settings: Settings) -> Iterator[Record]:
    for step in tqdm(
        steps(source, Pipeline(settings, report=tell), lambda _: None), total=source.count, unit="frame", delay=1
    ):
        if isinstance(step, Skipped):
            raise HpeError(step.reason)
        yield {"frame": step.index, "file": step.name, "people": person_records(step.people.in_optical_frame())}


def _score_pairs(scores: Scores, pairs: list[tuple[Record, Record]]) -> None:
    def having(label_key: str, *result_keys: str) -> list[np.ndarray]:
        rows = [
            [label[label_key], *(person[key] for key in result_keys)] for label, person in pairs if label_key in label
        ]
        return [np.array(column, float) for column in zip(*rows, strict=True)]

    if columns := having("limbs2d", "keypoints"):
        heads = np.array([label.get("head_size", np.nan) for label, _ in pairs if "limbs2d" in label], float)
        score_2d(scores, columns[1][:, LIMB_JOINTS, :2], columns[0], heads)
    if columns := having("limbs", "joints"):
        score_3d(scores, columns[1][:, LIMB_JOINTS], columns[0])
    if columns := having("forward", "forward"):
        true, found = (column[:, 2] + 1j * column[:, 0] for column in columns)
        scores.add(heading_error_deg=abs(np.angle(found * true.conj(), deg=True)).mean())
    if columns := having("position", "position", "covariance"):
        true, found, covariances = columns
        ranges, rays = length(true), unit(found)
        misses = abs(length(found) - ranges)
        sigmas = np.sqrt(np.einsum("ni,nij,nj->n", rays, covariances.reshape(-1, 3, 3), rays))
        scores.add(
            position_error_m=length(found - true).mean(),
            range_error_m=misses.mean(),
            range_error_pct=100 * (misses / ranges).mean(),
            inside_95_pct=100 * (misses <= 1.96 * sigmas).mean(),
            interval_pct=196 * (sigmas / ranges).mean(),
        )
        scores.curves.append(
            Curve("Range", "true range (m)", "error (%)", ranges, 100 * (length(found) / ranges - 1), dots=True)
        )
        scores.add_share_curve("Honesty of the covariance", "range error (sigmas)", misses / sigmas, 4)
