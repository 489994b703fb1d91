"""Scores a clip: a folder with a recording, truth.json, and camera.yaml and pose.txt where they are known."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hpe_ros.common.geometry import length, unit
from hpe_ros.common.skeleton import LIMB_JOINTS
from hpe_ros.errors import HpeError
from hpe_ros.evaluation.matching import Matcher
from hpe_ros.evaluation.pose_metrics import score_2d, score_3d
from hpe_ros.evaluation.records import MALFORMED, Record, read_result, read_truth
from hpe_ros.evaluation.scores import Curve, Scores
from hpe_ros.io.results import person_records
from hpe_ros.io.running import steps, tell
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source import Skipped, Source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

_Z_95 = 1.96  # the half-width of a normal distribution's 95% interval, in sigmas


def evaluate_clip(folder: Path, settings: Settings, result: Path | None = None, first_frame: int = 0) -> Scores:
    """Scores `result`, or else a run with `settings`, from `first_frame` on. docs/evaluation.md lists the figures."""
    frames, complete = read_truth(folder / "truth.json")
    if not 0 <= first_frame < len(frames):
        raise HpeError(f'{folder / "truth.json"} must hold "frames": a list with frame {first_frame} in it.')
    lines = read_result(result) if result else list(run_lines(open_clip(folder), settings))
    matcher = Matcher()
    scores = Scores()
    try:
        results = {line["frame"]: line["people"] for line in lines}
        for index in range(first_frame, len(frames)):
            matcher.add_frame(frames[index], results.get(index, []))
        matcher.score(scores, complete)
        _score_pairs(scores, matcher.pairs)
    except MALFORMED as error:
        raise HpeError(
            f"The labels in {folder}, or the result, are not as docs/evaluation.md describes: {error!r}"
        ) from error
    return scores


def open_clip(folder: Path) -> Source:
    """The clip's recording, with whichever of its calibration, pose and depth the folder holds."""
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
    """Runs the pipeline, and yields each frame as a line of a result file. An unreadable frame is an error."""
    results = steps(source, Pipeline(settings, report=tell), lambda _: None)
    for step in tqdm(results, total=source.count, unit="frame", delay=1, disable=None):
        if isinstance(step, Skipped):
            raise HpeError(step.reason)
        yield {"frame": step.index, "file": step.name, "people": person_records(step.people.in_optical_frame())}


def _score_pairs(scores: Scores, pairs: list[tuple[Record, Record]]) -> None:
    """Each kind of label gives its own figures, over the pairs that have it."""
    labels, people = _labelled_with("limbs2d", pairs)
    if labels:
        head_sizes = np.array([label.get("head_size", np.nan) for label in labels], float)
        score_2d(scores, _array(people, "keypoints")[:, LIMB_JOINTS, :2], _array(labels, "limbs2d"), head_sizes)
    labels, people = _labelled_with("limbs", pairs)
    if labels:
        score_3d(scores, _array(people, "joints")[:, LIMB_JOINTS], _array(labels, "limbs"))
    labels, people = _labelled_with("forward", pairs)
    if labels:
        _score_headings(scores, _array(people, "forward"), _array(labels, "forward"))
    labels, people = _labelled_with("position", pairs)
    if labels:
        covariances = _array(people, "covariance").reshape(-1, 3, 3)
        _score_positions(scores, _array(people, "position"), covariances, _array(labels, "position"))


def _labelled_with(key: str, pairs: list[tuple[Record, Record]]) -> tuple[list[Record], list[Record]]:
    labels = [label for label, _ in pairs if key in label]
    people = [person for label, person in pairs if key in label]
    return labels, people


def _array(records: list[Record], key: str) -> np.ndarray:
    return np.array([record[key] for record in records], float)


def _score_headings(scores: Scores, found: np.ndarray, true: np.ndarray) -> None:
    """The angle between directions (N, 3) about the optical frame's y axis."""
    turn = np.arctan2(found[:, 0], found[:, 2]) - np.arctan2(true[:, 0], true[:, 2])
    wrapped = (turn + np.pi) % (2 * np.pi) - np.pi
    scores.add(heading_error_deg=np.degrees(abs(wrapped)).mean())


def _score_positions(scores: Scores, found: np.ndarray, covariances: np.ndarray, true: np.ndarray) -> None:
    """Errors of positions (N, 3) in metres, and whether their covariances (N, 3, 3) cover the error in range."""
    true_ranges = length(true)
    errors = abs(length(found) - true_ranges)
    rays = unit(found)
    sigmas = np.sqrt(np.einsum("ni,nij,nj->n", rays, covariances, rays))
    scores.add(
        position_error_m=length(found - true).mean(),
        range_error_m=errors.mean(),
        range_error_pct=100 * (errors / true_ranges).mean(),
        inside_95_pct=100 * (errors <= _Z_95 * sigmas).mean(),
        interval_pct=100 * _Z_95 * (sigmas / true_ranges).mean(),
    )
    signed_pct = 100 * (length(found) / true_ranges - 1)
    scores.curves.append(Curve("Range", "true range (m)", "error (%)", true_ranges, signed_pct, dots=True))
    scores.add_cumulative_curve("Honesty of the covariance", "range error (sigmas)", errors / sigmas, x_max=4)
