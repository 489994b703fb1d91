import json
import os
import shutil
import signal
from pathlib import Path

import av
import pytest
from rosbags.rosbag2 import Reader

from hpe_ros.common.interrupts import Interrupted, stop_on_signals, uninterrupted
from support.commands import HPE, line_count, living_members, started, wait_until
from support.files_of import POSE_TEXT, write_calibration

pytestmark = pytest.mark.usefixtures("here")
EVERY_OUTPUT = ["--output", "out.jsonl", "--video", "out.mp4", "--coco", "coco.json", "--bag", "bag"]


def frames_in(video):
    with av.open(video) as container:
        return sum(1 for _ in container.decode(video=0))


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.mark.parametrize(("number", "rig"), [(signal.SIGTERM, False), (signal.SIGINT, True), (signal.SIGHUP, False)])
def test_a_signal_leaves_the_same_whole_frames_in_every_output(number, rig, endless, here):
    write_calibration(here)
    Path("pose.txt").write_text(POSE_TEXT)
    camera = {"source": str(endless), "camera_info": "camera.yaml", "camera_pose": "pose.txt"}
    Path("rig.yaml").write_text(json.dumps({"cameras": [camera | {"name": name} for name in "ab"]}))
    with started([*HPE, "run", *(["--rig", "rig.yaml"] if rig else [endless]), *EVERY_OUTPUT]) as process:
        wait_until(lambda: line_count("out.jsonl") > 8)
        process.send_signal(number)
        os.killpg(process.pid, number)  # twice, as `timeout` does
        said = process.communicate(timeout=60)[1]
    assert process.returncode in (128 + number, -number)
    assert said.splitlines()[-1] == "hpe: interrupted."
    lines = lines_of("out.jsonl")
    assert frames_in("out.mp4") == len(lines)
    assert json.loads(Path("coco.json").read_text())[-1]["image_id"] == len(lines) - 1
    with Reader("bag") as bag:
        assert sum(connection.topic == "/hpe/people" for connection, _, _ in bag.messages()) == len(lines)


def test_a_run_that_is_killed_outright_leaves_files_that_open_and_the_earlier_result(endless):
    Path("out.jsonl").write_text("earlier")
    with started([*HPE, "run", endless, "--output", "out.jsonl", "--video", "out.mp4", "--coco", "c.json"]) as process:
        wait_until(lambda: line_count("out.jsonl") > 40)
        process.kill()
    assert frames_in("out.mp4") >= 9
    assert len(json.loads(Path("c.json").read_text())) > 30
    assert Path("out.earlier.jsonl").read_text() == "earlier"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_batch_that_is_stopped_leaves_no_worker_and_keeps_what_it_has(number, endless):
    sources = [shutil.copy(endless, f"{name}.jsonl") for name in "abc"]
    with started([*HPE, "run", *sources, "--output", "out", "--jobs", "2"]) as process:
        wait_until(lambda: line_count("out/a.partial.jsonl") and line_count("out/b.partial.jsonl"))
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # a terminal signals the group
        said = process.communicate(timeout=60)[1]
        wait_until(lambda: not living_members(process), 10)
    assert "Traceback" not in said
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert sorted(os.listdir("out")) == ["a.partial.jsonl", "b.partial.jsonl"]
    assert lines_of("out/a.partial.jsonl")[0]["frame"] == 0


def test_a_benchmark_that_is_stopped_keeps_the_finished_cases():
    cases = ["--sizes", "320x240", "3840x2160", "--people", "0", "--frames", "10", "--interfaces", "library"]
    with started([*HPE, "bench", "--model", "blazepose", "--threads", "1", *cases, "--output", "b.json"]) as process:
        next(line for line in process.stdout if line.startswith("library"))
        wait_until(lambda: len(living_members(process)) > 2)  # itself, the resource tracker and the next worker
        process.terminate()
        assert process.wait(60) == 143
        wait_until(lambda: not living_members(process), 10)
    assert [row["size"] for row in json.loads(Path("b.json").read_text())] == ["320x240"]


def test_a_signal_waits_for_the_block_and_comes_again_if_it_is_swallowed():
    before = signal.getsignal(signal.SIGTERM)
    done = []
    with stop_on_signals():
        with pytest.raises(Interrupted), uninterrupted():
            done.append(signal.raise_signal(signal.SIGTERM))
        with pytest.raises(Interrupted), uninterrupted():
            done.append(signal.raise_signal(signal.SIGTERM))
    with uninterrupted():
        assert len(done) == 2
    assert signal.getsignal(signal.SIGTERM) == before


def test_nohup_is_respected():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        with stop_on_signals():
            assert signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    finally:
        signal.signal(signal.SIGHUP, before)
