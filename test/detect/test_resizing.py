"""Fixed exports at smaller sizes. The reference is an export of the same weights at that size."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from hpe_ros.detect.cpu import CpuNetwork, load_cpu_network
from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.mosaic import Mosaic, Rectangle, Tile
from hpe_ros.settings import Settings
from support import untrained_rtmo

FULL = Settings(precision="full", threads=1)


def people(network, image, width, height):
    tile = Tile(Rectangle(0, 0, *image.shape[1::-1]), Rectangle(0, 0, width, height))
    (proposals,) = network.read(image, [Mosaic(width, height, [tile])])
    return proposals[proposals[:, 4] > 0.1]


def with_other_names(path):
    model = onnx.load(path)
    names = {weight.name: f"w{index}" for index, weight in enumerate(model.graph.initializer)}
    for weight in model.graph.initializer:
        weight.name = names[weight.name]
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
    onnx.save(model, path)
    return path


def with_its_grids_upright(path):
    """mmpose's `switch_to_deploy` read this export's size as height and width, so its grids are transposed."""

    def upright(cells, rows, columns):
        return np.roll(cells.reshape(columns, rows, -1).swapaxes(0, 1), cells.shape[-1] // 2, 2).reshape(cells.shape)

    model = onnx.load(path)
    constants = [node.attribute[0].t for node in model.graph.node if node.op_type == "Constant"]
    for tensor in [*model.graph.initializer, *constants]:
        value = numpy_helper.to_array(tensor)
        if value.shape == (1, 112, 256):  # the position encoding
            cells = upright(value[0], 8, 14)
        elif value.shape[-2:] == (560, 2):  # the anchors of both strides
            fine, coarse = np.split(value.reshape(560, 2), [448])
            cells = np.concatenate([upright(fine, 16, 28), upright(coarse, 8, 14)])
        else:
            continue
        tensor.CopyFrom(numpy_helper.from_array(cells.reshape(value.shape), tensor.name))
    onnx.save(model, path)
    return path


def test_a_fixed_yolo_export_gives_what_the_free_one_does(data, yolo, sample_images, cache):
    fixed = load_cpu_network(PoseModel.inspect(data / "models/yolo11n-pose-640.onnx"), FULL, pytest.fail)
    free = CpuNetwork(PoseModel.inspect(Path(yolo)), FULL)
    assert fixed.fixed_size is None
    for size in ((448, 256), (288, 160)):
        expected = people(free, sample_images[45], *size)
        assert len(expected)
        assert people(fixed, sample_images[45], *size) == pytest.approx(expected, abs=0.01)


def test_rtmo_gives_what_a_smaller_export_does_whatever_its_constants_are_called(data, tmp_path, cache):
    large = with_other_names(untrained_rtmo.unpack(data, tmp_path, "s-640x640"))
    small = with_its_grids_upright(untrained_rtmo.unpack(data, tmp_path, "s-448x256"))
    image = untrained_rtmo.picture(data, (448, 256))
    expected = people(CpuNetwork(PoseModel.inspect(small), FULL), image, 448, 256)
    found = people(load_cpu_network(PoseModel.inspect(large), FULL, pytest.fail), image, 448, 256)
    assert len(expected) >= 5
    assert found == pytest.approx(expected, abs=0.05)


def test_a_graph_that_cannot_be_rewritten_keeps_its_size_and_says_so(data, tmp_path, cache):
    messages = []
    model = PoseModel.inspect(untrained_rtmo.unpack(data, tmp_path, "s-448x256"))
    assert load_cpu_network(model, FULL, messages.append).fixed_size == (448, 256)
    assert "runs at its own size" in messages[0]
