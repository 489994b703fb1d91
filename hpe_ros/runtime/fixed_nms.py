"""Non-maximum suppression (NMS) from operators whose shapes don't depend on the data, as CUDA graphs need.

The method is Cluster-NMS: a box survives if no better survivor overlaps it. Repeating that rule as a matrix
product converges on the result of greedy NMS.
"""

import numpy as np
import onnx
from onnx import TensorProto

from hpe_ros.errors import HpeError
from hpe_ros.runtime.onnx_edit import Builder, tidy

SURVIVORS = 128  # boxes in the result
_CONTENDERS = 1024  # the best boxes, which alone take part; the cost grows with the square of this
_ROUNDS = 6  # each settles one more link in a chain of overlapping boxes


def with_fixed_nms(model: onnx.ModelProto) -> onnx.ModelProto:
    """Replaces each NonMaxSuppression node of `model`, for one image and one class.

    The result always has SURVIVORS rows. Those that no survivor fills point at the weakest box.
    """
    build = Builder(model, "nms")
    for node in [node for node in model.graph.node if node.op_type == "NonMaxSuppression"]:
        if len(node.input) < 4 or any(a.name == "center_point_box" and a.i for a in node.attribute):
            raise HpeError("This model's NMS is of a form that can't be prepared for TensorRT. Use runtime openvino.")
        boxes, scores, _, iou_threshold, score_threshold = [*node.input, ""][:5]
        boxes = build.op("Reshape", boxes, [-1, 4])
        scores = build.op("Reshape", scores, [-1])
        chosen = _survivors(build, boxes, scores, iou_threshold, score_threshold or 0.0)

        output = node.output[0]
        node.output[0] = f"{output}/unused"
        image_and_class = np.zeros((SURVIVORS, 2), int)
        build.op("Concat", image_and_class, build.op("Reshape", chosen, [-1, 1]), axis=1, output=output)
    return tidy(model)


def _survivors(build: Builder, boxes: str, scores: str, iou_threshold: str, score_threshold: str | float) -> str:
    """(SURVIVORS,) indices into `boxes` (N, 4) and `scores` (N,), best first."""
    op = build.op
    # Padded, for a model with fewer boxes than there are contenders.
    best_scores, order = build.top(op("Concat", scores, np.full(_CONTENDERS, -1.0), axis=0), [_CONTENDERS])
    corners = op("Gather", op("Concat", boxes, np.zeros((_CONTENDERS, 4)), axis=0), order, axis=0)

    ranks = np.arange(_CONTENDERS, dtype=float)
    row_is_better = _exceeds(build, ranks[None], ranks[:, None])
    suppresses = op("Mul", _overlapping(build, corners, iou_threshold), row_is_better)
    eligible = op("Reshape", _exceeds(build, best_scores, score_threshold), [1, -1])
    alive = eligible
    for _ in range(_ROUNDS):
        suppressors = op("MatMul", alive, suppresses)
        alive = op("Mul", eligible, _exceeds(build, 0.5, suppressors))

    kept_scores, places = build.top(op("Mul", op("Reshape", alive, [-1]), best_scores), [SURVIVORS])
    _, weakest = build.top(op("Neg", scores), [1])
    return op("Where", op("Greater", kept_scores, 0.0), op("Gather", order, places, axis=0), weakest)


def _overlapping(build: Builder, corners: str, iou_threshold: str) -> str:
    """(N, N): 1 where two boxes' intersection over union is above the threshold, and 0 elsewhere."""
    op = build.op
    left, top, right, bottom = (build.part(corners, side, side + 1, axis=1) for side in range(4))

    def as_row(column: str) -> str:
        return op("Reshape", column, [1, -1])

    def shared_length(low: str, high: str) -> str:
        return op("Relu", op("Sub", op("Min", high, as_row(high)), op("Max", low, as_row(low))))

    intersection = op("Mul", shared_length(left, right), shared_length(top, bottom))
    areas = op("Mul", op("Sub", right, left), op("Sub", bottom, top))
    union = op("Sub", op("Add", areas, as_row(areas)), intersection)
    return _exceeds(build, intersection, op("Mul", union, iou_threshold))


def _exceeds(build: Builder, a: object, b: object) -> str:
    return build.op("Cast", build.op("Greater", a, b), to=TensorProto.FLOAT)
