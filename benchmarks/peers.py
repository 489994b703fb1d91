"""Times hpe_ros beside Ultralytics and rtmlib, with the same weights, frames and computer, in one run.

    unshare -n python benchmarks/peers.py DATA_FOLDER [--device cuda]

It needs an environment with this package, ultralytics, lap and rtmlib; docs/speed.md has the commands.
Ultralytics reports usage, which is why the network is taken away.
"""

import argparse
import itertools
import json
import lzma
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import runners

from hpe_ros.common import boxes
from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.loading import load_network
from hpe_ros.evaluation.clip import open_clip
from hpe_ros.evaluation.matching import Matcher
from hpe_ros.evaluation.scores import Scores
from hpe_ros.frame import Frame
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.settings import Settings


class Case(NamedTuple):
    clip: str
    profile: str
    side: int  # of the peer's input
    zoom: float = 1.0  # of the clip's frames
    model: str = "YOLO"  # or "RTMO", which is untrained, or "RTMO on YOLO's mosaics"

    @property
    def name(self) -> str:
        return f"{self.clip}{' at 1080p' * (self.zoom != 1)} | {self.model} | `{self.profile}`, {self.side}"


CASES = [
    Case("sample", "near", 640),
    Case("mupots_ts1", "near", 640),
    Case("mupots_ts12", "near", 640),
    Case("bobot_follow", "near", 640),
    Case("mot17_11", "near", 640),
    Case("mot17_11", "far", 1280),
    Case("mot17_11", "far", 1280, zoom=1.5),
    Case("pets_s2l1", "far", 1280),
    Case("kitti_0017", "far", 1280),
    *(
        Case("mot17_11", profile, 640, 1.5, model)
        for model in ("RTMO", "RTMO on YOLO's mosaics")
        for profile in ("near", "far")
    ),
]
WARM_UP = 3  # frames, for the peers; hpe_ros has `prepare`


def frames_of(data: Path, case: Case, count: int) -> list[Frame]:
    is_sample = case.clip == "sample"
    source = open_source("sample", SourceSettings(), print) if is_sample else open_clip(data / "clips" / case.clip)
    frames = []
    for frame in itertools.islice(source.frames, count):
        assert isinstance(frame, Frame) and frame.image is not None
        image = cv2.resize(frame.image, None, fx=case.zoom, fy=case.zoom)
        frames.append(replace(frame, image=image, camera=frame.camera.resized(*image.shape[1::-1])))
    return frames


def measure(data: Path, case: Case, is_ours: bool, count: int, device: str, folder: Path) -> dict:
    """Runs in a process of its own."""
    frames = frames_of(data, case, count)
    yolo, rtmo = data / "models/yolo11n-pose.onnx", folder / "rtmo-s.onnx"
    if case.model != "YOLO":
        rtmo.write_bytes(lzma.decompress((data / "models/untrained-rtmo-s-640x640.onnx.xz").read_bytes()))
    shadowed = None
    if is_ours:
        runtime = "openvino" if device == "cpu" else "auto"
        settings = Settings(str(rtmo if case.model == "RTMO" else yolo), runtime, profile=case.profile)
        if "mosaics" in case.model:
            shadowed = runners.Shadowed(load_network(PoseModel.inspect(rtmo), settings, print))
        step = runners.ours(settings, frames[0], shadowed)
    else:
        backend = "OpenVINO" if device == "cpu" else "PyTorch"
        is_yolo = case.model == "YOLO"
        step = runners.ultralytics(yolo, frames[0], case.side, backend, device) if is_yolo else runners.rtmlib(rtmo)
        for _ in range(WARM_UP):
            step(frames[0])

    def clock() -> float:
        return time.perf_counter() - (shadowed.answering_seconds if shadowed else 0)

    times, results = [], []
    for frame in frames:
        started = clock()
        results.append(step(frame))
        times.append(1000 * (clock() - started))
    figures = {"mean": np.mean(times), "tail": np.percentile(times, 99) / np.median(times)}
    if case.model == "YOLO" and case.clip != "sample":
        truth = json.loads((data / "clips" / case.clip / "truth.json").read_text())["frames"]
        figures |= accuracy(truth, results, [frame.stamp for frame in frames], case.zoom)
    return figures


def accuracy(truth: list, results: list[runners.Found], stamps: list[float], zoom: float) -> dict:
    """Recall, further people a frame, and for each person who is ever found, the seconds from their first label."""
    matcher, scores = Matcher(), Scores()
    labelled: dict[int, float] = {}
    waits: dict[int, float] = {}
    for labels, (ids, corners, keypoints), stamp in zip(truth, results, stamps, strict=False):
        sized = np.c_[corners[:, :2], boxes.sizes(corners)] / zoom
        known = len(matcher.pairs)
        people = zip(ids.tolist(), sized, keypoints / (zoom, zoom, 1), strict=True)
        matcher.add_frame(labels, [{"id": id_, "box": box, "keypoints": joints} for id_, box, joints in people])
        for label in labels:
            labelled.setdefault(label.get("id"), stamp)
        for label, _ in matcher.pairs[known:]:
            waits.setdefault(label["id"], stamp - labelled[label["id"]])
    matcher.score(scores, complete=False)
    return {"recall": scores.figures["recall_pct"], "further": scores.figures["unmatched_per_frame"], "waits": waits}


def row(case: Case, own: dict, peer: dict) -> str:
    cells = [case.name, f"{own['mean']:.1f}", f"{peer['mean']:.1f}", f"{peer['mean'] / own['mean']:.1f}x"]
    cells.append(f"{own['tail']:.1f}")
    if "recall" in own:
        both = own["waits"].keys() & peer["waits"].keys()
        cells.append(f"{own['recall']:.0f} / {peer['recall']:.0f}")
        cells.append(f"{own['further']:.1f} / {peer['further']:.1f}")
        cells.append(" / ".join(f"{np.mean([run['waits'][person] for person in both]):.2f}" for run in (own, peer)))
    return "| " + " | ".join(cells + [""] * (8 - len(cells))) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--device", default="cpu", choices=("cpu", "cuda"))
    parser.add_argument("--frames", type=int, default=150, help="of each clip, at the most")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        case, is_ours = CASES[int(options.one[0])], options.one[1] == "ours"
        with tempfile.TemporaryDirectory() as folder:
            figures = measure(options.data, case, is_ours, options.frames, options.device, Path(folder))
        print("\n" + json.dumps(figures))
        return
    print("| Clip | Model | Profile, input | hpe_ros | Peer | Factor | p99 / median | Recall | Further | Wait |")
    for index, case in enumerate(CASES):
        if options.device == "cpu" or case.model == "YOLO":
            commands = [[sys.executable, *sys.argv, "--one", str(index), who] for who in ("ours", "peer")]
            outputs = [subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout for command in commands]
            print(row(case, *(json.loads(output.splitlines()[-1]) for output in outputs)), flush=True)


if __name__ == "__main__":
    main()
