"""YOLO-pose, as Ultralytics exports it: RGB from 0 to 1 in, and either every anchor or a short list out."""

import numpy as np
import onnx

from hpe_ros.detect.sparse_heads import make_sparse
from hpe_ros.detect.yolo_exports import (
    ANCHOR_ROWS,
    LIST_COLUMNS,
    Form,
    anchors_before_nms,
    gather_whole_rows,
    has_nms,
    output_form,
)
from hpe_ros.runtime.onnx_edit import Builder

FIXED_SIZE_ONLY = False
STRIDES = (8, 16, 32)
NOTICED_HEIGHT = 56
MOST_PROPOSALS = 200  # that NMS keeps
_CLASS_COLUMN = 5
_NMS_IOU = 0.7  # Ultralytics' default; lower merges people who stand close


def recognises(model: onnx.ModelProto) -> bool:
    return len(model.graph.output) == 1 and output_form(model) is not None


def prepare_input(build: Builder, bgr: str) -> str:
    return build.op("Mul", build.op("Gather", bgr, [2, 1, 0], axis=1), 1 / 255)


def proposals(build: Builder, score_floor: float, sparse: bool) -> str:
    """Proposals (N, 56). A model that gives every anchor gets non-maximum suppression (NMS)."""
    op = build.op
    output = build.model.graph.output[0].name
    if has_nms(build.model):
        output = anchors_before_nms(build)
    elif output_form(build.model) is Form.LIST:
        gather_whole_rows(build)
        rows = op("Reshape", output, [-1, LIST_COLUMNS])
        return op("Gather", rows, np.delete(np.arange(LIST_COLUMNS), _CLASS_COLUMN), axis=1)
    if sparse:
        make_sparse(build, score_floor)
    rows = op("Transpose", op("Reshape", output, [ANCHOR_ROWS, -1]), perm=[1, 0])
    centres = build.part(rows, 0, 2, axis=1)
    half_sizes = op("Mul", build.part(rows, 2, 4, axis=1), 0.5)
    corners = op("Concat", op("Sub", centres, half_sizes), op("Add", centres, half_sizes), axis=1)
    selected = op(
        "NonMaxSuppression",
        op("Reshape", corners, [1, -1, 4]),
        op("Reshape", build.part(rows, 4, 5, axis=1), [1, 1, -1]),
        [MOST_PROPOSALS], [_NMS_IOU], [score_floor],
    )  # fmt: skip
    anchors = op("Gather", selected, 2, axis=1)  # its rows are image, class and anchor
    scores_and_keypoints = build.part(op("Gather", rows, anchors, axis=0), 4, ANCHOR_ROWS, axis=1)
    return op("Concat", op("Gather", corners, anchors, axis=0), scores_and_keypoints, axis=1)
