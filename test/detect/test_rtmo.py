"""The default model's real graph, with untrained weights. The reference is the unchanged file on ONNX Runtime."""

import cv2
import numpy as np
import onnx
import pytest

onnxruntime = pytest.importorskip("onnxruntime")
pytest.importorskip("torch")

from hpe_ros.common import boxes  # noqa: E402
from hpe_ros.detect.cpu import CpuNetwork  # noqa: E402
from hpe_ros.detect.gpu import engine_graph  # noqa: E402
from hpe_ros.detect.graph import MOSAIC, PoseModel  # noqa: E402
from hpe_ros.detect.mosaic import Mosaic  # noqa: E402
from hpe_ros.settings import Settings  # noqa: E402
from support import untrained_rtmo  # noqa: E402
from support.files_of import run  # noqa: E402

FLOOR = 0.1  # the graph's own NMS drops weaker boxes


def on_onnx_runtime(graph, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph, options).run(None, inputs)


def people(proposals):
    return proposals[proposals[:, 4] > FLOOR]


@pytest.fixture(scope="module", params=["t-416x416", "s-448x256", "s-640x640"])
def case(request, data, tmp_path_factory):
    """A model, a picture of its size, and what the unchanged graph finds there."""
    model = PoseModel.inspect(untrained_rtmo.unpack(data, tmp_path_factory.mktemp("rtmo"), request.param))
    image = untrained_rtmo.picture(data, model.fixed_size)
    dets, keypoints = on_onnx_runtime(str(model.path), {"input": image.transpose(2, 0, 1)[None].astype(np.float32)})
    expected = people(np.c_[dets[0], keypoints[0].reshape(-1, 51)])
    assert len(expected) >= 5
    return model, image, expected


def test_the_decoder_on_openvino_gives_the_original_graphs_people(case):
    model, image, expected = case
    network = CpuNetwork(model, Settings(precision="full", threads=1))
    (found,) = network.read(image, [Mosaic.of_whole_image(*model.fixed_size)])
    assert people(found)[:, 4] == pytest.approx(expected[:, 4], abs=1e-3)
    assert people(found) == pytest.approx(expected, abs=0.5)


def test_the_fixed_nms_keeps_whom_the_original_nms_keeps(case):
    model, image, expected = case
    graph = engine_graph(model, FLOOR, half=False)
    assert "NonMaxSuppression" in {node.op_type for node in onnx.load(model.path).graph.node}
    assert "NonMaxSuppression" not in {node.op_type for node in onnx.load_from_string(graph).graph.node}
    (found,) = on_onnx_runtime(graph, {MOSAIC: image[None]})
    assert people(found)[:, 4] == pytest.approx(expected[:, 4], abs=1e-3)
    assert people(found) == pytest.approx(expected, abs=0.5)


def test_the_half_trunk_keeps_the_best_people(case):
    """Untrained weights magnify rounding, and leave near ties in NMS, so the bounds are on medians."""
    model, image, expected = case
    (found,) = on_onnx_runtime(engine_graph(model, FLOOR, half=True), {MOSAIC: image[None]})
    best = expected[:10]
    ious = boxes.overlaps(best[:, :4], found[:, :4])
    errors = abs(found[ious.argmax(1)] - best)
    joint_errors = np.linalg.norm(errors[:, 5:].reshape(-1, 17, 3)[..., :2], axis=2)
    assert np.isfinite(found).all()
    assert np.median(ious.max(1)) > 0.95
    assert np.median(errors[:, 4]) < 0.01
    assert np.median(joint_errors / boxes.sizes(best[:, :4]).max(1, keepdims=True)) < 0.02


def test_the_half_trunks_weights_are_initializers(case):
    graph = onnx.load_from_string(engine_graph(case[0], FLOOR, half=True)).graph
    types = {weight.name: weight.data_type for weight in graph.initializer}
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    trunk = [node for node in convolutions if node.output[0].endswith("/half")]
    assert len(trunk) > 0.8 * len(convolutions)
    assert {types.get(name) for node in trunk for name in node.input[1:]} == {onnx.TensorProto.FLOAT16}


def test_hpe_run_reports_the_graphs_people(data, tmp_path, capsys):
    model = untrained_rtmo.unpack(data, tmp_path)
    cv2.imwrite(str(tmp_path / "a.png"), untrained_rtmo.picture(data, (416, 416)))
    options = ("--model", model, "--profile", "near", "--min-score", 0.15, "--threads", 1)
    (line,) = run(tmp_path / "a.png", *options, output=tmp_path / "result.jsonl")
    assert "untrained-rtmo-t-416x416 on OpenVINO" in capsys.readouterr().err
    assert line["people"]
    assert np.isfinite([person["joints"] for person in line["people"]]).all()
