import ctypes
import json
import os
import re
import shlex
from pathlib import Path

import cv2
import pytest

from hpe_ros.cli.main import _parser, main
from hpe_ros.common.tuning import core_count, release_freed_memory
from support.files_of import POSE_TEXT, run, write_calibration, write_keypoints

pytestmark = pytest.mark.usefixtures("here")


def help_of(command, capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main([*command.split(), "--help"])
    return capsys.readouterr().out


@pytest.mark.parametrize("command", ["run", "eval", "bench", "models", "train pose", "train lifter"])
def test_help_leads_with_examples_that_parse_and_has_short_groups(command, capsys):
    usage, _, examples, *groups = help_of(command, capsys).split("\n\n")
    assert "\n" not in usage
    heading, *lines = examples.splitlines()
    assert heading == "examples:"
    assert lines
    for line in lines:
        assert line.split()[: 1 + len(command.split())] == ["hpe", *command.split()]
        _parser().parse_args(shlex.split(line.partition("|")[0])[1:])
    assert max(len(re.findall(r"^  --", group, re.MULTILINE)) for group in groups) <= 12


@pytest.mark.parametrize(
    ("command", "own", "foreign"),
    [
        ("models", "--runtime", "--coast-time"),
        ("bench", "--model", "--max-range"),
        ("train pose", "--topic", "--depth"),
    ],
)
def test_a_command_shows_only_its_own_flags(command, own, foreign, capsys):
    text = help_of(command, capsys)
    assert own in text
    assert foreign not in text
    assert foreign in help_of("run", capsys)


@pytest.mark.parametrize(
    ("flags", "frames"),
    [
        ("--frames 2", [0, 1]),
        ("--start 17", [17, 18, 19]),
        ("--start 3 --frames 2", [3, 4]),
        ("--start 1.2s --frames 2", [12, 13]),
        ("--start 0:01.8 --frames 50", [18, 19]),
    ],
)
@pytest.mark.parametrize("rig", [False, True])
def test_an_excerpt_keeps_its_numbers_and_stamps(flags, frames, rig, here):
    write_keypoints(here / "in.jsonl", 20)
    write_calibration(here)
    Path("pose.txt").write_text(POSE_TEXT)
    camera = {"source": "in.jsonl", "camera_info": "camera.yaml", "camera_pose": "pose.txt"}
    Path("rig.yaml").write_text(json.dumps({"cameras": [camera | {"name": name} for name in "ab"]}))
    lines = run(*(["--rig", "rig.yaml"] if rig else ["in.jsonl"]), *flags.split())
    assert [line["frame"] for line in lines] == frames
    assert [line["stamp"] for line in lines] == pytest.approx([frame / 10 for frame in frames])
    assert len(lines[-1]["people"]) == 1


def test_a_start_past_the_end_or_of_no_known_form_is_refused(here, capsys):
    write_keypoints(here / "in.jsonl", 5)
    assert main(["run", "in.jsonl", "--start", "5"]) == 1
    assert "which is frame 4, at 0.40 s" in capsys.readouterr().err
    for flag in ("--start=1.5", "--start=-1", "--start=1:75", "--frames=0"):
        with pytest.raises(SystemExit, match=r"^2$"):
            main(["run", "in.jsonl", flag])


def test_one_image_prints_its_people_and_gives_a_picture(yolo, sample_images, capsys):
    cv2.imwrite("photo.png", sample_images[45])
    network = ["--model", yolo, "--threads", "1"]
    assert main(["run", "photo.png", *network, "--output", "people.jpg"]) == 0
    count, _, *rows = capsys.readouterr().out.splitlines()
    assert count == "2 people"
    people = run("photo.png", *network, "--video", "people.png")[0]["people"]
    distances = sorted(sum(part**2 for part in person["position"]) ** 0.5 for person in people)
    assert [float(row.split()[2]) for row in rows] == pytest.approx(distances, abs=0.06)
    assert Path("people.jpg").read_bytes().startswith(b"\xff\xd8")
    assert cv2.imread("people.png").shape == (540, 960 + 540, 3)


def test_a_run_needs_neither_glibc_nor_linuxs_affinity(here, monkeypatch):
    load = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", lambda name, *a, **k: load(name, *a, **k) if name else object())
    monkeypatch.delattr(os, "sched_getaffinity")
    release_freed_memory()
    assert core_count() == os.cpu_count()
    assert len(run(write_keypoints(here / "in.jsonl", 3))) == 3
    assert main(["run", "in.jsonl", "--output", "out/"]) == 0
