"""A graph with RTMO's inputs and outputs that finds "people" at known places, which the untrained graph can't.

Its people are red spots: each cell scores by how red it is, and puts a fixed skeleton around itself.
"""

import numpy as np
from onnx import TensorProto, helper

from hpe_ros.runtime.onnx_edit import Builder
from support.simulation import body

SIDE, STRIDE = 640, 16
BOX = (-40.0, -90.0, 40.0, 90.0)
SKELETON = (body(0, 0)[:, 1:] - (0, 0.87)) * -100


def write(path):
    def value(name, *shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    outputs = [value("dets", 1, "people", 5), value("keypoints", 1, "people", 17, 3)]
    graph = helper.make_graph([], "stand-in", [value("input", "batch", 3, SIDE, SIDE)], outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)], ir_version=7)
    op = Builder(model, "stand-in").op

    cells = np.mgrid[:SIDE:STRIDE, :SIDE:STRIDE][::-1].reshape(2, -1).T + STRIDE / 2
    boxes = (np.tile(cells, 2) + BOX)[None]
    keypoints = np.dstack([cells[:, None] + SKELETON, np.full((len(cells), 17), 0.9)])[None]
    weights = np.reshape([-0.02, -0.02, 0.04], (1, 3, 1, 1)) * np.ones((STRIDE, STRIDE)) / STRIDE**2
    scores = op("Sigmoid", op("Conv", "input", weights, [-7.5], kernel_shape=[STRIDE] * 2, strides=[STRIDE] * 2))
    selected = op("NonMaxSuppression", boxes, op("Reshape", scores, [1, 1, -1]), [200], [0.5], [0.05])
    chosen = op("Gather", selected, 2, axis=1)
    op("Gather", op("Concat", boxes, op("Reshape", scores, [1, -1, 1]), axis=2), chosen, axis=1, output="dets")
    op("Gather", keypoints, chosen, axis=1, output="keypoints")
    path.write_bytes(model.SerializeToString())
    return path


def picture(centres, size=(SIDE, SIDE), radius=20):
    """Red spots that fade outward, so that several cells fire for each and NMS has work to do."""
    x, y = np.meshgrid(np.arange(size[0]), np.arange(size[1]))
    red = np.zeros(x.shape)
    for index, (across, down) in enumerate(centres):
        strength = 0.92 + 0.08 * np.cos(index)
        red = np.maximum(red, strength * np.exp(-((np.hypot(x - across, y - down) / radius) ** 6)))
    return (114 + red[..., None] * (-114, -114, 141)).astype(np.uint8)
