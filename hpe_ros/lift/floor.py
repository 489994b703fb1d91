"""The floor as a ruler: it measures people, and people refine it.

Let `foot` be the lowest point of a lifted body, measured from the camera, and `shrink` the standard height
over the person's. On a floor at z = a + b x + c y, seen from height H,

    foot.z + (H - a) shrink - b foot.x - c foot.y = 0.

The floor (a, b, c) is shared, and `shrink` is each person's own. The floor may be as told or well off, and a
person may be an adult on it, a child on it, or off it. All of these are weighed afresh on every frame, so a wrong
explanation doesn't stick.
"""

from typing import NamedTuple

import numpy as np

from hpe_ros.common.geometry import Pose, dot, length, outer
from hpe_ros.common.skeleton import ANKLES, CLEARANCES, HIPS, JOINT_COUNT, SHOULDERS

STATE = [
    ("foot", float, 3),  # its mean over the track
    ("foot_weight", float),
    ("recent_foot", float, 3),
    ("walk_start", float, 3),
    ("floor_evidence", float, (3, 4)),  # information about (a, b, c): a matrix, and a vector beside it
]

_LOWEST_CAMERA = 0.1
_WHOLE_BODY = np.stack([np.eye(JOINT_COUNT, dtype=bool)[pair].any(0) for pair in (SHOULDERS, HIPS, ANKLES)], 1)
_ROUGHNESS = 0.004  # metres off the plane for each metre of distance
_CHILD_SHRINK, _CHILD_SIGMA = 1.45, 0.25
_ADULT_SHARE, _CHILD_SHARE, _ABOVE_SHARE, _BELOW_SHARE = 0.8, 0.08, 0.18, 0.03
_CHILD_RANGE = 7.0  # metres, were they an adult; further off, low feet are ever more likely a dip in the ground
_NOISE_SECONDS = 0.5  # how long an error in the lifted pose persists
_STEEPEST_FLOOR = np.tan(np.radians(8))  # a steeper climb is stairs
_NEWCOMER_ROUNDS = 3  # a newcomer is first judged by the floor, and then has a say in it
_WALK_METRES = 4.0
_FORGET_SECONDS, _FORGET_METRES = 40.0, 10.0


class Sizes(NamedTuple):
    """What is believed of people before the floor is asked."""

    shrink: np.ndarray
    variance: np.ndarray
    maybe_child: np.ndarray


