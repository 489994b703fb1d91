"""The points that stand for people in a costmap: discs just above the floor, and a column as tall as each person."""

import numpy as np

from hpe_ros.behaviour.path import TIMES
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import length, level_basis, level_part
from hpe_ros.people import People, RangeSource

POINT_HEIGHT = 0.3  # metres above the floor: inside the band that the collision monitor's sample settings watch
_BODY_RADIUS = 0.28  # metres, for the standard height
_SMALLEST_SCALE = 0.8  # a child gets no smaller a disc than this
_MOST_SIGMA = 0.5  # metres that the position's sigma adds, each way
_STEP = 0.35  # metres between discs along a line
_MOST_PATH_DISCS = 31
_COLUMN_HEIGHTS = (0.45, 0.7, 0.95)  # as shares of the body's top
_COLUMN_WIDTH = 0.8  # as a share of a disc's
_CROWN = 0.1  # metres above the highest joint
_SMALLEST_WALKER = 0.8  # metres tall
_CAUTION_METRES = 3.0  # from the robot, within which someone of unknown size is covered as a child too
_ASSUMED_SIZE_SIGMA = 0.04  # as a ratio; a height that is surer has been measured before
_MOST_NEARER_DISCS = 24


def _ring(count: int) -> np.ndarray:
    angles = np.arange(count) * 2 * np.pi / count
    return np.stack([np.cos(angles), np.sin(angles), np.zeros(count)], 1)


_DISC = np.concatenate([np.zeros((1, 3)), _ring(6) / 3, _ring(12) * 2 / 3, _ring(24)])
_COLUMN = _COLUMN_WIDTH * _ring(8)


def obstacle_points(people: People, horizon: float) -> np.ndarray:
    """(P, 3). Discs cover the body, one sigma, `horizon` seconds of the path, and any nearer reading."""
    if not len(people):
        return np.zeros((0, 3))
    up, basis = people.scene.up, level_basis(people.scene.up)
    radii = _BODY_RADIUS * np.maximum(people.heights / sk.STANDARD_HEIGHT, _SMALLEST_SCALE)[:, None, None, None]
    places = np.concatenate([_body_places(people, basis), _path_places(people, horizon)], 1)
    places += ((people.footprints @ up)[:, None] - places @ up)[..., None] * up
    places = _on_the_floor(people, places)
    discs = (places + POINT_HEIGHT * up)[:, :, None] + radii * (_DISC @ basis.T)

    under_hips = places[:, 0]
    tops = np.maximum((people.joints @ up).max(1) + _CROWN - under_hips @ up, POINT_HEIGHT)
    levels = under_hips[:, None] + (tops[:, None] * _COLUMN_HEIGHTS)[..., None] * up
    columns = levels[:, :, None] + radii * (_COLUMN @ basis.T)

    nearer = _on_the_floor(people, _nearer_readings(people)) + POINT_HEIGHT * up
    nearer_discs = nearer[:, None] + _SMALLEST_SCALE * _BODY_RADIUS * (_DISC @ basis.T)
    return np.concatenate([part.reshape(-1, 3) for part in (discs, columns, nearer_discs)])


def _on_the_floor(people: People, feet: np.ndarray) -> np.ndarray:
    """Where the floor is known, every disc goes by it: a wrong size must not lift one out of the band."""
    floor = people.scene.floor
    if floor is None:
        return feet
    heights = (feet - floor.translation) @ floor.rotation[:, 2]
    return feet - heights[..., None] * people.scene.up


def _body_places(people: People, basis: np.ndarray) -> np.ndarray:
    """(N, 6, 3): the mid-hip, one sigma either way along its least sure level axis, the head, knees and ankles."""
    level = basis[:, :2]
    variances, axes = np.linalg.eigh(level.T @ people.covariances @ level)
    sigmas = axes[..., 1] @ level.T * np.minimum(np.sqrt(abs(variances[:, 1:])), _MOST_SIGMA)
    hips = people.positions
    parts = [sk.midpoint(people.joints, pair) for pair in (sk.EARS, sk.KNEES, sk.ANKLES)]
    return np.stack([hips, hips + sigmas, hips - sigmas, *parts], 1)


def _path_places(people: People, horizon: float) -> np.ndarray:
    """(N, K, 3), close enough together for the fastest person."""
    reach = length(people.velocities).max() * horizon
    times = np.linspace(0, horizon, min(int(reach / _STEP) + 1, _MOST_PATH_DISCS) + 1)[1:]
    blend = np.stack([np.interp(times, [0, *TIMES], row) for row in np.eye(len(TIMES) + 1)], 1)
    return blend @ np.concatenate([people.positions[:, None], people.paths], 1)


def _nearer_readings(people: People) -> np.ndarray:
    """(K, 3) where the feet would be, along each ray, of every smaller body that would look the same."""
    scene = people.scene
    assumed = people.range_sources == RangeSource.SIZE.value
    assumed &= people.height_sigmas > _ASSUMED_SIZE_SIGMA * people.heights
    cameras, feet = people.viewpoints[assumed], people.footprints[assumed]
    nearest = cameras + (feet - cameras) * np.minimum(_SMALLEST_WALKER / people.heights[assumed], 1)[:, None]
    lines = [np.zeros((0, 3))]
    for row in np.flatnonzero(length(level_part(nearest - scene.robot, scene.up)) < _CAUTION_METRES):
        count = min(int(length(feet[row] - nearest[row]) / _STEP) + 1, _MOST_NEARER_DISCS)
        lines.append(np.linspace(nearest[row], feet[row], count, endpoint=False))
    return np.concatenate(lines)
