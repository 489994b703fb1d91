"""The floor as a ruler: it measures people, and people refine it.

Let `foot` be the lowest point of a standard body, measured from the camera, and `k` the inverse scale: the standard
height over the person's. On a floor at z = a + b x + c y, seen from height H,

    foot.z + (H - a) k - b foot.x - c foot.y = 0.

The plane (a, b, c) is shared, and is estimated by an information filter under each of a few priors: the floor may be
as told, or well off. `k` is each person's own. Everything is weighed afresh on every frame, so a wrong explanation
doesn't stick. Information is held as (3, 4): the matrix, with the vector beside it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hpe_ros.common.geometry import Pose, dot, length, outer
from hpe_ros.common.records import Column
from hpe_ros.lift import feet
from hpe_ros.lift.stature import Footing, Stature, weigh_hypotheses
from hpe_ros.stages import Lifted, Tracks

_LOWEST_CAMERA = 0.1  # metres; a lower one sees the floor edge on
_NEWCOMER_ROUNDS = 3  # a newcomer is first judged by the floor, and then has a say in it
_STEEPEST_FLOOR = np.tan(np.radians(8))  # a steeper climb is stairs
_SLOPE_SIGMAS = 2.5  # of the prior's slope, by which a walk may seem steeper still
# A walk, in metres or as a share of the range, whichever is longer:
_SHORTEST_WALK = (1.0, 0.1)  # counts from this length, well beyond the noise in range,
_LONGEST_WALK = (4.0, 0.2)  # and is stored at this one, where the next begins.
# The plane drifts by _DRIFT_SIGMAS of its prior in this time, or as the robot drives this far.
_DRIFT_SIGMAS, _DRIFT_SECONDS, _DRIFT_METRES = 2.0, 40.0, 10.0
_METRES_PER_RADIAN = 3.0  # of the robot's turning, in how far it counts as having driven


class FloorPrior(NamedTuple):
    """One belief about how far the plane is from the floor frame's z = 0."""

    probability: float
    sigmas: tuple[float, float, float]  # of the height in metres, and of the two slopes


class FloorState(feet.FeetState):
    walk_start = Column(float, 3)
    floor_information = Column(float, 3, 4)  # what this person's feet say of the plane


