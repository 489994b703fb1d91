import json
import os
import sys

import pytest

from hpe_ros.cli.main import main
from support.files_of import write_keypoints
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
                if ".partial-" in os.readlink(link):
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
    for name in "abc":
        assert [json.loads(line)["frame"] for line in (tmp_path / f"out/{name}.jsonl").open()] == list(range(500))
