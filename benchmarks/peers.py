"""Times hpe_ros beside Ultralytics and MediaPipe, with the same weights, frames and computer, in one run.

    unshare -n python benchmarks/peers.py DATA_FOLDER [--device cuda]

It needs an environment with this package, ultralytics and lap; docs/speed.md has the commands.
Ultralytics reports usage, which is why the network is taken away.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml

from hpe_ros.common.tuning import tune_process
from hpe_ros.evaluation.clip import open_clip
from hpe_ros.frame import Frame
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

# Each clip, our profile on it, and the input size at which Ultralytics finds its people.
CASES = [
    ("sample", "near", 640),
    ("mupots_ts1", "near", 640),
    ("mupots_ts12", "near", 640),
    ("kitti_0017", "far", 1280),
    ("pets_s2l1", "far", 1280),
]
MOST_FRAMES = 250
WARM_UP = 3

Step = Callable[[Frame], object]


def ours(model: Path, frame: Frame, profile: str, device: str) -> Step:
    tune_process()
    pipeline = Pipeline(Settings(str(model), "openvino" if device == "cpu" else "auto", profile=profile))
    pipeline.prepare(frame.camera)
    return pipeline.step


def ultralytics(model: Path, frame: Frame, side: int, backend: str, device: str) -> Step:
    """`model.track` with ByteTrack, as yolo_ros calls it."""
    import torch
    from ultralytics import YOLO

    zoom = side / max(frame.camera.width, frame.camera.height)
    size = [32 * math.ceil(length * zoom / 32) for length in (frame.camera.height, frame.camera.width)]
    folder = Path(tempfile.mkdtemp())
    if backend == "OpenVINO":
        import openvino

        graph, weights = openvino.Core().read_model(model), folder / "pose_openvino_model"
        graph.reshape([1, 3, *size])
        openvino.save_model(graph, weights / "pose.xml", compress_to_fp16=False)
        details = {
            "stride": 32,
            "task": "pose",
            "batch": 1,
            "imgsz": size,
            "names": {0: "person"},
            "kpt_shape": [17, 3],
        }
        (weights / "metadata.yaml").write_text(yaml.safe_dump(details))
    else:
        torch.save({"model": pytorch_model(model), "train_args": {"task": "pose"}}, weights := folder / "pose.pt")
    network = YOLO(weights, task="pose")

    def step(frame: Frame) -> object:
        torch.set_num_threads(len(os.sched_getaffinity(0)))  # Ultralytics would leave one core idle
        return network.track(
            frame.image,
            persist=True,
            imgsz=size,
            tracker="bytetrack.yaml",
            verbose=False,
            device=device,
            quantize=None if device == "cpu" else 16,
        )

    return step


def pytorch_model(model: Path) -> object:
    """Ultralytics' own modules, with the ONNX file's weights."""
    import onnx
    import torch
    from ultralytics.nn.tasks import PoseModel

    network = PoseModel("yolo11n-pose.yaml", nc=1, verbose=False).eval().fuse(verbose=False)
    weights = {
        w.name: torch.from_numpy(onnx.numpy_helper.to_array(w).copy()) for w in onnx.load(model).graph.initializer
    }
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    network.names, network.task = {0: "person"}, "pose"
    return network


def mediapipe() -> Step:
    """MediaPipe Pose, as hri_body_detect's networks run. It has its own weights, and follows one person."""
    import cv2
    from mediapipe.python.solutions.pose import Pose

    pose = Pose()
    return lambda frame: pose.process(cv2.cvtColor(np.asarray(frame.image), cv2.COLOR_BGR2RGB))


def measure(data: Path, case: int, runner: str, device: str) -> list[float]:
    clip, profile, side = CASES[case]
    source = open_source(clip, SourceSettings(), print) if clip == "sample" else open_clip(data / "clips" / clip)
    frames = [frame for frame, _ in zip(source.frames, range(MOST_FRAMES), strict=False) if isinstance(frame, Frame)]
    model = data / "models/yolo11n-pose.onnx"
    if runner == "hpe_ros":
        step = ours(model, frames[0], profile, device)
    else:
        step = mediapipe() if runner == "MediaPipe" else ultralytics(model, frames[0], side, runner, device)
    for _ in range(WARM_UP):
        step(replace(frames[0], continues=False))
    times = []
    for frame in frames:
        started = time.perf_counter()
        step(frame)
        times.append(1000 * (time.perf_counter() - started))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument(
        "--mediapipe-python", help="a Python with mediapipe 0.10.21, whose NumPy clashes with the others'"
    )
    parser.add_argument("--rounds", type=int, default=3, help="the median of the rounds' means is reported")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        print("\n" + json.dumps(measure(options.data, int(options.one[0]), options.one[1], options.device)))
        return
    runners = [
        "hpe_ros",
        *["OpenVINO"] * (options.device == "cpu"),
        "PyTorch",
        *["MediaPipe"] * bool(options.mediapipe_python),
    ]
    print("| Clip | Profile | hpe_ros | p99 / median | " + " | ".join(runners[1:]) + " |")
    for case, (clip, profile, side) in enumerate(CASES):
        times: dict[str, list] = {runner: [] for runner in runners}
        for runner in [*runners, *runners[:2] * (options.rounds - 1)]:
            python = options.mediapipe_python if runner == "MediaPipe" else sys.executable
            command = [python, __file__, options.data, "--device", options.device, "--one", str(case), runner]
            times[runner].append(
                json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])
            )
        own, *others = (np.median(np.mean(rounds, 1)) for rounds in times.values())
        slow = np.median(np.percentile(times["hpe_ros"], 99, 1) / np.median(times["hpe_ros"], 1))
        cells = " | ".join(f"{mean:.1f} ({mean / own:.1f}x)" for mean in others)
        print(f"| {clip} | {profile}, against {side} | {own:.1f} | {slow:.1f} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
