"""Decides which detection is which track: the Hungarian method, over costs of place, size, pose and colour.

Costs are roughly negative log odds. Lengths are shares of the person's size in the image.
"""

from typing import NamedTuple

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.filters import hungarian, student_t_cost
from hpe_ros.common.geometry import length
from hpe_ros.frame import Detections
from hpe_ros.track import appearance
from hpe_ros.track.identity import IdentityState
from hpe_ros.track.likeness import Likeness
from hpe_ros.track.rivals import rival_odds

_NEW_PERSON_COST = 9.0  # higher keeps more ids through a bad prediction, and hands more of them to a stranger
_WEAK_DETECTION_COST = 3.0  # one below min_score needs a closer fit
_UNCONFIRMED_COST = 1.5  # so that an established track wins over a new one
_ABSENCE_COST = 2.3  # a second; someone long unseen had better get a new track, and their id once that is sure

_PLACE_SIGMA = 0.06  # of a detection, on top of the prediction's own
_PLACE_DOF = 4  # of the Student-t on the place
_FAR_OFF_COST = 1 / 40  # for each unit of squared Mahalanobis distance, so that the heavy tail has an end
_POSE_SIGMA = 0.05
_POSE_VARIANCE_GROWTH = 6.0  # per second unseen, in variances
_SIZE_SIGMA = 0.08  # of the log of the size
_SIZE_DOF = 4
_SIZE_COST = 2.0  # the weight of the Student-t on the size
_LEAP_IN_SIZE = 0.18  # of its log, from which the range that follows may be someone else's,
_RESIZED_SECONDS = 0.6  # and for how long, since the lifter's memory spreads a step out
_LONGEST_ABSENCE = 2.0  # seconds, after which pose and size grow no less certain
_SMALLEST_SPREAD = 0.1  # two joints close together say nothing about size
_CORNER_WEIGHT = 0.3  # of the box's corners against a joint, for people who show no joint in common

_APPEARANCE_WEIGHT = 0.7
_MOST_FOR, _MOST_AGAINST = 3.0, 4.0  # that appearance takes off a cost or adds; new light must not rule a match out
_PLAIN_LEAD = 5.0  # in cost, over every other pairing, from which appearance is not asked
_SAME_CLOTHES = 1.0  # log odds
_TEMPERATURE = 1.3  # the costs are surer than they should be, by this factor
_SLIP_RATE = 0.1  # odds, for the first second unseen
_SLIP_SECONDS = 0.5  # unseen, in which a stranger could take someone's place,
_LEAST_SLIP = 0.2  # and the share of that chance which they have between two frames

_TUMBLE_COST = _NEW_PERSON_COST - 0.2  # the last resort before a new id
_TUMBLE_OVERLAP = 0.2  # IoU with the last box
_TUMBLE_REACH = 0.5  # in spans, and one more for each second unseen
_JUST_LOST_SECONDS = 0.3
_JUST_LOST_FRAMES = 1.5  # or this many frame times
_TUMBLE_SECONDS = 1.0
_LANDING_SECONDS = 1.5
_FREE_FALL = 5.0  # spans in the first second, where a span is that of a tucked body: about a metre
_LARGEST_LANDING = 2.2  # spans
_LYING_SHAPE = 1.5  # width over height; someone who appears so where another has vanished is that person
_SUNK_SHARE = 0.2  # of the span, by which the top of someone who crumples has come down,
_WIDENING = 1.4  # and the factor on their width over height
_TOUCHING = 0.1  # IoU
_SCRAP_SHARE = 0.2  # of the span
_FAINT_SCORE = 0.33  # bare floors score lower
_HELPER_COST = 6.0  # someone upright, where a fallen person still seems to lie, is someone else
_HELPER_SECONDS = 0.5  # that the fallen person must have been unseen
_UPRIGHT_SHAPE = 1.5  # height over width


class AssociationState(IdentityState):
    """All that is compared with a detection."""


class _Comparison(NamedTuple):
    """Of two sets of points in pixels, each (tracks, detections)."""

    shift: np.ndarray  # between their centres, as x + iy
    expected_spread: np.ndarray  # the variance about the centre
    found_spread: np.ndarray
    residual: np.ndarray  # the mean squared distance, once the centres coincide


