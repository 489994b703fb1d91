"""Replaces NonMaxSuppression by operators whose shapes don't depend on the data, as CUDA graphs need."""

import numpy as np
import onnx
from onnx import TensorProto

from hpe_ros.errors import HpeError
from hpe_ros.runtime.onnx_edit import Builder, tidy

SURVIVORS = 128
_CONTENDERS = 1024  # a person lights up about ten anchors
_ROUNDS = 6  # each settles one more link in a chain of overlapping boxes


def with_fixed_nms(model: onnx.ModelProto) -> onnx.ModelProto:
    """For one image and one class. Places that no survivor fills point at the weakest box."""
    build = Builder(model, "nms")
    for node in [node for node in model.graph.node if node.op_type == "NonMaxSuppression"]:
        if len(node.input) < 4 or any(a.name == "center_point_box" and a.i for a in node.attribute):
            raise HpeError("This model's NMS is of a form that can't be prepared for TensorRT. Use runtime openvino.")
        boxes, scores, _, overlap, least = (list(node.input) + [""])[:5]
        output, node.output[0] = node.output[0], f"{node.output[0]}/unused"
        chosen = _survivors(
            build, build.op("Reshape", boxes, [-1, 4]), build.op("Reshape", scores, [-1]), overlap, least or 0.0
        )
        build.op("Concat", np.zeros((SURVIVORS, 2), int), build.op("Reshape", chosen, [-1, 1]), axis=1, output=output)
    return tidy(model)


def _survivors(build: Builder, boxes: str, scores: str, overlap: str, least: str | float) -> str:
    op = build.op
    best, order = build.top(op("Concat", scores, np.full(_CONTENDERS, -1.0), axis=0), [_CONTENDERS])
    corners = op("Gather", op("Concat", boxes, np.zeros((_CONTENDERS, 4)), axis=0), order, axis=0)
    down = [build.part(corners, side, side + 1, 1) for side in range(4)]
    across = [op("Reshape", side, [1, -1]) for side in down]
    spans = [
        op("Relu", op("Sub", op("Min", down[i + 2], across[i + 2]), op("Max", down[i], across[i]))) for i in (0, 1)
    ]
    shared, areas = op("Mul", *spans), op("Mul", op("Sub", down[2], down[0]), op("Sub", down[3], down[1]))
    union = op("Sub", op("Add", areas, op("Reshape", areas, [1, -1])), shared)

    def exceeds(a: object, b: object) -> str:
        return op("Cast", op("Greater", a, b), to=TensorProto.FLOAT)

    ranks = np.arange(_CONTENDERS, dtype=float)
    beats = op("Mul", exceeds(shared, op("Mul", union, overlap)), exceeds(ranks[None], ranks[:, None]))
    alive = eligible = op("Reshape", exceeds(best, least), [1, -1])
    for _ in range(_ROUNDS):
        alive = op("Mul", eligible, exceeds(0.5, op("MatMul", alive, beats)))
    merit, places = build.top(op("Mul", op("Reshape", alive, [-1]), best), [SURVIVORS])
    weakest = build.top(op("Neg", scores), [1])[1]
    return op("Where", op("Greater", merit, 0.0), op("Gather", order, places, axis=0), weakest)
