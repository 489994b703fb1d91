"""The floor's estimator alone, on exact standard bodies."""

import numpy as np
import pytest

from hpe_ros.common.geometry import Pose
from hpe_ros.lift.floor import Floor, FloorPrior, FloorState
from hpe_ros.lift.stature import Stature
from hpe_ros.stages import Lifted, Tracks
from support.simulation import body

CAMERA = np.array([0, 0, 1.5])
PRIORS = (FloorPrior(0.88, (0.04, 0.012, 0.012)), FloorPrior(0.12, (0.1, 0.05, 0.05)))


def measured(scene, heights, seconds=4.0):
    """The floor, and the people's heights with their sigmas."""
    count, floor = len(heights), Floor(PRIORS)
    state, seen = FloorState.zeros(count), np.ones((count, 17), bool)
    prior = Stature(np.ones(count), np.full(count, 0.055**2))
    for time in np.arange(0, seconds, 0.1):
        zeros = np.zeros(count)
        tracks = Tracks(np.arange(count), zeros, zeros + 0.1, np.full(count, time == 0), zeros + time, seen, zeros)
        joints = (np.array(scene(time)) - CAMERA) * (1.72 / np.array(heights))[:, None, None]
        lifted = Lifted(joints, np.zeros((count, 3)), np.full((count, 17), 0.05), zeros + 0.03, zeros + 0.01)
        found = floor.measure(time, Pose.identity(), CAMERA, state, tracks, lifted, seen, prior, np.ones(count, bool))
    return floor, 1.72 / found.inverse_scales, 1.72 * np.sqrt(found.variances) / found.inverse_scales**2


@pytest.mark.parametrize("seed", range(5))
def test_a_level_floor_measures_adults_and_a_child_within_their_sigmas(seed):
    rng = np.random.default_rng(seed)
    heights = [*rng.normal(1.72, 0.09, 4), rng.uniform(0.9, 1.25)]
    bodies = [body(rng.uniform(2.5, 4), y, height=height) for y, height in zip(range(-2, 3), heights, strict=True)]
    floor, found, sigmas = measured(lambda _: bodies, heights)
    assert (abs(found - heights) < 2.5 * sigmas).all()
    assert found == pytest.approx(heights, abs=0.1)
    assert abs(floor.plane).max() < 0.03


@pytest.mark.parametrize("slope", [(0.06, 0), (-0.05, 0), (0, 0.05)])
def test_walkers_give_a_floors_slope(slope):
    def scene(time):
        places = [(10 - time, -2), (4 + time, 2), (6, time - 3), (8, 3 - time)]
        return [body(x, y, floor=np.dot(slope, (x, y))) for x, y in places]

    floor, found, _ = measured(scene, [1.72] * 4, 6)
    assert floor.plane[1:] == pytest.approx(slope, abs=0.012)
    assert found == pytest.approx(1.72, abs=0.06)


def test_someone_on_a_platform_keeps_their_size_and_moves_no_floor():
    floor, found, _ = measured(lambda _: [body(4, -1), body(5, 1), body(4.5, 0, floor=0.6)], [1.72] * 3)
    assert found == pytest.approx(1.72, abs=0.05)
    assert abs(floor.plane).max() < 0.01
