"""A fall is a fast descent that ends on the floor. Sitting or lying down ends there too, but slowly.

The descent is found by a CUSUM test (Page, 1954) on the chest's height, measured in two ways. Its height in the room
lags, and errs with the range. Its height above the body's lowest joint does neither, but also shrinks when the legs are
drawn up. So either may show that a descent is fast, and the first must show that it is real.

Lengths are those of a standard body.
"""

from dataclasses import dataclass

import numpy as np

from hpe_ros.behaviour.measures import Measures
from hpe_ros.behaviour.rules import Ramp, Rule, RuleSet
from hpe_ros.common.filters import low_pass_gain
from hpe_ros.common.geometry import dot, unit
from hpe_ros.common.records import Column, Records
from hpe_ros.common.skeleton import ANKLES, SHOULDERS, midpoint
from hpe_ros.stages import Bodies, Motion, Tracks

LOWEST_RATE = 3.0  # Hz: below it, falls are no longer found reliably

_CONTROLLED_SPEED = 0.45  # m/s downward; lower finds slower falls, and takes more lying down for one
_SINKING = 0.1  # metres of excess descent, from which someone may be falling
_WALKING_SPEED = 1.0  # m/s; a range that changes faster is an error of the lifter
_CHAIR_CHEST = 0.72  # metres: a descent that starts lower, from sitting on the floor, is no fall
_PAUSE_SECONDS = 1.2  # someone who rests this long on the way down is in control,
_SEATED_PAUSE_SECONDS = 0.4  # or this long at the height of a chair
_SEATED_UPRIGHTNESS = 0.8  # a cosine
_SEATED_DROP = 0.65  # metres; sitting down on a chair lowers the chest by less
_STANDING_ASPECT = 0.45  # in a narrower outline, a body that folds is only the lifter's guess at hidden legs
_LONGEST_STEP_SECONDS = 1 / LOWEST_RATE  # the most that one sighting counts for
_LOST_WHILE_DROPPING_SECONDS = 0.35  # the most that the rest of such a descent is taken to have lasted
_LOST_SECONDS = 1.0  # or a descent that was not seen at all: detectors lose people in the poses of a fall
_CHEST_SECONDS = 0.06  # of smoothing on the chest's place
_DROP_SECONDS = 3.0  # in which a drop is forgotten,
_DROP_SECONDS_WHEN_DOWN = 30.0  # and during or after a fall
_HIP_DROP_SECONDS = 0.5  # in which the hips' drop is forgotten, so that sitting down counts for no later fall
_DEEPEST_DROP = 1.2  # metres, from standing to the floor: getting up undoes no more, after a fall from a height
# Someone who vanishes has fallen after this long, if they had dropped this far, to a chest this low.
_VANISHED_SECONDS, _VANISHED_DROP, _CRUMPLED_CHEST = 0.6, 0.75, 1.1
_CONFIDENCE_SECONDS = 0.4  # of smoothing; shorter alarms sooner, and also at a roll or a somersault
_ON, _OFF = 0.6, 0.25  # the confidences at which a fall starts and ends
_LEAST_CONFIDENCE = 0.01


class FallState(Records):
    chest = Column(float, 3)  # lightly smoothed, like the next two
    hips = Column(float, 3)
    chest_height = Column(float)  # above the body's lowest joint
    # The two CUSUMs: how far the chest is below where a controlled descent would have brought it.
    excesses = Column(float, 2)
    plunge = Column(float)  # the most that the excess has been, while that is recent
    plunge_age = Column(float)
    drop = Column(float)  # how far the chest is below where it lately was
    hip_drop = Column(float)
    start_height = Column(float)  # the chest's, before the descent
    could_fall = Column(bool)
    fall_confidence = Column(float)
    fallen = Column(bool)

    @property
    def is_down(self) -> np.ndarray:
        """Fallen, or perhaps falling."""
        return self.fallen | (self.plunge > _SINKING)


@dataclass(frozen=True)
class _FallMeasures:
    plunge: np.ndarray
    drop: np.ndarray
    hip_drop: np.ndarray
    start_height: np.ndarray
    uprightness: np.ndarray
    chest_height: np.ndarray
    sure_chest_height: np.ndarray  # 0 unless both ankles show
    aspect_ratio: np.ndarray  # of the box; 0 unless a hip shows


