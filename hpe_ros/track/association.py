"""Decides which detection is which track, from motion, size, pose and colour."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from hpe_ros.behaviour.falls import is_down
from hpe_ros.common import boxes
from hpe_ros.common.geometry import length
from hpe_ros.frame import Detections
from hpe_ros.track import appearance
from hpe_ros.track.forecast import Forecast

# Costs are roughly negative log odds. Lengths are shares of the person's size in the image.
_NEW_PERSON_COST = 9.0
_WEAK_DETECTION_COST = 3.0
_UNCONFIRMED_COST = 1.5
_SAME_CLOTHES = 0.25
_HELPER_COST = 6.0  # someone upright, where a fallen person still seems to lie, is someone else
_PLACE_SIGMA, _POSE_SIGMA, _SIZE_SIGMA = 0.06, 0.05, 0.08
_USUAL_COLOUR_DISTANCE, _COST_A_COLOUR_UNIT = 0.3, 8.0


def match(
    tracks: np.ndarray,
    expected: Forecast,
    confirmed: np.ndarray,
    detections: Detections,
    seen: np.ndarray,
    colours: tuple[np.ndarray, np.ndarray],
    weak: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of paired tracks and detections. A `weak` detection needs a closer fit."""
    costs = _geometry_costs(tracks, expected, detections, seen)
    distance, evidence = appearance.distances(tracks, *colours)
    evidence *= appearance.clearness(detections.boxes)
    costs += evidence * np.minimum(_COST_A_COLOUR_UNIT * (distance - _USUAL_COLOUR_DISTANCE), 5)
    costs += _WEAK_DETECTION_COST * weak + _UNCONFIRMED_COST * ~confirmed[:, None]

    # A tumble or a leap defeats the prediction. If nothing else claims them, the same place or clothes will do.
    overlap = boxes.overlaps(tracks["box"], detections.boxes)
    same_clothes = (evidence > 0.4) & (distance < _SAME_CLOTHES)
    likely = _could_have_tumbled(tracks, detections, overlap, same_clothes) & confirmed[:, None] & ~weak
    costs = np.where(likely, np.minimum(costs, _NEW_PERSON_COST - 0.2 - overlap), costs)
    if (lying_there := tracks["fallen"] & (tracks["gap"] > 0.5) & (tracks["absence"] == 0)).any():
        width, height = boxes.sizes(detections.boxes).T
        costs += _HELPER_COST * lying_there[:, None] * (height > 1.5 * width)

    gains = np.maximum(_NEW_PERSON_COST - costs, 0)
    rows, columns = linear_sum_assignment(gains, maximize=True)
    paired = gains[rows, columns] > 0
    return rows[paired], columns[paired]


def _could_have_tumbled(
    tracks: np.ndarray, detections: Detections, overlap: np.ndarray, same_clothes: np.ndarray
) -> np.ndarray:
    gap, down = tracks["gap"][:, None], is_down(tracks)[:, None]
    reach = tracks["span"][:, None] * (0.5 + np.minimum(gap, 1))
    near = length(boxes.centres(tracks["box"])[:, None] - boxes.centres(detections.boxes)) < reach
    width, height = boxes.sizes(detections.boxes).T
    same_place = (overlap > 0.2) & (down | (gap < 0.3))
    return same_place | (near & same_clothes & (gap < 1)) | (near & down & (width > height))


def _geometry_costs(tracks: np.ndarray, expected: Forecast, detections: Detections, seen: np.ndarray) -> np.ndarray:
    """Compares the joints that both show, so that a half-hidden person still matches.

    Sums over joints are matrix products, which keeps a crowd cheap.
    """
    a, a_weights = _points(expected.pixels, tracks["seen"], expected.boxes)
    b, b_weights = _points(detections.keypoints[..., :2], seen, detections.boxes)
    total = a_weights @ b_weights.T

    def mean(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return (left * a_weights) @ (right * b_weights).T / total

    ones_a, ones_b = np.ones_like(a_weights), np.ones_like(b_weights)
    a_centre, b_centre = mean(a, ones_b), mean(ones_a, b)
    size = boxes.sizes(expected.boxes).max(1, keepdims=True) + 1
    floor = (0.1 * size) ** 2  # two joints close together say nothing about size
    a_spread = mean(abs(a) ** 2, ones_b) - abs(a_centre) ** 2
    b_spread = mean(ones_a, abs(b) ** 2) - abs(b_centre) ** 2
    shared = (mean(a, b.conj()) - a_centre * b_centre.conj()).real
    pose_change = np.maximum(a_spread + b_spread - 2 * shared, 0) / size**2
    growth = 0.5 * np.log((b_spread + floor) / (a_spread + floor))

    gap = np.minimum(tracks["gap"], 2)[:, None]
    usual = (_PLACE_SIGMA * size) ** 2
    variances = usual + expected.sigmas**2
    miss = b_centre - a_centre
    surprise = miss.real**2 / variances[:, :1] + miss.imag**2 / variances[:, 1:]
    return (
        3.0 * np.log1p(surprise / 4)
        + surprise / 40
        + 0.5 * np.log(variances.prod(1, keepdims=True) / usual**2)
        + np.log1p(pose_change / (_POSE_SIGMA**2 * (1 + 6 * gap)))
        + 2.0 * np.log1p(growth**2 / (4 * _SIZE_SIGMA**2 * (1 + gap)))
    )


def _points(pixels: np.ndarray, seen: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As complex numbers. The box's corners count a little, for people who show no joint in common."""
    points = np.concatenate([pixels, corners.reshape(-1, 2, 2)], 1) @ np.array([1, 1j])
    return points, np.concatenate([seen, np.full((len(seen), 2), 0.3)], 1)
