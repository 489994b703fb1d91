"""A graph with RTMO's signature, and the operators that mmdeploy puts around its NMS.

Its "people" are red squares: each cell scores by how red it is, and puts a fixed skeleton around itself.
"""

import numpy as np
import torch

from hpe_ros.train.exporting import to_onnx
from support.simulation import body

SIDE, STRIDE, KEEP = 640, 16, 50
BOX = (-40.0, -90.0, 40.0, 90.0)
SKELETON = (body(0, 0)[:, 1:] - (0, 0.87)) * -100


class _Nms(torch.autograd.Function):
    @staticmethod
    def forward(_, boxes, scores):
        return torch.zeros((3, 3), dtype=torch.long)

    @staticmethod
    def symbolic(graph, boxes, scores):
        limits = (graph.op("Constant", value_t=torch.tensor([value])) for value in (200, 0.5, 0.05))
        return graph.op("NonMaxSuppression", boxes, scores, *limits)


class _Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.redness = torch.nn.Conv2d(3, 1, STRIDE, STRIDE)
        self.redness.weight.data[:] = torch.tensor([-0.02, -0.02, 0.04]).view(1, 3, 1, 1) / STRIDE**2
        self.redness.bias.data[:] = -6

    def forward(self, image):
        cells = torch.from_numpy(np.mgrid[:SIDE:STRIDE, :SIDE:STRIDE][::-1].reshape(2, -1).T + STRIDE / 2).float()
        scores = self.redness(image).sigmoid().reshape(1, -1)
        boxes = (cells.repeat(1, 2) + torch.tensor(BOX))[None]
        best, order = scores[0].topk(1200)
        chosen = _Nms.apply(boxes[:, order], best[None, None])[:, 2]
        # mmdeploy pads with a row of score 0 and index -1, and then keeps the best.
        kept, index = (
            torch.cat([best[chosen], torch.zeros(1)]),
            torch.cat([order[chosen], -torch.ones(1, dtype=torch.long)]),
        )
        count = torch.minimum(torch.tensor(KEEP), torch._shape_as_tensor(kept)[0])
        index = index[kept.topk(count)[1]]
        points = cells[index][:, None] + torch.tensor(SKELETON).float()
        keypoints = torch.cat([points, torch.full_like(points[..., :1], 0.9)], 2)
        return torch.cat([boxes[0], scores.T], 1)[index][None], keypoints[None]


def write(path):
    model = to_onnx(_Network(), (torch.zeros(1, 3, SIDE, SIDE),), ["input"], ["dets", "keypoints"])
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    for output in model.graph.output:
        output.type.tensor_type.shape.dim[1].dim_param = "people"
    path.write_bytes(model.SerializeToString())
    return path


def picture(centres, size=(SIDE, SIDE), radius=20):
    """Red spots that fade outward, so that several cells fire for each and NMS has work to do."""
    grid = np.mgrid[: size[1], : size[0]][::-1]
    spots = [
        (0.8 + 0.2 * np.cos(i)) * np.exp(-((np.hypot(grid[0] - x, grid[1] - y) / radius) ** 6))
        for i, (x, y) in enumerate(centres)
    ]
    red = np.max(spots, 0, initial=0)[..., None] if spots else np.zeros((*grid.shape[1:], 1))
    return (114 + red * np.array([-114, -114, 141])).astype(np.uint8)
