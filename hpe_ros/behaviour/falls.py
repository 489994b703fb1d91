"""A fall is a fast descent that ends on the floor. Sitting or lying down ends there too, but slowly.

The descent is found by a CUSUM test (Page, 1954) on the chest's height. Lengths are those of a standard body.
"""

from dataclasses import dataclass

import numpy as np

from hpe_ros.behaviour.measures import Measures
from hpe_ros.behaviour.rules import Ramp, Rule, RuleSet
from hpe_ros.common.filters import LONGEST_INTERVAL, low_pass_gain
from hpe_ros.common.geometry import dot, unit
from hpe_ros.common.records import Column, Records
from hpe_ros.common.skeleton import ANKLES, HIPS, SHOULDERS, midpoint
from hpe_ros.stages import Bodies, Motion, Tracks

LOWEST_RATE = 3.0  # Hz: below it, falls are no longer found reliably

_CONTROLLED_SPEED = 0.35  # m/s downward; lower finds slower falls, and takes more lying down for one
_SINKING = 0.1  # metres of excess descent, from which someone may be falling
_WALKING_SPEED = 1.0  # m/s; a range that changes faster is an error of the lifter
_CHAIR_CHEST = 0.72  # metres: a descent that starts lower, from sitting on the floor, is no fall
_PAUSE_SECONDS = 1.0  # someone who rests this long on the way down is in control
_LOST_WHILE_DROPPING_SECONDS = 0.3  # the most that the rest of such a descent is taken to have lasted
_CHEST_SECONDS = 0.06  # of smoothing on the chest's place
_DROP_SECONDS = 3.0  # in which a drop is forgotten,
_DROP_SECONDS_WHEN_DOWN = 30.0  # and during or after a fall
_DEEPEST_DROP = 1.2  # metres, from standing to the floor: getting up undoes no more, after a fall from a height
# Someone who vanishes has fallen after this long, if they had dropped this far, to a chest this low.
_VANISHED_SECONDS, _VANISHED_DROP, _CRUMPLED_CHEST = 0.6, 0.75, 1.1
_FALLING_SECONDS, _RISING_SECONDS = 0.2, 0.4  # of smoothing on the confidence
_ON, _OFF = 0.6, 0.25  # the confidences at which a fall starts and ends
_LEAST_CONFIDENCE = 0.01


class FallState(Records):
    chest = Column(float, 3)  # lightly smoothed
    excess = Column(float)  # the CUSUM: how far the chest is below where a controlled descent would have brought it
    plunge = Column(float)  # the most that the excess has been, while that is recent
    plunge_age = Column(float)
    drop = Column(float)  # how far the chest is below where it lately was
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
    uprightness: np.ndarray
    chest_height: np.ndarray
    sure_chest_height: np.ndarray  # 0 unless both ankles show
    aspect_ratio: np.ndarray  # of the box; 0 unless a hip shows


_SUDDEN = Rule(Ramp("plunge", 0.12, 0.2), Ramp("drop", 0.3, 0.45))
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
_RULES = RuleSet(_FallMeasures, _SUDDEN, _LYING, _LOW_AND_WIDE, _ALL_THE_WAY_DOWN, _UP_AGAIN)


def update_falls(state: FallState, tracks: Tracks, measures: Measures, bodies: Bodies, motion: Motion) -> None:
    """For the N people who are seen."""
    _follow_descent(state, tracks.intervals, _sinking(state, tracks, bodies, motion), measures.chest_height)
    if state.is_down.any() or state.fall_confidence.any():
        _judge(state, tracks, measures)


