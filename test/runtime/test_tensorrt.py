"""All of the GPU path that runs without a GPU."""

import threading
from pathlib import Path

import numpy as np
import onnx
import pytest

torch, onnxruntime = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")

from hpe_ros.detect import gpu  # noqa: E402
from hpe_ros.detect.cpu_pages import CpuPages  # noqa: E402
from hpe_ros.detect.device_pages import DevicePages  # noqa: E402
from hpe_ros.detect.graph import CANDIDATES, PAGE, PoseModel  # noqa: E402
from hpe_ros.detect.mosaic import Page, Rectangle, View  # noqa: E402
from hpe_ros.errors import HpeError  # noqa: E402
from hpe_ros.runtime import engines  # noqa: E402
from hpe_ros.settings import Settings  # noqa: E402
from support import rtmo_stand_in  # noqa: E402

FULL = Settings(precision="full")
WHOLE = Rectangle(0, 0, 640, 640)


def on_cpu_tensors(graph, size=(640, 640), spoil=0.0):
    """The GPU's buffers and painting, with ONNX Runtime where the engine would be."""
    session = onnxruntime.InferenceSession(graph)
    return DevicePages(
        lambda page: torch.from_numpy(session.run([CANDIDATES], {PAGE: page.numpy()})[0]) * (1 + spoil),
        size,
        "cpu",
        "test",
    )


@pytest.fixture
def rtmo(tmp_path):
    return PoseModel.inspect(rtmo_stand_in.write(tmp_path / "rtmo.onnx"))


@pytest.fixture
def fixed_yolo(data):
    return PoseModel.inspect(data / "models/yolo11n-pose-640.onnx")


def test_the_device_paints_the_page_that_opencv_paints(sample_images):
    views = [
        View(Rectangle(0, 0, 884, 497), Rectangle(0, 0, 400, 225)),
        View(Rectangle(300, 100, 420, 300), Rectangle(404, 0, 584, 300)),
        View(Rectangle(100, 200, 400, 300), Rectangle(0, 230, 60, 410), turns=1),
    ]
    device = DevicePages(lambda page: page[0].float(), (640, 416), "cpu", "test")
    for image, page in (
        (sample_images[45], Page(640, 416, views)),
        (sample_images[9][:400], Page(640, 416, views[1:])),
    ):
        assert np.percentile(abs(device.read(image, [page])[0] - page.paint(image)[0]), 99.8) <= 1


@pytest.mark.parametrize("count", [0, 1, 30])
def test_rtmo_with_a_fixed_nms_finds_what_its_own_nms_finds(rtmo, count):
    centres = np.random.default_rng(count).uniform(20, 620, (count, 2))
    image, page = rtmo_stand_in.picture(centres), Page(640, 640, [View(WHOLE, WHOLE)])
    graph = gpu.engine_graph(rtmo, 0.1, half=False)
    assert "NonMaxSuppression" in {node.op_type for node in onnx.load(rtmo.path).graph.node}
    assert "NonMaxSuppression" not in {node.op_type for node in onnx.load_from_string(graph).graph.node}
    original, fixed = (
        rows[rows[:, 4] > 0.1]
        for rows in (n.read(image, [page])[0] for n in (CpuPages(rtmo, FULL), on_cpu_tensors(graph)))
    )
    assert len(original) >= count / 2
    assert fixed == pytest.approx(original, abs=1e-3)


def test_half_precision_keeps_the_joints_on_real_footage(fixed_yolo, sample_images):
    graph = gpu.engine_graph(fixed_yolo, 0.1, half=True)
    onnx.checker.check_model(onnx.load_from_string(graph), full_check=True)
    convolutions = [node for node in onnx.load_from_string(graph).graph.node if node.op_type == "Conv"]
    assert sum(node.output[0].endswith("/half") for node in convolutions) > 0.85 * len(convolutions)
    page = Page(640, 640, [View(Rectangle(0, 0, 884, 497), Rectangle(0, 0, 640, 360))])
    full, half = (
        rows[rows[:, 4] > 0.3]
        for rows in (n.read(sample_images[45], [page])[0] for n in (CpuPages(fixed_yolo, FULL), on_cpu_tensors(graph)))
    )
    assert len(full) == 2
    assert half == pytest.approx(full, abs=0.5)


