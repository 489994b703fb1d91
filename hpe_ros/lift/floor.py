"""The floor as a ruler: it measures people, and people refine it.

Let `foot` be the lowest point of a lifted body, measured from the camera, and `shrink` the standard height
over the person's. On a floor at z = a + b x + c y, seen from height H,

    foot.z + (H - a) shrink - b foot.x - c foot.y = 0.

The floor (a, b, c) is shared, and `shrink` is each person's own. Someone who doesn't fit is a child, or is off
the floor; all three explanations are weighed afresh on every frame, so a wrong one doesn't stick.
"""

import numpy as np

from hpe_ros.geometry import Pose, dot, length, outer
from hpe_ros.skeleton import ANKLES, CLEARANCES, HIPS, JOINT_COUNT, SHOULDERS

STATE = [
    ("foot", float, 3),  # its mean over the track
    ("foot_weight", float),
    ("recent_foot", float, 3),
    ("stride_start", float, 3),
    ("floor_evidence", float, (3, 4)),  # information about (a, b, c): a matrix, and a vector beside it
]

_LOWEST_CAMERA = 0.1
_MOST_WIDENING = 12.0
_WHOLE_BODY = np.stack([np.eye(JOINT_COUNT, dtype=bool)[pair].any(0) for pair in (SHOULDERS, HIPS, ANKLES)], 1)
_ROUGHNESS = 0.004  # metres off the plane for each metre of distance
_CHILD_SHRINK, _CHILD_SIGMA = 1.45, 0.25
_ADULT_SHARE, _CHILD_SHARE, _ABOVE_SHARE, _BELOW_SHARE = 0.8, 0.08, 0.18, 0.06
_NOISE_SECONDS = 0.5  # how long an error in the lifted pose persists
_STEEPEST_FLOOR = np.tan(np.radians(12))  # a steeper climb is stairs
_FORGET_SECONDS, _FORGET_METRES = 40.0, 10.0