def judge_vanished(state: FallState, tracks: Tracks, bodies: Bodies, motion: Motion) -> None:
    """Someone who crumples most of the way to the floor and is not seen again has fallen. A jumper stays tall.

    Someone who ducked out of view is not judged, since nothing could show later that they have left.
    """
    vanished = (tracks.unseen_for > _VANISHED_SECONDS) & motion.expected_in_view & ~state.fallen
    vanished &= (state.excess > 2 * _SINKING) & (state.drop > _VANISHED_DROP)
    if vanished.any():
        heights = bodies.joints @ motion.scene.up
        vanished &= heights[:, SHOULDERS].mean(1) - heights.min(1) < _CRUMPLED_CHEST
        state.fallen[vanished] = True
        state.fall_confidence[vanished] = _ON


def _sinking(state: FallState, tracks: Tracks, bodies: Bodies, motion: Motion) -> np.ndarray:
    """(N,) how far each chest has sunk since the last sighting."""
    shown, scene = slice(tracks.count), motion.scene
    scales = motion.sizes.scales[shown]
    chest = motion.positions[shown] + midpoint(bodies.joints[shown], SHOULDERS) * scales[:, None]
    gains = np.where(tracks.is_new, 1, low_pass_gain(tracks.intervals, _CHEST_SECONDS))
    moved = (chest - state.chest) * gains[:, None]
    state.chest += moved
    # Only steps are measured along up, so that a new estimate of up moves nobody.
    # A crumpling body looks smaller, and so further off. Range that changes faster than anyone walks is left out.
    ray = unit(chest - scene.camera.translation)
    away, walkable = dot(moved, ray), _WALKING_SPEED * tracks.intervals
    too_fast = away - away.clip(-walkable, walkable)
    return ~tracks.is_new * (too_fast * (ray @ scene.up) - moved @ scene.up) / scales


def _follow_descent(state: FallState, intervals: np.ndarray, sunk: np.ndarray, chest_heights: np.ndarray) -> None:
    # Someone who was lost while dropping went on dropping. Anyone else may have taken their time.
    taken = np.where(state.excess > _SINKING / 2, np.minimum(intervals, _LOST_WHILE_DROPPING_SECONDS), intervals)
    state.excess = np.maximum(state.excess + sunk - _CONTROLLED_SPEED * taken, 0) * state.could_fall
    state.could_fall = (chest_heights > _CHAIR_CHEST) | (state.excess > 0)
    state.plunge_age = (state.plunge_age + np.minimum(intervals, LONGEST_INTERVAL)) * (state.excess < _SINKING)
    state.plunge = np.maximum(state.excess, state.plunge * (state.plunge_age < _PAUSE_SECONDS))
    memory = np.where(state.is_down, _DROP_SECONDS_WHEN_DOWN, _DROP_SECONDS)
    state.drop = (state.drop + sunk).clip(0, _DEEPEST_DROP) * np.exp(-np.minimum(intervals, 1) / memory)


def _judge(state: FallState, tracks: Tracks, measures: Measures) -> None:
    holds = _RULES.for_the_body(
        _FallMeasures(
            plunge=state.plunge,
            drop=state.drop,
            uprightness=measures.uprightness,
            chest_height=measures.chest_height,
            sure_chest_height=measures.chest_height * tracks.seen[:, ANKLES].all(1),
            aspect_ratio=tracks.aspect_ratios * tracks.seen[:, HIPS].any(1),
        )
    )
    on_the_floor = np.max([holds[_LYING], holds[_LOW_AND_WIDE], holds[_ALL_THE_WAY_DOWN]], 0)
    evidence = np.where(state.fallen, 1 - holds[_UP_AGAIN], np.minimum(holds[_SUDDEN], on_the_floor))
    seconds = np.where(state.fallen, _RISING_SECONDS, _FALLING_SECONDS)
    gains = low_pass_gain(np.minimum(tracks.intervals, LONGEST_INTERVAL), seconds)
    confidence = state.fall_confidence + (evidence - state.fall_confidence) * gains
    state.fall_confidence = confidence * (confidence > _LEAST_CONFIDENCE)
    state.fallen = confidence > np.where(state.fallen, _OFF, _ON)
