"""What release 0.1.0 stored from one second of the sample clip still opens whole."""

import itertools
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from hpe_ros.cli.main import main
from hpe_ros.common import boxes
from hpe_ros.io.sources.video import open_video
from hpe_ros.messages.person_arrays import people_of
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support.files_of import run

MESSAGES = Path(__file__).parents[2] / "msg"


def stored_lines(released):
    return [json.loads(line) for line in (released / "result.jsonl").read_text().splitlines()]


def fields_and_constants(definition):
    lines = [" ".join(line.partition("#")[0].split()) for line in definition.splitlines()]
    return [line for line in lines if line and "=" not in line], {line for line in lines if "=" in line}


@pytest.mark.parametrize("name", ["Event", "Person", "PersonArray"])
def test_message_fields_never_change_and_constants_keep_their_values(name):
    pinned = Path(__file__).with_name("messages_0_1_0.txt").read_text().split(f"## {name}\n")[1].split("##")[0]
    old_fields, old_constants = fields_and_constants(pinned)
    fields, constants = fields_and_constants((MESSAGES / f"{name}.msg").read_text())
    assert fields == old_fields
    assert constants >= old_constants


def test_the_result_file_is_a_source_and_todays_result_has_each_of_its_fields(released, tmp_path):
    """The stored keypoints are lifted again, so each field must come out with the same form, axes and unit."""
    stored, today = stored_lines(released), run(released / "result.jsonl", output=tmp_path / "result.jsonl")
    assert len(stored) == len(today) == 30
    pairs = []
    for old, new in zip(stored, today, strict=True):
        assert new.keys() >= old.keys()
        for key in ("frame", "stamp", "format", "image_size", "calibrated"):
            assert new[key] == old[key], key
        people = {person["id"]: person for person in new["people"]}
        pairs += [(person, people[person["id"]]) for person in old["people"] if not person["unseen_for"]]
    assert len(pairs) >= 50
    for old, new in pairs:
        for key in old.keys() - {"gestures", "pointing", "range_source"}:
            assert (type(new[key]), np.shape(new[key])) == (type(old[key]), np.shape(old[key])), key
        assert new["gesture_confidences"].keys() >= old["gesture_confidences"].keys()
    # Wide enough for a better tracker, and far too tight for another unit or axis.
    limits = {
        "box": 1, "keypoints": 1, "score": 0.01, "joints": 0.3, "position": 0.3, "height": 0.1, "velocity": 0.3,
        "forward": 0.2, "angles": 0.2, "path": 0.6, "path_sigmas": 1, "approach_distance": 1, "approach_time": 1,
    }  # fmt: skip
    for key, limit in limits.items():
        assert np.mean([abs(np.subtract(new[key], old[key])) for old, new in pairs]) < limit, key
    for key in ("seen", "range_source", "posture", "gestures", "attentive", "fallen"):
        assert np.mean([new[key] == old[key] for old, new in pairs]) > 0.7, key


def test_eval_reads_the_result_file_as_perfect_against_its_own_people(released, tmp_path, capsys):
    frames = [
        [
            {key: person[key] for key in ("id", "box", "position", "forward")}
            | {"limbs": person["joints"][5:], "limbs2d": [joint[:2] for joint in person["keypoints"][5:]]}
            for person in line["people"]
        ]
        for line in stored_lines(released)
    ]
    (tmp_path / "truth.json").write_text(json.dumps({"complete": True, "frames": frames}))
    assert main(["eval", str(tmp_path), "--result", str(released / "result.jsonl")]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert {figures[key] for key in ("recall_pct", "idf1_pct", "mota_pct", "pck_pct", "inside_95_pct")} == {100}
    assert {figures[key] for key in ("mpjpe_mm", "position_error_m", "heading_error_deg")} == {0}


def test_the_bag_opens_with_todays_definitions_and_holds_the_result_files_people(released):
    types = get_typestore(Stores.ROS2_JAZZY)
    for file in MESSAGES.glob("*.msg"):
        types.register(get_types_from_msg(file.read_text(), f"hpe_ros/msg/{file.stem}"))
    counts, frames = Counter(), []
    with Reader(released / "bag") as bag:
        for connection, _, raw in bag.messages():
            message = types.deserialize_cdr(raw, connection.msgtype)
            assert bytes(types.serialize_cdr(message, connection.msgtype)) == raw
            counts[connection.topic] += 1
            if connection.topic == "/hpe/people":
                frames.append(people_of(message))
    assert counts.total() == 158
    for people, line in zip(frames, stored_lines(released), strict=True):
        assert people.ids.tolist() == [person["id"] for person in line["people"]]
        for key, values in (("joints", people.joints), ("position", people.positions), ("angles", people.angles)):
            np.testing.assert_allclose(values, [person[key] for person in line["people"]], atol=1e-3, err_msg=key)


def test_the_selecsls_model_finds_the_two_people_in_the_sample_clip(released, sample_video):
    frame = next(itertools.islice(open_video(sample_video, None).frames, 70, None))
    people = Pipeline(Settings(str(released / "selecsls.onnx"), threads=1)).step(frame)
    found_by_0_1_0 = np.array([[1201, 557, 1408, 944], [497, 35, 751, 472]], float)
    assert len(people) == 2
    assert boxes.overlaps(found_by_0_1_0, people.boxes).max(1).min() > 0.9
    assert boxes.overlaps(found_by_0_1_0, boxes.around(people.keypoints)).max(1).min() > 0.4
