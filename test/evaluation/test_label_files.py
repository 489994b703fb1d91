"""Labels and results as other tools and spreadsheets save them."""

import copy
import json

import cv2
import numpy as np
import pytest

from hpe_ros.common.skeleton import JOINT_NAMES, MIRRORED
from hpe_ros.errors import HpeError
from hpe_ros.evaluation.clip import evaluate_clip
from hpe_ros.evaluation.coco import evaluate_coco
from hpe_ros.io.coco_labels import read_coco_labels
from hpe_ros.settings import Settings
from support.files_of import keypoint_lines, run, write_keypoints

POSE = np.array(keypoint_lines(1)[0]["people"][0]["keypoints"])
POSE[:, 2] = 2


def as_text(value):
    if isinstance(value, dict):
        return {key: as_text(entry) for key, entry in value.items()}
    return [as_text(entry) for entry in value] if isinstance(value, list) else str(value)


def coco(names=JOINT_NAMES, order=slice(None), **changes):
    person = {"id": 1, "image_id": 7, "category_id": 1, "iscrowd": 0, "area": 9000.0}
    return {
        "images": [{"id": 7, "file_name": "7.png", "width": 1280, "height": 720}],
        "annotations": [person | {"keypoints": POSE[order].ravel().tolist()} | changes],
        "categories": [{"id": 1, "keypoints": list(names)}],
    }


@pytest.fixture
def score(tmp_path):
    cv2.imwrite(str(tmp_path / "7.png"), np.zeros((720, 1280), np.uint8))

    def figures(labels, save=lambda results: results):
        results = [{"image_id": 7, "score": 0.9, "keypoints": (POSE + (4, 4, 0)).ravel().tolist()}]
        (tmp_path / "labels.json").write_text(json.dumps(labels))
        (tmp_path / "results.json").write_text(json.dumps(save(results)))
        return evaluate_coco(tmp_path / "labels.json", None, Settings(), tmp_path / "results.json").figures

    return figures


SHUFFLED = np.random.default_rng(0).permutation(17)
SAME = {
    "right first": coco(np.array(JOINT_NAMES)[MIRRORED], MIRRORED),
    "shuffled and respelled": coco(
        [JOINT_NAMES[joint].replace("left_", "L").replace("_", " ").title() for joint in SHUFFLED], SHUFFLED
    ),
    "with a neck": coco(["neck", *JOINT_NAMES], [5, *range(17)]),
    "numbered": coco(map(str, range(1, 18))),
    "text": as_text(coco()),
    "ids of two types": coco(image_id="7", iscrowd="False", category_id=1.0),
}


@pytest.mark.parametrize("way", SAME)
def test_coco_labels_score_and_train_as_the_clean_ones(way, score, tmp_path):
    clean = score(coco())
    people = read_coco_labels(tmp_path / "labels.json").people  # what training takes
    assert 20 < clean["ap"] < 100
    assert score(SAME[way], as_text) == clean
    assert read_coco_labels(tmp_path / "labels.json").people == people


def test_other_things_beside_the_people_are_left_out(score):
    labels = coco()
    labels["categories"].append({"id": 2, "name": "chair"})
    labels["annotations"].append({"id": 2, "image_id": 7, "category_id": 2, "bbox": [0, 0, 50, 50]})
    assert score(labels) == score(coco())


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (coco(area=float("nan")), r"annotations\[0\].*area must be a finite number"),
        (coco(area="inf"), "area"),
        (coco(area=-1), "area"),
        (coco(area="9000,5"), "decimal points"),
        (coco(iscrowd=1), "nobody"),
        (coco(JOINT_NAMES[5:], slice(5, None)), "nose, left_eye"),
        (coco(["head", *np.array(JOINT_NAMES)[MIRRORED][1:]]), "fails for nose"),
    ],
    ids=range(7),
)
def test_labels_that_would_give_a_wrong_figure_are_refused(labels, cause, score):
    with pytest.raises(HpeError, match=cause):
        score(labels)


def test_a_clips_labels_and_result_may_be_text_and_a_bad_number_is_named(tmp_path):
    lines = run(write_keypoints(tmp_path / "keypoints.jsonl", 5), output=tmp_path / "result.jsonl")
    frames = [
        [{"id": 3, "ignore": False, "box": person["box"], "position": [0, 0, 5]} for person in line["people"]]
        for line in lines
    ]

    def figures(frames, complete=False, lines=lines):
        (tmp_path / "truth.json").write_text(json.dumps({"complete": complete, "frames": frames}))
        (tmp_path / "result.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return evaluate_clip(tmp_path, Settings(), tmp_path / "result.jsonl").figures

    clean = figures(frames)
    assert (clean["recall_pct"], "range_error_m" in clean) == (100, True)
    assert figures(as_text(frames), "false", as_text(lines)) == clean
    assert figures([*frames[:3], *as_text(frames[3:])], True) == figures(frames, True)
    changed = copy.deepcopy(frames)
    changed[4][0]["position"] = None
    assert "range_error_m" in figures(changed)
    changed[4][0]["position"] = [0, float("nan"), 5]
    with pytest.raises(HpeError, match="frame 4: position must be 3 finite numbers"):
        figures(changed)
