"""A person's size from where their feet meet the floor, as a Gaussian mixture over a few hypotheses.

The size is held as an inverse scale, the standard height over the person's, in which the floor's equation is linear.
The hypothesis is chosen by Bayes risk: to put someone near too far away costs more than the reverse.
"""

from typing import NamedTuple

import numpy as np

from hpe_ros.common.geometry import length

# On the floor: an adult, a child and a toddler. Then an adult above or below it, and one on a seat with hidden legs.
ADULT, CHILD, TODDLER, OFF_FLOOR, SEATED = _HYPOTHESES = range(5)
_CHILDREN = slice(CHILD, TODDLER + 1)

_CHILD_INVERSE_SCALES = np.array([1.45, 2.1])[:, None, None]  # 1.19 and 0.82 m tall
_CHILD_SIGMAS = np.array([0.25, 0.2])[:, None, None]
# Prior probabilities.
_ADULT_PRIOR = 0.8
_CHILD_PRIORS = np.array([0.08, 0.04])[:, None, None]
_ABOVE_PRIOR = 0.18  # on stairs or a platform, or jumping
_BELOW_PRIOR = 0.03
_SEATED_PRIOR = 0.1
_CHILD_RANGE = 6.0  # metres, as a child; further off, low feet are ever more likely a dip in the ground
_OFF_FLOOR_SIGMA = 0.5  # metres
_OFF_FLOOR_SLOPE = 0.04  # more for each metre of distance
_SEAT_DROP, _SEAT_SIGMA = 0.42, 0.1  # metres that legs which are guessed straight reach below the floor
# Within this many metres, overlooking a child costs more than inventing one: this much for each unit of relative range
# error. Higher reads more adults as children where the floor says little, as under a camera that is only a hand high.
_DANGER_METRES, _TOO_FAR_COST = 6.0, 13.0
_DECISIVENESS = 8  # the power that the odds of a child are raised to: halfway to an adult is wrong for both
_INVERSE_SCALE_LIMITS = (0.7, 3)


class Stature(NamedTuple):
    """What is believed of N people's sizes."""

    inverse_scales: np.ndarray
    variances: np.ndarray


class Footing(NamedTuple):
    """Where N people's feet are. The last three are (floors, N), for each belief about the floor."""

    feet: np.ndarray  # (N, 3) the standard bodies' lowest points, from the camera
    legs_hidden: np.ndarray  # (N,)
    floor_probabilities: np.ndarray
    clearances: np.ndarray  # how far above that floor the feet would be at the prior's size
    variances: np.ndarray  # of the clearances


def weigh_hypotheses(
    prior: Stature, maybe_child: np.ndarray, footing: Footing, camera_height: float
) -> tuple[Stature, np.ndarray]:
    """The posterior stature, and the probability (N,) that each person is an adult on the floor."""
    distances = length(footing.feet)
    means, variances, clearances, noises, priors = np.empty((5, len(_HYPOTHESES), *footing.clearances.shape))
    means[:] = prior.inverse_scales
    variances[:] = prior.variances
    clearances[:] = footing.clearances
    noises[:] = footing.variances

    priors[ADULT] = _ADULT_PRIOR
    child_ranges = np.maximum(distances / _CHILD_INVERSE_SCALES, _CHILD_RANGE)
    priors[_CHILDREN] = _CHILD_PRIORS * maybe_child * (_CHILD_RANGE / child_ranges) ** 3
    means[_CHILDREN] = _CHILD_INVERSE_SCALES
    variances[_CHILDREN] = _CHILD_SIGMAS**2
    priors[OFF_FLOOR] = np.where(footing.clearances > 0, _ABOVE_PRIOR, _BELOW_PRIOR)
    noises[OFF_FLOOR] += (_OFF_FLOOR_SIGMA + _OFF_FLOOR_SLOPE * distances) ** 2
    priors[SEATED] = _SEATED_PRIOR * footing.legs_hidden
    clearances[SEATED] += _SEAT_DROP
    noises[SEATED] += _SEAT_SIGMA**2

    # A Kalman update under each hypothesis, with a measured clearance of 0.
    innovations = -(clearances + camera_height * (means - prior.inverse_scales))
    innovation_variances = noises + camera_height**2 * variances
    gains = camera_height * variances / innovation_variances
    means = (means + gains * innovations).clip(*_INVERSE_SCALE_LIMITS)
    variances *= 1 - gains * camera_height

    likelihoods = np.exp(-0.5 * innovations**2 / innovation_variances) / np.sqrt(innovation_variances)
    weights = footing.floor_probabilities * priors * likelihoods
    weights[OFF_FLOOR] += 1e-200  # takes whoever fits nothing
    weights /= weights.sum((0, 1))

    chosen = _choose(weights, means, distances)
    # Of the ratio of each hypothesis's range to the chosen one, so that it covers those that were not chosen.
    ratio_variances = (weights * ((chosen / means) ** 2 * variances / means**2 + (chosen / means - 1) ** 2)).sum((0, 1))
    return Stature(chosen, ratio_variances * chosen**2), weights[ADULT].sum(0)


def _choose(weights: np.ndarray, means: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The inverse scale of a child or of an adult, whichever is the lesser risk. Arrays are (hypotheses, floors, N)."""
    risks = weights + 1e-100
    nearness = np.exp(-((distances / means[_CHILDREN] / _DANGER_METRES) ** 4))
    risks[_CHILDREN] *= 1 + _TOO_FAR_COST * np.maximum(means[_CHILDREN] - 1, 0) * nearness
    children, adults = risks[_CHILDREN], risks.copy()
    adults[_CHILDREN] = 0
    for_child, for_adult = children.sum((0, 1)), adults.sum((0, 1))
    as_child = (children * means[_CHILDREN]).sum((0, 1)) / for_child
    as_adult = (adults * means).sum((0, 1)) / for_adult
    odds = np.minimum(for_child / for_adult, 1e6) ** _DECISIVENESS
    return as_adult + odds / (1 + odds) * (as_child - as_adult)