class Floor:
    def __init__(self, sigmas: np.ndarray, heavy_tails: bool) -> None:
        """`sigmas` say how far (a, b, c) may be from 0. With `heavy_tails`, what is clearly off may be far off."""
        self._sigmas, self._most_widening = sigmas, _MOST_WIDENING if heavy_tails else 1.0
        self.covariance = np.diag(sigmas**2)
        self.plane = np.zeros(3)  # (a, b, c), with x and y measured from the camera along the floor frame's axes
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
        prior: tuple[np.ndarray, np.ndarray, np.ndarray],
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each person's shrink and its variance.

        `joints` are lifted, from the camera. `prior` holds the shrink, its variance, and whether the person
        might be a child instead. `others` are the tracks that this frame doesn't show.
        """
        shrink, variance, _ = prior
        height = float((camera - floor.translation) @ floor.rotation[:, 2])
        if height < _LOWEST_CAMERA:
            return shrink, variance
        self._fade(stamp, floor)
        self._follow_feet(tracks, joints @ floor.rotation, seen, height * shrink)

        foot, weight = tracks["foot"], tracks["foot_weight"]
        slopes = np.concatenate([shrink[:, None], foot[:, :2]], 1)
        misfit = foot[:, 2] + height * shrink
        height = max(height - self.plane[0], _LOWEST_CAMERA)
        noise = _foot_variance(foot) * (0.5 + 0.5 / (weight + 1e-9))
        for _ in range(
            1 + (len(tracks) > 1 and not tracks["sightings"].all())
        ):  # newcomers first get judged, then heard
            total = self._memory + tracks["floor_evidence"].sum(0) + others["floor_evidence"].sum(0)
            # Each person is judged against the floor that everyone else gives. The last row is everyone's.
            evidence = np.concatenate([total - tracks["floor_evidence"], total[None]])
            planes, covariances = self._solve(evidence, np.ones(len(evidence)))
            if self._most_widening > 1:
                planes, covariances = self._solve(
                    evidence, ((planes / self._sigmas) ** 2).sum(1).clip(1, self._most_widening)
                )
            self.plane, self.covariance = planes[-1], covariances[-1]
            doubt = (slopes[:, None] @ covariances[:-1] @ slopes[..., None])[:, 0, 0]
            adult, *estimate = self._weigh(tracks, height, misfit - dot(slopes, planes[:-1]), noise + doubt, *prior)
            tracks["floor_evidence"] = _evidence(slopes, misfit, adult**2 / (noise + height**2 * variance))
        return estimate[0], estimate[1]

    def _solve(self, evidence: np.ndarray, widening: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        covariances = np.linalg.inv(evidence[..., :3] + np.diag(self._sigmas**-2) / widening[:, None, None])
        return (covariances @ evidence[..., 3:])[..., 0], covariances

    @staticmethod
    def _weigh(
        tracks: np.ndarray,
        height: float,
        misfit: np.ndarray,
        noise: np.ndarray,
        shrink: np.ndarray,
        variance: np.ndarray,
        maybe_child: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The chance of an adult on the floor, the shrink, and its variance.

        Rows are: an adult on the floor, a child on the floor, an adult off it.
        """
        means, variances, noises, shares = np.empty((4, 3, len(misfit)))
        means[:], variances[:], noises[:] = shrink, variance, noise
        means[1], variances[1] = _CHILD_SHRINK, _CHILD_SIGMA**2
        noises[2] += (0.5 + 0.04 * length(tracks["foot"])) ** 2
        shares[0], shares[1] = _ADULT_SHARE, _CHILD_SHARE * maybe_child
        shares[2] = np.where(misfit > 0, _ABOVE_SHARE, _BELOW_SHARE)

        misfits = misfit + height * (means - shrink)
        totals = noises + height**2 * variances
        odds = shares * np.exp(-0.5 * misfits**2 / totals) / np.sqrt(totals) + 1e-300 * (shares > 0.1)
        odds /= odds.sum(0)
        gains = height * variances / totals
        means -= gains * misfits
        variances *= 1 - gains * height

        # Halfway between a child and an adult is wrong for both, so the likelier soon takes it all.
        child = odds[1] ** 4 / (odds[1] ** 4 + (1 - odds[1]) ** 4)
        adult = (odds[0] * means[0] + (odds[2] + 1e-12) * means[2]) / (odds[0] + odds[2] + 1e-12)
        chosen = np.where(tracks["foot_weight"] > 0, adult + child * (means[1] - adult), shrink).clip(0.7, 3)
        doubt = (odds * (variances + (means - chosen) ** 2)).sum(0)
        return odds[0], chosen, np.where(tracks["foot_weight"] > 0, doubt, variance)

    def _fade(self, stamp: float, floor: Pose) -> None:
        """What was learnt holds less as time passes and the robot moves on."""
        if self._last:
            then, before = self._last
            moved = length(floor.translation - before.translation)
            moved += 3 * length(floor.rotation[:, 0] - before.rotation[:, 0])
            drift = 4 * self._sigmas**2 * (abs(stamp - then) / _FORGET_SECONDS + moved / _FORGET_METRES)
            self._memory = np.linalg.solve(np.eye(3) + self._memory[:, :3] * drift, self._memory)
        self._last = stamp, floor

    def _follow_feet(self, tracks: np.ndarray, joints: np.ndarray, seen: np.ndarray, drop: np.ndarray) -> None:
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
        self._learn_from_strides(tracks, first)

    def _learn_from_strides(self, tracks: np.ndarray, first: np.ndarray) -> None:
        """A walker's height doesn't change, so a long stretch of their path gives the slope, whoever they are."""
        here = tracks["recent_foot"]
        stride = here - tracks["stride_start"]
        run = length(stride[:, :2])
        done = first | (run > np.maximum(1.0, 0.15 * length(here)))  # well beyond the noise in range
        if done.any():
            slopes = np.concatenate([np.zeros((len(stride), 1)), stride[:, :2]], 1)
            counted = done & ~first & (abs(stride @ self.normal) < (_STEEPEST_FLOOR + self._sigmas[2]) * run)
            self._memory += _evidence(slopes, stride[:, 2], counted / (2 * _foot_variance(here))).sum(0)
            tracks["stride_start"][done] = here[done]


def _foot_variance(foot: np.ndarray) -> np.ndarray:
    return 0.03**2 + (0.02 * foot[:, 2]) ** 2 + _ROUGHNESS**2 * dot(foot, foot)


def _evidence(slopes: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return outer(np.concatenate([slopes, values[:, None]], 1))[:, :3] * weights[:, None, None]
