"""Runs every case through every interface, each in a fresh process."""

import importlib.util
import itertools
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2

from hpe_ros.camera import Camera
from hpe_ros.cli.bench.measuring import Case, memory_mb, spread
from hpe_ros.cli.bench.scenes import RATE
from hpe_ros.cli.options import flag_of
from hpe_ros.cli.workers import in_processes
from hpe_ros.common.limits import check_image_size
from hpe_ros.common.tuning import tune_process
from hpe_ros.detect.catalogue import model_files
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io import sample
from hpe_ros.io.running import tell
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

_HEADINGS = ("interface", "size", "people", "found", "mean ms", "p50", "p99", "start s", "MB", "stages: mean/p50/p99")


def run_bench(
    settings: Settings, sizes: list[str], crowds: list[int], frames: int, interfaces: list[str] | None
) -> Iterator[dict[str, Any]]:
    """Prints and yields a row for each interface, size (such as 640x480) and number of people."""
    if frames < 10 or not all(0 <= crowd <= 100 for crowd in crowds):
        raise HpeError("--frames must be at least 10, and --people from 0 to 100.")
    has_ros = all(importlib.util.find_spec(name) for name in ("rclpy", "hpe_ros.msg"))
    if "ros" in (interfaces or []) and not has_ros:
        raise HpeError(
            "The ros interface needs a built and sourced workspace. Try `ros2 run hpe_ros hpe bench`, or `make bench`."
        )
    cases = [Case(settings, *_size(size), crowd, frames) for size in sizes for crowd in crowds]
    model_files(settings.model, tell)
    sample.ARCHIVE.fetch(tell)
    if not interfaces:
        interfaces = ["library", "cli", "ros"] if has_ros else ["library", "cli"]
    print(_line(_HEADINGS))
    for interface, case in itertools.product(interfaces, cases):
        [(_, row)] = in_processes(_measure, [(interface, case, time.time())], 1)
        if isinstance(row, Exception):
            raise row
        row = {"interface": interface, "size": f"{case.width}x{case.height}", "people": case.people, **row}
        stages = ", ".join(f"{name} {'/'.join(map(str, times.values()))}" for name, times in row["stages"].items())
        print(
            _line((*list(row.values())[:4], *row["total"].values(), row["start_s"], row["memory_mb"], stages)),
            flush=True,
        )
        yield row


def _measure(task: tuple[str, Case, float]) -> dict[str, Any]:
    interface, case, launched = task
    tune_process()
    if interface == "ros":
        from hpe_ros.cli.bench.graph import through_graph

        return through_graph(case)
    return _through_library(case, time.time() - launched) if interface == "library" else _through_command(case)


def _through_library(case: Case, importing: float) -> dict[str, Any]:
    scene = case.scene()
    camera = Camera.assumed(case.width, case.height)
    started = time.monotonic()
    pipeline = Pipeline(case.settings)
    pipeline.prepare(camera)
    pipeline.step(Frame(0.0, camera, scene.image(0)))
    start = importing + time.monotonic() - started
    timings = []
    for index in range(1, case.frames):
        people = pipeline.step(Frame(index / RATE, camera, scene.image(index)))
        timings.append(pipeline.timings)
    return {
        "found": len(people),
        "total": spread([1000 * sum(timing.values()) for timing in timings]),
        "stages": {stage: spread([1000 * timing[stage] for timing in timings]) for stage in timings[0]},
        "start_s": round(start, 2),
        "memory_mb": memory_mb(),
    }


def _through_command(case: Case) -> dict[str, Any]:
    """From one line of the result to the next, so decoding and writing count too."""
    scene = case.scene()
    arrivals = []
    lines = []
    memory = 0.0
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder) / "scene.mp4"
        writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), RATE, (case.width, case.height))
        for index in range(case.frames):
            writer.write(scene.image(index))
        writer.release()
        flags = [f"{flag_of(name)}={value}" for name, value in case.changed_settings.items()]
        command = [sys.executable, "-m", "hpe_ros", "run", str(video), "--output", "-", *flags]
        started = time.monotonic()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=Path(__file__).parents[3]
        ) as process:
            for line in itertools.islice(process.stdout or (), case.frames):
                arrivals.append(time.monotonic())
                lines.append(line)
                if len(lines) == case.frames - 5:  # while the process still lives
                    memory = memory_mb(process.pid)
            process.communicate()
    if len(lines) < case.frames:
        raise HpeError(f"`hpe run {' '.join(flags)}` failed after {len(lines)} frames.")
    results = [json.loads(line) for line in lines[1:]]
    whole = [1000 * (b - a) for a, b in itertools.pairwise(arrivals)]
    step = [result["elapsed_ms"] for result in results]
    return {
        "found": len(results[-1]["people"]),
        "total": spread(whole),
        "stages": {"step": spread(step), "decode and write": spread([a - b for a, b in zip(whole, step, strict=True)])},
        "start_s": round(arrivals[0] - started, 2),
        "memory_mb": memory,
    }


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([0-9]+)[xX]([0-9]+)", text)) or min(int(match[1]), int(match[2])) < 240:
        raise HpeError(f"A size is WIDTHxHEIGHT, each at least 240, such as 1920x1080; not {text!r}.")
    check_image_size(int(match[1]), int(match[2]))
    return int(match[1]), int(match[2])


def _line(cells: tuple) -> str:
    return "".join(f"{cell!s:<{11 if index < 2 else 8}}" for index, cell in enumerate(cells))
