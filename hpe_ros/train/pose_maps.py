"""The maps that the pose network draws: their layout, their targets and their decoding.

There is a heat map for people's centres and one for each joint. Near a joint, offsets give its exact place. Near a
centre, fields point at that person's box and joints, and so say which joints are whose.
"""

import itertools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from hpe_ros.common import boxes
from hpe_ros.common.skeleton import JOINT_COUNT

STRIDE = 8
MOST_PEOPLE = 100
_EDGES = np.cumsum([0, 1 + JOINT_COUNT, 2 * JOINT_COUNT, 4 + 2 * JOINT_COUNT, JOINT_COUNT]).tolist()
HEAT, OFFSETS, FIELDS, VISIBILITY = (slice(a, b) for a, b in itertools.pairwise(_EDGES))
CHANNELS = _EDGES[-1]
OFFSET_UNIT, FIELD_UNIT = 8.0, 32.0  # pixels

_SIZE_A_CELL = 100.0  # for each such many pixels of a person, joints are looked for one cell further
_FIELD_DOUBT = 0.07  # how far a field may miss its joint, as a share of the person's size
_FIELD_SAY = 0.1  # of the field's own guess, against a sure heat peak's 1
_WINDOW = torch.tensor([(x, y) for y in (-1.0, 0.0, 1.0) for x in (-1.0, 0.0, 1.0)])


@dataclass(frozen=True)
class Labels:
    """People in one picture, in its pixels."""

    boxes: np.ndarray  # (N, 4) corners
    keypoints: np.ndarray  # (N, 17, 3); the third is 0 for a joint with no label
    ignored: np.ndarray  # (M, 4) regions that may hold unlabelled people


