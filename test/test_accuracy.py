"""Fails when a figure falls behind the one in accuracy.json.

HPE_RECORD_FIGURES=1 writes the present figures there instead, and leaves the docs to test_docs.py.
"""

import json
import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from hpe_ros.evaluation.clip import evaluate_clip, open_clip, run_lines
from hpe_ros.evaluation.coco import evaluate_coco
from hpe_ros.frame import Frame
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support import behaviour_figures as behaviour
from support.files_of import run
from support.mocap_scenes import described, joints_of, load
from support.simulation import CAMERA, Detector, capsule_depth, hips, mount

COMMITTED = Path(__file__).with_name("accuracy.json")
# How far each figure may move the wrong way, with a minus where lower is worse. Processors round differently, and
# one detection near a threshold changes where the search looks next.
SLACK = {
    "recall_pct": -2.5, "idf1_pct": -6, "id_switches": 1, "mpjpe_mm": 5, "pck150_pct": -3, "range_error_pct": 1,
    "inside_95_pct": -6, "interval_pct": 1, "heading_error_deg": 2.5, "ap": -0.8, "right_pct": -1, "found_pct": -2,
    "false_clips": 0, "pointing_median_deg": 1, "path_m": 0.02, "position_error_mm": 3, "alarms": 0,
    "mota_pct": -3, "unmatched_per_frame": 0.02, "second_person_pct": 4,
}  # fmt: skip
RELATIVE_SLACK = {"id_switches": 0.4, "unmatched_per_frame": 0.25}  # more, as a share of the figure
CLIPS = [
    "mupots_ts1",
    "mupots_ts12",
    "shelf_cam0",
    "shelf_cam2",
    "shelf_cam4",
    "kitti_0017",
    "kitti_stills_a",
    "kitti_stills_b",
    "pets_s2l1",
    "mot17_11",
    "bobot_follow",
    "close_turn",
    "empty_kitchen",
]
# Where small people cross, one run is a matter of luck. These clips' figures are means over slightly dimmed copies.
BRIGHTNESSES = {
    "kitti_0017": [1, 0.99, 0.98, 0.97, 0.96, 0.95],
    "pets_s2l1": [1, 0.99, 0.98],
    "mot17_11": [1, 0.99, 0.98],
}


def dimmed(source, brightness):
    frames = (replace(frame, image=cv2.convertScaleAbs(frame.image, alpha=brightness)) for frame in source.frames)
    return source if brightness == 1 else replace(source, frames=frames)


def holds(name, figures):
    committed = json.loads(COMMITTED.read_text())
    figures = {key: round(float(value), 3) for key, value in figures.items() if key in SLACK}
    if os.environ.get("HPE_RECORD_FIGURES") == "1":
        committed[name] = figures
        lines = [f" {json.dumps(entry)}: {json.dumps(values)}" for entry, values in sorted(committed.items())]
        COMMITTED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for key, before in committed[name].items():
        slack = SLACK[key] + before * RELATIVE_SLACK.get(key, 0)
        if slack < 0:
            assert figures[key] >= before + slack, f"{name}: {key} fell from {before} to {figures[key]}"
        else:
            assert figures[key] <= before + slack, f"{name}: {key} rose from {before} to {figures[key]}"


@pytest.mark.parametrize(
    ("clip", "profile"), [(clip, "far") for clip in CLIPS] + [(clip, "near") for clip in CLIPS[:2]]
)
def test_clips_keep_their_figures_and_raise_no_fall(data, yolo, clip, profile, tmp_path):
    runs, result = [], tmp_path / "result.jsonl"
    for brightness in BRIGHTNESSES.get(clip, [1]):
        lines = list(run_lines(dimmed(open_clip(data / "clips" / clip), brightness), Settings(yolo, profile=profile)))
        result.write_text("\n".join(map(json.dumps, lines)))
        runs.append(evaluate_clip(data / "clips" / clip, Settings(), result).figures)
        assert not any(person["fallen"] for line in lines for person in line["people"])
    holds(f"{clip} {profile}", {key: np.mean([figures[key] for figures in runs]) for key in runs[0]})


