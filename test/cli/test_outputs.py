import ast
import fcntl
import json
import os
import pty
import shlex
import struct
import subprocess
import termios
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import hpe_ros
from hpe_ros.cli.main import main
from support.commands import HPE, started
from support.files_of import run, write_keypoints, write_video
from support.namespaces import run_isolated

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def source(here):
    return write_keypoints(here / "in.jsonl", 30).name


@pytest.fixture
def clip(here):
    """A clip's folder, for `hpe eval`."""
    (here / "clip").mkdir()
    write_keypoints(here / "clip/keypoints.jsonl", 5)
    frames = [[{"id": 1, "box": [600, 200, 100, 330], "position": [0, 0.3, 5]}]] * 5
    (here / "clip/truth.json").write_text(json.dumps({"frames": frames}))
    return "clip"


def on_a_small_disk(kilobytes, *arguments, before=":"):
    """Runs hpe with a real file system of that size at disk/, whose files are copied to kept/ afterwards."""
    script = f"mkdir disk && mount -t tmpfs -o size={kilobytes}k none disk && {before} || exit 99; "
    script += f"{shlex.join([*HPE, *map(str, arguments)])}; status=$?; cp -r disk kept; exit $status"
    result = run_isolated(["sh", "-c", script], timeout=200)
    assert "Traceback" not in result.stderr
    return result


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("flag", "name"), [("--video", "v.mp4"), ("--video", "v.mkv"), ("--coco", "c.json"), ("--bag", "bag")]
)
def test_a_full_disk_fails_the_run_and_the_other_outputs_are_whole(flag, name, source):
    result = on_a_small_disk(8, "run", source, "--output", "out.jsonl", flag, f"disk/{name}")
    assert result.returncode == 1
    assert f"Can't write disk/{name}: No space left on device." in result.stderr.splitlines()[-1]
    assert len(Path("out.jsonl").read_text().splitlines()) == 30
    if flag == "--coco":
        assert 5 < len(json.loads(Path("kept/c.json").read_text())) < 30


def test_a_full_disk_keeps_the_earlier_result_and_the_new_ones_whole_lines(source):
    result = on_a_small_disk(24, "run", source, "--output", "disk/out.jsonl", before="echo earlier > disk/out.jsonl")
    assert result.returncode == 1
    assert "The earlier file is kept" in result.stderr
    assert sorted(os.listdir("kept")) == ["out.jsonl", "out.partial.jsonl"]
    assert Path("kept/out.jsonl").read_text() == "earlier\n"
    assert len([json.loads(line) for line in Path("kept/out.partial.jsonl").read_text().splitlines()]) > 3


def test_a_video_that_fills_the_disk_plays_up_to_there(endless):
    assert on_a_small_disk(400, "run", endless, "--video", "disk/v.mp4").returncode == 1
    capture = cv2.VideoCapture("kept/v.mp4")
    assert all(capture.read()[0] for _ in range(10))


def test_a_batch_on_a_full_disk_claims_no_result(source):
    result = on_a_small_disk(24, "run", source, "--output", "disk/")
    assert result.returncode == 1
    assert "disk/in.jsonl: No space left on device." in result.stderr
    assert os.listdir("kept") == ["in.partial.jsonl"]


def test_plots_on_a_full_disk_keep_the_figures_and_the_earlier_picture(clip):
    result = on_a_small_disk(8, "eval", clip, "--plots", "disk/p.png", before="echo earlier > disk/p.png")
    assert result.returncode == 1
    assert "Can't write disk/p.png: No space left on device." in result.stderr
    assert json.loads(result.stdout)
    assert contents()[Path("kept/p.png")] == b"earlier\n"
    assert os.listdir("kept") == ["p.png"]


