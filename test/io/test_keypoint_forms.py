"""Other detectors' files, and keypoints in other units."""

import json

import numpy as np
import pytest

from hpe_ros.common.skeleton import JOINT_NAMES
from hpe_ros.errors import HpeError
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from support.files_of import keypoint_lines, run, write_calibration, write_keypoints

LINES = keypoint_lines(6)
POSES = np.array([line["people"][0]["keypoints"] for line in LINES])
ARMS = "right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist"
LEGS = "right_hip right_knee right_ankle left_hip left_knee left_ankle"
FACE = "right_eye left_eye right_ear left_ear"
FEET = "left_ankle " * 3 + "right_ankle " * 3
OPENPOSE = {
    "body_25": f"nose neck {ARMS} mid_hip {LEGS} {FACE} {FEET}",
    "body_25b": f"{' '.join(JOINT_NAMES)} neck nose {FEET}",
    "coco": f"nose neck {ARMS} {LEGS} {FACE}",
    "halpe": f"{' '.join(JOINT_NAMES)} nose neck mid_hip {FEET}",
}


def read(path, said=None, **settings):
    report = print if said is None else said.append
    return list(open_source(str(path), SourceSettings(rate=10, **settings), report).frames)


def poses_of(frames):
    return np.concatenate([frame.detections.keypoints for frame in frames])


def saved(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def openpose(pose, model):
    joints = dict(zip(JOINT_NAMES, pose, strict=True), neck=pose[5:7].mean(0), mid_hip=pose[11:13].mean(0))
    flat = np.ravel([joints[name] for name in OPENPOSE[model].split()]).tolist()
    return {"version": 1.3, "people": [{"person_id": [-1], "pose_keypoints_2d": flat}]}


@pytest.mark.parametrize("model", OPENPOSE)
def test_openposes_folder_and_one_of_its_files(model, tmp_path):
    saved(tmp_path / "take2_000000000007_keypoints.json", [{"version": 1.3, "people": []}])
    for index, pose in enumerate(POSES):
        last = saved(tmp_path / f"take2_{2 * index + 8:012}_keypoints.json", [openpose(pose, model)])
    frames = read(tmp_path)
    assert poses_of(frames) == pytest.approx(POSES)
    assert [frame.stamp for frame in frames[:3]] == pytest.approx([0, 0.1, 0.3])
    assert poses_of(read(last)) == pytest.approx(POSES[-1:])
    saved(tmp_path / "take3_000000000007_keypoints.json", [openpose(pose, model)])
    with pytest.raises(HpeError, match="folder of its own"):
        read(tmp_path)


def test_an_openpose_joint_with_a_null_is_hidden(tmp_path):
    content = openpose(POSES[0], "body_25")
    content["people"][0]["pose_keypoints_2d"][0] = None
    assert poses_of(read(saved(tmp_path / "a.json", [content])))[0, 0].tolist() == [0, 0, 0]


def test_25_joints_that_fit_either_order_need_the_skeleton_named(tmp_path):
    only_nose = POSES[0] * (np.arange(17) == 0)[:, None]
    path = saved(tmp_path / "a.json", [openpose(only_nose, "body_25")])
    with pytest.raises(HpeError, match="--skeleton"):
        read(path)
    assert poses_of(read(path, skeleton="body_25"))[0] == pytest.approx(only_nose)


@pytest.mark.parametrize(
    ("ids", "is_clip"), [(range(4, 10), True), ([f"{n}.jpg" for n in range(6)], True), (range(9, 69, 10), False)]
)
def test_coco_results_are_a_clip_or_stills_by_their_ids(ids, is_clip, tmp_path):
    results = [
        {"image_id": image, "category_id": 1, "keypoints": pose.ravel().tolist(), "score": 0.9}
        for image, pose in zip(ids, POSES, strict=True)
    ]
    (path := tmp_path / "results.json").write_text(json.dumps(results[::-1], indent=1))
    frames = read(path)
    assert poses_of(frames) == pytest.approx(POSES)
    assert {frame.continues for frame in frames} == {is_clip}
    assert all(line["people"] for line in run(path, output=tmp_path / "out.jsonl")[2:])


def test_frames_may_be_a_json_list_or_lines_under_either_suffix(tmp_path):
    (tmp_path / "list.json").write_text(json.dumps(LINES, indent=2))
    for path in (tmp_path / "list.json", saved(tmp_path / "lines.json", LINES)):
        assert poses_of(read(path)) == pytest.approx(POSES)
    with pytest.raises(HpeError, match="hpe eval"):
        read(saved(tmp_path / "labels.json", [{"images": [], "annotations": []}]))


@pytest.mark.parametrize(("unit", "factor", "start"), [("ms", 1e3, 0), ("us", 1e6, 0), ("ms", 1e3, 1.7e9)])
def test_stamps_in_a_smaller_unit_are_refused_until_it_is_named(unit, factor, start, tmp_path):
    path = saved(tmp_path / "a.jsonl", [line | {"stamp": (start + line["stamp"]) * factor} for line in LINES])
    with pytest.raises(HpeError, match="--stamp-unit ms"):
        read(path)
    assert [frame.stamp - start for frame in read(path, stamp_unit=unit)] == pytest.approx(np.arange(6) / 10, abs=1e-5)


def test_a_time_lapse_is_read_when_it_is_a_result_or_said_to_be_or_people_move(tmp_path):
    slow = [line | {"stamp": 60 * index} for index, line in enumerate(LINES)]
    moved = [
        line | {"people": [{"keypoints": (POSES[0] + (200 * (index % 2), 0, 0)).tolist()}]}
        for index, line in enumerate(slow)
    ]
    assert read(saved(tmp_path / "a.jsonl", slow), stamp_unit="s")[1].stamp == 60
    assert read(saved(tmp_path / "a.jsonl", [line | {"elapsed_ms": 3} for line in slow]))[1].stamp == 60
    assert read(saved(tmp_path / "a.jsonl", moved))[1].stamp == 60


@pytest.mark.parametrize("scale", [0.5, 2 / 3, 1.5, 2, 3])
def test_keypoints_of_another_image_size_are_told_of_until_it_is_given(scale, tmp_path):
    info, said = str(write_calibration(tmp_path)), []
    clean = read(write_keypoints(tmp_path / "clean.jsonl", 6), said, camera_info=info)
    assert not said
    scaled = [{"people": [{"keypoints": (pose * (scale, scale, 1)).tolist()}]} for pose in POSES]
    path = saved(tmp_path / "a.jsonl", scaled)
    try:
        read(path, said, camera_info=info)
    except HpeError as error:
        said.append(str(error))
    assert "--image-size" in said.pop()
    frame = read(path, said, camera_info=info, image_size=f"{1280 * scale:.0f}x{720 * scale:.0f}")[0]
    assert not said
    assert frame.camera.rays(frame.detections.keypoints[..., :2]) == pytest.approx(
        clean[0].camera.rays(clean[0].detections.keypoints[..., :2]), abs=1e-3
    )
