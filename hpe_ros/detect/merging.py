"""Brings a network's proposals back from mosaics to the image, one detection a person.

Tiles overlap, so a person is often seen several times. Greedy non-maximum suppression (NMS) keeps the best sighting,
and the others vote on its joints.
"""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import length
from hpe_ros.common.skeleton import FACE, JOINT_COUNT, RIGHT_SHOULDER
from hpe_ros.detect.mosaic import BOX, KEYPOINTS, SCORE, Mosaic
from hpe_ros.frame import Detections

# A box this close to a tile's inner edge may be cut by it. Networks place a large box's sides less exactly.
_BORDER_PIXELS = 2.0  # in the mosaic
_BORDER_SHARE = 0.03  # of the box's longer side
_ON_TILE = 0.5  # the share of a box that must lie in one tile; less, and it spans tiles or padding

# Which sighting of a person is best.
_SHARP_SIZE = 220  # mosaic pixels, beyond which a larger person gives no better joints
_SIZE_POWER = 0.7  # higher trusts a close-up more, and the score less
_CUT_MERIT = 0.01  # a factor that ranks cut sightings below whole ones
_VOTE_REACH = 0.15  # of the person's size; a joint further than this from the best one's has little say

# When two sightings are one person. Higher shares keep more people in a crowd, and more doubles.
_SAME_IOU = 0.7
_CUT_INSIDE = 0.7  # of a cut box, in another
_LYING_SHAPE = 1.15  # width over height
_PART_INSIDE = 0.85  # of a box, in that of someone lying
_PART_AREA = 0.25  # of the lying box; a smaller one is someone behind
_BODY_SCORE = 0.4  # from which a lying sighting claims the head in it
_MUCH_INSIDE = 0.5  # of the smaller box; from here on, two lying boxes are one, and others' joints are compared
_SAME_JOINTS = 0.055  # the mean distance between joints, as a share of the person's size; lower keeps more
_SAME_TOP, _LEAST_TOP_WEIGHT = 0.04, 2.0  # likewise for the head and shoulders, when this many of their joints are sure
_JOINT_GROUPS = np.stack([np.ones(JOINT_COUNT), np.arange(JOINT_COUNT) <= RIGHT_SHOULDER], 1)  # all, and those


@dataclass(frozen=True)
class Sightings:
    """Detections in the image's pixels, with how well their tiles showed them."""

    detections: Detections
    cut: np.ndarray  # (N, 4) whether the tile may have cut off each side of the box
    sizes: np.ndarray  # (N,) the box's longer side, in mosaic pixels
    turns: np.ndarray  # (N,) of the tile
    tiles: np.ndarray  # (N,) the tile's number

    @property
    def is_cut(self) -> np.ndarray:
        return np.asarray(self.cut.any(1))

    def __getitem__(self, which: np.ndarray) -> "Sightings":
        return Sightings(
            self.detections[which], self.cut[which], self.sizes[which], self.turns[which], self.tiles[which]
        )

    @staticmethod
    def joined(parts: "list[Sightings]") -> "Sightings":
        if not parts:
            return Sightings(Detections(), np.zeros((0, 4), bool), np.zeros(0), *np.zeros((2, 0), int))
        if len(parts) == 1:
            return parts[0]
        cut = np.concatenate([part.cut for part in parts])
        sizes = np.concatenate([part.sizes for part in parts])
        turns = np.concatenate([part.turns for part in parts])
        tiles = np.concatenate([part.tiles for part in parts])
        return Sightings(Detections.joined([part.detections for part in parts]), cut, sizes, turns, tiles)


def in_image(
    mosaic: Mosaic, proposals: np.ndarray, image_size: tuple[int, int], score_floor: float, first_tile: int = 0
) -> Sightings:
    """Maps proposals (N, 56) from the mosaic's pixels to the image's, each through the tile that holds most of it.

    The mosaic's tiles are numbered from `first_tile`.
    """
    usable = (proposals[:, SCORE] >= score_floor) & np.isfinite(proposals).all(1)
    proposals = proposals[usable].astype(float)
    tiles = np.array([(*tile.target, *tile.source, *tile.mosaic_to_image(), tile.turns) for tile in mosaic.tiles])
    shared = boxes.shared_areas(proposals[:, BOX], tiles[:, :4])
    on_tile = shared.max(1) > _ON_TILE * abs(boxes.areas(proposals))
    proposals = proposals[on_tile]
    numbers = shared.argmax(1)[on_tile]
    tiles = tiles[numbers]  # now one for each proposal
    sources = tiles[:, 4:8]
    maps = tiles[:, 8:14].reshape(-1, 2, 3).swapaxes(1, 2)
    linear, offsets = maps[:, :2], maps[:, 2:]

    keypoints = proposals[:, KEYPOINTS].reshape(-1, JOINT_COUNT, 3)
    keypoints[..., :2] = keypoints[..., :2] @ linear + offsets
    corners = proposals[:, BOX].reshape(-1, 2, 2) @ linear + offsets
    corners = np.sort(corners, 1).reshape(-1, 4)  # a turned tile swaps them

    sizes = boxes.sizes(proposals[:, BOX]).max(1)
    inverse_zoom = abs(linear[:, 0]).sum(1)
    border = np.maximum(_BORDER_PIXELS, _BORDER_SHARE * sizes) * inverse_zoom
    clearance = (corners - sources) * (1, 1, -1, -1)
    is_inner_edge = sources != (0, 0, *image_size)
    cut = (clearance < border[:, None]) & is_inner_edge
    corners = corners.clip(sources[:, [0, 1, 0, 1]], sources[:, [2, 3, 2, 3]])
    found = Detections(corners, proposals[:, SCORE], keypoints)
    return Sightings(found, cut, sizes, tiles[:, 14].astype(int), first_tile + numbers)


