"""Input files for the command line's tests."""

import json
from pathlib import Path

import cv2
import numpy as np

from hpe_ros.cli.main import main
from support.simulation import Detector, mount, walker

CALIBRATION_TEXT = """image_width: 1280
image_height: 720
camera_matrix:
  rows: 3
  cols: 3
  data: [900.0, 0.0, 639.5, 0.0, 900.0, 359.5, 0.0, 0.0, 1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.00001, 0.0, 0.0, 0.0, 0.0]
"""
POSE_TEXT = "0.0 0.0 1.2 -0.5 0.5 -0.5 0.5\n"


def write_calibration(folder):
    (folder / "camera.yaml").write_text(CALIBRATION_TEXT)
    return folder / "camera.yaml"


def keypoint_lines(frames=10):
    detector = Detector()
    found = (
        detector([walker((5, 0), (0, 0.5), index / 10 % 4)], mount()).keypoints.round(2) for index in range(frames)
    )
    return [
        {"frame": index, "stamp": index / 10, "people": [{"keypoints": k.tolist()} for k in people]}
        for index, people in enumerate(found)
    ]


def write_keypoints(path, frames=10):
    path.write_text("".join(json.dumps(line) + "\n" for line in keypoint_lines(frames)))
    return path


def write_video(path, pictures, rate, codec="mp4v"):
    height, width = np.array(pictures[0].shape[:2]) // 2 * 2
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, (width, height))
    for picture in pictures:
        writer.write(picture[:height, :width])
    writer.release()
    return path


def run(*arguments, status=0, output="result.jsonl"):
    assert main(["run", *map(str, arguments), "--output", str(output)]) == status
    return [json.loads(line) for line in Path(output).read_text().splitlines()]
