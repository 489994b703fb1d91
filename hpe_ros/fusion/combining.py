"""Makes one body of the sightings that several cameras have of each person."""

from dataclasses import dataclass, replace

import numpy as np

from hpe_ros.common.filters import LONGEST_INTERVAL
from hpe_ros.common.geometry import dot, length, outer, unit
from hpe_ros.common.records import Column, Records
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.fusion.camera_report import LIMB_SPEED, CameraReport, Sightings, add_doubt, swing_time, travel
from hpe_ros.fusion.pace import IN_STEP
from hpe_ros.fusion.triangulation import MEAN_ERROR_PER_SIGMA, Prior, Rays, Triangulated, from_prior, triangulate
from hpe_ros.people import RangeSource

_RAY_SIGMA, _RAY_PIXELS = 0.012, 1.0  # metres across the ray, and pixels more
_LEAST_JOINT_ERROR = 0.02  # metres, so that no camera's lifted joint takes all the weight
_LEAST_SCALE_SIGMA = 0.01
_MEASURED_SCALE_SIGMA = 0.015  # what remains after any number of cameras, since detectors differ on where joints are
_SCALE_LIMITS = (0.3, 1.5)
_SIZE_VARIANCE_SHARE = 0.95  # that is taken out of a covariance once the size is known; all could leave it singular
_SIZE_SECONDS = 10.0  # over which a size is averaged
_LEAST_PARALLAX = 0.15  # radians between two cameras, for them to measure a person's size


class SizeState(Records):
    scale = Column(float)
    scale_sigma = Column(float)  # as a ratio
    size_seconds = Column(float)  # for which two cameras have measured it


@dataclass(frozen=True)
class Gathered:
    """N people by V cameras."""

    rows: Sightings  # (N, V), with the doubt that their age adds
    shown: np.ndarray  # (N, V) whether that row counts
    directions: np.ndarray  # (N, 17, V, 3) of the rays
    origins: np.ndarray  # (V, 3)
    focal_lengths: np.ndarray  # (V,) pixels
    ages: np.ndarray  # (V,) seconds from each report to the step

    @staticmethod
    def of(reports: list[CameraReport], members: np.ndarray, stamp: float) -> "Gathered":
        """`members` (N, V) has the row of each person in each report, or -1."""
        rows = Sightings.zeros(members.shape)
        directions = np.zeros((len(members), JOINT_COUNT, len(reports), 3))
        for column, report in enumerate(reports):
            rows.array[:, column] = report.sightings[members[:, column]].array
            directions[:, :, column] = report.rays[members[:, column]]
        ages = np.array([stamp - report.stamp for report in reports])
        if ages.any():
            add_doubt(rows, ages)
        return Gathered(
            rows=rows,
            shown=members >= 0,
            directions=directions,
            origins=np.array([report.pose.translation for report in reports]).reshape(-1, 3),
            focal_lengths=np.array([report.camera.fx for report in reports]),
            ages=ages,
        )

    def part(self, people: slice | np.ndarray, shown: np.ndarray) -> "Gathered":
        """Some of the people, in the rows that `shown` (N, V) marks."""
        return replace(self, rows=self.rows[people], shown=shown[people], directions=self.directions[people])

    def travel(self, velocities: np.ndarray) -> np.ndarray:
        """(N, V, 3) how far people have come since each report. `velocities` are (N, V, 3) or (N, 1, 3)."""
        return travel(velocities, self.ages * ~self.rows.fallen)

    @property
    def measured(self) -> np.ndarray:
        """(N, V) the rows that an image shows."""
        return self.shown & (self.rows.unseen_for == 0)

    @property
    def unseen_for(self) -> np.ndarray:
        """(N, V) seconds from each camera's last image of each person to the step; infinite if there is none."""
        return np.where(self.shown, self.ages + self.rows.unseen_for, np.inf)

    @property
    def viewpoints(self) -> np.ndarray:
        """(N, 3) the camera that is surest of each person's place."""
        variances = np.trace(self.rows.covariances, axis1=2, axis2=3)
        return self.origins[np.where(self.shown, variances, np.inf).argmin(1)]

    @property
    def by_several(self) -> np.ndarray:
        return self.shown.sum(1) > 1


