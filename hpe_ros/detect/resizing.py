"""Lets a model that was exported at a fixed size take any smaller one.

Such a graph holds a few constants with a row for each cell of its grids: anchors, strides and position encodings. For
a smaller input, the rows of the top left cells are picked out. So the network sees every place as it would in the
corner of a padded image, and never one that it wasn't trained on. The constants are found by what they hold, since
their names differ between exporters.
"""

import numpy as np
import onnx
from onnx import numpy_helper

from hpe_ros.runtime.onnx_edit import Builder

_WEIGHT_READERS = {"Conv", "ConvTranspose", "MatMul", "Gemm", "BatchNormalization"}


class NotResizable(Exception):
    """The graph is not laid out as expected. The message says how."""


def free_the_size(build: Builder, image: str, size: tuple[int, int], strides: tuple[int, ...]) -> None:
    """Makes a graph for images of `size` follow the shape of the tensor `image` (1, 3, height, width)."""
    if any(side % strides[-1] for side in size):
        raise NotResizable(f"its size is no multiple of {strides[-1]}")
    graph = build.model.graph
    nodes, constants = list(graph.node), _constants(graph)
    grids = _Grids(build, image, size, strides)
    found_anchors = False
    for node in nodes:
        for slot, name in enumerate(node.input):
            if name not in constants or node.op_type in _WEIGHT_READERS:
                continue
            value = numpy_helper.to_array(constants[name])
            if node.op_type == "Reshape" and slot == 1:
                node.input[slot] = grids.reshaping(value.tolist()) or name
            elif found := grids.axis_over_cells(value):
                axis, levels = found
                node.input[slot] = build.op("Gather", name, grids.rows(levels), axis=axis)
                found_anchors |= levels == strides
    if not found_anchors:
        raise NotResizable("its anchors were not found")


class _Grids:
    """The grids of cells at each stride: their sizes in the file, and tensors that follow the input's."""

    def __init__(self, build: Builder, image: str, size: tuple[int, int], strides: tuple[int, ...]) -> None:
        self._build = build
        self._shapes = {stride: (size[1] // stride, size[0] // stride) for stride in strides}
        self._layouts = [strides, strides[-1:]]  # the heads span every level, and attention the coarsest
        sides = build.part(build.op("Shape", image), 2, 4, 0)
        self._new_shapes = {stride: build.op("Div", sides, [stride]) for stride in strides}

    def axis_over_cells(self, value: np.ndarray) -> tuple[int, tuple[int, ...]] | None:
        """The axis of a constant that runs over cells, and their strides. None for any other constant."""
        for levels in self._layouts:
            for axis, count in enumerate(value.shape):
                if count == self._count(levels) and self._describes_places(np.moveaxis(value, axis, 0), levels):
                    return axis, levels
        return None

    def rows(self, levels: tuple[int, ...]) -> str:
        """The indices of the cells that the input has, among those of the file."""
        op, parts, start = self._build.op, [], 0
        for stride in levels:
            count = self._count((stride,))
            numbers = np.arange(start, start + count).reshape(self._shapes[stride])
            parts.append(op("Reshape", op("Slice", numbers, [0, 0], self._new_shapes[stride]), [-1]))
            start += count
        return op("Concat", *parts, axis=0)

    def reshaping(self, shape: list[int]) -> str | None:
        """A tensor in place of a Reshape's constant shape, if that depends on the size."""
        for stride, grid in self._shapes.items():
            if len(shape) == 4 and tuple(shape[2:]) == grid:
                return self._build.op("Concat", shape[:2], self._new_shapes[stride], axis=0)
        counts = {self._count(levels) for levels in self._layouts}
        places = [index for index, length in enumerate(shape) if length in counts]
        if not places or -1 in shape:
            return None
        return self._build.op("Identity", [*shape[: places[-1]], -1, *shape[places[-1] + 1 :]])

    def _count(self, levels: tuple[int, ...]) -> int:
        return sum(self._shapes[stride][0] * self._shapes[stride][1] for stride in levels)

    def _describes_places(self, rows: np.ndarray, levels: tuple[int, ...]) -> bool:
        """Whether each channel depends on the cell's row alone, or on its column alone. Learnt weights don't."""
        start = 0
        for stride in levels:
            count = self._count((stride,))
            grid = rows[start : start + count].reshape(*self._shapes[stride], -1)
            start += count
            by_row = np.isclose(grid, grid[:, :1], atol=1e-4).all((0, 1))
            by_column = np.isclose(grid, grid[:1], atol=1e-4).all((0, 1))
            if not (by_row | by_column).all():
                return False
        return True


def _constants(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    constants = {weight.name: weight for weight in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            constants[node.output[0]] = node.attribute[0].t
    return constants
