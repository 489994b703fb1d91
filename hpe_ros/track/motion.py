"""Position and velocity in metres: a Kalman filter for standing and one for moving, weighed against each other.

The state is position, velocity, and the slowly drifting error of a range taken from body size. Without that
last term, the drift would pass for walking.
"""

import numpy as np

from hpe_ros.common.geometry import outer

STATE = [
    ("states", float, (2, 7)),
    ("state_covariances", float, (2, 7, 7)),
    ("modes", float, 2),  # the chances of standing and of moving
]

_SWITCHES_A_SECOND = 0.25
_STOPPING_SECONDS = 0.15
_SWAY = 0.04**2  # m^2/s, of a standing person's hips
_ACCELERATION = 0.6  # m^2/s^3
_VERTICAL_SECONDS = 0.7
_DRIFT_SECONDS = 0.8
_FIRST_MODES = np.array([0.4, 0.6])
_FIRST_COVARIANCES = np.array([np.diag([1e4] * 3 + [speed**2] * 3 + [1.0]) for speed in (0.05, 1.6)])
_RESTING_AFTER = 0.3  # seconds
_OUTLIER = 9.0  # squared sigmas beyond which a measurement counts for less
_EYE = np.eye(3)


def predict(tracks: np.ndarray, elapsed: float, up: np.ndarray, down: np.ndarray) -> None:
    """Those who are `down` and have been out of sight for a while stay where they are."""
    resting = down & (tracks["gap"] > _RESTING_AFTER)
    if resting.any():
        moving = tracks.compress(~resting)
        predict(moving, elapsed, up, np.zeros(len(moving), bool))
        tracks[~resting] = moving
        tracks["states"][resting, :, 3:6] = 0
        return
    switch = 0.5 * (1 - np.exp(-2 * _SWITCHES_A_SECOND * elapsed))
    flows = tracks["modes"][:, None, :] * np.array([[1 - switch, switch], [switch, 1 - switch]])
    modes = flows.sum(2)
    mix = flows / modes[..., None]
    states = tracks["states"]
    covariances = (mix @ tracks["state_covariances"].reshape(-1, 2, 49)).reshape(-1, 2, 7, 7)
    covariances += (mix[..., 0] * mix[..., 1])[..., None, None] * outer(states[:, 0] - states[:, 1])[:, None]
    transitions, noises = _dynamics(elapsed, up)
    tracks["states"] = (transitions @ (mix @ states)[..., None])[..., 0]
    tracks["state_covariances"] = transitions @ covariances @ transitions.swapaxes(1, 2) + noises
    tracks["modes"] = modes


def start(tracks: np.ndarray, positions: np.ndarray) -> None:
    tracks["states"][..., :3] = positions[:, None]
    tracks["state_covariances"], tracks["modes"] = _FIRST_COVARIANCES, _FIRST_MODES


def assign(
    tracks: np.ndarray,
    positions: np.ndarray,
    covariances: np.ndarray,
    velocities: np.ndarray,
    velocity_covariances: np.ndarray,
) -> None:
    """For estimates that are already filtered: a second filter would only add lag."""
    start(tracks, positions)
    tracks["states"][..., 3:6] = velocities[:, None]
    tracks["state_covariances"][..., :3, :3] = covariances[:, None]
    tracks["state_covariances"][..., 3:6, 3:6] = velocity_covariances[:, None]
    tracks["modes"] = 0.02, 0.98


def rescale(tracks: np.ndarray, camera: np.ndarray, ratios: np.ndarray) -> None:
    """A new estimate of someone's size moves them along the ray, which is no motion of theirs."""
    states = tracks["states"]
    states[..., :6] *= ratios[:, None, None]
    states[..., :3] += (1 - ratios)[:, None, None] * camera


def update(tracks: np.ndarray, positions: np.ndarray, noises: np.ndarray, drifts: np.ndarray) -> None:
    """`noises` are covariances of errors that are new with each frame, and `drifts` one sigma of the slow one."""
    states, covariances = tracks["states"], tracks["state_covariances"]
    drifts = drifts[:, None]
    misses = positions[:, None] - states[..., :3] - drifts * states[..., 6:]
    linked = covariances[..., :3] + covariances[..., 6:] * drifts[:, :, None]
    spreads = linked[..., :3, :] + drifts[..., None] * linked[..., 6:, :] + noises[:, None]
    inverses = np.linalg.inv(spreads)
    surprises = (misses[..., None, :] @ inverses @ misses[..., None])[..., 0, 0]
    trust = np.sqrt(_OUTLIER / np.maximum(surprises.min(1), _OUTLIER))[:, None, None, None]
    gains = linked @ inverses * trust
    states += (gains @ misses[..., None])[..., 0]
    covariances -= gains @ linked.swapaxes(-1, -2)
    tracks["state_covariances"] = 0.5 * (covariances + covariances.swapaxes(-1, -2))
    modes = tracks["modes"] * (1 + surprises / 12) ** -7.5 / np.sqrt(np.abs(np.linalg.det(spreads))) + 1e-300
    tracks["modes"] = modes / modes.sum(1, keepdims=True)


def estimate(tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Position and velocity (N, 6), and their covariance (N, 6, 6)."""
    modes, states = tracks["modes"][:, None], tracks["states"]
    covariances = (modes @ tracks["state_covariances"].reshape(-1, 2, 49)).reshape(-1, 7, 7)
    covariances += modes[..., :1] * modes[..., 1:] * outer(states[:, 0] - states[:, 1])
    return (modes @ states)[:, 0, :6], covariances[:, :6, :6]


def _dynamics(elapsed: float, up: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    transitions, noises = np.zeros((2, 2, 7, 7))
    vertical = outer(up)
    stopping, rising = np.exp(-elapsed / _STOPPING_SECONDS), np.exp(-elapsed / _VERTICAL_SECONDS)
    transitions[:, :3, :3] = _EYE
    transitions[0, :3, 3:6] = _STOPPING_SECONDS * (1 - stopping) * _EYE
    transitions[0, 3:6, 3:6] = stopping * _EYE
    transitions[1, :3, 3:6] = elapsed * _EYE + (_VERTICAL_SECONDS * (1 - rising) - elapsed) * vertical
    transitions[1, 3:6, 3:6] = _EYE + (rising - 1) * vertical
    noises[:, :3, :3] = _SWAY * elapsed * _EYE
    noises[0, 3:6, 3:6] = 0.05**2 * (1 - stopping**2) * _EYE
    push = _ACCELERATION * (_EYE - (1 - 0.6 * rising) * vertical)
    noises[1, :3, :3] += push * (elapsed**3 / 3)
    noises[1, :3, 3:6] = noises[1, 3:6, :3] = push * (elapsed**2 / 2)
    noises[1, 3:6, 3:6] = push * elapsed
    transitions[:, 6, 6] = np.exp(-elapsed / _DRIFT_SECONDS)
    noises[:, 6, 6] = 1 - transitions[0, 6, 6] ** 2
    return transitions, noises
