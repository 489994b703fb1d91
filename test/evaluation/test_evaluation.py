import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_ros.cli.main import main
from hpe_ros.evaluation.pose_metrics import score_2d, score_3d
from hpe_ros.evaluation.scores import Scores
from support.files_of import run
from support.simulation import body


@pytest.mark.parametrize(("clip", "source"), [("shelf_cam4", "keypoints.jsonl"), ("kitti_0017", "video.mp4")])
def test_eval_agrees_with_the_reference_scorer(data, yolo, clip, source, tmp_path, capsys):
    folder, result, scorer = data / "clips" / clip, tmp_path / "result.jsonl", data.parent / "score.py"
    if not scorer.exists():
        pytest.skip("there is no score.py beside the test data")
    run(folder / source, "--camera-info", folder / "camera.yaml", "--model", yolo, output=result)
    expected = json.loads(subprocess.check_output([sys.executable, scorer, folder, result, "20"]))
    capsys.readouterr()
    assert (
        main(["eval", str(folder), "--result", str(result), "--first-frame", "20", "--plots", str(tmp_path / "a.png")])
        == 0
    )
    found = json.loads(capsys.readouterr().out)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.011)
    assert cv2.imread(str(tmp_path / "a.png")).std() > 0


def test_pose_metrics_on_known_errors():
    true, scores = body(0, 0)[None, 5:], Scores()
    moved = true.copy()
    moved[0, 4, 1] += 0.24  # the left wrist
    score_3d(scores, moved + 5, true)
    score_2d(scores, moved[..., 1:], true[..., 1:], np.array([0.5]))
    expected = {
        "mpjpe_mm": 20,
        "pck150_pct": 91.67,
        "pcp3d_pct": 87.5,
        "pck_pct": 91.67,
        "pckh_pct": 100,
        "pcp_pct": 87.5,
    }
    assert {name: scores.figures[name] for name in expected} == expected
    score_3d(scores, 1.3 * Rotation.from_euler("xz", (1, 2)).apply(true[0])[None], true)
    assert scores.figures["pa_mpjpe_mm"] == 0
    assert scores.figures["mpjpe_mm"] > 300