def weighted_mean(values: np.ndarray, covariances: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The inverse-variance weighted mean (N, 3) of values (N, V, 3), and its covariance."""
    information = np.linalg.inv(covariances + 1e-6 * np.eye(3)) * shown[..., None, None]
    covariance = np.linalg.inv(information.sum(1))
    return (covariance @ (information @ values[..., None]).sum(1))[..., 0], covariance


def combine(state: SizeState, gathered: Gathered, velocities: np.ndarray, joint_velocities: np.ndarray) -> Triangulated:
    """Triangulates those whom several cameras see. `joint_velocities` (N, 17, 3) are relative to `velocities`."""
    prior = _prior(state, gathered, velocities)
    result, several = from_prior(prior), gathered.by_several
    if not several.any():
        return result
    rows, centres = gathered.rows, prior.body[:, :3]
    metres_per_pixel = length(centres[:, None] - gathered.origins) / gathered.focal_lengths
    variances = _RAY_SIGMA**2 + (_RAY_PIXELS * metres_per_pixel) ** 2 + (LIMB_SPEED * gathered.ages) ** 2
    weights = rows.keypoints[..., 2] ** 2 * rows.seen * (gathered.shown / variances)[..., None]
    # An older report sees where a joint was, which is the same as the camera having been elsewhere.
    swung = joint_velocities[:, :, None] * swing_time(gathered.ages)[:, None]
    moved = gathered.travel(velocities[:, None])[:, None] + swung
    rays = Rays(gathered.origins + moved - centres[:, None, None], gathered.directions, weights.swapaxes(1, 2))
    found = triangulate(rays, replace(prior, body=prior.body * (0, 0, 0, 1)))
    found = found._replace(joints=found.joints + centres[:, None])
    for whole, triangulated in zip(result, found, strict=True):
        whole[several] = triangulated[several]
    return result


def place(state: SizeState, gathered: Gathered, velocities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions (N, 3) and their covariances without rays, for people whom the cameras only predict."""
    prior = _prior(state, gathered, velocities)
    return prior.body[:, :3], np.linalg.inv(prior.information[:, :3, :3])


def learn_size(
    state: SizeState, gathered: Gathered, found: Triangulated, hips: np.ndarray, intervals: np.ndarray
) -> None:
    """A size that two cameras have measured goes on giving the range when only one sees the person."""
    in_step = gathered.shown & (abs(gathered.ages) <= IN_STEP)
    bearings = unit(hips[:, None] - gathered.origins) * in_step[..., None]
    cosines_sq = ((bearings @ bearings.swapaxes(1, 2)) ** 2).sum((1, 2))
    sines_sq = (dot(bearings, bearings).sum(1) ** 2 - cosines_sq) / 2  # summed over all pairs of cameras
    seconds = np.minimum(intervals, LONGEST_INTERVAL) * (sines_sq > _LEAST_PARALLAX**2)
    total = state.size_seconds + seconds
    gain = np.where(total > 0, seconds / (total + 1e-12), 1)
    scales = found.scales.clip(*_SCALE_LIMITS)
    sigmas = np.hypot(np.sqrt(found.covariances[:, 3, 3]) / scales, _MEASURED_SCALE_SIGMA)
    state.scale += (scales - state.scale) * gain
    state.scale_sigma += (sigmas - state.scale_sigma) * gain
    state.size_seconds = np.minimum(total, _SIZE_SECONDS)


def _prior(state: SizeState, gathered: Gathered, velocities: np.ndarray) -> Prior:
    """What the cameras say without their rays: the mean lifted pose, and a position and size."""
    rows, shown = gathered.rows, gathered.shown
    counts = shown.sum(1)
    weights = shown[..., None] / (rows.joint_errors + _LEAST_JOINT_ERROR) ** 2
    total = weights.sum(1)
    pose = (rows.poses * weights[..., None]).sum(1) / total[..., None]
    # The cameras share the lifter's idea of a body, so their mean is no surer than one of them.
    pose_sigmas = np.sqrt(counts[:, None] / total) / MEAN_ERROR_PER_SIGMA

    # A measured size corrects each camera's range, and takes out the variance that came from not knowing it.
    resized = (state.size_seconds > 0)[:, None] & (rows.range_sources & RangeSource.DEPTH.value == 0)
    ratios = np.where(resized, state.scale[:, None] / rows.scales, 1)
    size_variances = np.where(resized, np.maximum(rows.scale_sigmas**2 - state.scale_sigma[:, None] ** 2, 0), 0)
    offsets = rows.positions - gathered.origins
    covariances = rows.covariances - _SIZE_VARIANCE_SHARE * size_variances[..., None, None] * outer(offsets)
    positions = gathered.origins + offsets * ratios[..., None] + gathered.travel(velocities[:, None])
    position, covariance = weighted_mean(positions, covariances, shown)

    information = np.zeros((len(state), 4, 4))
    information[:, :3, :3] = np.linalg.inv(covariance)
    information[:, 3, 3] = (shown / (rows.scale_sigmas + _LEAST_SCALE_SIGMA) ** 2).max(1)
    scale = (rows.scales * ratios * shown).sum(1) / counts
    return Prior(pose, pose_sigmas, np.column_stack([position, scale]), information)