class Floor:
    def __init__(self, sigmas: np.ndarray, shares: tuple[float, ...]) -> None:
        """Each row of `sigmas` is one belief about how far (a, b, c) are from 0, and has its share of the odds."""
        self.plane = np.zeros(3)  # (a, b, c), with x and y measured from the camera along the floor frame's axes
        self.covariance = np.diag(sigmas[0] ** 2)
        self._sigmas = sigmas
        self._priors = (np.eye(3) / sigmas[:, None] ** 2)[:, None]
        self._log_shares = (np.log(shares) - np.log(sigmas).sum(1))[:, None]
        self._memory = np.zeros((3, 4))
        self._last: tuple[float, Pose] | None = None

    @property
    def normal(self) -> np.ndarray:
        """Scaled so that its z is 1."""
        return np.array([-self.plane[1], -self.plane[2], 1])

    def retire(self, tracks: np.ndarray) -> None:
        """Keeps what people who have gone told of the floor."""
        self._memory += tracks["floor_evidence"].sum(0)

    def measure(
        self,
        stamp: float,
        floor: Pose,
        camera: np.ndarray,
        tracks: np.ndarray,
        others: np.ndarray,
        joints: np.ndarray,
        seen: np.ndarray,
        sizes: Sizes,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each person's shrink and its variance.

        `joints` are lifted, from the camera. `others` are the tracks that this frame doesn't show.
        """
        height = float((camera - floor.translation) @ floor.rotation[:, 2])
        if height < _LOWEST_CAMERA:
            return sizes.shrink, sizes.variance
        self._fade(stamp, floor)
        walks = self._follow_feet(tracks, joints @ floor.rotation, seen, height * sizes.shrink)

        foot = tracks["foot"]
        slopes = np.concatenate([sizes.shrink[:, None], foot[:, :2]], 1)
        misfit = foot[:, 2] + height * sizes.shrink
        height = max(height - self.plane[0], _LOWEST_CAMERA)
        noise = _foot_variance(foot) * (0.5 + 0.5 / (tracks["foot_weight"] + 1e-9))
        shared = self._memory + walks + others["floor_evidence"].sum(0)
        has_newcomer = len(tracks) > 1 and not tracks["sightings"].all()
        for _ in range(_NEWCOMER_ROUNDS if has_newcomer else 1):
            # Each person is judged against the floor that everyone else gives. The last row is everyone's.
            total = shared + tracks["floor_evidence"].sum(0)
            odds, planes, covariances = self._solve(np.concatenate([total - tracks["floor_evidence"], total[None]]))
            self.plane, self.covariance = odds[:, -1] @ planes[:, -1], covariances[odds[:, -1].argmax(), -1]
            doubt = (slopes[:, None] @ covariances[:, :-1] @ slopes[..., None])[..., 0, 0]
            adult, shrink, variance = _weigh(
                foot, height, odds[:, :-1], misfit - dot(slopes, planes[:, :-1]), noise + doubt, sizes
            )
            tracks["floor_evidence"] = _evidence(slopes, misfit, adult**2 / (noise + height**2 * sizes.variance))
        measured = tracks["foot_weight"] > 0
        return np.where(measured, shrink, sizes.shrink), np.where(measured, variance, sizes.variance)

    def _solve(self, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Under each belief, for each row of evidence: the belief's odds, the plane and its covariance."""
        covariances = np.linalg.inv(evidence[..., :3] + self._priors)
        planes = (covariances @ evidence[..., 3:])[..., 0]
        fit = self._log_shares + 0.5 * (dot(planes, evidence[..., 3]) + np.linalg.slogdet(covariances)[1])
        odds = np.exp(fit - fit.max(0))
        return odds / odds.sum(0), planes, covariances

    def _fade(self, stamp: float, floor: Pose) -> None:
        """What was learnt holds less as time passes and the robot moves on."""
        if self._last:
            then, before = self._last
            moved = length(floor.translation - before.translation)
            moved += 3 * length(floor.rotation[:, 0] - before.rotation[:, 0])
            drift = 4 * self._sigmas[0] ** 2 * (abs(stamp - then) / _FORGET_SECONDS + moved / _FORGET_METRES)
            self._memory = np.linalg.solve(np.eye(3) + self._memory[:, :3] * drift, self._memory)
        self._last = stamp, floor

    def _follow_feet(self, tracks: np.ndarray, joints: np.ndarray, seen: np.ndarray, drop: np.ndarray) -> np.ndarray:
        """Returns the evidence of the walks that are under way."""
        normal = self.normal
        people, lowest = np.arange(len(joints)), (joints @ normal - CLEARANCES).argmin(1)
        foot = joints[people, lowest]
        foot[:, 2] -= CLEARANCES[lowest]
        touching = seen[people, lowest] & (seen @ _WHOLE_BODY).all(1)
        first = tracks["foot_weight"] == 0
        fresh = np.minimum(tracks["gap"] / _NOISE_SECONDS, 1)

        # A jump or a stair disagrees with both the person's own past and the floor, and is left out.
        off = np.minimum(abs((foot - tracks["foot"]) @ normal), abs(foot @ normal + drop - self.plane[0]))
        agrees = 1 / (1 + (off**2 / (4 * _foot_variance(foot))) ** 2)
        weight = touching * np.where(first, 0.5, fresh * agrees)
        total = tracks["foot_weight"] + weight
        tracks["foot"] += (foot - tracks["foot"]) * (weight / (total + 1e-12))[:, None]
        tracks["foot_weight"] = np.minimum(total, 12)
        tracks["recent_foot"] += (foot - tracks["recent_foot"]) * (touching * np.where(first, 1, fresh))[:, None]

        # A walker's height doesn't change, so their path gives the slope, whoever they are.
        here = tracks["recent_foot"]
        walk = here - tracks["walk_start"]
        run = length(walk[:, :2])
        counted = ~first & (run > np.maximum(1.0, 0.1 * length(here)))  # well beyond the noise in range
        counted &= abs(walk[:, 2]) < (_STEEPEST_FLOOR + 2.5 * self._sigmas[0, 2]) * run
        evidence = _evidence(walk[:, [2, 0, 1]] * (0, 1, 1), walk[:, 2], counted / _foot_variance(here))
        done = first | (run > np.maximum(_WALK_METRES, 0.2 * length(here)))
        if done.any():
            self._memory += evidence[done].sum(0)
            tracks["walk_start"][done] = here[done]
        return evidence[~done].sum(0)


def _weigh(
    foot: np.ndarray, height: float, floor_odds: np.ndarray, misfit: np.ndarray, noise: np.ndarray, sizes: Sizes
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The chance of an adult on the floor, the shrink, and its variance.

    Arrays run over three explanations (an adult on the floor, a child on it, an adult off it), beliefs and people.
    """
    means, variances, noises, shares = np.empty((4, 3, *misfit.shape))
    distance = length(foot)
    means[:], variances[:], noises[:] = sizes.shrink, sizes.variance, noise
    means[1], variances[1] = _CHILD_SHRINK, _CHILD_SIGMA**2
    noises[2] += (0.5 + 0.04 * distance) ** 2
    shares[0], shares[1] = (
        _ADULT_SHARE,
        _CHILD_SHARE * sizes.maybe_child * (_CHILD_RANGE / np.maximum(distance, _CHILD_RANGE)) ** 3,
    )
    shares[2] = np.where(misfit > 0, _ABOVE_SHARE, _BELOW_SHARE)

    misfits = misfit + height * (means - sizes.shrink)
    totals = noises + height**2 * variances
    odds = floor_odds * shares * np.exp(-0.5 * misfits**2 / totals) / np.sqrt(totals)
    odds[2] += 1e-200
    odds /= odds.sum((0, 1))
    gains = height * variances / totals
    means -= gains * misfits
    variances *= 1 - gains * height

    # Halfway between a child and an adult is wrong for both, so the likelier soon takes it all.
    chances, sums = odds.sum(1), (odds * means).sum(1)
    child = chances[1] ** 8 / (chances[1] ** 8 + (1 - chances[1]) ** 8)
    as_adult = (sums[0] + sums[2] + 1e-12 * sizes.shrink) / (chances[0] + chances[2] + 1e-12)
    chosen = (as_adult + child * (sums[1] / (chances[1] + 1e-12) - as_adult)).clip(0.7, 3)
    return chances[0], chosen, (odds * (variances + (means - chosen) ** 2)).sum((0, 1))


def _foot_variance(foot: np.ndarray) -> np.ndarray:
    return 0.03**2 + (0.02 * foot[:, 2]) ** 2 + _ROUGHNESS**2 * dot(foot, foot)


def _evidence(slopes: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return outer(np.concatenate([slopes, values[:, None]], 1))[:, :3] * weights[:, None, None]