_DROPPED = Rule(Ramp("drop", 0.25, 0.4))
_FROM_STANDING = Rule(Ramp("plunge", 0.18, 0.3), Ramp("start_height", 1.0, 1.1))
# A shorter way down leaves less excess. But the hips of someone who reclines on a sofa stay where they are.
_OFF_A_SEAT = Rule(Ramp("plunge", 0.08, 0.16), Ramp("start_height", 1.2, 1.1), Ramp("hip_drop", 0.1, 0.2))
_LYING = Rule(Ramp("uprightness", 0.7, 0.5), Ramp("chest_height", 0.6, 0.45))
# Lying along the line of sight lifts as sitting, but the outline is low and wide.
_LOW_AND_WIDE = Rule(Ramp("aspect_ratio", 1.15, 1.45), Ramp("sure_chest_height", 0.6, 0.5))
_ALL_THE_WAY_DOWN = Rule(Ramp("aspect_ratio", 0.95, 1.25), Ramp("drop", 0.75, 0.9))
_UP_AGAIN = Rule(
    Ramp("uprightness", 0.6, 0.8),
    Ramp("chest_height", 0.75, 0.95),
    Ramp("drop", 0.55, 0.4),
    Ramp("aspect_ratio", 1.1, 0.9),
)
_RULES = RuleSet(
    _FallMeasures, _DROPPED, _FROM_STANDING, _OFF_A_SEAT, _LYING, _LOW_AND_WIDE, _ALL_THE_WAY_DOWN, _UP_AGAIN
)


def update_falls(state: FallState, tracks: Tracks, measures: Measures, bodies: Bodies, motion: Motion) -> None:
    """For the N people who are seen."""
    shown = slice(tracks.count)
    hips, scales = motion.positions[shown], motion.sizes.scales[shown]
    chest = hips + midpoint(bodies.joints[shown], SHOULDERS) * scales[:, None]
    gains = np.where(tracks.is_new, 1, low_pass_gain(tracks.intervals, _CHEST_SECONDS))
    chest_sunk = _sinking(state.chest, chest, gains, tracks, motion)
    hips_sunk = _sinking(state.hips, hips, gains, tracks, motion)
    folded = (state.chest_height - measures.chest_height) * gains
    state.chest_height -= folded
    folded = np.where(measures.aspect_ratio > _STANDING_ASPECT, folded, np.minimum(folded, 0)) * ~tracks.is_new
    _follow_speed(state, tracks.intervals, np.stack([chest_sunk, folded], 1), measures)
    _follow_depth(state, tracks.intervals, chest_sunk, hips_sunk)
    if state.is_down.any() or state.fall_confidence.any():
        _judge(state, tracks, measures)


def judge_vanished(state: FallState, tracks: Tracks, bodies: Bodies, motion: Motion) -> None:
    """Someone who crumples most of the way to the floor and is not seen again has fallen. A jumper stays tall.

    Someone who ducked out of view is not judged, since nothing could show later that they have left.
    """
    vanished = (tracks.unseen_for > _VANISHED_SECONDS) & motion.expected_in_view & ~state.fallen
    crumpled = (state.excesses.max(1) > 2 * _SINKING) & (state.drop > _VANISHED_DROP)
    vanished &= crumpled | (state.fall_confidence > _OFF)
    if vanished.any():
        heights = bodies.joints @ motion.scene.up
        vanished &= heights[:, SHOULDERS].mean(1) - heights.min(1) < _CRUMPLED_CHEST
        state.fallen[vanished] = True
        state.fall_confidence[vanished] = _ON


