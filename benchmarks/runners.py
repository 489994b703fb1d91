"""hpe_ros and its peers, each as a function from a frame to its people. `peers.py` times them."""

import math
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from hpe_ros.common.tuning import tune_process
from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.loading import load_detector, load_network
from hpe_ros.detect.mosaic import Mosaic, MosaicNetwork
from hpe_ros.frame import Frame
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # ids (N,), the corners of boxes (N, 4), and keypoints (N, 17, 3)
Step = Callable[[Frame], Found]
NOBODY = np.zeros(0, int), np.zeros((0, 4)), np.zeros((0, 17, 3))


class Shadowed:
    """Answers with one network, and shows the same mosaics to another. It times a model that finds nobody."""

    def __init__(self, timed: MosaicNetwork) -> None:
        self._timed = timed
        self.answering_seconds = 0.0

    def load(self, model: PoseModel, settings: Settings, report: Callable[[str], None]) -> "Shadowed":
        self._answering = load_network(model, settings, report)
        self.description, self.fixed_size, self.is_fast = self._timed.description, None, self._timed.is_fast
        return self

    def read(self, image: np.ndarray, mosaics: list[Mosaic]) -> list[np.ndarray]:
        self._timed.read(image, mosaics)
        started = time.perf_counter()
        proposals = self._answering.read(image, mosaics)
        self.answering_seconds += time.perf_counter() - started
        return proposals


def ours(settings: Settings, frame: Frame, shadowed: Shadowed | None = None) -> Step:
    tune_process()
    pipeline = Pipeline(settings, loader=partial(load_detector, network_loader=shadowed.load if shadowed else None))
    pipeline.prepare(frame.camera)

    def step(frame: Frame) -> Found:
        people = pipeline.step(frame)
        return people.ids, people.boxes, people.keypoints

    return step


def rtmlib(model: Path) -> Step:
    """RTMO as its makers' library runs it. It gives neither boxes nor ids."""
    from rtmlib import RTMO

    network = RTMO(str(model), backend="openvino")

    def step(frame: Frame) -> Found:
        network(frame.image)
        return NOBODY

    return step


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

    def step(frame: Frame) -> Found:
        torch.set_num_threads(len(os.sched_getaffinity(0)))  # Ultralytics would leave one core idle
        (result,) = network.track(
            frame.image,
            persist=True,
            imgsz=size,
            tracker="bytetrack.yaml",
            verbose=False,
            device=device,
            quantize=None if device == "cpu" else 16,
        )
        tracks = result.boxes.cpu().numpy()
        return NOBODY if tracks.id is None else (tracks.id, tracks.xyxy, result.keypoints.data.cpu().numpy())

    return step


def pytorch_model(model: Path) -> object:
    """Ultralytics' own modules, with the ONNX file's weights."""
    import onnx
    import torch
    from ultralytics.nn import tasks

    network = tasks.PoseModel("yolo11n-pose.yaml", nc=1, verbose=False).eval().fuse(verbose=False)
    weights = {
        w.name: torch.from_numpy(onnx.numpy_helper.to_array(w).copy()) for w in onnx.load(model).graph.initializer
    }
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    network.names, network.task = {0: "person"}, "pose"
    return network
