"""Who is still reported while unseen: those whom something hides, and not those whose place is plainly empty."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import length
from hpe_ros.common.images import depth_in_metres
from hpe_ros.common.records import Column
from hpe_ros.frame import Frame
from hpe_ros.stages import Motion
from hpe_ros.track.amodal import in_front
from hpe_ros.track.existence import SURE, ExistenceState

_HIDDEN_BELOW = 0.6  # the exposed share
# Log odds that someone unseen loses in a second: while hidden, and when they are leaving the image or in the air.
_HIDDEN_RATE, _UNPREDICTABLE_RATE = 1.5, 80.0
# And in plain view, at these metres. The network may have missed them, or something unknown may hide them, and near
# the robot it is safer to think so.
_RANGES, _PLAIN_RATES = (3.0, 5.0, 8.0), (_HIDDEN_RATE, 10.0, 40.0)
_FALLING_RATE = 10.0  # at the most, since networks lose people in the poses of a fall
_EDGE_SHARE = 0.01  # of the image's width
_SLIVER_SHAPE = 0.3  # width over height
_LEAP_SPEED = 1.0  # m/s upward
_LEAP_SECONDS = 1.0  # for which a leap may go on
_SAME_PLACE = 0.6  # of the smaller box,
_SAME_SPOT = 0.3  # and metres between two mid-hips
_ALIKE_AREAS = 0.4  # the smaller box over the larger
_HANDOVER_SECONDS = 0.3  # by which a second track of one person may begin before the first ends
_IN_FRONT_METRES = 0.5  # by which depth must be nearer than someone, to hide them
_PROBES = np.array([(0.5, 0.15), (0.35, 0.3), (0.65, 0.3), (0.35, 0.5), (0.65, 0.5)])  # head and trunk, in a box


class CoastingState(ExistenceState):
    unseen_evidence = Column(float)  # log odds, 0 or less, that they are still where they are predicted
    leapt_at = Column(float)  # seconds after the first sighting; 0 for never


def exposure(corners: np.ndarray, in_sight: np.ndarray) -> np.ndarray:
    """(T,) the share of each box (T, 4) that nobody `in_sight` (T,) covers. Whoever's feet are lower is in front."""
    covered = (boxes.shared_areas(corners, corners) * (in_sight & in_front(corners).T)).sum(1)
    return np.asarray(np.maximum(1 - covered / (abs(boxes.areas(corners)) + 1e-9), 0))


def note_sightings(shown: CoastingState, upward_speeds: np.ndarray) -> None:
    shown.unseen_evidence = 0
    shown.leapt_at = np.where(upward_speeds > _LEAP_SPEED, shown.last_seen - shown.first_seen, shown.leapt_at)


def may_coast(state: CoastingState, count: int, motion: Motion, frame: Frame, elapsed: float) -> np.ndarray:
    """For the tracks after the first `count`, which are seen."""
    unseen = state[count:]
    offsets = motion.positions[count:] - frame.viewpoint.translation
    is_plain = (unseen.exposed > _HIDDEN_BELOW) & (frame.image is not None)  # keypoints can't show an empty place
    if frame.depth is not None:
        is_plain &= ~_behind_something(unseen.expected_box, offsets @ frame.viewpoint.rotation[:, 2], frame)
    rates = np.where(is_plain, np.interp(length(offsets), _RANGES, _PLAIN_RATES), _HIDDEN_RATE)
    rates = np.where(unseen.is_down, np.minimum(rates, _FALLING_RATE), rates)

    in_the_air = (unseen.leapt_at > 0) & (unseen.last_seen - unseen.first_seen < unseen.leapt_at + _LEAP_SECONDS)
    is_unpredictable = in_the_air | _are_leaving(unseen, frame.camera.width)
    unseen.unseen_evidence -= elapsed * np.where(is_unpredictable, _UNPREDICTABLE_RATE, rates)
    in_same_spot, were_taken_over = _seen_again(state, count, motion.positions)
    unseen.unseen_evidence[were_taken_over] = -np.inf
    is_likely = unseen.log_odds + unseen.unseen_evidence > SURE
    return is_likely & unseen.confirmed & unseen.in_view & ~in_same_spot


def _are_leaving(unseen: CoastingState, width: int) -> np.ndarray:
    """Those who were last seen at a side of the image, on their way out or mostly out already."""
    at_left, at_right = unseen.box[:, 0] < _EDGE_SHARE * width, unseen.box[:, 2] > (1 - _EDGE_SHARE) * width
    goes_left = boxes.centres(unseen.expected_box)[:, 0] < boxes.centres(unseen.box)[:, 0]
    is_sliver = boxes.aspect_ratios(unseen.box) < _SLIVER_SHAPE
    return np.asarray(np.where(goes_left, at_left, at_right) | (is_sliver & (at_left | at_right)))


def _seen_again(state: CoastingState, count: int, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two tracks in one place are one person. Who is in another's spot, and whose track ended where another began."""
    shown, unseen = state[:count], state[count:]
    areas, seen_areas = boxes.areas(unseen.expected_box)[:, None], boxes.areas(shown.box)
    alike = np.minimum(areas, seen_areas) > _ALIKE_AREAS * np.maximum(areas, seen_areas)
    together = boxes.overlap_by(unseen.expected_box, shown.box, _SAME_PLACE) & alike & shown.is_real
    same_spot = length(positions[count:, None] - positions[:count]) < _SAME_SPOT
    took_over = shown.first_seen > unseen.last_seen[:, None] - _HANDOVER_SECONDS
    return np.asarray((together & same_spot).any(1)), np.asarray((together & took_over).any(1))


def _behind_something(corners: np.ndarray, depths: np.ndarray, frame: Frame) -> np.ndarray:
    """Whether the depth image has something in front of much of each box (N, 4), whose own `depths` are (N,)."""
    assert frame.depth is not None
    pixels = corners[:, None, :2] + _PROBES * boxes.sizes(corners)[:, None]
    shape = np.array(frame.depth.shape[::-1])
    cells = (pixels * shape / (frame.camera.width, frame.camera.height)).clip(0, shape - 1).astype(int)
    readings = depth_in_metres(frame.depth[cells[..., 1], cells[..., 0]])
    return np.asarray(((readings > 0) & (readings < depths[:, None] - _IN_FRONT_METRES)).mean(1) > 1 - _HIDDEN_BELOW)
