"""Weighs what one camera says of someone fallen or unseen against what the other cameras see."""

import numpy as np

from hpe_ros.common.geometry import dot, length, unit
from hpe_ros.common.skeleton import SHOULDERS
from hpe_ros.fusion.combining import Gathered
from hpe_ros.fusion.pace import IN_STEP

_FALL_SECONDS = 0.5  # after a camera lost someone, before which another's view may still be from before the fall
_UPRIGHT_CHEST = 0.9  # standard metres above the lowest joint
_LYING_ASPECT = 1.1  # a wider box is of someone lying, also where they lift as sitting
_ELSEWHERE_METRES = 1.0  # less drops someone at the lens because the cameras disagree a little
_ELSEWHERE_SIGMAS = 2.0
_RANGE_SHARE = 0.3  # by which the range of someone half seen, or falling, may be wrong


def known_fallen(gathered: Gathered, poses: np.ndarray) -> np.ndarray:
    """(N,) whom a camera reports as fallen, unless another sees them upright. `poses` (N, 17, 3) are standard."""
    said = gathered.rows.fallen & gathered.shown
    if not said.any():
        return said.any(1)
    chests = poses[:, SHOULDERS, 2].mean(1) - poses[..., 2].min(1)
    upright = (chests > _UPRIGHT_CHEST) & ~_looks_wide(gathered)
    return (said & ~(upright[:, None] & _checked(gathered))).any(1)


def lies(gathered: Gathered, fallen: np.ndarray) -> np.ndarray:
    """(N,) those of the `fallen` whom the cameras don't see sitting up."""
    measured = gathered.measured
    return fallen & (~measured.any(1) | (gathered.rows.lying & measured).any(1) | _looks_wide(gathered))


def refuted(gathered: Gathered, positions: np.ndarray, covariances: np.ndarray, fallen: np.ndarray) -> np.ndarray:
    """(N, V) the cameras that keep someone whom another sees elsewhere, or up again. The arguments are fused."""
    rows = gathered.rows
    doubted = gathered.shown & ~gathered.measured
    if not doubted.any():
        return doubted
    sight_lines = rows.positions - gathered.origins
    rays = unit(sight_lines)
    misses = positions[:, None] - rows.positions - gathered.travel(rows.velocities)
    range_slack = _RANGE_SHARE * length(sight_lines)
    misses -= rays * dot(misses, rays).clip(-range_slack, range_slack)[..., None]
    slack = _ELSEWHERE_METRES + _ELSEWHERE_SIGMAS * np.sqrt(np.trace(covariances, axis1=1, axis2=2))
    elsewhere = length(misses) > slack[:, None]
    return doubted & _checked(gathered) & (elsewhere | (rows.fallen & ~fallen[:, None]))


def _checked(gathered: Gathered) -> np.ndarray:
    """(N, V) whether a camera that reports no fall has seen the person late enough to contradict each camera."""
    rows, ages = gathered.rows, gathered.ages
    newest = np.where(gathered.measured & ~rows.fallen, ages, np.inf).min(1, initial=np.inf)
    return newest[:, None] < ages + np.maximum(rows.unseen_for - _FALL_SECONDS, IN_STEP)


def _looks_wide(gathered: Gathered) -> np.ndarray:
    return ((gathered.rows.aspect_ratios > _LYING_ASPECT) & gathered.measured).any(1)
