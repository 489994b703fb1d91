"""The probability that a track is a real person, as a track score: a sum of log-likelihood ratios (Sittler, 1964).

Clutter fools a network at one zoom and again on every frame, while a person shows at every zoom. So looks are averaged
within each of a few kinds, and only the kinds add up. The body, its place and its motion add to that.
"""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import length, unit
from hpe_ros.common.records import Column
from hpe_ros.common.skeleton import LIMB_JOINTS
from hpe_ros.looks import Looks
from hpe_ros.stages import Located
from hpe_ros.track.forecast import ForecastState

# The kinds of look: three by how large they show the person, in heights that the network just notices, and overviews.
_SIZE_EDGES = np.array([1.6, 2.7])
_OVERVIEW = 3
_KINDS = np.arange(4)
# At these sizes, these scores speak neither for nor against a person, when min_score is a half.
_SIZES, _EVEN_SCORES = (1.0, 1.35, 2.0, 3.2), (0.1, 0.3, 0.5, 0.58)
_OVERVIEW_SHARE = 0.7  # of those scores; a tight crop flatters clutter, and an overview doesn't
_LOG_ODDS_PER_SCORE = 8.0
_FOUND_IN_OVERVIEW = 2.5  # more, at min_score: whoever the plain network reports, we report
_WORST_LOOK = -3.0
_MOST_LOOKS = 20.0  # of one kind, that are remembered
_SHOWN_SHARE = 0.95  # of a box, for a look to count
_SAME_IOU = 0.4
_MISSED_SECONDS = 0.3  # later misses say that something has gone, and not that it never was a person

_FOR_MOTION, _MOTION_METRES = 1.5, 1.0  # for having gone this far across the view,
_FOR_STILLNESS, _STILL_SECONDS = -0.8, 1.0  # and for staying put this long, as furniture does
_FOR_LIMBS, _USUAL_LIMBS = 4.0, 0.8  # for each share of the limbs' joints that shows beyond this, in someone small
_LIMBS_PER_SIGHTING = 0.4  # the most in their favour, since one lucky look can draw limbs on anything
_SMOOTHING_SECONDS = 0.3  # on that, and on what the floor and depth say

# Reporting is a choice by Bayes risk. To miss someone large and near costs most, so they need the least.
_IMAGE_SHARES = (0.2, 0.4)  # of the image's shorter side, between which someone stops being small
_NEEDED_IF_SMALL = 1.4  # log odds
_NEEDED_BEHIND = 1.0  # more within someone else's box, where networks see one person twice
_NEEDED_IF_DOUBLE, _DOUBLE_IOUS = 2.0, (0.4, 0.65)  # and more in the same place as someone who is reported
_HYSTERESIS = 1.0
SURE = 2.0
_DISMISSED = -1.0


class ExistenceState(ForecastState):
    look_evidence = Column(float, len(_KINDS))  # the mean log-likelihood ratio of each kind
    look_counts = Column(float, len(_KINDS))
    place_evidence = Column(float)
    limb_evidence = Column(float)
    travel = Column(float, 3)  # metres across the view, since the first sighting
    exposed = Column(float)  # the share of the box that nobody covers
    log_odds = Column(float)
    easy_log_odds = Column(float)  # the last from before they were down or at the lens
    is_real = Column(bool)  # likely enough to report

    @property
    def is_sure(self) -> np.ndarray:
        """Only then does it mean anything that someone is missed."""
        return self.is_real & (self.log_odds > SURE)

    @property
    def is_dismissed(self) -> np.ndarray:
        """Clutter. Its track is kept, so that it isn't taken for a newcomer again."""
        return ~self.is_real & (self.log_odds < _DISMISSED)


