import json
import os
import sys

import pytest

from hpe_ros.cli.main import main
from hpe_ros.cli.receipts import make_receipt
from hpe_ros.io.excerpt import Excerpt
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.settings import Settings
from support.commands import HPE
from support.files_of import keypoint_lines, write_keypoints
from support.namespaces import run_isolated


def test_many_files_a_bad_one_and_a_second_run(tmp_path, capsys):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
    sources = [
        write_keypoints(tmp_path / name, frames)
        for name, frames in (("a/clip.jsonl", 3), ("b/clip.jsonl", 4), ("a/other.jsonl", 5))
    ]
    (bad := tmp_path / "bad.jsonl").write_text("{")
    command = ["run", *map(str, sources), str(bad), "--output", str(tmp_path / "out")]
    assert main(command) == 1
    assert "bad.jsonl, line 1" in capsys.readouterr().err
    assert sorted(len(path.read_text().splitlines()) for path in (tmp_path / "out").glob("*.jsonl")) == [3, 4, 5]

    write_keypoints(bad)
    write_keypoints(sources[2], 6)
    assert main(command) == 0
    assert "2 done, 2 done before, 0 failed" in capsys.readouterr().out
    assert len((tmp_path / "out/other.jsonl").read_text().splitlines()) == 6


def test_results_beside_their_sources_never_replace_them(tmp_path):
    sources = [write_keypoints(tmp_path / name, 2) for name in ("a.jsonl", "b.jsonl")]
    before = sources[0].read_text()
    assert main(["run", *map(str, sources), "--output", str(tmp_path)]) == 0
    assert sources[0].read_text() == before
    assert len(list(tmp_path.glob("?-*.jsonl"))) == 2


WITH_A_KILLED_WORKER = """
import os, signal, subprocess, sys, threading, time
from pathlib import Path
from hpe_ros.cli.main import main

subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
killed = []

def kill_a_busy_worker():
    while not killed:
        time.sleep(0.1)
        for link in Path("/proc").glob("[0-9]*/fd/*"):
            try:
                if ".partial.jsonl" in os.readlink(link):
                    killed.append(int(link.parts[2]))
                    return os.kill(killed[0], signal.SIGKILL)
            except OSError:
                pass

threading.Thread(target=kill_a_busy_worker, daemon=True).start()
sys.exit(main(sys.argv[1:]) or not killed)
"""


def test_a_real_ray_finishes_every_file_though_a_worker_is_killed(tmp_path):
    """In namespaces of its own, so Ray reaches no network, and the only processes in sight are this test's."""
    pytest.importorskip("ray")
    sources = [str(write_keypoints(tmp_path / f"{name}.jsonl", 500)) for name in "abc"]
    command = [sys.executable, "-c", WITH_A_KILLED_WORKER, "run", *sources, "--output", "out", "--ray", "local"]
    result = run_isolated(command, cwd=tmp_path, env=os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}, timeout=240)
    assert result.returncode == 0, result.stderr
    assert result.stderr.count("No calibration") == 3
    for name in "abc":
        assert [json.loads(line)["frame"] for line in (tmp_path / f"out/{name}.jsonl").open()] == list(range(500))


def test_a_glob_that_matches_one_file_still_fills_the_folder_and_warns(here, capsys):
    write_keypoints(here / "only.jsonl", 3)
    assert main(["run", "only.jsonl", "--output", "results/"]) == 0
    assert "only.jsonl: No calibration" in capsys.readouterr().err
    assert len((here / "results/only.jsonl").read_text().splitlines()) == 3
    assert main(["run", "only.jsonl", "--output", "results"]) == 0
    assert "0 done, 1 done before" in capsys.readouterr().out


def test_openpose_folders_need_no_model(here):
    (here / "take").mkdir()
    for index, line in enumerate(keypoint_lines(2)):
        people = [{"pose_keypoints_2d": [v for joint in p["keypoints"] for v in joint]} for p in line["people"]]
        (here / f"take/{index}_keypoints.json").write_text(json.dumps({"people": people}))
    assert main(["run", "take", "--model", "missing.onnx", "--output", "out/"]) == 0
    assert len((here / "out/take.jsonl").read_text().splitlines()) == 2


def test_a_whole_result_takes_the_place_of_a_partial_one(here):
    write_keypoints(here / "a.jsonl", 3)
    (here / "out").mkdir()
    (here / "out/a.partial.jsonl").write_text("{}\n")
    assert main(["run", "a.jsonl", "--output", "out/"]) == 0
    assert sorted(os.listdir("out")) == [".hpe", "a.jsonl"]


@pytest.mark.parametrize("change", ["lifter.onnx", "model.onnx", "depth/1.png", "depth/2.png", "version", "excerpt"])
def test_a_result_is_stale_once_anything_that_made_it_changes(change, here, monkeypatch):
    (here / "depth").mkdir()
    for name in ("a.mp4", "lifter.onnx", "model.onnx", "depth/1.png"):
        (here / name).write_text("first")
    recipe = here / "a.mp4", Settings("model.onnx", lifter="lifter.onnx"), SourceSettings(depth="depth")
    before = make_receipt(*recipe, Excerpt())
    assert make_receipt(*recipe, Excerpt()) == before
    if change == "version":
        monkeypatch.setattr("hpe_ros.__version__", "9.0.0")
    elif change != "excerpt":
        (here / change).write_text("second")
    assert make_receipt(*recipe, Excerpt(frames=5 if change == "excerpt" else None)) != before


TERMINATED_WHEN_BUSY = """
ip link set lo up
"$@" & hpe=$!
until [ -s out/endless.partial.jsonl ]; do kill -0 $hpe || exit; sleep 0.1; done
kill $hpe; wait $hpe; status=$?
for _ in $(seq 100); do grep -qa -e 'ray:[:]' -e 'rayle[t]' /proc/[0-9]*/cmdline || exit $status; sleep 0.1; done
"""


def test_sigterm_stops_a_real_ray_and_keeps_what_it_has(endless, here):
    pytest.importorskip("ray")
    command = [*HPE, "run", endless, "--output", "out", "--ray", "local"]
    result = run_isolated(["sh", "-c", TERMINATED_WHEN_BUSY, "sh", *command], timeout=240)
    assert result.returncode == 143, result.stderr
    assert os.listdir("out") == ["endless.partial.jsonl"]
