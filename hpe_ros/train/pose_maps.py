"""The pose network's output maps: their layout, targets, loss and decoding.

The method is CenterNet's (Zhou et al., Objects as Points, 2019). There is a heat map for people's centres and one for
each joint. Near a joint, offsets give its exact place. Near a centre, fields point at that person's box and joints, and
so say which joints are whose.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hpe_ros.common import boxes
from hpe_ros.common.skeleton import JOINT_COUNT

STRIDE = 8  # pixels per cell of a map
MOST_PEOPLE = 100
_EDGES = np.cumsum([0, 1 + JOINT_COUNT, 2 * JOINT_COUNT, 4 + 2 * JOINT_COUNT, JOINT_COUNT]).tolist()
HEAT, OFFSETS, FIELDS, VISIBILITY = (slice(a, b) for a, b in itertools.pairwise(_EDGES))
CHANNELS = _EDGES[-1]
OFFSET_UNIT, FIELD_UNIT = 8.0, 32.0  # pixels per unit of those maps

_SIZE_PER_CELL = 100.0  # pixels of a person's size for each cell of their peaks' width and search window

# Targets. A wider peak is easier to learn, and merges with a neighbour's sooner.
_PEAK_SIGMA = 0.7  # cells, for a person of _SIZE_PER_CELL
_MIN_PEAK_SIGMA = 0.6  # cells
_PEAK_HEAT = 0.99  # above this, a cell is the peak itself
_REGRESSED_HEAT = 0.05  # offsets and fields are trained in cells above this
_CORNER_WEIGHT = 4.0  # of a box corner's field, against a joint's 1
_MIN_WEIGHTED_SIZE = 30  # pixels; field errors count relative to the person's size, down to this

# The loss. The terms for joints are averaged over the joints.
_FOCAL_ALPHA = 2  # higher makes easy cells count less
_FOCAL_BETA = 4  # higher forgives more heat beside a peak
_CENTRE_WEIGHT = 2
_JOINT_WEIGHT = 0.5
_OFFSET_WEIGHT = 0.05
_FIELD_WEIGHT = 0.3
_VISIBILITY_WEIGHT = 0.15

# Decoding. Trusting the fields more gives coarser joints; trusting them less takes a neighbour's joints.
_FIELD_SIGMA = 0.07  # how far a field may miss its joint, as a share of the person's size
_FIELD_VOTE = 0.1  # of the field's own guess, against a sure heat peak's 1
_WINDOW = torch.tensor([(x, y) for y in (-1.0, 0.0, 1.0) for x in (-1.0, 0.0, 1.0)])


@dataclass(frozen=True)
class Labels:
    """People in one picture, in its pixels."""

    boxes: np.ndarray  # (N, 4) corners
    keypoints: np.ndarray  # (N, 17, 3); the third is 0 for a joint with no label
    ignored: np.ndarray  # (M, 4) regions that may hold unlabelled people


def draw_targets(labels: Labels, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The ideal maps for a picture of this size, and each value's weight in the loss: (CHANNELS, rows, columns)."""
    rows, columns = height // STRIDE, width // STRIDE
    maps, weights = np.zeros((2, CHANNELS, rows, columns), np.float32)
    cells = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1) * STRIDE + np.float32(STRIDE / 2)
    weights[HEAT] = 1
    for left, top, right, bottom in (labels.ignored.clip(0) / STRIDE).astype(int):
        weights[HEAT, top : bottom + 1, left : right + 1] = 0
    if not len(labels.boxes):
        return maps, weights

    # A person's points are their centre, and then their joints.
    sizes = boxes.sizes(labels.boxes).max(1)
    labelled = labels.keypoints[..., 2] > 0
    points = np.concatenate([boxes.centres(labels.boxes)[:, None], labels.keypoints[..., :2]], 1).astype(np.float32)
    drawn = ((points >= 0) & (points < (width, height))).all(2) & np.c_[np.ones(len(labelled), bool), labelled]
    sigmas = (STRIDE * np.maximum(_MIN_PEAK_SIGMA, _PEAK_SIGMA * sizes / _SIZE_PER_CELL)).astype(np.float32)
    heat = _gaussians(points, drawn, sigmas, cells)
    maps[HEAT] = heat.max(0)
    weights[HEAT][maps[HEAT] > _PEAK_HEAT] = 1  # in an ignored region too

    # Each warm cell belongs to the person whose peak is highest there. A wide peak has more cells, so each counts less.
    point, row, column = np.nonzero(maps[HEAT] > _REGRESSED_HEAT)
    owner = heat[:, point, row, column].argmax(0)
    strength = maps[point, row, column]
    narrowness = STRIDE / sigmas[owner]

    is_joint = point > 0
    offsets = (points[owner, point] - cells[row, column]) / OFFSET_UNIT
    for axis in range(2):
        channel = OFFSETS.start + 2 * (point[is_joint] - 1) + axis
        maps[channel, row[is_joint], column[is_joint]] = offsets[is_joint, axis]
        weights[channel, row[is_joint], column[is_joint]] = (strength * narrowness**3)[is_joint]

    owner, row, column = owner[~is_joint], row[~is_joint], column[~is_joint]
    strength = (strength * narrowness**2)[~is_joint, None]
    ends = np.concatenate([labels.boxes.reshape(-1, 2, 2), labels.keypoints[..., :2]], 1)
    fields = (ends[owner] - cells[row, column][:, None]).reshape(len(owner), FIELDS.stop - FIELDS.start)
    importance = np.c_[np.full((len(owner), 2), _CORNER_WEIGHT), labelled[owner]].repeat(2, 1)
    owner_sizes = np.maximum(sizes[owner, None], _MIN_WEIGHTED_SIZE)
    maps[FIELDS, row, column] = (fields * (importance > 0)).T / FIELD_UNIT
    weights[FIELDS, row, column] = (importance * strength * _SIZE_PER_CELL / owner_sizes).T
    maps[VISIBILITY, row, column] = labelled[owner].T
    weights[VISIBILITY, row, column] = strength.T
    return maps, weights