def test_one_person_in_a_room_stays_one(data, yolo):
    """The rooms hold a bottle, clothes and pillows, and people sit, lie and fall."""
    counts = []
    for video in sorted((data / "falls").glob("*.mp4")):
        source = open_source(str(video), SourceSettings(), print)
        counts += [len(line["people"]) for line in run_lines(source, Settings(yolo))]
    counts = np.array(counts)
    holds("rooms", {"second_person_pct": 100 * np.mean(counts > 1), "found_pct": 100 * np.mean(counts > 0)})


def test_coco(data, yolo):
    holds("coco", evaluate_coco(data / "coco/person_keypoints.json", None, Settings(yolo, min_score=0.01)).figures)


@pytest.mark.parametrize("case", ["five cameras", "cameras 0 and 2", "offset and one cut off"])
def test_shelf_rig(data, case, tmp_path):
    """Offset cameras stamp the same pictures up to 40 ms wrong, and the second of them stops halfway."""
    entries = []
    for number, offset in zip((0, 2) if "0 and 2" in case else range(5), (0, 0.04, -0.04, 0.023, -0.011), strict=False):
        folder = data / f"clips/shelf_cam{number}"
        lines = [json.loads(line) for line in (folder / "keypoints.jsonl").open()]
        if "offset" in case:
            lines = [line | {"stamp": line["stamp"] + offset} for line in lines[: 150 if number == 2 else None]]
        (tmp_path / f"{number}.jsonl").write_text("\n".join(map(json.dumps, lines)))
        entries.append(
            {
                "source": f"{number}.jsonl",
                "camera_info": str(folder / "camera.yaml"),
                "camera_pose": str(folder / "pose.txt"),
            }
        )
    (tmp_path / "rig.yaml").write_text(json.dumps({"cameras": entries}))
    assert len(run("--rig", tmp_path / "rig.yaml", output=tmp_path / "result.jsonl")) >= 301
    holds(f"shelf rig, {case}", evaluate_clip(data / "clips/shelf_cam0", Settings(), tmp_path / "result.jsonl").figures)


def test_position_with_depth(data):
    """Held-out mocap as capsules from 1 to 5 m, with noise, 15% holes, and a board in front in every second clip."""
    mocap, rng, pipeline, misses = load(data / "mocap/cmu.npz"), np.random.default_rng(0), Pipeline(), []
    small = CAMERA.resized(320, 180)
    for clip, _ in described(data)[::8]:
        joints, detector = joints_of(mocap, clip, 12.0, 0.6) * rng.uniform(0.88, 1.1), Detector(clip)
        joints[..., :2] -= hips(joints)[:, None, :2] - (rng.uniform(1, 5), 0)
        pipeline.reset()
        for index, body in enumerate(joints):
            depth = capsule_depth(body, mount(height=1), small)
            depth += rng.normal(size=depth.shape) * 0.003 * depth**2
            depth[100:, : 160 * (clip % 2)] = 0.7 * hips(body)[0]
            depth[rng.random(depth.shape) < 0.15] = 0
            people = pipeline.step(
                Frame(index / 15, CAMERA, detections=detector(body, mount(height=1)), depth=depth, pose=mount(height=1))
            )
            misses += np.linalg.norm(people.positions - hips(body), axis=1).tolist()
    holds("depth", {"position_error_mm": 1000 * np.mean(misses)})


def test_posture(data):
    holds("posture", behaviour.posture_figures(data))


def test_gestures(data):
    holds("gestures", behaviour.gesture_figures(data))


def test_people_who_signal_nothing_start_few_gestures(data):
    starts = behaviour.gesture_starts(data)
    assert len(starts["pets_s2l1"]) <= 5, starts
    assert len(starts["close_signs"]) <= 1, starts


def test_pointing_and_paths(data):
    figures, street = behaviour.pointing_and_path_figures(data, every=3), behaviour.street_path_figures(data)
    holds("pointing and path, every third clip", figures)
    assert figures["path_m"] < figures["constant_velocity_m"]
    assert street["path_m"] < 1.03 * street["constant_velocity_m"]


def test_falls(data):
    figures = behaviour.fall_figures(data)
    assert all(clip["delay"] is None for clip in figures.values() if not clip["fall"]), figures
    # One of the six may tip either way on another processor.
    assert sum(clip["kept"] and 0 < clip["delay"] <= 3 for clip in figures.values()) >= 5, figures
    holds("lying down", {"alarms": len(behaviour.lying_down_alarms(data))})
