"""Several cameras, one list of people. The fusion node and `hpe run --rig` both use it."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import dot, length, outer, unit
from hpe_ros.common.skeleton import HIPS, JOINT_COUNT, STANDARD_HEIGHT, midpoint
from hpe_ros.fit import kinematics, smoothing
from hpe_ros.fusion.camera_report import SIGHTING, CameraReport
from hpe_ros.fusion.triangulation import Prior, Rays, triangulate
from hpe_ros.fusion.view_matching import Candidates
from hpe_ros.people import People, RangeSource
from hpe_ros.track import motion
from hpe_ros.track.roster import MEMORY_SECONDS, Roster, as_people

MAX_REPORT_AGE = 0.3  # seconds that a view may be from the step's time
MOST_PEOPLE = 150
_UP = np.array([0.0, 0.0, 1.0])
_RAY_SIGMA, _RAY_PIXELS = 0.012, 1.0  # metres across the ray, and pixels more
_LIMB_SPEED = 0.7  # m/s of doubt for a view that is older than the step
_CALIBRATION_SIGMA = 0.025  # metres that no number of cameras averages away: calibration, and where a hip is
_SIZE_SECONDS = 10.0
_LEAST_PARALLAX = 0.15  # radians between two views, for them to measure a person's size


class Fusion:
    def __init__(self, camera_count: int, coast_time: float = 2.0, name: str = "fusion") -> None:
        self.coast_time = coast_time
        self._count = camera_count
        self.roster = Roster(name, [("view_ids", np.int64, (camera_count,)), ("size_seconds", float)])

    @property
    def stamp(self) -> float:
        return self.roster.stamp

    @property
    def next_id(self) -> int:
        return self.roster.next_id

    @next_id.setter
    def next_id(self, number: int) -> None:
        self.roster.next_id = number

    def step(self, stamp: float, views: list[CameraReport | None], reference: CameraReport) -> People:
        """`views` has each camera's latest, or None. Pixels in the result are those of `reference`'s camera."""
        roster = self.roster
        if stamp <= roster.stamp:
            roster.clear()
        roster.advance(stamp, _UP)
        roster.drop(roster.tracks["gap"] > MEMORY_SECONDS)  # the cameras decide when someone fallen has gone
        live = {
            camera: view
            for camera, view in enumerate(views)
            if view and abs(stamp - view.stamp) <= MAX_REPORT_AGE and len(view.measured)
        }
        members = self._match(stamp, live)
        known, new = np.flatnonzero((members[: len(roster.tracks)] >= 0).any(1)), members[len(roster.tracks) :]
        tracks, _ = roster.admit(known, len(new))
        if len(tracks):
            self._measure(stamp, tracks, np.concatenate([members[known], new]), live)
        scene, state, covariance = roster.finish(len(tracks), reference.pose, _UP, reference.floor)

        table = roster.tracks
        trust = np.minimum(self.coast_time, table["last_seen"] - table["first_seen"])
        shown = np.flatnonzero((table["last_seen"] == stamp) | (roster.confirmed & (table["gap"] <= trust)))
        shown = shown[np.argsort(table["id"][shown])]
        people = as_people(scene, table.take(shown), state[shown], covariance[shown])
        optical = reference.pose.inverse().apply(people.joints)
        people.keypoints[..., :2] = reference.camera.project(optical)
        people.keypoints[..., 2] *= optical[..., 2] > 0.1
        people.boxes[:] = boxes.around(people.keypoints)
        return people

    def _match(self, stamp: float, live: dict[int, CameraReport]) -> np.ndarray:
        """For each track and then each new person, the index of their sighting in each camera, or -1."""
        tracks = self.roster.tracks
        state, covariance = motion.estimate(tracks)
        candidates = Candidates(
            state[:, :3].copy(), covariance[:, :3, :3].copy(), tracks["pose"], tracks["gap"], self._count
        )
        for camera, view in live.items():
            rows = view.measured
            positions = rows["positions"] + (stamp - view.stamp) * rows["velocities"]
            candidates.match(
                camera,
                positions,
                rows["covariances"],
                _standard_pose(rows),
                tracks["view_ids"][:, camera, None] == rows["ids"],
            )
        doubles = candidates.merge_doubles(tracks["id"])
        self.roster.drop(doubles[: len(tracks)])
        members = candidates.members[~doubles]
        known = len(self.roster.tracks)
        return members[: known + max(MOST_PEOPLE - int((members[:known] >= 0).any(1).sum()), 0)]

    def _measure(self, stamp: float, tracks: np.ndarray, members: np.ndarray, live: dict[int, CameraReport]) -> None:
        shown = members[:, list(live)] >= 0
        rows, directions = np.zeros(shown.shape, SIGHTING), np.zeros((len(tracks), JOINT_COUNT, len(live), 3))
        for column, (camera, view) in enumerate(live.items()):
            rows[:, column], directions[:, :, column] = (
                view.measured.take(members[:, camera]),
                view.rays[members[:, camera]],
            )
            tracks["view_ids"][shown[:, column], camera] = rows["ids"][shown[:, column], column]
        origins = np.array([view.pose.translation for view in live.values()])
        ages = np.array([stamp - view.stamp for view in live.values()])

        velocity, velocity_covariance = _combined(rows["velocities"], rows["velocity_covariances"], shown)
        prior = _prior(tracks, rows, shown, origins, ages[:, None] * velocity[:, None])
        joints = prior.pose * prior.body[:, 3, None, None] + prior.body[:, None, :3]
        errors, scale, covariance = 1.6 * prior.sigmas, prior.body[:, 3].copy(), np.linalg.inv(prior.information)
        several = shown.sum(1) > 1
        if several.any():
            pixel = length(prior.body[:, None, :3] - origins) / [view.camera.fx for view in live.values()]
            variances = _RAY_SIGMA**2 + (_RAY_PIXELS * pixel) ** 2 + (_LIMB_SPEED * ages) ** 2
            weights = rows["keypoints"][..., 2] ** 2 * rows["seen"] * (shown / variances)[..., None]
            # An older view sees where a joint was, which is the same as the camera having been elsewhere.
            moved = (velocity[:, None] + tracks["joint_velocities"])[:, :, None] * ages[:, None]
            centre = prior.body[:, :3].copy()
            prior.body[:, :3] = 0
            found = triangulate(
                Rays(origins + moved - centre[:, None, None], directions, weights.swapaxes(1, 2)), prior
            )
            joints[several] = (found[0] + centre[:, None])[several]
            errors[several], scale[several], covariance[several] = (part[several] for part in found[1:])
        hips = midpoint(joints, HIPS)
        self._learn_size(
            tracks, scale.clip(0.3, 1.5), covariance[:, 3, 3], unit(hips[:, None] - origins) * shown[..., None]
        )

        motion.assign(
            tracks, hips, covariance[:, :3, :3] + _CALIBRATION_SIGMA**2 * np.eye(3), velocity, velocity_covariance
        )
        pose = (joints - hips[:, None]) / np.where(several, tracks["scale"], scale)[:, None, None]
        kinematics.fit(tracks, smoothing.smooth(tracks, pose), errors, _UP)
        tracks["joint_errors"], tracks["score"] = errors, (rows["scores"] * shown).max(1)
        tracks["seen"] = (rows["seen"] & shown[..., None]).any(1)
        tracks["keypoints"][..., 2] = np.maximum((rows["keypoints"][..., 2] * shown[..., None]).max(1), 0.01)
        tracks["range_source"] = (
            np.bitwise_or.reduce(rows["range_sources"] * shown, 1) | several * RangeSource.CAMERAS.value
        )
        fallen = (rows["fallen"] & shown).any(1) & ~tracks["fallen"] & (tracks["pose"][..., 2].max(1) < 0.45)
        tracks["fallen"][fallen], tracks["fall_confidence"][fallen] = True, 1.0

    @staticmethod
    def _learn_size(tracks: np.ndarray, scale: np.ndarray, variance: np.ndarray, bearings: np.ndarray) -> None:
        """A size that two cameras have measured goes on giving the range when only one sees the person."""
        count = dot(bearings, bearings).sum(1)
        alike = ((bearings @ bearings.swapaxes(1, 2)) ** 2).sum((1, 2))
        seconds = np.minimum(tracks["gap"], 0.2) * (count**2 - alike > 2 * _LEAST_PARALLAX**2)
        total = tracks["size_seconds"] + seconds
        gain = np.where(total > 0, seconds / (total + 1e-12), 1)
        tracks["scale"] += (scale - tracks["scale"]) * gain
        tracks["scale_sigma"] += (np.hypot(np.sqrt(variance) / scale, 0.015) - tracks["scale_sigma"]) * gain
        tracks["size_seconds"] = np.minimum(total, _SIZE_SECONDS)


def _standard_pose(rows: np.ndarray) -> np.ndarray:
    return (rows["joints"] - rows["positions"][..., None, :]) * (STANDARD_HEIGHT / rows["heights"])[..., None, None]


def _combined(values: np.ndarray, covariances: np.ndarray, shown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    information = np.linalg.inv(covariances + 1e-6 * np.eye(3)) * shown[..., None, None]
    covariance = np.linalg.inv(information.sum(1))
    return (covariance @ (information @ values[..., None]).sum(1))[..., 0], covariance


def _prior(tracks: np.ndarray, rows: np.ndarray, shown: np.ndarray, origins: np.ndarray, moved: np.ndarray) -> Prior:
    """What the views say without their rays: the mean lifted pose, and a position and size."""
    weights = shown[..., None] / (rows["joint_errors"] + 0.02) ** 2
    total = weights.sum(1)
    pose = (_standard_pose(rows) * weights[..., None]).sum(1) / total[..., None]
    scales, sigmas = rows["heights"] / STANDARD_HEIGHT, rows["height_sigmas"] / rows["heights"]
    sized = (tracks["size_seconds"] > 0)[:, None] & (rows["range_sources"] & RangeSource.DEPTH.value == 0)
    offsets = rows["positions"] - origins
    ratios = np.where(sized, tracks["scale"][:, None] / scales, 1)
    # The doubt that came from not knowing the person's size goes with it.
    doubt = np.where(sized, np.maximum(sigmas**2 - tracks["scale_sigma"][:, None] ** 2, 0), 0)
    covariances = rows["covariances"] - 0.95 * doubt[..., None, None] * outer(offsets)
    position, covariance = _combined(origins + offsets * ratios[..., None] + moved, covariances, shown)
    information = np.zeros((len(tracks), 4, 4))
    information[:, :3, :3] = np.linalg.inv(covariance)
    information[:, 3, 3] = ((sigmas + 0.01) ** -2 * shown).max(1)
    scale = (scales * ratios * shown).sum(1) / shown.sum(1)
    # The views share the lifter's idea of a body, so their mean is no surer than one of them.
    return Prior(pose, np.sqrt(shown.sum(1, keepdims=True) / total) / 1.6, np.c_[position, scale], information)