@pytest.mark.parametrize("before", ["mount -o remount,ro disk", "head -c 8192 /dev/zero > disk/filler"])
def test_an_unwritable_video_is_refused_before_an_earlier_result_is_touched(before, source):
    Path("out.jsonl").write_text("earlier")
    result = on_a_small_disk(8, "run", source, "--output", "out.jsonl", "--video", "disk/v.mp4", before=before)
    assert result.returncode == 1
    assert "Can't write disk/v.mp4" in result.stderr
    assert Path("out.jsonl").read_text() == "earlier"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("run in.jsonl --output old.mp4", "Did you mean --video"),
        ("run in.jsonl --output new.mp4", "Did you mean --video"),
        ("run in.jsonl --output camera.yaml", "must end in .jsonl"),
        ("run in.jsonl --output notes.txt", "holds something other"),
        ("run in.jsonl --output clip/truth.json", "holds something other"),
        ("run in.jsonl --coco clip/truth.json", "holds something other"),
        ("run in.jsonl --coco old.mp4", "must end in .json"),
        ("run in.jsonl --video notes.txt", "must end in .mp4"),
        ("run in.jsonl --video -", "Standard output can't"),
        ("run in.jsonl --output - --coco /dev/stdout", "two outputs"),
        ("run in.jsonl --output=", "is empty"),
        ("run in.jsonl --output mask.png", "only one frame"),
        ("run in.jsonl --frames 1 --ignore-mask mask.png --output mask.png", "also an input"),
        ("run mask.png --output mask.png", "also an input"),
        ("run in.jsonl --bag clip", "exists already"),
        ("run in.jsonl --video notes.txt/v.mp4", "does not exist"),
        (f"run in.jsonl --video {'v' * 300}.mp4", "name too long"),
        ("run in.jsonl clip/keypoints.jsonl --output all.jsonl", "give --output a folder"),
        ("run in.jsonl clip/keypoints.jsonl --output -", "give --output a folder"),
        ("run in.jsonl --output notes.txt/", "give --output a folder"),
        ("run --rig camera.yaml --output clip", "one result"),
        ("eval clip --plots old.mp4", "must end in .png"),
        ("eval clip --ignore-mask mask.png --plots mask.png", "also an input"),
        ("eval labels.json --images . --plots mask.png", "also an input"),
        ("bench --output old.mp4", "must end in .json"),
        ("bench --output clip/truth.json", "holds something other"),
        ("train lifter cmu.npz --output old.mp4", "must end in .onnx"),
        ("train pose a.mp4 --output notes.txt", "holds something other"),
        ("train pose a.mp4 --output lost/pose.onnx", "does not exist"),
    ],
)
def test_a_mistaken_output_is_refused_and_nothing_changes(command, cause, source, clip, here, capsys):
    write_video(here / "old.mp4", [np.zeros((64, 64, 3), np.uint8)] * 2, 10)
    cv2.imwrite("mask.png", np.zeros((72, 128), np.uint8))
    for name in ("notes.txt", "camera.yaml"):
        Path(name).write_text("keep me")
    before = contents()
    assert main(command.split()) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]
    assert contents() == before


def test_a_second_run_replaces_its_own_files_under_any_name_and_through_links(source):
    Path("link").symlink_to("result.txt")
    run(source, "--coco", "c.json", output="link")
    Path("result.txt").chmod(0o600)
    assert len(run(source, "--coco", "c.json", "--frames", "3", output="link")) == 3
    assert Path("link").is_symlink()
    assert Path("result.txt").stat().st_mode & 0o777 == 0o600
    assert sorted(os.listdir()) == ["c.json", "in.jsonl", "link", "result.txt"]


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_standard_output_holds_only_the_results_and_a_log_has_no_bar(name, source):
    Path("all.jsonl").write_text("{}\n")
    with Path("all.jsonl").open("a") as file:
        result = subprocess.run([*HPE, "run", source, "--output", name], stdout=file, stderr=subprocess.PIPE)
    assert result.returncode == 0
    assert [json.loads(line).get("frame") for line in Path("all.jsonl").read_text().splitlines()] == [None, *range(30)]
    assert b"30 frames" in result.stderr
    assert b"\r" not in result.stderr


def test_coco_results_go_to_standard_output_too(source, capfd):
    assert main(["run", source, "--coco", "-"]) == 0
    assert json.loads(capfd.readouterr().out)[-1]["image_id"] == 29


def test_a_reader_that_leaves_ends_the_run_quietly(endless):
    with started([*HPE, "run", endless, "--output", "-", "--coco", "c.json"]) as process:
        assert json.loads(process.stdout.readline())["frame"] == 0
        process.stdout.close()
        assert process.wait(60) == 141
        assert "pipe" not in process.stderr.read().lower()
    assert isinstance(json.loads(Path("c.json").read_text()), list)


@pytest.mark.parametrize("command", ["run in.jsonl --output -", "eval clip"])
def test_a_full_standard_output_is_one_message(command, source, clip):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([*HPE, *command.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1].startswith("hpe: ")
    assert "No space left" in result.stderr.splitlines()[-1]


def test_a_terminal_gets_a_bar(source):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    subprocess.run([*HPE, "run", source], stderr=theirs, check=True)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        assert b"frame/s" in terminal.read(1 << 16)


def test_every_bar_turns_itself_off_without_a_terminal():
    bars = [
        (path.name, ast.unparse(node))
        for path in Path(hpe_ros.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "tqdm"
    ]
    assert bars
    assert [bar for bar in bars if "disable=None" not in bar[1]] == []


@pytest.mark.parametrize("name", ["out.mp4", "http:out é.MOV", "out.mkv", "out.avi"])
def test_the_video_is_h264_that_a_browser_plays_in_true_colours(name, here):
    (here / "red").mkdir()
    for index in range(4):
        cv2.imwrite(f"red/{index}.png", np.full((91, 161, 3), (20, 40, 200), np.uint8))
    run("red", "--model", "blazepose", "--threads", "1", "--rate", "29.97", "--video", name)
    with av.open(str(here / name)) as container:
        stream = container.streams.video[0]
        frames = list(container.decode(stream))
        assert (stream.codec_context.name, frames[0].format.name, stream.codec_context.profile) == (
            "h264",
            "yuv420p",
            "Constrained Baseline",
        )
        assert float(stream.guessed_rate) == pytest.approx(29.97, abs=0.05)
    assert len(frames) == 4
    assert frames[-1].to_ndarray(format="bgr24")[270, 400] == pytest.approx((20, 40, 200), abs=5)
