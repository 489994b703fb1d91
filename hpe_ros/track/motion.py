"""Position and velocity in metres, by an interacting multiple model (IMM) filter (Blom and Bar-Shalom, 1988).

Two Kalman filters run side by side, one for standing and one for moving, and each counts by how well it predicts.
The state is position, velocity, and the slowly drifting error of a range that was taken from body size. That last
term is a Gauss-Markov process of unit variance. Without it, the drift would pass for walking.
"""

import numpy as np

from hpe_ros.common.filters import student_t_likelihood
from hpe_ros.common.geometry import outer
from hpe_ros.common.records import Column, Records

STANDING, MOVING = range(2)
POSITION, VELOCITY, DRIFT = slice(0, 3), slice(3, 6), slice(6, 7)
_SIZE = 7

_SWITCH_RATE = 0.25  # per second, between the modes; higher notices a start sooner, and gives the still more speed
_STOPPING_SECONDS = 0.15  # in which the standing mode loses its velocity
_SWAY = 0.04**2  # m^2/s, the random walk of anyone's hips
_STANDING_SPEED_SIGMA = 0.05  # m/s
_ACCELERATION = 0.6  # m^2/s^3, white noise; higher follows turns sooner, with a noisier velocity
_VERTICAL_SECONDS = 0.7  # in which a vertical velocity dies away
_VERTICAL_SHARE = 0.6  # of the acceleration noise that acts upward too
_DRIFT_SECONDS = 0.8  # that an error in the lifted range lasts
_OUTLIER_MAHALANOBIS_SQ = 9.0  # beyond it a measurement counts for less (Huber's weight)
_JUMP_DENSITY = 0.5  # of where someone else would be measured, over the peak of the prediction's
_LIKELIHOOD_DOF = 12  # of the Student-t; fewer let one outlier sway the modes less

_FIRST_PROBABILITIES = np.array([0.4, 0.6])
_FIRST_SPEED_SIGMAS = (_STANDING_SPEED_SIGMA, 1.6)  # m/s
_FIRST_POSITION_VARIANCE = 1e4  # m^2: nothing is known before the first measurement
_FIRST_COVARIANCES = np.array(
    [np.diag([_FIRST_POSITION_VARIANCE] * 3 + [sigma**2] * 3 + [1.0]) for sigma in _FIRST_SPEED_SIGMAS]
)
_ASSIGNED_PROBABILITIES = np.array([0.02, 0.98])  # a given velocity is to be kept
_EYE = np.eye(3)


class MotionState(Records):
    means = Column(float, 2, _SIZE)  # for each mode
    covariances = Column(float, 2, _SIZE, _SIZE)
    mode_probabilities = Column(float, 2)


def start(state: MotionState, positions: np.ndarray) -> None:
    """Begins new tracks at `positions` (N, 3)."""
    state.means[..., POSITION] = positions[:, None]
    state.covariances = _FIRST_COVARIANCES
    state.mode_probabilities = _FIRST_PROBABILITIES


def assign(
    state: MotionState,
    positions: np.ndarray,
    covariances: np.ndarray,
    velocities: np.ndarray,
    velocity_covariances: np.ndarray,
) -> None:
    """Takes estimates (N, 3) and (N, 3, 3) that are already filtered, to which a second filter would only add lag."""
    start(state, positions)
    state.means[..., VELOCITY] = velocities[:, None]
    state.covariances[..., POSITION, POSITION] = covariances[:, None]
    state.covariances[..., VELOCITY, VELOCITY] = velocity_covariances[:, None]
    state.mode_probabilities = _ASSIGNED_PROBABILITIES


def predict(state: MotionState, elapsed: float, up: np.ndarray) -> None:
    """Mixes the modes, and moves each on by `elapsed` seconds."""
    switch = 0.5 * (1 - np.exp(-2 * _SWITCH_RATE * elapsed))
    joint = state.mode_probabilities[:, None, :] * np.array([[1 - switch, switch], [switch, 1 - switch]])
    probabilities = joint.sum(2)
    means, covariances = _mix(state, joint / probabilities[..., None])
    transition, process_noise = _dynamics(elapsed, up)
    state.means = (transition @ means[..., None])[..., 0]
    state.covariances = transition @ covariances @ transition.swapaxes(1, 2) + process_noise
    state.mode_probabilities = probabilities


def rescale(state: MotionState, camera: np.ndarray, ratios: np.ndarray) -> None:
    """A new estimate of someone's size moves them along the ray by a ratio (N,), which is no motion of theirs."""
    means = state.means
    means[..., : VELOCITY.stop] *= ratios[:, None, None]
    means[..., POSITION] += (1 - ratios)[:, None, None] * camera


def turn(state: MotionState, centre: np.ndarray, rotation: np.ndarray) -> None:
    """Turns every track about a point, which is no motion of theirs."""
    whole = np.eye(_SIZE)
    whole[POSITION, POSITION] = whole[VELOCITY, VELOCITY] = rotation
    state.means = state.means @ whole.T
    state.means[..., POSITION] += centre - rotation @ centre
    state.covariances = whole @ state.covariances @ whole.T