@pytest.mark.parametrize("family", ["rtmo", "yolo"])
def test_tensorrt_rtx_builds_a_real_engine(family, request):
    trt = pytest.importorskip("tensorrt_rtx")
    model = (
        request.getfixturevalue("rtmo")
        if family == "rtmo"
        else PoseModel.inspect(Path(request.getfixturevalue("yolo")))
    )
    assert len(engines.build_engine(trt, gpu.engine_graph(model, 0.1, half=True))) > (
        10**6 if family == "yolo" else 10**3
    )
    with pytest.raises(HpeError, match="can't read the model"):
        engines.build_engine(trt, b"not a graph")


class Builds:
    """Stands in for TensorRT: an "engine" is the graph itself."""

    def __init__(self, model, path, spoiled=()):
        self.model, self.path, self.spoiled, self.count, self.reports = model, path, spoiled, 0, []

    def load(self):
        return gpu.cached_or_built(self.model, Settings(), self.path, self._build, self._start, self.reports.append)

    def _build(self, graph):
        self.count += 1
        return graph

    def _start(self, graph, precision):
        network = on_cpu_tensors(graph, spoil=0.03 * (precision in self.spoiled))
        network.description = precision
        return network


def test_an_engine_is_built_once_and_again_when_its_file_is_damaged(fixed_yolo, tmp_path):
    builds = Builds(fixed_yolo, tmp_path / "engines/a.engine")
    assert builds.load().description == builds.load().description == "FP16"
    assert builds.count == 1
    assert "Building" in builds.reports[0]
    builds.path.write_bytes(builds.path.read_bytes()[:-9])
    assert builds.load().description == "FP16"
    assert builds.count == 2


def test_an_engine_that_differs_from_the_cpu_is_not_used(fixed_yolo, tmp_path):
    assert Builds(fixed_yolo, tmp_path / "a.engine", spoiled=["FP16"]).load().description == "FP32"
    with pytest.raises(HpeError, match="differ from the CPU"):
        Builds(fixed_yolo, tmp_path / "b.engine", spoiled=["FP16", "FP32"]).load()
    assert not (tmp_path / "b.engine").exists()


def test_a_cache_that_cannot_be_written_costs_only_the_next_start(tmp_path, monkeypatch):
    reports = []
    (tmp_path / "file").touch()
    engines.store_engine(tmp_path / "file/a.engine", b"engine", reports.append)
    monkeypatch.setattr(Path, "write_bytes", lambda _, data, write=Path.write_bytes: write(Path("/dev/full"), data))
    engines.store_engine(tmp_path / "a.engine", b"engine", reports.append)
    assert "No space left" in reports[1]
    assert len(reports) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_two_nodes_filling_the_cache_at_once_leave_one_whole_engine(tmp_path):
    contents, path, seen = [bytes([n]) * 10**6 for n in (1, 2)], tmp_path / "a.engine", []

    def fill(content):
        for _ in range(20):
            engines.store_engine(path, content, seen.append)
            seen.append(engines.read_engine(path) in contents)

    threads = [threading.Thread(target=fill, args=(content,)) for content in contents]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert seen == [True] * 40


def test_engines_are_told_apart_by_model_gpu_and_version(cache):
    keys = [(b"a", "Orin", "10.3"), (b"b", "Orin", "10.3"), (b"a", "RTX 4090/D", "10.3"), (b"a", "Orin", "11.0")]
    paths = {engines.engine_path("m", *key) for key in keys}
    assert len(paths) == 4
    assert {path.parent for path in paths} == {cache / "engines"}
