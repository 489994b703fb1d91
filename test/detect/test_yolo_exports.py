"""The forms that Ultralytics 8.4 exports, each made here from the test model in the way that its exporter does."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.loading import load_plain_detector
from hpe_ros.errors import HpeError
from hpe_ros.focus import Focus
from hpe_ros.runtime.onnx_edit import Builder
from hpe_ros.settings import Settings

LAYOUT = np.insert(np.eye(56), 5, 0, 1)  # from an anchor's row to corners, score, class and keypoints
LAYOUT[:4, :4] = [[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]]


def give(model, name, shape):
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info(name, TensorProto.FLOAT, shape))
    return model


def half(model):
    """Its converter puts the casts last, so the nodes are not sorted."""
    return pytest.importorskip("onnxruntime.transformers.float16").convert_float_to_float16(model, keep_io_types=True)


def not_simplified(model):
    helper.set_model_props(model, {"kpt_shape": "[17, 3]", "names": "{0: 'person'}", "end2end": "False"})
    return give(model, "output0", ["batch", "rows", "anchors"])


def with_nms(model):
    """The network then gives corners itself."""
    build = Builder(model, "test")
    op, centres = build.op, build.part("output0", 0, 2, axis=1)
    reach = op("Mul", build.part("output0", 2, 4, axis=1), 0.5)
    corners = op("Mul", op("Concat", op("Sub", centres, reach), op("Add", centres, reach), axis=1), 1.0)
    rows = op("Concat", corners, build.part("output0", 4, 56, axis=1), axis=1)
    model.graph.node[-1].name = "/model/model.23/Concat_9"
    rows = op("MatMul", op("Transpose", op("Reshape", rows, [56, -1])), np.insert(np.eye(56), 5, 0, 1))
    rows = op("Gather", rows, op("Reshape", op("NonZero", op("Greater", op("Gather", rows, 4, axis=1), 0.25)), [-1]))
    corners = op("Reshape", op("Gather", rows, [0, 1, 2, 3], axis=1), [1, -1, 4])
    kept = op("NonMaxSuppression", corners, op("Reshape", op("Gather", rows, 4, axis=1), [1, 1, -1]), [300], [0.7])
    return give(model, op("Reshape", op("Gather", rows, op("Gather", kept, 2, axis=1)), [1, -1, 57]), [1, None, 57])


def end_to_end(model):
    """YOLO26's output: the 300 best anchors, picked from a slice of wider rows."""
    build = Builder(model, "test")
    rows = build.op("MatMul", build.op("Transpose", "output0", perm=[0, 2, 1]), np.c_[LAYOUT, np.zeros(56)])
    best = build.top(build.op("Reshape", build.op("Gather", rows, 4, axis=2), [-1]), [300])[1]
    indices = build.op("Expand", build.op("Reshape", best, [1, 300, 1]), [1, 300, 57])
    return give(model, build.op("GatherElements", build.part(rows, 0, 57, axis=2), indices, axis=1), [1, 300, 57])


def people(path, image):
    detector = load_plain_detector(Settings(path, "openvino", "full"), print)
    found = detector.detect(image, Focus.single_image(0.4))
    return np.c_[found.boxes, found.keypoints.reshape(-1, 51)][found.scores > 0.5]


@pytest.mark.parametrize("export", [half, not_simplified, with_nms, end_to_end])
def test_each_form_finds_the_same_people_and_builds_for_tensorrt(export, data, sample_images, tmp_path):
    plain = data / "models/yolo11n-pose-640.onnx"
    onnx.save(export(onnx.load(plain)), tmp_path / "export.onnx")
    expected = people(plain, sample_images[45])
    assert len(expected) == 2
    assert people(tmp_path / "export.onnx", sample_images[45]) == pytest.approx(expected, abs=6)

    trt = pytest.importorskip("tensorrt_rtx")
    from hpe_ros.detect.gpu import engine_graph
    from hpe_ros.runtime.engines import build_engine

    assert build_engine(trt, engine_graph(PoseModel.inspect(tmp_path / "export.onnx"), 0.1, True), for_this_gpu=False)


def test_another_yolo_model_is_refused_with_the_export_line(yolo, tmp_path):
    model = not_simplified(onnx.load(yolo))
    helper.set_model_props(model, {"kpt_shape": "[21, 3]", "names": "{0: 'hand'}"})
    onnx.save(model, tmp_path / "hands.onnx")
    with pytest.raises(HpeError, match="yolo export model="):
        PoseModel.inspect(tmp_path / "hands.onnx")