def best_of_each(sightings: Sightings) -> Sightings:
    """Of several sightings of one person, keeps a whole one before a cut one, and a close one before a far one."""
    sightings = sightings[~_heads_of_the_lying(sightings)]
    sharpness = np.minimum(sightings.sizes, _SHARP_SIZE) ** _SIZE_POWER
    merit = sightings.detections.scores * sharpness * np.where(sightings.is_cut, _CUT_MERIT, 1)
    order = np.argsort(-merit)
    sightings = sightings[order]
    same = same_person(sightings.detections, sightings.is_cut)
    if sightings.turns.any():
        same |= _same_at_another_turn(sightings)
    kept = greedy_nms(same)
    best = sightings[kept]
    if not kept.all():
        best.detections.keypoints[..., :2] += _voted_shifts(sightings.detections, merit[order], same, kept)
    return best


def _heads_of_the_lying(sightings: Sightings) -> np.ndarray:
    """(N,). An upright tile takes the head of someone lying for a person who stands behind them."""
    found = sightings.detections
    width, height = boxes.sizes(found.boxes).T
    bodies = found[(width > _LYING_SHAPE * height) & (found.scores > _BODY_SCORE) & ~sightings.is_cut]
    if not len(bodies):
        return np.zeros(len(found), bool)
    faces = bodies.keypoints[:, FACE, :2].mean(1)
    holds_face = ((found.boxes[:, None, :2] < faces) & (faces < found.boxes[:, None, 2:])).all(2)
    is_small = boxes.areas(found.boxes)[:, None] < _PART_AREA * boxes.areas(bodies.boxes)
    return np.asarray((holds_face & is_small & boxes.overlap_by(found.boxes, bodies.boxes, _CUT_INSIDE)).any(1))


def _same_at_another_turn(sightings: Sightings) -> np.ndarray:
    """(N, N). At the wrong turn a network draws other joints, so only the boxes can tell."""
    corners = sightings.detections.boxes
    areas = boxes.areas(corners)
    alike = np.minimum(areas[:, None], areas) > _PART_AREA * np.maximum(areas[:, None], areas)
    return boxes.overlap_by(corners, corners, _PART_INSIDE) & alike & (sightings.turns[:, None] != sightings.turns)


def _voted_shifts(found: Detections, merit: np.ndarray, same: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(kept, 17, 2) pixels: one step of mean shift from each kept sighting's joints, over all of that person's.

    Tiles err differently, so their mean is better than the best, where they agree on the joint.
    """
    points = found.keypoints[..., :2]
    reach = _VOTE_REACH * boxes.sizes(found.boxes[kept]).max(1)[:, None] + 1e-9
    person, voter = np.nonzero(same[kept])
    shifts = points[voter] - points[kept][person]
    trust = (merit[voter] / (merit[kept][person] + 1e-12)) ** 2
    weights = trust[:, None] * np.exp(-((length(shifts) / reach[person]) ** 2))
    votes_of = person == np.arange(len(reach))[:, None]
    return np.tensordot(votes_of, shifts * weights[..., None], 1) / (votes_of @ weights + 1e-9)[..., None]


def same_person(found: Detections, cut: np.ndarray) -> np.ndarray:
    """(N, N): whether the column's detection repeats the row's. `cut` (N,) marks those that a tile cut off."""
    shared = boxes.shared_areas(found.boxes, found.boxes)
    areas = boxes.areas(found.boxes) + 1e-9
    inside = shared / areas  # the share of the column's box that lies in the row's
    much_inside = np.maximum(inside, inside.T) > _MUCH_INSIDE
    same = shared > _SAME_IOU * (areas[:, None] + areas - shared)
    same |= cut & (inside > _CUT_INSIDE)

    # Networks draw someone on the floor differently in each tile, and people rarely lie across each other.
    width, height = boxes.sizes(found.boxes).T
    lying = width > _LYING_SHAPE * height
    same |= lying[:, None] & (inside > _PART_INSIDE) & (areas > _PART_AREA * areas[:, None])
    same |= lying[:, None] & lying & much_inside

    a, b = np.nonzero(np.triu(much_inside, 1) & ~same)
    if len(a):
        first, second = found.keypoints[a], found.keypoints[b]
        weights = (first[..., 2] * second[..., 2]) ** 2 + 1e-6
        apart = np.hypot(first[..., 0] - second[..., 0], first[..., 1] - second[..., 1])
        size = np.maximum(width, height)
        apart /= np.maximum(size[a], size[b])[:, None] + 1e-9
        errors, totals = (apart * weights) @ _JOINT_GROUPS, weights @ _JOINT_GROUPS
        # Tiles may differ on whether legs show, but two people don't share a head and shoulders.
        same_top = (errors[:, 1] < _SAME_TOP * totals[:, 1]) & (totals[:, 1] > _LEAST_TOP_WEIGHT)
        same[a, b] = (errors[:, 0] < _SAME_JOINTS * totals[:, 0]) | same_top
    return same


def greedy_nms(same: np.ndarray) -> np.ndarray:
    """(N,): which detections to keep, given `same_person` of detections that are sorted best first."""
    alive = np.ones(len(same), bool)
    later = np.triu(same, 1)
    for index in np.flatnonzero(later.any(1)).tolist():
        if alive[index]:
            alive &= ~later[index]
    return alive
