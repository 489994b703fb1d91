"""RTMO, as mmdeploy exports it: BGR from 0 to 255 in, and people after NMS out."""

import onnx

from hpe_ros.runtime.onnx_edit import Builder, shape_of

FIXED_SIZE_ONLY = True  # its anchors are constants in the graph


def recognises(model: onnx.ModelProto) -> bool:
    shapes = {value.name: shape_of(value) for value in model.graph.output}
    return set(shapes) == {"dets", "keypoints"} and len(shapes["keypoints"]) == 4 and shapes["keypoints"][2] in (0, 17)


def prepare_input(build: Builder, bgr: str) -> str:
    return bgr


def candidates(build: Builder, score_floor: float, sparse: bool) -> str:
    people, keypoints = build.op("Reshape", "dets", [-1, 5]), build.op("Reshape", "keypoints", [-1, 51])
    return build.op("Concat", people, keypoints, axis=1)
