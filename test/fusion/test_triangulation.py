"""Triangulation alone, on rays whose noise is known."""

import numpy as np
import pytest

from hpe_ros.common.geometry import length, unit
from hpe_ros.fusion.triangulation import Prior, Rays, triangulate
from support.simulation import body, hips

CAMERAS = np.array([(4, 0, 1.0), (0, 4, 1.5), (-3, -3, 0.5), (3, -3, 2)])
SCALE, SIGMA = 0.9, 0.01


def problem(seed, cameras=4):
    """A short person at the origin, and a prior that is 5 cm off in pose, 20 cm in place and 10% in size."""
    rng = np.random.default_rng(seed)
    pose = body(0, 0, rng.uniform(0, 360), stride=rng.uniform(0, 6))
    pose -= hips(pose)
    origins = np.broadcast_to(CAMERAS[:cameras], (1, 17, cameras, 3))
    directions = unit(SCALE * pose[None, :, None] + rng.normal(0, SIGMA, origins.shape) - origins)
    prior = Prior(
        pose[None] + rng.normal(0, 0.05, (1, 17, 3)),
        np.full((1, 17), 0.05),
        np.array([[*rng.normal(0, 0.2, 3), 1.0]]),
        np.diag([25.0, 25, 25, 100])[None],
    )
    return SCALE * pose, Rays(origins, directions, np.full((1, 17, cameras), SIGMA**-2)), prior


@pytest.mark.parametrize("cameras", [2, 4])
@pytest.mark.parametrize("seed", range(5))
def test_rays_give_the_joints_and_the_size_with_honest_errors(seed, cameras):
    truth, rays, prior = problem(seed, cameras)
    found = triangulate(rays, prior)
    errors = length(found.joints[0] - truth)
    assert errors.mean() < 2 * SIGMA
    assert 0.5 < errors.mean() / found.errors.mean() < 1.6
    assert found.scales[0] == pytest.approx(SCALE, abs=0.06)


@pytest.mark.parametrize("seed", range(5))
def test_a_camera_that_swaps_the_wrists_is_outvoted(seed):
    truth, rays, prior = problem(seed)
    rays.directions[0, [9, 10], 0] = rays.directions[0, [10, 9], 0]
    assert length(triangulate(rays, prior).joints[0] - truth)[9:11].max() < 0.04


def test_a_joint_that_no_camera_sees_comes_from_the_prior_with_a_larger_error():
    truth, rays, prior = problem(0)
    rays.weights[0, 15] = 0
    found = triangulate(rays, prior)
    assert length(found.joints[0, 15] - truth[15]) < 0.2
    assert found.errors[0, 15] > 3 * found.errors[0, 16]
