"""Files as users save them."""

import json
import re

import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.common.geometry import Pose
from hpe_ros.errors import HpeError
from hpe_ros.io.rig_file import read_rig
from hpe_ros.io.sources.keypoints import open_keypoints
from hpe_ros.io.sources.source_settings import SourceSettings
from support.files_of import CALIBRATION_TEXT, POSE_TEXT, keypoint_lines

SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "no last newline": str.rstrip,
    "integers": lambda text: re.sub(r"\.0\b", "", text),
    "exponents": lambda text: text.replace("0.00001", "1e-05").replace("900.0", "9E2").replace(" 1.2 ", " 12e-1 "),
}
KEYPOINTS_TEXT = "".join(json.dumps(line) + "\n" for line in keypoint_lines(3))
OPENCV_TEXT = "%YAML:1.0\n---\n" + re.sub(
    r"(matrix|coefficients):\n", r"\1: !!opencv-matrix\n  dt: d\n", CALIBRATION_TEXT
).replace(".0,", ".,")


def saved(tmp_path, text):
    (path := tmp_path / "caméra avant.txt").write_bytes(text.encode())
    return path


def frames_of(path):
    return [
        (frame.stamp, frame.detections.keypoints.tolist())
        for frame in open_keypoints([path], None, SourceSettings(rate=10), print).frames
    ]


@pytest.mark.parametrize("way", SAVED)
def test_each_file_reads_as_the_clean_one(way, tmp_path):
    assert Camera.from_file(saved(tmp_path, SAVED[way](CALIBRATION_TEXT))) == Camera(
        1280, 720, 900, 900, 639.5, 359.5, distortion=(1e-5,)
    )
    assert Pose.from_file(saved(tmp_path, SAVED[way](POSE_TEXT))).apply(np.array([0, 0, 2.0])) == pytest.approx(
        (2, 0, 1.2)
    )
    assert frames_of(saved(tmp_path, SAVED[way](KEYPOINTS_TEXT))) == frames_of(saved(tmp_path, KEYPOINTS_TEXT))


def test_opencvs_yaml_and_a_pose_with_commas_and_comments(tmp_path):
    assert Camera.from_file(saved(tmp_path, OPENCV_TEXT)) == Camera.from_file(saved(tmp_path, CALIBRATION_TEXT))
    assert Pose.from_file(
        saved(tmp_path, "# x, y, z, qx, qy, qz, qw\n0,0, 1.2,\t-0.5, 0.5, -0.5, 0.5")
    ).translation.tolist() == [0, 0, 1.2]


def test_keypoints_may_be_flat_or_have_nulls_and_need_no_stamps(tmp_path):
    lines = keypoint_lines(3)
    for line in lines:
        del line["stamp"]
    lines[0]["people"][0]["keypoints"] = np.ravel(lines[0]["people"][0]["keypoints"]).tolist()
    lines[2]["people"][0]["keypoints"][9] = None
    found, clean = (
        frames_of(saved(tmp_path, "\n".join(map(json.dumps, lines)))),
        frames_of(saved(tmp_path, KEYPOINTS_TEXT)),
    )
    assert found[:2] == clean[:2]
    assert found[2][1][0][9] == [0, 0, 0]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (Pose.from_file, "0,0 0,0 1,2 -0,5 0,5 -0,5 0,5", "decimals with a point"),
        (Pose.from_file, "0 0 1.2 0 0 0 0", "quaternion's length"),
        (Pose.from_file, "0 0 1200 -0.5 0.5 -0.5 0.5", "metres"),
        (Camera.from_file, CALIBRATION_TEXT.replace("639.5", "639,5"), "camera_matrix holds 10 values"),
        (Camera.from_file, CALIBRATION_TEXT.replace("0.00001", "0,00001"), "distortion_coefficients holds 6 values"),
        (Camera.from_file, CALIBRATION_TEXT.replace("900.0", "0"), "not calibrated"),
        (Camera.from_file, CALIBRATION_TEXT.replace("image_width", "width"), "image_width is missing"),
        (Camera.from_file, "x" * (5 << 20), "limit"),
        (read_rig, "cameras:\n  - sorce: a.mp4", "Did you mean source"),
        (frames_of, KEYPOINTS_TEXT[:-40], "line 3"),
        (frames_of, KEYPOINTS_TEXT * 2, "line 4.*rise"),
        (frames_of, json.dumps({"people": [{"keypoints": [[1, 2, 1]] * 18}]}), "17 COCO joints"),
        (frames_of, json.dumps({"people": [{"keypoints": [[0.4, 0.6, 1]] * 17}]}), "in pixels"),
        (frames_of, json.dumps({"people": [{"keypoints": [0] * 51}] * 1001}), "limit of 1000"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(read, text, cause, tmp_path):
    with pytest.raises(HpeError, match=cause):
        read(saved(tmp_path, text))
