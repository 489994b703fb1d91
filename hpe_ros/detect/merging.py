"""Brings a network's candidates back from pages to the image, one detection a person."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import length
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.detect.mosaic import Page
from hpe_ros.frame import Detections

# A box this close to a view's inner edge may be cut by it. Networks place a large box's sides less exactly.
_BORDER_PIXELS, _BORDER_SHARE = 2.0, 0.03
_SHARP_SIZE = 220  # page pixels, beyond which a larger person gives no better joints
_LYING_SHAPE = 1.15
_AGREEING = 0.15  # of the person's size
_SAME_BOX, _SAME_JOINTS = 0.7, 0.055


@dataclass(frozen=True)
class Sightings:
    detections: Detections
    cut: np.ndarray  # (N, 4) whether the view may have cut off each side of the box
    sizes: np.ndarray  # (N,) the box's longer side, in page pixels

    @property
    def is_cut(self) -> np.ndarray:
        return np.asarray(self.cut.any(1))

    def __getitem__(self, which: np.ndarray) -> "Sightings":
        return Sightings(self.detections[which], self.cut[which], self.sizes[which])

    @staticmethod
    def joined(parts: "list[Sightings]") -> "Sightings":
        if len(parts) == 1:
            return parts[0]
        cut, sizes = np.concatenate([p.cut for p in parts]), np.concatenate([p.sizes for p in parts])
        return Sightings(Detections.joined([part.detections for part in parts]), cut, sizes)


def from_page(page: Page, candidates: np.ndarray, image_size: tuple[int, int], score_floor: float) -> Sightings:
    candidates = candidates[(candidates[:, 4] >= score_floor) & np.isfinite(candidates).all(1)].astype(float)
    views = np.array([(*view.target, *view.source, *view.page_to_image()) for view in page.views])
    shared = boxes.shared_areas(candidates[:, :4], views[:, :4])
    on_view = shared.max(1) > 0.5 * abs(boxes.areas(candidates))
    candidates, views = candidates[on_view], views[shared.argmax(1)[on_view]]
    source, maps = views[:, 4:8], views[:, 8:].reshape(-1, 2, 3).swapaxes(1, 2)

    keypoints = candidates[:, 5:].reshape(-1, JOINT_COUNT, 3)
    keypoints[..., :2] = keypoints[..., :2] @ maps[:, :2] + maps[:, 2:]
    corners = np.sort(candidates[:, :4].reshape(-1, 2, 2) @ maps[:, :2] + maps[:, 2:], 1).reshape(-1, 4)
    sizes = boxes.sizes(candidates[:, :4]).max(1)
    border = (np.maximum(_BORDER_PIXELS, _BORDER_SHARE * sizes) * abs(maps[:, 0, :]).sum(1))[:, None]
    cut = ((corners - source) * (1, 1, -1, -1) < border) & (source != (0, 0, *image_size))
    corners = corners.clip(source[:, [0, 1, 0, 1]], source[:, [2, 3, 2, 3]])
    return Sightings(Detections(corners, candidates[:, 4], keypoints), cut, sizes)


def best_of_each(sightings: Sightings) -> Sightings:
    """Of several sightings of one person, keeps a whole one before a cut one, and a close one before a far one."""
    found, cut = sightings.detections, sightings.is_cut
    merit = found.scores * np.minimum(sightings.sizes, _SHARP_SIZE) ** 0.7 * np.where(cut, 0.01, 1)
    order = np.argsort(-merit)
    sightings, merit = sightings[order], merit[order]
    same = same_person(sightings.detections, cut[order])
    kept = survivors(same)
    best = sightings[kept]
    if len(order) > len(best.sizes):
        # The views err differently, so their mean is better than the best, where they agree on the joint.
        points, own = sightings.detections.keypoints[..., :2], best.detections.keypoints[..., :2]
        reach = _AGREEING * boxes.sizes(best.detections.boxes).max(1)[:, None] + 1e-9
        rows, columns = np.nonzero(same[kept])
        shifts = points[columns] - own[rows]
        weights = ((merit[columns] / (merit[kept][rows] + 1e-12)) ** 2)[:, None] * np.exp(
            -((length(shifts) / reach[rows]) ** 2)
        )
        members = rows == np.arange(len(own))[:, None]
        own += np.tensordot(members, shifts * weights[..., None], 1) / (members @ weights + 1e-9)[..., None]
    return best


def same_person(found: Detections, cut: np.ndarray) -> np.ndarray:
    """(N, N): whether the column's detection repeats the row's."""
    shared, areas = boxes.shared_areas(found.boxes, found.boxes), boxes.areas(found.boxes) + 1e-9
    inside = shared / areas
    same = (shared > _SAME_BOX * (areas[:, None] + areas - shared)) | ((inside > 0.7) & cut)
    # Networks draw someone on the floor differently in each view, and people rarely lie across each other.
    width, height = boxes.sizes(found.boxes).T
    wide = width > _LYING_SHAPE * height
    same |= (wide[:, None] & (inside > 0.85) & (areas > 0.25 * areas[:, None])) | (
        wide[:, None] & wide & (np.maximum(inside, inside.T) > 0.5)
    )
    a, b = np.nonzero(np.triu(np.maximum(inside, inside.T) > 0.5, 1) & ~same)
    if len(a):
        first, second = found.keypoints[a], found.keypoints[b]
        weights = (first[..., 2] * second[..., 2]) ** 2 + 1e-6
        apart = np.hypot(first[..., 0] - second[..., 0], first[..., 1] - second[..., 1])
        size = boxes.sizes(found.boxes).max(1)
        same[a, b] = (apart * weights).sum(1) < _SAME_JOINTS * weights.sum(1) * np.maximum(size[a], size[b])
    return same


def survivors(same: np.ndarray) -> np.ndarray:
    """Greedy suppression over detections that are sorted best first."""
    alive = np.ones(len(same), bool)
    later = np.triu(same, 1)
    for index in np.flatnonzero(later.any(1)).tolist():
        if alive[index]:
            alive &= ~later[index]
    return alive