class Floor:
    def __init__(self, priors: tuple[FloorPrior, ...]) -> None:
        """The likeliest prior comes first."""
        sigmas = np.array([prior.sigmas for prior in priors])
        self.plane = np.zeros(3)  # (a, b, c), with x and y measured from the camera along the floor frame's axes
        self.covariance = np.diag(sigmas[0] ** 2)
        self._usual_sigmas = sigmas[0]
        self._prior_information = (np.eye(3) / sigmas[:, None] ** 2)[:, None]
        self._log_priors = (np.log([prior.probability for prior in priors]) - np.log(sigmas).sum(1))[:, None]
        self._stored = np.zeros((3, 4))  # from finished walks, and from people who have gone
        self._last: tuple[float, Pose] | None = None

    @property
    def normal(self) -> np.ndarray:
        """Scaled so that its z is 1."""
        return np.array([-self.plane[1], -self.plane[2], 1])

    def depths(self, offsets: np.ndarray, floor: Pose, camera: np.ndarray) -> np.ndarray:
        """(N,) how far below points (N, 3), given from the camera, the floor may be: the estimate plus one sigma."""
        local = offsets @ floor.rotation
        jacobians = np.concatenate([np.ones((len(local), 1)), local[:, :2]], 1)
        heights = local[:, 2] + (camera - floor.translation) @ floor.rotation[:, 2]
        slope_sigmas = np.sqrt(dot(local[:, :2] @ self.covariance[1:, 1:], local[:, :2]))
        return heights - jacobians @ self.plane + slope_sigmas

    def retire(self, gone: FloorState) -> None:
        """Keeps what people who have gone told of the floor."""
        self._stored += gone.floor_information.sum(0)

    def measure(
        self,
        stamp: float,
        floor: Pose,
        camera: np.ndarray,
        state: FloorState,
        tracks: Tracks,
        lifted: Lifted,
        seen: np.ndarray,
        prior: Stature,
        maybe_child: np.ndarray,
    ) -> Stature:
        """Refines the plane, and returns the stature of the N people who are seen.

        `state` has all T tracks. The lifted bodies are measured from the `camera`'s position.
        """
        told_height = float((camera - floor.translation) @ floor.rotation[:, 2])
        if told_height < _LOWEST_CAMERA:
            return prior
        self._forget(stamp, floor)
        shown, unseen = state[: tracks.count], state[tracks.count :]
        first = shown.foot_weight == 0
        drops = told_height * prior.inverse_scales
        lifted = replace(lifted, joints=lifted.joints @ floor.rotation)
        feet.follow_feet(shown, lifted, seen, tracks.intervals, self.normal, drops - self.plane[0])
        walks = self._follow_walks(shown, first)
        shared = self._stored + walks + unseen.floor_information.sum(0)

        jacobians = np.concatenate([prior.inverse_scales[:, None], shown.foot[:, :2]], 1)
        clearances = shown.foot[:, 2] + drops
        noise = feet.mean_foot_variances(shown)
        measured = shown.foot_weight > 0  # a guessed foot is judged by the floor, but has no say in it
        height = max(told_height - self.plane[0], _LOWEST_CAMERA)
        for _ in range(_NEWCOMER_ROUNDS if tracks.count > 1 and tracks.is_new.any() else 1):
            probabilities, planes, covariances = self._leave_one_out(shared, shown.floor_information)
            plane_variances = (jacobians[:, None] @ covariances @ jacobians[..., None])[..., 0, 0]
            footing = Footing(
                feet=shown.foot,
                legs_hidden=shown.legs_hidden & ~measured,
                floor_probabilities=probabilities,
                clearances=clearances - dot(jacobians, planes),
                variances=noise + plane_variances,
            )
            stature, is_adult = weigh_hypotheses(prior, maybe_child, footing, height)
            weights = measured * is_adult**2 / (noise + height**2 * prior.variances)
            shown.floor_information = _information(jacobians, clearances, weights)
        return stature

    def _leave_one_out(self, shared: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The floor that everyone else gives, for each prior and person: its probability, plane and covariance.

        It also sets `plane` and `covariance`, from everyone's information.
        """
        total = shared + own.sum(0)
        information = np.concatenate([total - own, total[None]])
        vectors = information[..., 3]
        covariances = np.linalg.inv(information[..., :3] + self._prior_information)
        planes = (covariances @ vectors[..., None])[..., 0]
        log_evidence = self._log_priors + 0.5 * (dot(planes, vectors) + np.linalg.slogdet(covariances)[1])
        probabilities = np.exp(log_evidence - log_evidence.max(0))
        probabilities /= probabilities.sum(0)
        self.plane = probabilities[:, -1] @ planes[:, -1]
        self.covariance = covariances[probabilities[:, -1].argmax(), -1]
        return probabilities[:, :-1], planes[:, :-1], covariances[:, :-1]

    def _forget(self, stamp: float, floor: Pose) -> None:
        """The information filter's prediction: what was learnt holds less as time passes and the robot moves on."""
        if self._last:
            then, before = self._last
            driven = length(floor.translation - before.translation)
            driven += _METRES_PER_RADIAN * length(floor.rotation[:, 0] - before.rotation[:, 0])
            staleness = abs(stamp - then) / _DRIFT_SECONDS + driven / _DRIFT_METRES
            process_noise = (_DRIFT_SIGMAS * self._usual_sigmas) ** 2 * staleness
            self._stored = np.linalg.solve(np.eye(3) + self._stored[:, :3] * process_noise, self._stored)
        self._last = stamp, floor

    def _follow_walks(self, state: FloorState, first: np.ndarray) -> np.ndarray:
        """A walker's height doesn't change, so their path gives the slope. Returns what the walks under way say."""
        here = state.recent_foot
        walk = here - state.walk_start
        run, rise, distance = length(walk[:, :2]), walk[:, 2], length(here)
        counted = ~first & (run > np.maximum(_SHORTEST_WALK[0], _SHORTEST_WALK[1] * distance))
        counted &= abs(rise) < (_STEEPEST_FLOOR + _SLOPE_SIGMAS * self._usual_sigmas[2]) * run
        jacobians = np.concatenate([np.zeros((len(walk), 1)), walk[:, :2]], 1)
        information = _information(jacobians, rise, counted / feet.foot_variances(here))
        done = first | (run > np.maximum(_LONGEST_WALK[0], _LONGEST_WALK[1] * distance))
        if done.any():
            self._stored += information[done].sum(0)
            state.walk_start[done] = here[done]
        return information[~done].sum(0)


def _information(jacobians: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(N, 3, 4), of measurements `jacobian . plane = value` with these inverse variances."""
    return outer(np.concatenate([jacobians, values[:, None]], 1))[:, :3] * weights[:, None, None]
