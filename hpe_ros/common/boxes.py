"""Boxes as rows of left, top, right, bottom."""

import numpy as np

_FLESH = 0.06  # around the keypoints, as a share of their longer extent


def sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return 0.5 * (boxes[..., :2] + boxes[..., 2:])


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def aspect_ratios(boxes: np.ndarray, sideways: bool = False) -> np.ndarray:
    """(N,) width over height, as they would be with the image set upright."""
    width, height = sizes(boxes).T
    if sideways:
        width, height = height, width
    return width / (height + 1e-9)


def shared_areas(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The areas of intersection, (len(a), len(b))."""
    width = np.minimum(a[:, 2, None], b[:, 2]) - np.maximum(a[:, 0, None], b[:, 0])
    height = np.minimum(a[:, 3, None], b[:, 3]) - np.maximum(a[:, 1, None], b[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def contain(corners: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(boxes, points): whether each box holds each point."""
    return np.asarray(((points >= corners[:, None, :2]) & (points < corners[:, None, 2:])).all(2))


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union, (len(a), len(b))."""
    shared = shared_areas(a, b)
    return shared / np.maximum(areas(a)[:, None] + areas(b) - shared, 1e-9)


def overlap_by(a: np.ndarray, b: np.ndarray, share: float) -> np.ndarray:
    """(len(a), len(b)): whether more than this share of the smaller box lies in the other."""
    return shared_areas(a, b) > share * np.minimum(areas(a)[:, None], areas(b))


def around(keypoints: np.ndarray) -> np.ndarray:
    """The boxes of people given as keypoints (N, 17, 3), with room for the head, the feet and the flesh."""
    seen = keypoints[..., 2:] > 0
    seen = seen | ~seen.any(1, keepdims=True)
    low = np.where(seen, keypoints[..., :2], np.inf).min(1)
    high = np.where(seen, keypoints[..., :2], -np.inf).max(1)
    margin = (high - low).max(1, keepdims=True) * _FLESH + 1
    return np.concatenate([low - margin, high + margin], 1)
