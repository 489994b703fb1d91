"""Small pieces of estimation that several stages use."""

import numpy as np
from scipy.optimize import linear_sum_assignment

# Seconds: the most that one sighting counts for. Otherwise a single frame after a long gap would outweigh a history.
LONGEST_INTERVAL = 0.2


def low_pass_gain(elapsed: np.ndarray | float, time_constant: np.ndarray | float) -> np.ndarray:
    """How far, from 0 to 1, a first-order low-pass filter moves toward its input in `elapsed` seconds."""
    return 1 - np.exp(-elapsed / time_constant)


def shrunk(values: np.ndarray, noise: float) -> np.ndarray:
    """Empirical Wiener shrinkage: a value within the noise goes toward 0, and one well beyond it stays."""
    return values**3 / (values**2 + noise**2)


def hungarian(costs: np.ndarray, unmatched_cost: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the cheapest pairing (the Hungarian method). No pair costs `unmatched_cost` or more."""
    savings = np.maximum(unmatched_cost - costs, 0)
    rows, columns = linear_sum_assignment(savings, maximize=True)
    paired = savings[rows, columns] > 0
    return rows[paired], columns[paired]


def student_t_cost(mahalanobis_sq: np.ndarray, dof: float, dimensions: int) -> np.ndarray:
    """The negative log of a Student-t density, less its constants. Its heavy tails forgive an outlier."""
    return (dof + dimensions) / 2 * np.log1p(mahalanobis_sq / dof)


def student_t_likelihood(mahalanobis_sq: np.ndarray, innovation_covariance: np.ndarray, dof: float) -> np.ndarray:
    """The density of an innovation, up to a constant factor. The covariances are (..., D, D)."""
    cost = student_t_cost(mahalanobis_sq, dof, innovation_covariance.shape[-1])
    return np.exp(-cost) / np.sqrt(np.abs(np.linalg.det(innovation_covariance)))
