"""Whether two appearances are one person's: probabilistic linear discriminant analysis (PLDA), with Student-t tails.

It weighs how one person's appearance varies against how people differ. Both covariances start from a prior and are
learnt during the run, so what tells these people apart, in this light, comes to count most.
"""

import numpy as np

from hpe_ros.track.appearance import CHANNELS, PARTS, Appearance

_SIZE = PARTS * CHANNELS
_GARMENTS = np.array([0, 1, 1, 1, 1, 2, 2, 3])  # parts of one garment vary together
_SAME_GARMENT = _GARMENTS[:, None] == _GARMENTS
# Sigmas of brightness, red-green, blue-yellow and contrast, and a factor on them for each part.
_WITHIN_SIGMAS, _WITHIN_FACTORS = (0.15, 0.09, 0.1, 0.27), np.array([1.4, 1, 1, 1.2, 1.4, 1, 1.1, 1.3])
_BETWEEN_SIGMAS, _BETWEEN_FACTORS = (0.55, 0.3, 0.3, 0.43), np.array([0.7, 1, 1, 0.9, 0.8, 0.8, 0.8, 0.6])
_OWN_SHARES = np.array([0.8, 0.12, 0.12, 0.25, 0.6, 0.2, 0.3, 0.8])  # of a part's variance between people
_AVERAGE = np.tile([4.3, 0.1, 0.0, -1.5], PARTS)
_DOF = 6  # of the Student-t
_ABSENCE_FACTOR = 2.0  # on the variance of someone in sight, for someone who has been out of it
_TEMPER = 0.4  # clothes are not Gaussian, and the raw log odds are too large
_MOST_AGAINST, _MOST_FOR = 6.0, 9.0  # log odds: light can change at once, and people can dress alike
_PRIOR_SECONDS = 10.0  # of sightings that the prior on one person's variation counts for,
_MOST_SECONDS = 200.0  # and the most that what has been learnt does
_PRIOR_PEOPLE = 30.0  # likewise, for how people differ
_OUTLIER = 3.0  # times the prior variance; a sighting that is further off teaches less
_COLOURLESS = 0.01  # a chroma below which a camera is monochrome


def _prior_covariances() -> tuple[np.ndarray, np.ndarray]:
    within = (0.5 * np.eye(PARTS) + 0.25 * _SAME_GARMENT + 0.25) * np.outer(_WITHIN_FACTORS, _WITHIN_FACTORS)
    shared = np.sqrt(1 - _OWN_SHARES)
    between = np.diag(_OWN_SHARES) + np.outer(shared, shared) * (0.8 * _SAME_GARMENT + 0.2)
    between *= np.outer(_BETWEEN_FACTORS, _BETWEEN_FACTORS)
    return np.kron(within, np.diag(_WITHIN_SIGMAS) ** 2), np.kron(between, np.diag(_BETWEEN_SIGMAS) ** 2)


_WITHIN, _BETWEEN = _prior_covariances()
_IS_CHROMA = np.tile([False, True, True, False], PARTS)
_PART_BITS = 1 << np.arange(PARTS)


