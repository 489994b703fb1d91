"""The close-ups that a frame would like to have: how large each is, and how late. A lateness of 1 is just due."""

from typing import NamedTuple

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect import crops
from hpe_ros.detect.candidates import Candidates
from hpe_ros.detect.carrying import FAR_PERIOD, NEAR_PERIOD, PRESSING, Carried
from hpe_ros.detect.mosaic import Look
from hpe_ros.focus import Focus

_NEAREST_COUNT, _CROWD_COUNT = 3, 24  # so many people may have the largest close-up, and the middle one
_LIMB_ROOM = (0.05, 0.04)  # more margin for the nearest, across and down, as shares of their size
_FILLED_SHARE = 0.62  # of a close-up's height that its person is sure to take
_SAME_PLACE = 0.7  # of the smaller box
_JUST_LOST_FRAMES = 2.5  # for which a look at someone lost is pressing,
_LOST_LATENESS = 1.2  # and its lateness afterwards
_CANDIDATE_LATENESS = 1.0
_LATENESS_PER_SCORE = 2  # so that a surer candidate goes first


class Wishes(NamedTuple):
    """First of carried people, then of lost ones, then of candidates."""

    looks: list[Look | None]
    lateness: np.ndarray
    pixels_a_second: float  # that the carried people need in the long run
    turned_looks: list[Look]  # at people who lean or lie, which the frame must have


def wishes_for(
    carried: Carried, candidates: Candidates, focus: Focus, size: tuple[int, int], noticed_height: float
) -> Wishes:
    """For a frame after the first, of an image of this width and height."""
    elapsed = focus.elapsed
    assert elapsed is not None
    lost = focus.is_due.copy()
    lost[carried.track] = False
    looks = _close_ups(carried, lost, candidates, focus, size, noticed_height)

    sizes = np.array([look.size if look else (0, 0) for look in looks[: len(carried)]]).reshape(-1, 2)
    periods = np.where(sizes.max(1) > crops.STREAM_SIZES[1] + 1, NEAR_PERIOD, FAR_PERIOD)
    pixels_a_second = float((sizes.prod(1) / np.maximum(periods, elapsed)).sum())
    carried_lateness = carried.lateness(periods, focus, elapsed)
    turned_looks = []
    if len(focus.turns):
        # Someone who leans or lies is looked at both ways at once, since either may be the better.
        whose = boxes.overlap_by(focus.turned_boxes, carried.box, _SAME_PLACE)
        wanted = ~(whose & (carried_lateness < 1)).any(1)
        carried_lateness[whose[wanted].any(0)] += PRESSING
        turned_looks = crops.turned_close_ups(focus.turned_boxes[wanted], focus.turns[wanted], size)
    lost_lateness = np.where(focus.unseen_for[lost] < _JUST_LOST_FRAMES * elapsed, PRESSING, _LOST_LATENESS)
    candidate_lateness = _CANDIDATE_LATENESS + _LATENESS_PER_SCORE * candidates.scores
    lateness = np.concatenate([carried_lateness, lost_lateness, candidate_lateness])
    return Wishes(looks, lateness, pixels_a_second, turned_looks)


def _close_ups(
    carried: Carried,
    lost: np.ndarray,
    candidates: Candidates,
    focus: Focus,
    size: tuple[int, int],
    noticed_height: float,
) -> list[Look | None]:
    corners = np.concatenate([carried.box, focus.boxes[lost], candidates.boxes])
    heights = boxes.sizes(corners).max(1)
    people = len(corners) - len(candidates.boxes)
    ranks = (-heights[:people]).argsort().argsort()
    # The flow has placed those whom it follows, though a limb may have swung out unnoticed.
    limb_room = (heights[:people] * (ranks < _NEAREST_COUNT))[: len(carried), None] * _LIMB_ROOM
    carried_sigmas = np.where(carried.is_followed[:, None], limb_room, focus.sigmas[carried.track])
    sigmas = np.concatenate([carried_sigmas, focus.sigmas[lost], heights[people:, None] * crops.UNSURE_SIGMAS])

    small, middle, large = crops.STREAM_SIZES
    largest = np.where(ranks < _NEAREST_COUNT, large, np.where(ranks < _CROWD_COUNT, middle, small))
    # The smallest close-up often leaves the network unsure of someone new, and the largest costs too much.
    largest = np.concatenate([largest, np.full(len(candidates.boxes), middle)])
    smallest = np.where(np.arange(len(corners)) < people, noticed_height / _FILLED_SHARE, middle)
    turns = focus.turns_at(boxes.centres(corners))
    return crops.close_ups(corners, sigmas, turns, size, crops.STREAM_SIZES, smallest, largest)