def match(
    state: AssociationState,
    detections: Detections,
    seen: np.ndarray,
    looks: appearance.Appearance,
    likeness: Likeness,
    weak: np.ndarray,
    elapsed: float = 0.0,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of paired tracks and detections, and for each pair the probability that they are two people.

    `seen` (N, 17) are the joints that show, `weak` is (N,), and `elapsed` is the seconds since the last frame.
    """
    confirmed = state.confirmed[:, None]
    costs, growths = _geometry_costs(state, detections, seen)
    costs += _WEAK_DETECTION_COST * weak + _UNCONFIRMED_COST * ~confirmed
    can_return = state.usual.shown.any(1) & ~(state.is_kept | state.is_down)
    costs += (_ABSENCE_COST * (state.time_since_seen - elapsed).clip(0) * can_return)[:, None]
    evidence = _appearance_evidence(state, looks, likeness, costs, weak)
    costs -= (_APPEARANCE_WEIGHT * evidence).clip(-_MOST_AGAINST, _MOST_FOR)

    # A tumble or a leap defeats the prediction. If nothing else claims them, the same place or clothes will do.
    iou = boxes.overlaps(state.box, detections.boxes)
    tumbled = _could_have_tumbled(state, detections, iou, evidence > _SAME_CLOTHES, weak, elapsed)
    defeated = tumbled & (costs > _TUMBLE_COST - iou)
    costs = np.where(tumbled, np.minimum(costs, _TUMBLE_COST - iou), costs)

    lying_there = state.fallen & (state.time_since_seen > _HELPER_SECONDS) & (state.absence == 0)
    if lying_there.any():
        width, height = boxes.sizes(detections.boxes).T
        costs += _HELPER_COST * lying_there[:, None] * (height > _UPRIGHT_SHAPE * width)
    rows, found = hungarian(costs, _NEW_PERSON_COST)
    widened = boxes.aspect_ratios(detections.boxes[found]) > boxes.aspect_ratios(state.box[rows])
    state.tumbled = False
    state.tumbled[rows] = defeated[rows, found] & widened
    state.resized = np.maximum(state.resized - elapsed / _RESIZED_SECONDS, 0)
    state.resized[rows[abs(growths[rows, found]) > _LEAP_IN_SIZE]] = 1
    return rows, found, _slips(state, costs, rows, found, weak, elapsed)


def _appearance_evidence(
    state: AssociationState, looks: appearance.Appearance, likeness: Likeness, costs: np.ndarray, weak: np.ndarray
) -> np.ndarray:
    """Log odds for each pair. They are left at 0 where the geometry is plain, which is nearly everywhere."""
    evidence = np.zeros_like(costs)
    if not (costs.size and looks.shown.any()):
        return evidence
    best = costs.min(0)
    close = (costs < best + _PLAIN_LEAD) & (costs < _NEW_PERSON_COST + _MOST_FOR)
    is_plain = (best < _NEW_PERSON_COST - _MOST_AGAINST) & (close.sum(1) @ close == 1)
    is_lost = (best > _TUMBLE_COST) & ~weak & (state.time_since_seen < _TUMBLE_SECONDS)[:, None]
    rows, found = np.nonzero((close | is_lost) & ~is_plain & looks.shown.any(1))
    if len(rows):
        evidence[rows, found] = likeness.log_odds(looks.of(found), state.usual.of(rows))
    return evidence


def _slips(
    state: AssociationState, costs: np.ndarray, rows: np.ndarray, found: np.ndarray, weak: np.ndarray, elapsed: float
) -> np.ndarray:
    """For each pair, the probability that the detection is another track's, or a stranger's."""
    gains = (_NEW_PERSON_COST - costs.T + _WEAK_DETECTION_COST * weak[:, None]) / _TEMPERATURE
    missed_for = state.time_since_seen[rows] - elapsed
    odds = rival_odds(gains, found, rows) + np.exp(-gains[found, rows]) * (missed_for / _SLIP_SECONDS).clip(
        _LEAST_SLIP, 1
    )
    # However well the place fits, an absence is reason to ask appearance.
    odds += _SLIP_RATE * missed_for.clip(0, 1) * state.usual.shown[rows].any(1)
    return np.asarray(odds / (1 + odds))


def _could_have_tumbled(
    state: AssociationState,
    detections: Detections,
    iou: np.ndarray,
    same_clothes: np.ndarray,
    weak: np.ndarray,
    elapsed: float,
) -> np.ndarray:
    unseen_for, down = state.time_since_seen[:, None], state.is_down[:, None]
    reach = state.span[:, None] * (_TUMBLE_REACH + np.minimum(unseen_for, _TUMBLE_SECONDS))
    shifts = boxes.centres(detections.boxes) - boxes.centres(state.box)[:, None]
    near = length(shifts) < reach
    width, height = boxes.sizes(detections.boxes).T
    just_lost = unseen_for < max(_JUST_LOST_SECONDS, _JUST_LOST_FRAMES * elapsed)
    in_the_same_place = (iou > _TUMBLE_OVERLAP) & (down | just_lost)
    in_the_same_clothes = near & same_clothes & (unseen_for < _TUMBLE_SECONDS)
    now_lying = near & np.where(down, width > height, (width > _LYING_SHAPE * height) & (iou > _TOUCHING))
    # At a low frame rate, a fall can be over before a track is confirmed.
    established = state.confirmed | (state.last_seen + state.time_since_seen - state.first_seen > _JUST_LOST_SECONDS)
    has_sunk = detections.boxes[:, 1] > state.box[:, 1:2] + _SUNK_SHARE * state.span[:, None]
    has_widened = width > _WIDENING * boxes.aspect_ratios(state.box)[:, None] * height
    crumpled = has_sunk & has_widened & (unseen_for < _TUMBLE_SECONDS)
    # Networks are unsure of people who are down, so there a weak sighting will do.
    went_down = (now_lying | crumpled) & (iou > _TOUCHING) & (detections.scores > _FAINT_SCORE)
    is_no_scrap = np.maximum(width, height) > _SCRAP_SHARE * state.span[:, None]
    # Someone who was lost on the way down from a height turns up further down, and no larger.
    is_below = detections.boxes[:, 1] > boxes.centres(state.box)[:, 1:]
    is_no_nearer = np.maximum(width, height) < _LARGEST_LANDING * state.span[:, None]
    is_within_a_fall = shifts[..., 1] < reach + state.span[:, None] * _FREE_FALL * unseen_for**2
    has_landed = down & (unseen_for < _LANDING_SECONDS) & (abs(shifts[..., 0]) < reach)
    has_landed &= is_below & is_no_nearer & is_within_a_fall
    is_sure = (in_the_same_place | in_the_same_clothes | now_lying | has_landed) & ~weak
    return established[:, None] & is_no_scrap & (is_sure | went_down)


def _geometry_costs(state: AssociationState, detections: Detections, seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the cost, and the log of the size that is found over the one that is expected."""
    compared = _compare(state, detections, seen)
    size = boxes.sizes(state.expected_box).max(1, keepdims=True) + 1
    unseen_for = np.minimum(state.time_since_seen, _LONGEST_ABSENCE)[:, None]

    least_variance = (_PLACE_SIGMA * size) ** 2
    variances = least_variance + state.pixel_sigmas**2
    mahalanobis_sq = compared.shift.real**2 / variances[:, :1] + compared.shift.imag**2 / variances[:, 1:]
    log_determinant = np.log(variances.prod(1, keepdims=True) / least_variance**2)
    place = student_t_cost(mahalanobis_sq, _PLACE_DOF, 2) + _FAR_OFF_COST * mahalanobis_sq + 0.5 * log_determinant

    pose_variance = (_POSE_SIGMA * size) ** 2 * (1 + _POSE_VARIANCE_GROWTH * unseen_for)
    pose = np.log1p(compared.residual / pose_variance)  # Cauchy

    smallest = (_SMALLEST_SPREAD * size) ** 2
    log_growth = 0.5 * np.log((compared.found_spread + smallest) / (compared.expected_spread + smallest))
    growth = _SIZE_COST * np.log1p(log_growth**2 / (_SIZE_DOF * _SIZE_SIGMA**2 * (1 + unseen_for)))
    return place + pose + growth, log_growth


def _compare(state: AssociationState, detections: Detections, seen: np.ndarray) -> _Comparison:
    """Over the joints that both show, so that a half-hidden person still matches.

    Points are complex numbers, and sums over joints are matrix products, which keeps a crowd cheap.
    """
    expected, expected_weights = _points(state.expected_pixels, state.seen, state.expected_box)
    found, found_weights = _points(detections.keypoints[..., :2], seen, detections.boxes)
    total = expected_weights @ found_weights.T

    def mean_product(of_expected: np.ndarray | float, of_found: np.ndarray | float) -> np.ndarray:
        return (of_expected * expected_weights) @ (of_found * found_weights).T / total

    expected_centre = mean_product(expected, 1)
    found_centre = mean_product(1, found)
    expected_spread = mean_product(abs(expected) ** 2, 1) - abs(expected_centre) ** 2
    found_spread = mean_product(1, abs(found) ** 2) - abs(found_centre) ** 2
    covariance = (mean_product(expected, found.conj()) - expected_centre * found_centre.conj()).real
    residual = np.maximum(expected_spread + found_spread - 2 * covariance, 0)
    return _Comparison(found_centre - expected_centre, expected_spread, found_spread, residual)


def _points(pixels: np.ndarray, seen: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The joints and the box's two corners as x + iy, (N, 19), and their weights."""
    points = np.concatenate([pixels, corners.reshape(-1, 2, 2)], 1) @ np.array([1, 1j])
    return points, np.concatenate([seen, np.full((len(seen), 2), _CORNER_WEIGHT)], 1)