class Likeness:
    """For one camera."""

    def __init__(self) -> None:
        self._scatter = np.zeros((_SIZE, _SIZE))  # of sightings about their person's usual appearance
        self._seconds = np.zeros(_SIZE)
        self._average = _AVERAGE
        self._covariances = _about_one_and_all(_WITHIN, _BETWEEN)
        # For each set of parts that may show, worked out when it is first needed.
        self._precisions = np.zeros((1 << PARTS, 2, _SIZE, _SIZE), np.float32)
        self._log_volumes = np.full(1 << PARTS, np.nan)  # how much tighter one person is than everyone

    def log_odds(self, found: Appearance, known: Appearance) -> np.ndarray:
        """(N,) the evidence that each of `found` is that row of `known`, and no stranger. 0 with no part in common."""
        shown = found.shown & known.shown
        sets = shown @ _PART_BITS
        missing = np.isnan(self._log_volumes[sets])
        if missing.any():
            self._invert(np.unique(sets[missing]))
        offsets = np.empty((len(sets), 2, 1, _SIZE), np.float32)
        offsets[:, 0, 0] = (found.features - known.features).reshape(-1, _SIZE)
        offsets[:, 1, 0] = found.features.reshape(-1, _SIZE) - self._average
        mahalanobis_sq = (offsets @ self._precisions[sets] @ offsets.swapaxes(2, 3))[..., 0, 0]
        same, stranger = np.log1p(mahalanobis_sq / _DOF).T * (_DOF + CHANNELS * shown.sum(1)) / 2
        return np.asarray(_TEMPER * (self._log_volumes[sets] + stranger - same)).clip(-_MOST_AGAINST, _MOST_FOR)

    def add_variation(self, found: Appearance, usual: Appearance, seconds: float) -> None:
        """Sightings of people whose ids are sure, each standing for so many `seconds`."""
        shown = (found.shown & usual.shown).repeat(CHANNELS, 1)
        offsets = (found.features - usual.features).reshape(-1, _SIZE) * shown
        surprise = (offsets**2 / _WITHIN.diagonal()).sum(1) / (shown.sum(1) + 1e-9)
        offsets /= np.sqrt(np.maximum(surprise / _OUTLIER, 1))[:, None]
        kept = np.exp(-seconds * len(offsets) / _MOST_SECONDS)
        self._scatter = kept * self._scatter + seconds * offsets.T @ offsets
        self._seconds = kept * self._seconds + seconds * shown.sum(0)

    def refit(self, people: Appearance) -> None:
        """To the variation so far, and to the usual appearances of everyone who is known."""
        shown = people.shown.repeat(CHANNELS, 1)
        features, counts = people.features.reshape(-1, _SIZE) * shown, shown.sum(0)
        self._average = (features.sum(0) + _PRIOR_PEOPLE * _AVERAGE) / (counts + _PRIOR_PEOPLE)
        prior = _BETWEEN
        if shown.any() and abs(features[:, _IS_CHROMA]).max() < _COLOURLESS:  # then that two greys agree says nothing
            self._average, prior = self._average * ~_IS_CHROMA, _BETWEEN * np.outer(~_IS_CHROMA, ~_IS_CHROMA)
        offsets = (features - self._average) * shown
        between = _shrunk(offsets.T @ offsets, counts, prior, _PRIOR_PEOPLE)
        within = _shrunk(self._scatter, self._seconds, _WITHIN, _PRIOR_SECONDS)
        self._covariances = _about_one_and_all(within, between)
        self._log_volumes[:] = np.nan

    def _invert(self, sets: np.ndarray) -> None:
        """Leaving a part out of a Gaussian is leaving out its rows and columns."""
        shown = (sets[:, None] & _PART_BITS > 0).repeat(CHANNELS, 1)
        both = (shown[:, :, None] & shown[:, None])[:, None]
        covariances = np.where(both, self._covariances, np.eye(_SIZE))
        self._precisions[sets] = np.linalg.inv(covariances) * both
        self._log_volumes[sets] = np.linalg.slogdet(covariances)[1] @ (-0.5, 0.5)


def _about_one_and_all(within: np.ndarray, between: np.ndarray) -> np.ndarray:
    """The covariances of a sighting about its own person, and about the average person."""
    return np.stack([_ABSENCE_FACTOR * within, _ABSENCE_FACTOR * within + between])


def _shrunk(scatter: np.ndarray, weights: np.ndarray, prior: np.ndarray, prior_weight: float) -> np.ndarray:
    """A covariance between the prior and the data, each of whose dimensions has its own weight."""
    scales = 1 / np.sqrt(weights + prior_weight)
    return np.asarray((scatter + prior_weight * prior) * np.outer(scales, scales))