def _gaussians(points: np.ndarray, drawn: np.ndarray, sigmas: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """(N, 18, rows, columns). A peak sits in the middle of its point's cell, so that it is exactly 1."""
    peaks = (points // STRIDE + 0.5) * STRIDE
    across = np.exp(-0.5 * ((cells[0, :, 0] - peaks[..., 0, None]) / sigmas[:, None, None]) ** 2)
    down = np.exp(-0.5 * ((cells[:, 0, 1] - peaks[..., 1, None]) / sigmas[:, None, None]) ** 2)
    return down[..., None] * (across * drawn[..., None])[:, :, None]


def loss(maps: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Per person: focal loss on the heat maps, L1 on offsets and fields, and cross-entropy on visibility.

    All three arguments are (B, CHANNELS, rows, columns). `maps` hold logits for heat and visibility.
    """
    focal = _focal_loss(maps[:, HEAT], targets[:, HEAT]) * weights[:, HEAT]
    visibility = torch.nn.functional.binary_cross_entropy_with_logits(
        maps[:, VISIBILITY], targets[:, VISIBILITY], weights[:, VISIBILITY], reduction="sum"
    )
    offsets, fields = (
        ((maps[:, part] - targets[:, part]).abs() * weights[:, part]).sum() for part in (OFFSETS, FIELDS)
    )
    centres = _CENTRE_WEIGHT * focal[:, 0].sum()
    joints = (
        _JOINT_WEIGHT * focal[:, 1:].sum()
        + _OFFSET_WEIGHT * offsets
        + _FIELD_WEIGHT * fields
        + _VISIBILITY_WEIGHT * visibility
    )
    people = (targets[:, 0] > _PEAK_HEAT).sum().clamp(min=1)
    return (centres + joints / JOINT_COUNT) / people


def _focal_loss(logits: Tensor, heat: Tensor) -> Tensor:
    """The penalty-reduced focal loss of CornerNet and CenterNet, for each cell."""
    probability = logits.sigmoid()
    log_probability = torch.nn.functional.logsigmoid(logits)
    at_peak = (1 - probability) ** _FOCAL_ALPHA * log_probability
    # log(1 - p) is log(p) minus the logit.
    elsewhere = (1 - heat) ** _FOCAL_BETA * probability**_FOCAL_ALPHA * (log_probability - logits)
    return -torch.where(heat > _PEAK_HEAT, at_peak, elsewhere)


def decode(maps: Tensor, logits: bool = True) -> Tensor:
    """One picture's maps (CHANNELS, rows, columns) to candidates (100, 56), with fixed shapes for the ONNX graph.

    A row holds the box's corners, the score, and 17 times u, v and confidence, in the input's pixels.
    """
    rows, columns = int(maps.shape[1]), int(maps.shape[2])
    cell_count = rows * columns
    flat = maps.reshape(-1)

    def probability(values: Tensor) -> Tensor:
        return values.sigmoid() if logits else values

    def at(channels: Tensor, cells: Tensor) -> Tensor:
        return flat[channels * cell_count + cells]

    def span(part: slice) -> Tensor:
        return torch.arange(part.start, part.stop)

    # People are the highest local maxima of the centres' heat. Max pooling is the non-maximum suppression.
    centres = probability(maps[None, :1])
    peaks = centres * (centres >= torch.nn.functional.max_pool2d(centres, 3, 1, 1))
    scores, cells = peaks.reshape(-1).topk(min(MOST_PEOPLE, cell_count))

    # The fields there give each person's box, and a guess at each joint.
    grid_y, grid_x = np.mgrid[:rows, :columns]
    cell_centres = torch.from_numpy(np.c_[grid_x.ravel(), grid_y.ravel()] * STRIDE + STRIDE / 2).float()
    fields = at(span(FIELDS), cells[:, None]).reshape(-1, 2 + JOINT_COUNT, 2) * FIELD_UNIT
    ends = fields + cell_centres[cells][:, None]
    corners, guesses = ends[:, :2], ends[:, 2:, None]
    size = torch.maximum(*(corners[:, 1] - corners[:, 0]).unbind(1)).clamp(min=STRIDE)[:, None, None, None]

    # Nine cells around each guess vote for the joint's place, by their heat and by how well they agree with the guess.
    window = (guesses / STRIDE + _WINDOW * (size / _SIZE_PER_CELL).clamp(min=1)).floor()
    near = (window[..., 1].clamp(0, rows - 1) * columns + window[..., 0].clamp(0, columns - 1)).long()
    places = cell_centres[near] + at(span(OFFSETS).reshape(-1, 1, 2), near[..., None]) * OFFSET_UNIT
    squared_errors = ((places - guesses) / (_FIELD_SIGMA * size)) ** 2
    heat = probability(at(span(HEAT)[1:, None], near))[..., None]
    votes = heat**2 * torch.exp(-0.5 * squared_errors.sum(-1, keepdim=True))
    joints = ((votes * places).sum(2) + _FIELD_VOTE * ends[:, 2:]) / (votes.sum(2) + _FIELD_VOTE)
    keypoints = torch.cat([joints, probability(at(span(VISIBILITY), cells[:, None]))[..., None]], 2)
    return torch.cat([corners.reshape(-1, 4), scores[:, None], keypoints.reshape(-1, 3 * JOINT_COUNT)], 1)
