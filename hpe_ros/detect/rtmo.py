"""RTMO, as mmdeploy exports it: BGR from 0 to 255 in, and people after NMS out."""

import onnx

from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.runtime.onnx_edit import Builder, shape_of

FIXED_SIZE_ONLY = True  # its anchors are constants in the graph
STRIDES = (16, 32)  # of its grids, in pixels
# Mosaic pixels from which a person is reliably noticed. It is estimated from YOLO's, which has a finer grid.
NOTICED_HEIGHT = 72


def recognises(model: onnx.ModelProto) -> bool:
    """Whether the outputs are `dets` (batch, N, 5) and `keypoints` (batch, N, 17, 3)."""
    shapes = {value.name: shape_of(value) for value in model.graph.output}
    if set(shapes) != {"dets", "keypoints"}:
        return False
    return len(shapes["keypoints"]) == 4 and shapes["keypoints"][2] in (0, JOINT_COUNT)


def prepare_input(build: Builder, bgr: str) -> str:
    """The model's own input, from (1, 3, height, width) float BGR between 0 and 255."""
    return bgr


def proposals(build: Builder, score_floor: float, sparse: bool) -> str:
    """Proposals (N, 56), from the model's own outputs."""
    boxes_and_scores = build.op("Reshape", "dets", [-1, 5])
    keypoints = build.op("Reshape", "keypoints", [-1, 3 * JOINT_COUNT])
    return build.op("Concat", boxes_and_scores, keypoints, axis=1)
