"""The figures of docs/behaviour.md. Words after the folder choose measures by name, such as `fall`.

PYTHONPATH=test python -m support.behaviour_figures DATA_FOLDER [WORD ...]
"""

import csv
import itertools
import json
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from hpe_ros.behaviour.events import EventLog
from hpe_ros.behaviour.pointing import pointing_rays
from hpe_ros.common import boxes
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import dot, length, unit
from hpe_ros.evaluation.clip import open_clip
from hpe_ros.io.running import steps
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.people import GESTURES, POSTURES
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from hpe_ros.train.mocap import CMU_RATE_HZ
from support.mocap_scenes import RATE, described, joints_of, load, observed
from support.simulation import body
from support.watching import watched

# Model-labelled from the clips' descriptions: those that name one posture for the whole clip.
POSTURE_LABELS = {
    "walking": (
        r"(slow |normal |regular|casual|neutral male )?walk(ing| slow|/stride|8|"
        r", veer .*|, 90-degree .*|, exact .*| around)?\d*"
    ),
    "running": r"(run(/jog)?(, veer .*|, 90-degree .*| left| right)?|runthrough)",
    "standing": (
        r"wait for bus|shaking hands|teaching|arguing|laughing|paying for something|"
        r"answering a phone|violin|basketball signals"
    ),
    "crouching": r"walk (backwards )?(on toes )?crouched",
    "sitting": r"sit(ting)?( still| in chair| on (high )?stool| on ground)?",
}
WALK_OR_RUN = 0.35  # m/s; the frames of a walk in which the subject is still waiting have no label
ARM_GESTURES = [GESTURES.index(name) for name in ("left_hand_raised", "right_hand_raised")]
LYING_DOWN = ("111_12", "113_08", "114_02", "114_11", "77_16", "77_17", "77_18", "139_18", "140_03", "140_04", "140_08")


def posture_figures(data, held_out=True):
    mocap, pipeline, counts = load(data / "mocap/cmu.npz"), Pipeline(), Counter()
    for clip, text in described(data, held_out):
        for label in (name for name, pattern in POSTURE_LABELS.items() if re.fullmatch(pattern, text)):
            joints = joints_of(mocap, clip, CMU_RATE_HZ, 10)
            speeds = length(np.gradient(sk.midpoint(joints, sk.HIPS)[:, :2], axis=0)) * RATE
            for speed, people in zip(speeds, observed(joints, clip, pipeline), strict=True):
                if len(people) and (label not in ("walking", "running") or speed > WALK_OR_RUN):
                    counts[label, POSTURES[people.postures[0]]] += 1
    right = sum(count for (label, found), count in counts.items() if label == found)
    return {"right_pct": 100 * right / counts.total(), "frames": dict(sorted(counts.items()))}


def gesture_figures(data):
    mocap, pipeline, wanted, missed, false = load(data / "mocap/gestures.npz"), Pipeline(), 0, [], []
    with np.load(data / "mocap/gestures.npz") as file:
        rises = (file["joints_mm"][:, [6, 10], 1].astype(int) - file["joints_mm"][:, [4, 8], 1]).max(1)
    for clip, name in enumerate(mocap.names):
        made = np.concatenate(
            [people.gestures for people in observed(joints_of(mocap, clip, 30.0), clip, pipeline)]
        ).any(0)
        if name.startswith(("walk", "run")) and made.any():
            false.append(name)
        elif name.startswith(("wave", "raise")) and rises[mocap.starts[clip] :][: mocap.lengths[clip]].max() > 0:
            wanted += 1
            if made[ARM_GESTURES].tolist() != ["right" not in name, "left" not in name]:
                missed.append(name)
    return {
        "found_pct": 100 - 100 * len(missed) / wanted,
        "false_clips": len(false),
        "of": wanted,
        "which": missed + false,
    }


def pointing_and_path_figures(data, held_out=True, every=1):
    mocap, pipeline = load(data / "mocap/cmu.npz"), Pipeline()
    angles, misses, ahead = [], [], round(RATE)
    for clip, text in described(data, held_out)[::every]:
        joints = joints_of(mocap, clip, CMU_RATE_HZ, 8)
        hips, arms = sk.midpoint(joints, sk.HIPS), joints[:, sk.WRISTS] - joints[:, sk.SHOULDERS]
        reach = length(joints[:, sk.WRISTS] - joints[:, sk.ELBOWS]) + length(
            joints[:, sk.ELBOWS] - joints[:, sk.SHOULDERS]
        )
        outstretched = (length(arms) > 0.95 * reach) & (abs(unit(arms)[..., 2]) < 0.7)
        frames = observed(joints, clip, pipeline)
        for index, people in enumerate(frames):
            if len(people) and outstretched[index].any():
                aim = pointing_rays(people).directions[0]
                angles.append(np.degrees(np.arccos(dot(unit(arms[index, outstretched[index]]), aim).max().clip(-1, 1))))
            if len(people) and "walk" in text and ahead // 2 <= index < len(frames) - ahead:
                misses.append(_path_misses(people[:1], (hips[index + ahead] - hips[index])[None]))
    predicted, constant = np.mean(misses, 0)
    return {"pointing_median_deg": np.median(angles), "path_m": predicted, "constant_velocity_m": constant}