def allow_jumps(
    state: MotionState, positions: np.ndarray, noise: np.ndarray, drift_axes: np.ndarray, slips: np.ndarray
) -> np.ndarray:
    """Call it before `update`, with the probabilities (N,) that the measurements are of someone else.

    Where that explains one better than motion does, the position starts afresh, so that the step is taken for no
    velocity. Returns which tracks those are.
    """
    innovation, _, covariance = _innovation(state, positions, noise, drift_axes)
    mahalanobis_sq = (innovation * np.linalg.solve(covariance, innovation[..., None])[..., 0]).sum(2).min(1)
    jumps = slips * _JUMP_DENSITY > np.exp(-mahalanobis_sq / 2)
    state.covariances[jumps, :, POSITION, POSITION] += _FIRST_POSITION_VARIANCE * _EYE
    return np.asarray(jumps)


def update(state: MotionState, positions: np.ndarray, noise: np.ndarray, drift_axes: np.ndarray) -> None:
    """Corrects each track by a measured position (N, 3).

    `noise` (N, 3, 3) is the covariance of the error that is new with each frame, and `drift_axes` (N, 3) is one sigma
    of the slow one. So the measurement matrix is H = [I, 0, drift_axis].
    """
    means, covariances = state.means, state.covariances
    innovation, cross_covariance, innovation_covariance = _innovation(state, positions, noise, drift_axes)
    inverse = np.linalg.inv(innovation_covariance)
    mahalanobis_sq = (innovation[..., None, :] @ inverse @ innovation[..., None])[..., 0, 0]
    huber_weight = np.sqrt(_OUTLIER_MAHALANOBIS_SQ / np.maximum(mahalanobis_sq.min(1), _OUTLIER_MAHALANOBIS_SQ))
    kalman_gain = cross_covariance @ inverse * huber_weight[:, None, None, None]
    means += (kalman_gain @ innovation[..., None])[..., 0]
    covariances -= kalman_gain @ cross_covariance.swapaxes(-1, -2)
    state.covariances = 0.5 * (covariances + covariances.swapaxes(-1, -2))

    likelihoods = student_t_likelihood(mahalanobis_sq, innovation_covariance, _LIKELIHOOD_DOF)
    posterior = state.mode_probabilities * likelihoods + 1e-300
    state.mode_probabilities = posterior / posterior.sum(1, keepdims=True)


def estimate(state: MotionState) -> tuple[np.ndarray, np.ndarray]:
    """Position and velocity (N, 6) over both modes, and their covariance (N, 6, 6)."""
    means, covariances = _mix(state, state.mode_probabilities[:, None])
    return means[:, 0, : VELOCITY.stop], covariances[:, 0, : VELOCITY.stop, : VELOCITY.stop]


def _innovation(
    state: MotionState, positions: np.ndarray, noise: np.ndarray, drift_axes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each track and mode: the innovation, P H^T, and the innovation's covariance."""
    means, covariances, axes = state.means, state.covariances, drift_axes[:, None]
    innovation = positions[:, None] - means[..., POSITION] - axes * means[..., DRIFT]
    cross_covariance = covariances[..., POSITION] + covariances[..., DRIFT] * axes[:, :, None]
    covariance = cross_covariance[..., POSITION, :] + axes[..., None] * cross_covariance[..., DRIFT, :] + noise[:, None]
    return innovation, cross_covariance, covariance


def _mix(state: MotionState, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and covariances of K mixtures of the two modes, by moment matching. `weights` are (N, K, 2)."""
    means = state.means
    covariances = (weights @ state.covariances.reshape(-1, 2, _SIZE**2)).reshape(*weights.shape[:2], _SIZE, _SIZE)
    disagreement = outer(means[:, STANDING] - means[:, MOVING])[:, None]
    covariances += (weights[..., STANDING] * weights[..., MOVING])[..., None, None] * disagreement
    return weights @ means, covariances


def _dynamics(elapsed: float, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each mode's transition matrix F and process noise Q, both (2, 7, 7)."""
    transition, noise = np.zeros((2, 2, _SIZE, _SIZE))
    transition[:, POSITION, POSITION] = _EYE
    noise[:, POSITION, POSITION] = _SWAY * elapsed * _EYE
    drift_left = np.exp(-elapsed / _DRIFT_SECONDS)
    transition[:, DRIFT, DRIFT] = drift_left
    noise[:, DRIFT, DRIFT] = 1 - drift_left**2

    speed_left = np.exp(-elapsed / _STOPPING_SECONDS)
    transition[STANDING, POSITION, VELOCITY] = _STOPPING_SECONDS * (1 - speed_left) * _EYE
    transition[STANDING, VELOCITY, VELOCITY] = speed_left * _EYE
    noise[STANDING, VELOCITY, VELOCITY] = _STANDING_SPEED_SIGMA**2 * (1 - speed_left**2) * _EYE

    vertical = outer(up)
    level = _EYE - vertical
    rise_left = np.exp(-elapsed / _VERTICAL_SECONDS)
    transition[MOVING, POSITION, VELOCITY] = elapsed * level + _VERTICAL_SECONDS * (1 - rise_left) * vertical
    transition[MOVING, VELOCITY, VELOCITY] = level + rise_left * vertical
    acceleration = _ACCELERATION * (level + _VERTICAL_SHARE * rise_left * vertical)
    noise[MOVING, POSITION, POSITION] += acceleration * (elapsed**3 / 3)
    noise[MOVING, POSITION, VELOCITY] = noise[MOVING, VELOCITY, POSITION] = acceleration * (elapsed**2 / 2)
    noise[MOVING, VELOCITY, VELOCITY] = acceleration * elapsed
    return transition, noise