def draw_targets(labels: Labels, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The ideal maps (CHANNELS, rows, columns), and how much each value counts."""
    maps, weights = np.zeros((2, CHANNELS, height // STRIDE, width // STRIDE), np.float32)
    cells = np.stack(np.meshgrid(np.arange(maps.shape[2]), np.arange(maps.shape[1])), -1) * STRIDE + np.float32(
        STRIDE / 2
    )
    weights[HEAT] = 1
    for left, top, right, bottom in (labels.ignored.clip(0) / STRIDE).astype(int):
        weights[HEAT, top : bottom + 1, left : right + 1] = 0
    if not len(labels.boxes):
        return maps, weights

    sizes, shown = boxes.sizes(labels.boxes).max(1), labels.keypoints[..., 2] > 0
    points = np.concatenate([boxes.centres(labels.boxes)[:, None], labels.keypoints[..., :2]], 1).astype(np.float32)
    inside = ((points >= 0) & (points < (width, height))).all(2) & np.c_[np.ones(len(shown), bool), shown]
    sigmas = (STRIDE * np.maximum(0.6, 0.7 * sizes / _SIZE_A_CELL)).astype(np.float32)
    # A peak sits in its point's own cell, so that it is exactly 1.
    peaks = (points // STRIDE + 0.5) * STRIDE
    across, down = (
        np.exp(-0.5 * ((axis - peaks[..., index, None]) / sigmas[:, None, None]) ** 2)
        for index, axis in enumerate((cells[0, :, 0], cells[:, 0, 1]))
    )
    heat = down[..., None] * (across * inside[..., None])[:, :, None]
    maps[HEAT] = heat.max(0)
    weights[HEAT][maps[HEAT] > 0.99] = 1

    kind, row, column = np.nonzero(maps[HEAT] > 0.05)
    owner, strength = heat[:, kind, row, column].argmax(0), maps[kind, row, column]
    joint = kind > 0
    for axis in range(2):
        channel = OFFSETS.start + 2 * (kind[joint] - 1) + axis
        maps[channel, row[joint], column[joint]] = (points[owner, kind] - cells[row, column])[joint, axis] / OFFSET_UNIT
        weights[channel, row[joint], column[joint]] = (strength * (STRIDE / sigmas[owner]) ** 3)[joint]
    owner, row, column, strength = owner[~joint], row[~joint], column[~joint], strength[~joint]
    strength = (strength * (STRIDE / sigmas[owner]) ** 2)[:, None]
    aims = (
        np.concatenate([labels.boxes.reshape(-1, 2, 2), labels.keypoints[..., :2]], 1)[owner]
        - cells[row, column][:, None]
    )
    known = np.c_[np.full((len(owner), 2), 4.0), shown[owner]].repeat(2, 1)
    maps[FIELDS, row, column] = (aims.reshape(len(owner), FIELDS.stop - FIELDS.start) * (known > 0)).T / FIELD_UNIT
    weights[FIELDS, row, column] = (known * strength * _SIZE_A_CELL / np.maximum(sizes[owner, None], 30)).T
    maps[VISIBILITY, row, column], weights[VISIBILITY, row, column] = shown[owner].T, strength.T
    return maps, weights


def loss(maps: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """`maps` hold logits for heat and visibility."""
    logits, heat = maps[:, HEAT], targets[:, HEAT]
    chance, peak = logits.sigmoid(), heat > 0.99
    log_chance = torch.nn.functional.logsigmoid(logits)
    focal = -torch.where(peak, (1 - chance) ** 2 * log_chance, (1 - heat) ** 4 * chance**2 * (log_chance - logits))
    focal = focal * weights[:, HEAT]
    people = peak[:, 0].sum().clamp(min=1)
    seen = torch.nn.functional.binary_cross_entropy_with_logits(
        maps[:, VISIBILITY], targets[:, VISIBILITY], weights[:, VISIBILITY], reduction="sum"
    )
    offsets, fields = (
        ((maps[:, part] - targets[:, part]).abs() * weights[:, part]).sum() for part in (OFFSETS, FIELDS)
    )
    return (
        2 * focal[:, 0].sum() + (0.5 * focal[:, 1:].sum() + 0.05 * offsets + 0.3 * fields + 0.15 * seen) / JOINT_COUNT
    ) / people


def decode(maps: Tensor, logits: bool = True) -> Tensor:
    """One picture's maps (CHANNELS, rows, columns) to candidates (100, 56). Every shape is fixed."""
    rows, columns = int(maps.shape[1]), int(maps.shape[2])
    area, flat = rows * columns, maps.reshape(-1)

    def chance(values: Tensor) -> Tensor:
        return values.sigmoid() if logits else values

    def at(channels: Tensor, cells: Tensor) -> Tensor:
        return flat[channels * area + cells]

    def span(part: slice) -> Tensor:
        return torch.arange(part.start, part.stop)

    centres = chance(maps[None, :1])
    peaks = centres * (centres >= torch.nn.functional.max_pool2d(centres, 3, 1, 1))
    scores, cells = peaks.reshape(-1).topk(min(MOST_PEOPLE, area))
    places = torch.from_numpy(
        np.mgrid[:rows, :columns][::-1].reshape(2, -1).T * np.float32(STRIDE) + STRIDE / 2
    ).float()
    aims = at(span(FIELDS), cells[:, None]).reshape(-1, 2 + JOINT_COUNT, 2) * FIELD_UNIT + places[cells][:, None]
    corners, guesses = aims[:, :2], aims[:, 2:, None]
    size = torch.maximum(*(corners[:, 1] - corners[:, 0]).unbind(1)).clamp(min=STRIDE)[:, None, None, None]

    window = (guesses / STRIDE + _WINDOW * (size / _SIZE_A_CELL).clamp(min=1)).floor()
    near = (window[..., 1].clamp(0, rows - 1) * columns + window[..., 0].clamp(0, columns - 1)).long()
    found = places[near] + at(span(OFFSETS).reshape(-1, 1, 2), near[..., None]) * OFFSET_UNIT
    misses = ((found - guesses) / (_FIELD_DOUBT * size)) ** 2
    say = chance(at(span(HEAT)[1:, None], near))[..., None] ** 2 * torch.exp(-0.5 * misses.sum(-1, keepdim=True))
    joints = ((say * found).sum(2) + _FIELD_SAY * aims[:, 2:]) / (say.sum(2) + _FIELD_SAY)
    keypoints = torch.cat([joints, chance(at(span(VISIBILITY), cells[:, None]))[..., None]], 2)
    return torch.cat([corners.reshape(-1, 4), scores[:, None], keypoints.reshape(-1, 3 * JOINT_COUNT)], 1)