def weigh_looks(
    state: ExistenceState, count: int, corners: np.ndarray, turns: np.ndarray, looks: Looks, min_score: float
) -> None:
    """Adds this frame's looks at T tracks, of which the first `count` are seen.

    `corners` (T, 4) are where they are or should be, and quarter `turns` (T,) would set them upright.
    """
    scores = _scores_by_look(corners, looks) ** (np.log(0.5) / np.log(min(min_score, 0.99)))
    sizes = boxes.sizes(corners).max(1, keepdims=True) * looks.zooms
    even = np.interp(sizes, _SIZES, _EVEN_SCORES) * np.where(looks.is_overview, _OVERVIEW_SHARE, 1)
    evidence = np.maximum(_LOG_ODDS_PER_SCORE * (scores - even), _WORST_LOOK)
    evidence += _FOUND_IN_OVERVIEW * (looks.is_overview & (scores >= 0.5))

    # A poor score only counts as far as the look could have shown someone.
    large_enough = ((sizes - _SIZES[0]) / (_SIZES[1] - _SIZES[0])).clip(0, 1)
    has_gone = state.is_sure | (state.time_since_seen > _MISSED_SECONDS)
    has_gone[:count] = False
    weights = np.where(evidence > 0, 1, large_enough * (state.exposed * ~has_gone)[:, None])
    weights *= (turns[:, None] == looks.turns) | (scores >= 0.5)
    weights *= boxes.shared_areas(corners, looks.areas) >= _SHOWN_SHARE * boxes.areas(corners)[:, None]

    kinds = np.where(looks.is_overview, _OVERVIEW, np.searchsorted(_SIZE_EDGES, sizes))
    weights = weights[:, None] * (kinds[:, None] == _KINDS[:, None])  # (T, kinds, K)
    added = weights.sum(2)
    total = state.look_counts + added
    state.look_evidence += ((weights @ evidence[..., None])[..., 0] - added * state.look_evidence) / (total + 1e-9)
    state.look_counts = np.minimum(total, _MOST_LOOKS)


def weigh_bodies(shown: ExistenceState, located: Located, velocities: np.ndarray, elapsed: np.ndarray) -> None:
    """For the N tracks that are seen, `elapsed` (N,) after their last sighting."""
    gains = np.maximum(np.minimum(elapsed / _SMOOTHING_SECONDS, 1), 1 / (shown.sightings + 1))
    shown.place_evidence += (located.place_evidence - shown.place_evidence) * gains
    limbs = _FOR_LIMBS * (shown.seen[:, LIMB_JOINTS].mean(1) - _USUAL_LIMBS)
    limbs = np.maximum(limbs, limbs * shown.exposed**2)  # those that someone else covers are not missing
    shown.limb_evidence += (limbs - shown.limb_evidence) * gains
    rays = unit(located.offsets)
    across = velocities - rays * (velocities * rays).sum(1, keepdims=True)  # the range is too noisy to count
    shown.travel += across * np.minimum(elapsed, 1)[:, None]


def decide(state: ExistenceState, image_side: float) -> None:
    """Sets `log_odds` and `is_real`."""
    from_looks = (state.look_evidence * state.look_counts / (state.look_counts + 1)).sum(1)
    moved = np.minimum(length(state.travel) / _MOTION_METRES, 1) ** 2
    # Someone small shows the network little, so what else is known of them counts for more.
    smallness = np.interp(boxes.sizes(state.box).max(1) / image_side, _IMAGE_SHARES, (1, 0))
    watched = np.minimum((state.last_seen - state.first_seen) / _STILL_SECONDS, 1)
    from_motion = _FOR_MOTION * moved + _FOR_STILLNESS * (1 - moved) * watched * smallness
    from_limbs = np.minimum(state.limb_evidence, _LIMBS_PER_SIGHTING * state.sightings) * smallness
    log_odds = from_looks + from_motion + from_limbs + state.place_evidence
    # Networks are unsure of people who are down or at the lens, which makes them no less real than they were before.
    is_hard_to_see = state.is_down | state.held
    state.easy_log_odds = np.where(is_hard_to_see, state.easy_log_odds, log_odds)
    state.log_odds = np.maximum(log_odds, state.easy_log_odds)

    needed = _NEEDED_IF_SMALL * smallness
    if not state.is_real.all():
        others = state.box[state.is_real & (state.time_since_seen < _MISSED_SECONDS)]
        iou = boxes.overlaps(state.box, others).max(1, initial=0)
        crowded = _NEEDED_BEHIND * (1 - state.exposed) ** 3 + np.interp(iou, _DOUBLE_IOUS, (0, _NEEDED_IF_DOUBLE))
        needed += ~state.is_real * crowded
    needed -= _HYSTERESIS * state.is_real
    state.is_real = state.log_odds > needed


def _scores_by_look(corners: np.ndarray, looks: Looks) -> np.ndarray:
    """(T, K) the best score that each look gave each track, or 0. A sighting belongs to the track that it fits best."""
    scores = np.zeros((len(corners), len(looks.areas)))
    if len(looks.scores):
        iou = boxes.overlaps(corners, looks.boxes)
        np.maximum.at(scores, (iou.argmax(0), looks.found_in), looks.scores * (iou.max(0) > _SAME_IOU))
    return scores
