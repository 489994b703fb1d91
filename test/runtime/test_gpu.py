"""`make gpu`: correctness and speed on a real GPU.

The runtime "pytorch" is no part of the product. It puts PyTorch where the engine would be, so that the buffers, the
stream and the CUDA graph are tested on a card that TensorRT won't run on. Its times are not TensorRT's.
"""

import importlib.util
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.detect.cpu import CpuNetwork
from hpe_ros.detect.engine_check import Comparison, has_people
from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.loading import load_detector, load_network
from hpe_ros.detect.mosaic import Mosaic, Rectangle, Tile
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.video import open_video
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support import untrained_rtmo

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(1800)]


def on_pytorch(model, settings, report):
    from hpe_ros.detect.device_network import DeviceNetwork
    from hpe_ros.detect.gpu import MOSAIC_SIZE, engine_graph
    from support.onnx_on_torch import TorchGraph

    half = settings.precision == "fast"
    network = TorchGraph(engine_graph(model, settings.score_floor, half), "cuda")
    description = f"{model.path.stem} on PyTorch ({'FP16' if half else 'FP32'})"
    return DeviceNetwork(network, model.fixed_size or MOSAIC_SIZE, "cuda", description)


def on_tensorrt(runtime):
    if not importlib.util.find_spec(runtime.replace("-", "_")):
        pytest.skip(f"{runtime} is not installed")

    def load(model, settings, report):
        try:
            return load_network(model, replace(settings, runtime=runtime), report)
        except HpeError as error:
            if runtime == "tensorrt-rtx" and ("can't load" in str(error) or "could not build" in str(error)):
                pytest.skip(f"TensorRT-RTX won't run on this card: {error}")
            raise

    return load


@pytest.fixture(params=["tensorrt", "tensorrt-rtx", "pytorch"])
def load(request):
    return on_pytorch if request.param == "pytorch" else on_tensorrt(request.param)


@pytest.fixture(params=["yolo", "rtmo"])
def model(request, data, yolo, tmp_path):
    path = Path(yolo) if request.param == "yolo" else untrained_rtmo.unpack(data, tmp_path, "s-640x640")
    return PoseModel.inspect(path)


@pytest.fixture(scope="module")
def street(data):
    frames = open_video(data / "clips/pets_s2l1/video.mp4", None).frames
    return [cv2.resize(next(frames).image[70:502], (1920, 1080)) for _ in range(150)]


@pytest.mark.parametrize("matmul", ["highest", "high"], ids=["fp32", "tf32"])
def test_captured_painting_follows_each_frames_tiles(street, matmul, request):
    import torch

    from hpe_ros.detect.device_network import DeviceNetwork

    before = torch.get_float32_matmul_precision()
    request.addfinalizer(lambda: torch.set_float32_matmul_precision(before))
    torch.set_float32_matmul_precision(matmul)
    device = DeviceNetwork(lambda mosaic: mosaic[0].float(), (640, 640), "cuda", "painting alone")
    for index, image in enumerate(street[:5]):
        tile = Tile(Rectangle(1000 + 100 * index, 0, 1900, 800), Rectangle(8 * index, 0, 600, 500), index % 4)
        mosaic = Mosaic(640, 640, [tile])
        assert np.percentile(abs(device.read(image, [mosaic])[0] - mosaic.paint(image)[0]), 99.5) <= 1


def test_the_gpu_finds_the_cpus_people_in_changing_pictures(load, model, data, monkeypatch):
    monkeypatch.setattr("torch.backends.cudnn.allow_tf32", False)
    settings = Settings(precision="full")
    network = load(model, settings, print)
    reference = CpuNetwork(model, settings)
    mosaics = [Mosaic.of_whole_image(*network.fixed_size)]
    picture = untrained_rtmo.picture(data, network.fixed_size)
    comparison = Comparison()
    for shift in range(0, 200, 8):
        image = np.roll(picture, shift, 1)
        (expected,) = reference.read(image, mosaics)
        comparison.add(network.read(image, mosaics)[0], expected)
        assert shift or has_people(expected)
    assert comparison.difference is None
    assert "OpenVINO" not in network.description


@pytest.mark.parametrize("runtime", ["tensorrt", "tensorrt-rtx"])
def test_a_half_engine_passes_its_check_and_is_cached(runtime, data, cache):
    model = PoseModel.inspect(data / "models/yolo11n-pose-640.onnx")
    reports = []
    for _ in range(2):
        assert "FP16" in on_tensorrt(runtime)(model, Settings(), reports.append).description
    assert sum("Building" in report for report in reports) == 1


@pytest.mark.parametrize("profile", ["near", "far"])
def test_a_1080p_stream_is_tracked_and_its_times_are_printed(load, model, street, profile):
    settings = Settings(str(model.path), profile=profile)
    pipeline = Pipeline(settings, loader=lambda settings, report: load_detector(settings, report, load))
    camera = Camera.assumed(1920, 1080)
    pipeline.prepare(camera)
    times = []
    for index, image in enumerate(street):
        on_gpu = "OpenVINO" not in pipeline.detector.description
        started = time.perf_counter()
        people = pipeline.step(Frame(index / 7, camera, image))
        if index and on_gpu:
            times.append((time.perf_counter() - started, *pipeline.timings.values()))
    assert times, "the CPU answered every frame"
    milliseconds = (1000 * np.mean(times, 0)).round(2)
    print(f"\n{pipeline.detector.description}, {profile}: step, {', '.join(pipeline.timings)} = {milliseconds} ms")
    if "untrained" not in model.path.name:
        assert len(people) >= 3
