"""A person's size from where their feet meet the floor, as a Gaussian mixture over three hypotheses.

The size is held as an inverse scale, the standard height over the person's, in which the floor's equation is linear.
"""

from typing import NamedTuple

import numpy as np

from hpe_ros.common.geometry import length

ADULT, CHILD, OFF_FLOOR = range(3)  # an adult on the floor, a child on it, and an adult above or below it

_CHILD_INVERSE_SCALE, _CHILD_SIGMA = 1.45, 0.25
# Prior probabilities.
_ADULT_PRIOR = 0.8
_CHILD_PRIOR = 0.08
_ABOVE_PRIOR = 0.18  # on stairs or a platform, or jumping
_BELOW_PRIOR = 0.03
_CHILD_RANGE = 7.0  # metres, were they an adult; further off, low feet are ever more likely a dip in the ground
_OFF_FLOOR_SIGMA = 0.5  # metres
_OFF_FLOOR_SLOPE = 0.04  # more for each metre of distance
_DECISIVENESS = 8  # the power that the odds of a child are raised to: halfway to an adult is wrong for both
_INVERSE_SCALE_LIMITS = (0.7, 3)


class Stature(NamedTuple):
    """What is believed of N people's sizes."""

    inverse_scales: np.ndarray
    variances: np.ndarray


def weigh_hypotheses(
    prior: Stature,
    maybe_child: np.ndarray,
    feet: np.ndarray,
    camera_height: float,
    floor_probabilities: np.ndarray,
    clearances: np.ndarray,
    clearance_variances: np.ndarray,
) -> tuple[Stature, np.ndarray]:
    """The posterior stature, and the probability (N,) that each person is an adult on the floor.

    `feet` (N, 3) are the standard bodies' lowest points, from the camera. The last three arguments are (floors, N),
    for each belief about the floor. A clearance is how far above that floor the feet would be at the prior's size.
    """
    distances = length(feet)
    means, variances, noises, priors = np.empty((4, 3, *clearances.shape))
    means[:] = prior.inverse_scales
    variances[:] = prior.variances
    noises[:] = clearance_variances

    priors[ADULT] = _ADULT_PRIOR
    priors[CHILD] = _CHILD_PRIOR * maybe_child * (_CHILD_RANGE / np.maximum(distances, _CHILD_RANGE)) ** 3
    means[CHILD] = _CHILD_INVERSE_SCALE
    variances[CHILD] = _CHILD_SIGMA**2
    priors[OFF_FLOOR] = np.where(clearances > 0, _ABOVE_PRIOR, _BELOW_PRIOR)
    noises[OFF_FLOOR] += (_OFF_FLOOR_SIGMA + _OFF_FLOOR_SLOPE * distances) ** 2

    # A Kalman update under each hypothesis, with a measured clearance of 0.
    innovations = -(clearances + camera_height * (means - prior.inverse_scales))
    innovation_variances = noises + camera_height**2 * variances
    gains = camera_height * variances / innovation_variances
    means += gains * innovations
    variances *= 1 - gains * camera_height

    likelihoods = np.exp(-0.5 * innovations**2 / innovation_variances) / np.sqrt(innovation_variances)
    weights = floor_probabilities * priors * likelihoods
    weights[OFF_FLOOR] += 1e-200  # takes whoever fits nothing
    weights /= weights.sum((0, 1))

    probabilities = weights.sum(1)
    chosen = _choose(probabilities, (weights * means).sum(1), prior.inverse_scales)
    # About the chosen size, so that the variance covers the hypotheses that were not chosen.
    spread = (weights * (variances + (means - chosen) ** 2)).sum((0, 1))
    return Stature(chosen, spread), probabilities[ADULT]


def _choose(probabilities: np.ndarray, weighted_means: np.ndarray, fallback: np.ndarray) -> np.ndarray:
    """The inverse scale of a child or of an adult, whichever is likelier. The first two arguments are (3, N)."""
    as_child = weighted_means[CHILD] / (probabilities[CHILD] + 1e-12)
    adult_sum = weighted_means[ADULT] + weighted_means[OFF_FLOOR] + 1e-12 * fallback
    as_adult = adult_sum / (probabilities[ADULT] + probabilities[OFF_FLOOR] + 1e-12)
    for_child = probabilities[CHILD] ** _DECISIVENESS
    against = (1 - probabilities[CHILD]) ** _DECISIVENESS
    return (as_adult + for_child / (for_child + against) * (as_child - as_adult)).clip(*_INVERSE_SCALE_LIMITS)
