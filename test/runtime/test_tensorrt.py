"""All of the GPU path that runs without a GPU."""

import threading
from pathlib import Path

import numpy as np
import onnx
import pytest

torch, onnxruntime = pytest.importorskip("torch"), pytest.importorskip("onnxruntime")

from hpe_ros.detect import gpu  # noqa: E402
from hpe_ros.detect.cpu import CpuNetwork  # noqa: E402
from hpe_ros.detect.device_network import DeviceNetwork  # noqa: E402
from hpe_ros.detect.engine_check import Comparison  # noqa: E402
from hpe_ros.detect.graph import MOSAIC, PROPOSALS, PoseModel  # noqa: E402
from hpe_ros.detect.mosaic import Mosaic, Rectangle, Tile  # noqa: E402
from hpe_ros.errors import HpeError  # noqa: E402
from hpe_ros.runtime import engines  # noqa: E402
from hpe_ros.settings import Settings  # noqa: E402
from support import rtmo_stand_in, untrained_rtmo  # noqa: E402
from support.onnx_on_torch import TorchGraph  # noqa: E402

FULL = Settings(precision="full", threads=1)
WHOLE = Mosaic.of_whole_image(640, 640)


def on_cpu_tensors(graph, size=(640, 640), spoil=0.0):
    """The GPU's buffers and painting, with ONNX Runtime where the engine would be."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    return DeviceNetwork(
        lambda mosaic: torch.from_numpy(session.run([PROPOSALS], {MOSAIC: mosaic.numpy()})[0]) * (1 + spoil),
        size,
        "cpu",
        "test",
    )


@pytest.fixture
def red_spots(tmp_path):
    return PoseModel.inspect(rtmo_stand_in.write(tmp_path / "rtmo.onnx"))


@pytest.fixture
def fixed_yolo(data):
    return PoseModel.inspect(data / "models/yolo11n-pose-640.onnx")


def test_the_device_paints_the_mosaic_that_opencv_paints(sample_images):
    tiles = [
        Tile(Rectangle(0, 0, 884, 497), Rectangle(0, 0, 400, 225)),
        Tile(Rectangle(300, 100, 420, 300), Rectangle(404, 0, 584, 300)),
        Tile(Rectangle(100, 200, 400, 300), Rectangle(0, 230, 60, 410), turns=1),
    ]
    device = DeviceNetwork(lambda mosaic: mosaic[0].float(), (640, 416), "cpu", "test")
    for image, mosaic in (
        (sample_images[45], Mosaic(640, 416, tiles)),
        (sample_images[9][:400], Mosaic(640, 416, tiles[1:])),
    ):
        assert np.percentile(abs(device.read(image, [mosaic])[0] - mosaic.paint(image)[0]), 99.8) <= 1


def test_a_close_up_is_painted_right_when_matrices_multiply_in_tf32():
    from torch.utils._python_dispatch import TorchDispatchMode

    class Tf32(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            if function in (torch.ops.aten.mm.default, torch.ops.aten.bmm.default):
                args = [(matrix.contiguous().view(torch.int32) & -(2**13)).view(torch.float32) for matrix in args]
            return function(*args, **kwargs or {})

    image = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    mosaic = Mosaic(256, 256, [Tile(Rectangle(1701, 901, 1829, 1029), Rectangle(0, 0, 256, 256))])
    with Tf32():
        (painted,) = DeviceNetwork(lambda canvas: canvas[0].float(), (256, 256), "cpu", "test").read(image, [mosaic])
    assert abs(painted - mosaic.paint(image)[0])[1:-1, 1:-1].max() <= 1


@pytest.mark.parametrize("count", [0, 1, 30])
def test_the_fixed_nms_keeps_an_empty_scene_empty_and_a_crowd_whole(red_spots, count):
    centres = np.random.default_rng(count).uniform(20, 620, (count, 2))
    image, mosaic = rtmo_stand_in.picture(centres), WHOLE
    graph = gpu.engine_graph(red_spots, 0.1, half=False)
    assert "NonMaxSuppression" in {node.op_type for node in onnx.load(red_spots.path).graph.node}
    assert "NonMaxSuppression" not in {node.op_type for node in onnx.load_from_string(graph).graph.node}
    original, fixed = (
        rows[rows[:, 4] > 0.1]
        for rows in (n.read(image, [mosaic])[0] for n in (CpuNetwork(red_spots, FULL), on_cpu_tensors(graph)))
    )
    assert len(original) >= count / 2
    assert fixed == pytest.approx(original, abs=1e-3)


def test_half_precision_keeps_the_joints_on_real_footage(fixed_yolo, sample_images):
    graph = gpu.engine_graph(fixed_yolo, 0.1, half=True)
    onnx.checker.check_model(onnx.load_from_string(graph), full_check=True)
    convolutions = [node for node in onnx.load_from_string(graph).graph.node if node.op_type == "Conv"]
    assert sum(node.output[0].endswith("/half") for node in convolutions) > 0.85 * len(convolutions)
    mosaic = Mosaic(640, 640, [Tile(Rectangle(0, 0, 884, 497), Rectangle(0, 0, 640, 360))])
    full, half = (
        rows[rows[:, 4] > 0.3]
        for rows in (
            n.read(sample_images[45], [mosaic])[0] for n in (CpuNetwork(fixed_yolo, FULL), on_cpu_tensors(graph))
        )
    )
    assert len(full) == 2
    assert half == pytest.approx(full, abs=0.5)


@pytest.fixture(params=["rtmo", "yolo"])
def real_model(request, data, yolo, tmp_path):
    return PoseModel.inspect(Path(yolo) if request.param == "yolo" else untrained_rtmo.unpack(data, tmp_path))


def test_the_pytorch_stand_in_for_an_engine_runs_the_same_graph(real_model, data):
    size = real_model.fixed_size or gpu.MOSAIC_SIZE
    graph = gpu.engine_graph(real_model, 0.1, half=False)
    network = DeviceNetwork(TorchGraph(graph, "cpu"), size, "cpu", "test")
    image = untrained_rtmo.picture(data, size)
    mosaics = [Mosaic.of_whole_image(*size)]
    network.read(np.zeros_like(image), mosaics)  # nothing of the first picture may be kept as a constant
    (found,) = network.read(image, mosaics)
    (expected,) = on_cpu_tensors(graph, size).read(image, mosaics)
    assert (expected[:, 4] > 0.25).any()
    assert found[found[:, 4] > 0.25] == pytest.approx(expected[expected[:, 4] > 0.25], abs=0.5)


def test_tensorrt_rtx_builds_a_real_engine(real_model):
    trt = pytest.importorskip("tensorrt_rtx")
    assert len(engines.build_engine(trt, gpu.engine_graph(real_model, 0.1, half=True), for_this_gpu=False)) > 10**6
    with pytest.raises(HpeError, match="can't read the model"):
        engines.build_engine(trt, b"not a graph")


class Builds:
    """Stands in for TensorRT: an "engine" is the graph itself."""

    def __init__(self, model, path, spoiled=()):
        self.model, self.path, self.spoiled, self.count, self.reports = model, path, spoiled, 0, []

    def load(self):
        settings = Settings(threads=1)
        return gpu.EngineLoader(self.model, settings, self.path, self._build, self._start, self.reports.append).load()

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


# The stand-in sees nobody in the drawn picture, and 16 people in this one.
CROWD = rtmo_stand_in.picture([(x, y) for x in range(88, 640, 160) for y in range(88, 640, 160)])


def test_a_model_that_sees_nobody_drawn_is_built_once_and_checked_on_real_people(red_spots, tmp_path):
    builds = Builds(red_spots, tmp_path / "a.engine")
    for _ in range(2):  # a restart doesn't pass it either
        network = builds.load()
        network.read(rtmo_stand_in.picture([]), [WHOLE] * 3)
        assert network.description.endswith("while checking FP16")
    network.read(CROWD, [WHOLE] * 3)
    assert network.description == builds.load().description == "FP16"
    assert builds.count == 1


def test_a_wrong_engine_never_answers_and_the_next_start_builds_in_fp32(red_spots, tmp_path):
    builds = Builds(red_spots, tmp_path / "a.engine", spoiled=["FP16"])
    network = builds.load()
    (expected,) = CpuNetwork(red_spots, FULL).read(CROWD, [WHOLE])
    for _ in range(4):
        assert network.read(CROWD, [WHOLE])[0] == pytest.approx(expected)
    assert "failed its check" in builds.reports[-1]
    assert "FP16" not in network.description

    network = builds.load()
    network.read(CROWD, [WHOLE] * 3)
    assert network.description == builds.load().description == "FP32"
    assert builds.count == 2


def test_an_fp32_engine_that_fails_on_real_people_is_an_error(red_spots, tmp_path):
    builds = Builds(red_spots, tmp_path / "a.engine", spoiled=["FP16", "FP32"])
    builds.load().read(CROWD, [WHOLE] * 3)
    with pytest.raises(HpeError, match="differ from the CPU"):
        builds.load().read(CROWD, [WHOLE] * 3)


def test_the_check_allows_one_tipped_tie_but_no_blind_inventive_or_overflowing_engine(red_spots):
    (people,) = CpuNetwork(red_spots, FULL).read(CROWD, [WHOLE])

    def difference(found, expected):
        comparison = Comparison()
        comparison.add(found, expected)
        return comparison.difference

    assert difference(people[1:], people) is None
    assert "only one of them" in difference(people[:0], people)
    assert "only one of them" in difference(people, people[:0])
    assert "not finite" in difference(people * np.nan, people)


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
