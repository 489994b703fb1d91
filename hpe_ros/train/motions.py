"""Draws motions from the mocap, and adds what it lacks: waving, held arms, chairs and lying down."""

import numpy as np
from scipy.spatial.transform import Rotation

from hpe_ros.common.geometry import columns, cross, unit
from hpe_ros.train.mocap import ARMS, CMU_RATE_HZ, HIP_LINE, LEGS, SHOULDER_LINE, SPINE, Mocap
from hpe_ros.train.randomness import Randomness

# The share of sequences that get each change. More makes that pose better, and everyday ones worse.
_BORROWED_ARMS_SHARE = 0.15  # the arms of another clip
_HELD_ARMS_SHARE = 0.2
_WAVING_SHARE = 0.07
_EACH_ARM_SHARE = 0.65  # of those with held or waving arms
_SEATED_SHARE = 0.08
_LYING_SHARE = 0.06
_STILL_SHARE = 0.08

_PLAYBACK_SPEEDS = (0.7, 1.3)
_DIRECTION_SIGMA = 0.04  # radians by which a bone is turned throughout a sequence
_UPRIGHT_COSINE = 0.9  # of the spine's tilt; only upright bodies are seated or laid down

_OTHER_SIDE = [0, 1, 2, 3, 4, 6, 5, 8, 7, 10, 9, 12, 11]
_RIGHT_SIDE = np.array([[1, 1, 1], [1, -1, 1]] * 2, np.float32)


def trunk_axes(directions: np.ndarray, line: int = SHOULDER_LINE) -> np.ndarray:
    """Forward, left and up as columns (..., 3, 3), from directions (..., 13, 3) and the shoulder or hip line."""
    up = directions[..., SPINE, :]
    forward = unit(cross(directions[..., line, :], up))
    return columns(forward, cross(up, forward), up)


class Motions:
    """An endless supply of motions from the clips that the mask `clips` chooses."""

    def __init__(self, mocap: Mocap, clips: np.ndarray) -> None:
        self._mocap = mocap
        self._cumulative = np.cumsum(mocap.frame_weights(clips))

    def draw(self, random: Randomness) -> np.ndarray:
        """Bone directions (B, T, 13, 3) at the batch's times."""
        directions = self._recorded(random)
        upright = directions[:, :, SPINE, 2].min(1, keepdims=True) > _UPRIGHT_COSINE
        donor = self._recorded(random)
        borrowed = donor[:, :, ARMS] @ trunk_axes(donor)
        _graft(directions, ARMS, borrowed, random.chance(_BORROWED_ARMS_SHARE, 1), SHOULDER_LINE)
        _graft(directions, ARMS, _held_arms(random), _some_sides(random, _HELD_ARMS_SHARE), SHOULDER_LINE)
        _graft(directions, ARMS, _waving_arms(random), _some_sides(random, _WAVING_SHARE), SHOULDER_LINE)
        _graft(directions, LEGS, _seated_legs(random), upright[..., None] & random.chance(_SEATED_SHARE, 1), HIP_LINE)
        _lay_down(directions, np.flatnonzero(upright & random.chance(_LYING_SHARE)), random)
        mirrored = np.flatnonzero(random.chance(0.5))
        directions[mirrored] = directions[mirrored][:, :, _OTHER_SIDE] * np.array([1, -1, 1], np.float32)
        directions[mirrored, :, SHOULDER_LINE : HIP_LINE + 1] *= -1
        return unit(directions + _DIRECTION_SIGMA * random.normal(directions.shape[2], 3))

    def _recorded(self, random: Randomness) -> np.ndarray:
        mocap = self._mocap
        middles = np.searchsorted(self._cumulative, random.rng.random(random.count) * self._cumulative[-1])
        clips = np.searchsorted(mocap.starts, middles, side="right") - 1
        pace = np.where(random.chance(_STILL_SHARE), 0.0, random.uniform(*_PLAYBACK_SPEEDS)) * CMU_RATE_HZ
        offsets = (random.times - random.times[:, -1:] / 2) * pace
        first = (middles - mocap.starts[clips])[:, None] + offsets[:, :1]
        room = np.maximum(mocap.lengths[clips, None] - 1 - 2 * offsets[:, -1:], 0)
        frames = np.clip(first, 0, room) + offsets - offsets[:, :1]
        return unit(mocap.resample(mocap.directions, clips, frames))


def _graft(directions: np.ndarray, limbs: slice, local: np.ndarray, chosen: np.ndarray, line: int) -> None:
    """Replaces the chosen limbs by `local`, which is in the trunk's frame."""
    placed = local @ trunk_axes(directions, line).swapaxes(-1, -2)
    directions[:, :, limbs] = np.where(chosen[..., None], placed, directions[:, :, limbs])


def _some_sides(random: Randomness, probability: float) -> np.ndarray:
    return np.tile(random.chance(probability, 1) & random.chance(_EACH_ARM_SHARE, 2), 2)


def _limbs(random: Randomness, upper: tuple, lower: tuple, scatter: tuple[float, float]) -> np.ndarray:
    """Both limbs near these directions of the left one's bones, in the trunk's frame."""
    typical = np.array([upper, upper, lower, lower], np.float32)
    alike = random.normal(2, 3).repeat(2, 2) * 0.8 + random.normal(4, 3) * 0.6
    varied = (alike + 0.2 * random.drift(0.5, 3, 4, 3)) * np.repeat(np.array(scatter, np.float32), 2)[:, None]
    return (typical + varied) * _RIGHT_SIDE


def _held_arms(random: Randomness) -> np.ndarray:
    """Carrying, talking, using a phone, or with arms crossed."""
    return unit(_limbs(random, (0.15, 0.15, -1), (0.7, -0.4, 0), (0.18, 0.5)))


def _waving_arms(random: Randomness) -> np.ndarray:
    arms = _limbs(random, (0.5, 0.7, 0), (0.3, 0.1, 1), (0.45, 0.25))
    phase = 2 * np.pi * (random.times * random.uniform(0.8, 3) + random.uniform(0, 1))
    swing = np.sin(phase) * random.uniform(0, 0.7)
    arms[..., 1] += swing[..., None] * np.array([0.3, -0.3, 1, -1], np.float32)
    return unit(arms)


def _seated_legs(random: Randomness) -> np.ndarray:
    return unit(_limbs(random, (1, 0.15, -0.2), (0.1, -0.05, -1), (0.15, 0.3)))


def _lay_down(directions: np.ndarray, chosen: np.ndarray, random: Randomness) -> None:
    if len(chosen):
        angles = np.concatenate([random.uniform(0, 360), random.uniform(70, 100)], 1)[chosen]
        turn = Rotation.from_euler("zy", angles, degrees=True).as_matrix().astype(np.float32)
        directions[chosen] = directions[chosen] @ turn.swapaxes(1, 2)[:, None]