def floor_spot_errors(reach, outward=0.0, sigma=0.0):
    """In 12 headings, someone 4 m away points at the floor `reach` metres off, and `outward` degrees from ahead.

    The metres by which each spot is missed; infinite where none is given.
    """
    aim, errors = (reach * np.cos(np.radians(outward)), reach * np.sin(np.radians(outward)), -1.41), []
    for heading in range(0, 360, 30):
        joints = body(4, 0, heading, right=(aim, aim))
        wrist, arm = joints[sk.RIGHT_WRIST], joints[sk.RIGHT_WRIST] - joints[sk.RIGHT_SHOULDER]
        rays = pointing_rays(watched(lambda _, joints=joints: joints, sigma=sigma, seed=heading)[-1])
        errors.append(length(rays.spots[0] - (wrist - arm * wrist[2] / arm[2])) if rays.meets_floor[0] else np.inf)
    return np.array(errors)


def floor_spot_figures(_):
    """How many of the 12 spots are within half a metre, for each keypoint noise, angle outward and reach."""
    return {
        (sigma, outward): {
            reach: int((floor_spot_errors(reach, outward, sigma) < 0.5).sum()) for reach in (1, 1.5, 2, 3)
        }
        for sigma, outward in itertools.product((0, 0.015), (0, 45))
    }


def gesture_starts(data):
    """On clips in which nobody signals to the camera."""
    pipeline, starts = Pipeline(Settings(str(data / "models/yolo11n-pose.onnx"), threads=1)), {}
    for name in ("pets_s2l1", "close_signs"):
        folder, log = data / "clips" / name, EventLog()
        is_labelled = (folder / "truth.json").exists()
        source = open_clip(folder) if is_labelled else open_source(str(folder / "video.mp4"), SourceSettings(), print)
        events = [event for step in steps(source, pipeline, print) for event in log.update(step.people)]
        starts[name] = [event.gesture for event in events if event.kind == "gesture_started"]
    return starts


def _path_misses(people, moved):
    guesses = people.paths[:, 1] - people.positions, people.velocities
    return [length((guess - moved)[:, :2]).mean() for guess in guesses]


def street_path_figures(data):
    """On kitti_0017, against where the labels put each person a second later."""
    folder, misses = data / "clips/kitti_0017", []
    truth = [
        {p["id"]: p for p in frame if "id" in p} for frame in json.loads((folder / "truth.json").read_text())["frames"]
    ]
    for step in steps(open_clip(folder), Pipeline(Settings(str(data / "models/yolo11n-pose.onnx"))), print):
        for number, label in truth[step.index].items():
            later = truth[step.index + 10].get(number) if step.index + 10 < len(truth) else None
            overlap = boxes.overlaps(np.reshape(label["box"], (2, 2)).cumsum(0).reshape(1, 4), step.people.boxes)[0]
            if later and overlap.max(initial=0) > 0.5:
                moved = np.subtract(later["position"], label["position"]) @ step.frame.pose.rotation.T
                misses.append(_path_misses(step.people[overlap.argmax(keepdims=True)], moved[None]))
    return dict(zip(("path_m", "constant_velocity_m"), np.mean(misses, 0), strict=True))


def fall_clip(data, name, rate):
    """The pictures of a clip in falls/, at about this rate."""
    frames = open_source(str(data / f"falls/{name}.mp4"), SourceSettings(), print).frames
    return [frame.image for frame in _thinned(frames, rate)]


def _thinned(frames, rate):
    return (next(group) for _, group in itertools.groupby(frames, lambda frame: int(frame.stamp * rate + 1e-3)))


def fall_figures(data, rate=30.0, mirrored=False):
    """For each clip: the seconds from the labelled start to the alarm (or its time, where there is no fall), and
    whether someone fallen is still reported in the last frame."""
    pipeline, figures = Pipeline(Settings(str(data / "models/yolo11n-pose.onnx"))), {}
    with (data / "falls/labels.csv").open() as file:
        for row in csv.DictReader(file):
            start = re.search(r"Falling.*?\[([\d.]+)", row["timed_labels"])
            source = open_source(str(data / "falls" / row["file"]), SourceSettings(), print)
            shown = (
                replace(frame, image=cv2.flip(frame.image, 1)) if mirrored else frame
                for frame in _thinned(source.frames, rate)
            )
            frames = [step.people for step in steps(replace(source, frames=shown), pipeline, print)]
            alarm = next((people.scene.stamp for people in frames if people.fallen.any()), None)
            delay = alarm and round(alarm - (float(start[1]) if start else 0), 2)
            figures[row["file"]] = {"fall": bool(start), "delay": delay, "kept": bool(frames[-1].fallen.any())}
    return figures


def varied_fall_figures(data):
    """The same clips mirrored, and at low rates: one run of each can be luck."""
    runs = [fall_figures(data, rate, mirrored) for rate in (5, 3, 2) for mirrored in (False, True)]
    return {name: [run[name]["delay"] for run in runs] for name in runs[0]}


def lying_down_alarms(data, cameras=3):
    mocap, pipeline = load(data / "mocap/cmu.npz"), Pipeline()
    clips = {name: joints_of(mocap, list(mocap.names).index(name), CMU_RATE_HZ) for name in LYING_DOWN}
    return [
        name
        for name, joints in clips.items()
        for seed in range(cameras)
        if any(people.fallen.any() for people in observed(joints, seed, pipeline))
    ]


if __name__ == "__main__":
    measures = (
        posture_figures,
        gesture_figures,
        pointing_and_path_figures,
        floor_spot_figures,
        gesture_starts,
        street_path_figures,
        fall_figures,
        varied_fall_figures,
        lying_down_alarms,
    )
    for measure in measures:
        if len(sys.argv) < 3 or any(word in measure.__name__ for word in sys.argv[2:]):
            print(measure.__name__, measure(Path(sys.argv[1])), flush=True)
