"""The IMM filter alone, on measurements whose noise is known."""

import numpy as np
import pytest
from scipy.stats import multivariate_t

from hpe_ros.common.filters import student_t_likelihood
from hpe_ros.track import motion

UP = np.array([0.0, 0, 1])
COUNT, SIGMA = 200, 0.05


def filtered(path, seconds, rate=30, drift=0.0, seed=0):
    """COUNT independent runs along `path(t)`. `drift` is one sigma of a slow error along x."""
    rng, state = np.random.default_rng(seed), motion.MotionState.zeros(COUNT)
    slow, kept = rng.normal(size=COUNT), np.exp(-1 / rate / 0.8)
    for time in np.arange(round(seconds * rate) + 1) / rate:
        slow = kept * slow + np.sqrt(1 - kept**2) * rng.normal(size=COUNT)
        measured = path(time) + rng.normal(0, SIGMA, (COUNT, 3)) + np.outer(slow, (drift, 0, 0))
        if time:
            motion.predict(state, 1 / rate, UP)
        else:
            motion.start(state, measured)
        motion.update(state, measured, np.tile(SIGMA**2 * np.eye(3), (COUNT, 1, 1)), np.tile((drift, 0, 0), (COUNT, 1)))
    return state


@pytest.mark.parametrize("rate", [5, 30])
@pytest.mark.parametrize(("speed", "mode"), [(0.0, motion.STANDING), (1.3, motion.MOVING)])
def test_it_finds_the_mode_and_the_velocity_and_its_covariance_covers_its_errors(rate, speed, mode):
    state = filtered(lambda time: np.array([4, speed * time, 1]), 3, rate)
    means, covariances = motion.estimate(state)
    errors = means - (4, speed * 3, 1, 0, speed, 0)
    assert np.median(state.mode_probabilities[:, mode]) > 0.8
    assert abs(errors.mean(0))[:3].max() < 0.02
    assert abs(errors.mean(0))[3:].max() < 0.1  # the standing mode's small share slows a walker a little
    assert (errors[:, None] @ np.linalg.solve(covariances, errors[..., None])).mean() < 6  # chi-squared's mean
    assert state.mode_probabilities.sum(1) == pytest.approx(1)
    assert np.linalg.eigvalsh(covariances).min() > 0


def test_a_drifting_range_does_not_pass_for_walking():
    means, _ = motion.estimate(filtered(lambda _: np.array([6, 0, 1]), 4, drift=0.3))
    assert abs(means[:, 3]).mean() < 0.1


def test_an_outlier_moves_a_track_far_less_than_in_proportion():
    def pull(jump):
        state = filtered(lambda time: np.array([4, jump * (time >= 2), 1]), 2)
        return motion.estimate(state)[0][:, 1].mean()

    assert pull(5.0) < 2 * pull(0.5)


def test_a_new_size_moves_a_track_along_its_ray_and_scales_its_speed():
    state, camera = filtered(lambda time: np.array([4, time, 1]), 2), np.array([1.0, 0, 2])
    before = motion.estimate(state)[0]
    motion.rescale(state, camera, np.full(COUNT, 0.5))
    after = motion.estimate(state)[0]
    assert after[:, :3] == pytest.approx((before[:, :3] + camera) / 2)
    assert after[:, 3:] == pytest.approx(before[:, 3:] / 2)


def test_the_likelihood_is_scipys_student_t_up_to_a_factor():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(10):
        root, innovation = rng.normal(size=(3, 3)), rng.normal(size=3)
        covariance = root @ root.T + 0.1 * np.eye(3)
        ours = student_t_likelihood(innovation @ np.linalg.solve(covariance, innovation), covariance, dof=12)
        ratios.append(ours / multivariate_t(shape=covariance, df=12).pdf(innovation))
    assert ratios == pytest.approx([ratios[0]] * 10)