def _sinking(smoothed: np.ndarray, points: np.ndarray, gains: np.ndarray, tracks: Tracks, motion: Motion) -> np.ndarray:
    """(N,) how far `points` (N, 3) have sunk since the last sighting. Moves `smoothed` toward them, in place."""
    scene = motion.scene
    moved = (points - smoothed) * gains[:, None]
    smoothed += moved
    # Only steps are measured along up, so that a new estimate of up moves nobody.
    # A crumpling body looks smaller, and so further off. Range that changes faster than anyone walks is left out.
    ray = unit(points - scene.camera.translation)
    away, walkable = dot(moved, ray), _WALKING_SPEED * tracks.intervals
    too_fast = away - away.clip(-walkable, walkable)
    return ~tracks.is_new * (too_fast * (ray @ scene.up) - moved @ scene.up) / motion.sizes.scales[: tracks.count]


def _follow_speed(state: FallState, intervals: np.ndarray, sunk: np.ndarray, measures: Measures) -> None:
    """`sunk` (N, 2) is the chest's descent in the room, and toward the body's lowest joint."""
    # Someone who was lost while dropping went on dropping.
    was_dropping = state.excesses.max(1) > _SINKING / 2
    taken = np.minimum(intervals, np.where(was_dropping, _LOST_WHILE_DROPPING_SECONDS, _LOST_SECONDS))
    state.excesses = np.maximum(state.excesses + sunk - _CONTROLLED_SPEED * taken[:, None], 0)
    state.excesses *= state.could_fall[:, None]
    is_high = measures.chest_height > _CHAIR_CHEST
    state.could_fall = is_high | state.excesses.any(1)

    excess, steps = state.excesses.max(1), np.minimum(intervals, _LONGEST_STEP_SECONDS)
    is_seated = is_high & (measures.uprightness > _SEATED_UPRIGHTNESS) & (state.drop < _SEATED_DROP)
    is_resting = (excess < _SINKING) & (state.fall_confidence < _OFF)
    state.plunge_age = (state.plunge_age + steps) * is_resting
    is_recent = state.plunge_age < np.where(is_seated, _SEATED_PAUSE_SECONDS, _PAUSE_SECONDS)
    state.plunge = np.maximum(excess, state.plunge * is_recent)


def _follow_depth(state: FallState, intervals: np.ndarray, chest_sunk: np.ndarray, hips_sunk: np.ndarray) -> None:
    down, steps = state.is_down, np.minimum(intervals, 1)
    kept = np.exp(-steps / np.where(down, _DROP_SECONDS_WHEN_DOWN, _DROP_SECONDS))
    state.drop = (state.drop + chest_sunk).clip(0, _DEEPEST_DROP) * kept
    kept = np.exp(-steps / np.where(down, _DROP_SECONDS_WHEN_DOWN, _HIP_DROP_SECONDS))
    state.hip_drop = (state.hip_drop + hips_sunk).clip(0, _DEEPEST_DROP) * kept
    lowered = state.start_height - _CONTROLLED_SPEED * np.minimum(intervals, _LONGEST_STEP_SECONDS) * ~down
    state.start_height = np.maximum(lowered, state.chest_height)


def _judge(state: FallState, tracks: Tracks, measures: Measures) -> None:
    holds = _RULES.for_the_body(
        _FallMeasures(
            plunge=state.plunge,
            drop=state.drop,
            hip_drop=state.hip_drop,
            start_height=state.start_height,
            uprightness=measures.uprightness,
            chest_height=measures.chest_height,
            sure_chest_height=measures.chest_height * tracks.seen[:, ANKLES].all(1),
            aspect_ratio=measures.aspect_ratio,
        )
    )
    on_the_floor = np.max([holds[_LYING], holds[_LOW_AND_WIDE], holds[_ALL_THE_WAY_DOWN]], 0)
    fell = np.min([holds[_DROPPED], np.maximum(holds[_FROM_STANDING], holds[_OFF_A_SEAT]), on_the_floor], 0)
    evidence = np.where(state.fallen, 1 - holds[_UP_AGAIN], fell)
    gains = low_pass_gain(np.minimum(tracks.intervals, _LONGEST_STEP_SECONDS), _CONFIDENCE_SECONDS)
    confidence = state.fall_confidence + (evidence - state.fall_confidence) * gains
    state.fall_confidence = confidence * (confidence > _LEAST_CONFIDENCE)
    state.fallen = confidence > np.where(state.fallen, _OFF, _ON)
