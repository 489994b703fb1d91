"""`make gpu`: correctness and speed on a real GPU. None of these has been run yet."""

import importlib.util
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.loading import load_network
from hpe_ros.detect.mosaic import Page, Rectangle, View
from hpe_ros.frame import Frame
from hpe_ros.io.sources.video import open_video
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

pytestmark = [pytest.mark.gpu, pytest.mark.timeout(1800)]


@pytest.fixture(params=["tensorrt", "tensorrt-rtx"])
def runtime(request):
    if not importlib.util.find_spec(request.param.replace("-", "_")):
        pytest.skip(f"{request.param} is not installed")
    return request.param


@pytest.fixture(scope="module")
def street(data):
    frames = open_video(data / "clips/pets_s2l1/video.mp4", None).frames
    return [cv2.resize(next(frames).image[70:502], (1920, 1080)) for _ in range(150)]


def test_captured_painting_follows_each_frames_views(street):
    """Needs only torch: pinned buffers, the stream and the CUDA graph, with no engine."""
    from hpe_ros.detect.device_pages import DevicePages

    device = DevicePages(lambda page: page[0].float(), (640, 640), "cuda", "painting alone")
    for index, image in enumerate(street[:5]):
        page = Page(640, 640, [View(Rectangle(100 * index, 0, 900, 800), Rectangle(8 * index, 0, 600, 500), index % 4)])
        assert np.percentile(abs(device.read(image, [page])[0] - page.paint(image)[0]), 99.5) <= 1


def test_rtmos_graph_runs(runtime, tmp_path):
    import rtmo_stand_in

    network = load_network(
        PoseModel.inspect(rtmo_stand_in.write(tmp_path / "rtmo.onnx")), Settings(runtime=runtime), print
    )
    whole = Rectangle(0, 0, 640, 640)
    rows = network.read(rtmo_stand_in.picture([(104, 136), (488, 200)]), [Page(640, 640, [View(whole, whole)])])[0]
    assert (rows[:, 4] > 0.3).sum() == 2


def test_an_engine_finds_the_cpus_people_and_is_cached(runtime, data, street, cache):
    settings, reports = Settings(str(data / "models/yolo11n-pose-640.onnx"), runtime), []
    frame = Frame(0, Camera.assumed(1920, 1080), street[0])
    on_gpu = Pipeline(settings, report=reports.append).step(frame)
    on_cpu = Pipeline(replace(settings, runtime="openvino", precision="full")).step(frame)
    assert np.sort(on_gpu.boxes, 0) == pytest.approx(np.sort(on_cpu.boxes, 0), abs=5)
    assert "FP16" in load_network(PoseModel.inspect(Path(settings.model)), settings, reports.append).description
    assert sum("Building" in report for report in reports) == 1


@pytest.mark.parametrize("profile", ["near", "far"])
def test_a_1080p_stream_is_tracked_and_its_times_are_printed(runtime, yolo, street, profile):
    pipeline, camera, times = Pipeline(Settings(yolo, runtime, profile=profile)), Camera.assumed(1920, 1080), []
    pipeline.prepare(camera)
    for index, image in enumerate(street):
        started = time.perf_counter()
        people = pipeline.step(Frame(index / 7, camera, image))
        times.append((time.perf_counter() - started, *pipeline.timings.values()))
    print(
        f"\n{pipeline.detector.description}, {profile}: step, {', '.join(pipeline.timings)} =",
        (1000 * np.mean(times[1:], 0)).round(2),
        "ms",
    )
    assert len(people) >= 3
