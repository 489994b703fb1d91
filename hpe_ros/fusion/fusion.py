"""Track-to-track fusion: several cameras' people in, and one list out. The fusion node and `hpe run --rig` use it."""

import numpy as np

from hpe_ros.behaviour.describer import Describer
from hpe_ros.common import boxes
from hpe_ros.common.limits import MOST_CAMERAS
from hpe_ros.common.records import Column
from hpe_ros.common.skeleton import HIPS, JOINT_COUNT, midpoint
from hpe_ros.fit.fitter import Fitter
from hpe_ros.fusion import combining
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.matching import Candidates
from hpe_ros.people import People, RangeSource
from hpe_ros.stages import Motion, Poses, Sizes, Tracks
from hpe_ros.track import motion
from hpe_ros.track.motion import POSITION, VELOCITY
from hpe_ros.track.report import as_people
from hpe_ros.track.table import MEMORY_SECONDS, TrackState, TrackTable

MAX_REPORT_AGE = 0.3  # seconds that a camera's report may be from the step's time
_MOST_PEOPLE = 150
_UP = np.array([0.0, 0.0, 1.0])
_CALIBRATION = 0.025**2 * np.eye(3)  # m^2 that no number of cameras averages away: calibration, and where a hip is
_LEAST_CONFIDENCE = 0.01  # of a fused keypoint, since even an inferred one has a place
_NEAREST_KEYPOINT = 0.1  # metres in front of the reference camera
_HIGHEST_LYING_JOINT = 0.45  # standard metres above the hips, for one camera's fall to be taken on


class _State(TrackState, combining.SizeState):
    camera_ids = Column(np.int64, MOST_CAMERAS)  # this person's last id in each camera
    range_source = Column(np.uint8)
    # From the last fit.
    pose = Column(float, JOINT_COUNT, 3)
    joint_velocities = Column(float, JOINT_COUNT, 3)


class Fusion:
    """`coast_time` is how many seconds someone whom no camera sees is still reported."""

    def __init__(self, camera_count: int, coast_time: float = 2.0, name: str = "fusion") -> None:
        self.coast_time = coast_time
        self._camera_count = camera_count
        self._table = TrackTable(_State, name)
        self._fitter = Fitter()
        self._describer = Describer()

    @property
    def stamp(self) -> float:
        """Of the last step."""
        return self._table.stamp

    @property
    def next_id(self) -> int:
        return self._table.next_id

    @next_id.setter
    def next_id(self, number: int) -> None:
        self._table.next_id = number

    def step(self, stamp: float, reports: list[CameraReport | None], reference: CameraReport) -> People:
        """`reports` has each camera's latest, or None. Pixels in the result are those of `reference`'s camera."""
        self._predict(stamp)
        live = {
            camera: report
            for camera, report in enumerate(reports)
            if report and abs(stamp - report.stamp) <= MAX_REPORT_AGE and len(report.sightings)
        }
        members = self._associate(stamp, live)
        tracks, poses, said_fallen = self._measure(stamp, members, live)
        moving = self._motion(reference)
        bodies = self._fitter.fit(tracks, poses)
        lying = bodies.joints[: tracks.count, :, 2].max(1) < _HIGHEST_LYING_JOINT
        behaviour = self._describer.describe(tracks, bodies, moving, known_fallen=said_fallen & lying)

        rows = self._table.rows
        self._table.finish(tracks, behaviour)
        rows.pose, rows.joint_velocities = bodies.joints, bodies.joint_velocities
        people = as_people(rows, tracks, moving, bodies, behaviour)[self._reported(tracks)]
        _project(people, reference)
        return people

    def _predict(self, stamp: float) -> None:
        table = self._table
        if stamp <= table.stamp:
            table.clear()
        table.advance(stamp, _UP)
        table.drop(table.rows.time_since_seen > MEMORY_SECONDS)  # the cameras decide when someone fallen has gone

    def _associate(self, stamp: float, live: dict[int, CameraReport]) -> np.ndarray:
        """Brings the people who are seen to the top of the table. Returns each one's row in each camera, or -1."""
        rows = self._table.rows
        means, covariances = motion.estimate(rows)
        candidates = Candidates(
            means[:, POSITION].copy(),
            covariances[:, POSITION, POSITION].copy(),
            rows.pose,
            rows.time_since_seen,
            self._camera_count,
        )
        for camera, report in live.items():
            found = report.sightings
            positions = found.positions + (stamp - report.stamp) * found.velocities
            paired_before = rows.camera_ids[:, camera, None] == found.ids
            candidates.match(camera, positions, found.covariances, found.poses, paired_before)
        doubles = candidates.merge_doubles(rows.id)
        self._table.drop(doubles[: len(rows)])

        known, new = np.split(candidates.members[~doubles], [len(self._table.rows)])
        matched = np.flatnonzero((known >= 0).any(1))
        new = new[: max(_MOST_PEOPLE - len(matched), 0)]
        self._table.admit(matched, len(new))
        return np.concatenate([known[matched], new])

    def _measure(
        self, stamp: float, members: np.ndarray, live: dict[int, CameraReport]
    ) -> tuple[Tracks, Poses, np.ndarray]:
        """Also returns whom any camera reports as fallen."""
        state = self._table.rows[: len(members)]
        if not len(state):
            poses = Poses(state.pose, np.zeros((0, JOINT_COUNT)), _UP)
            return self._table.tracks(state.seen, np.zeros(0)), poses, state.fallen
        gathered = combining.Gathered.of(list(live.values()), members[:, list(live)], stamp)
        rows, shown = gathered.rows, gathered.shown
        velocities, velocity_covariances = combining.weighted_mean(rows.velocities, rows.velocity_covariances, shown)
        found = combining.combine(state, gathered, velocities, state.joint_velocities)
        hips = midpoint(found.joints, HIPS)
        combining.learn_size(state, gathered, found, hips, state.time_since_seen)
        covariances = found.covariances[:, POSITION, POSITION] + _CALIBRATION
        motion.assign(state, hips, covariances, velocities, velocity_covariances)

        state.camera_ids[:, list(live)] = np.where(shown, rows.ids, state.camera_ids[:, list(live)])
        state.score = (rows.scores * shown).max(1)
        state.seen = (rows.seen & shown[..., None]).any(1)
        state.keypoints[..., 2] = np.maximum((rows.keypoints[..., 2] * shown[..., None]).max(1), _LEAST_CONFIDENCE)
        sources = np.bitwise_or.reduce(rows.range_sources * shown, 1)
        state.range_source = sources | gathered.by_several * RangeSource.CAMERAS.value

        scales = np.where(gathered.by_several, state.scale, found.scales)
        poses = Poses((found.joints - hips[:, None]) / scales[:, None, None], found.errors, _UP)
        tracks = self._table.tracks(state.seen, (rows.aspect_ratios * shown).max(1))
        return tracks, poses, (rows.fallen & shown).any(1)

    def _motion(self, reference: CameraReport) -> Motion:
        rows = self._table.rows
        means, covariances = motion.estimate(rows)
        return Motion(
            scene=self._table.scene(reference.pose, _UP, reference.floor),
            sizes=Sizes(rows.scale, rows.scale_sigma, rows.range_source),
            positions=means[:, POSITION],
            velocities=means[:, VELOCITY],
            covariances=covariances[:, POSITION, POSITION],
            velocity_covariances=covariances[:, VELOCITY, VELOCITY],
            viewpoints=reference.pose.translation[None].repeat(len(rows), 0),
            expected_in_view=np.zeros(len(rows), bool),  # each camera judges for itself who has vanished
        )

    def _reported(self, tracks: Tracks) -> np.ndarray:
        """Rows in the order of their ids. Nobody coasts for longer than they were tracked."""
        rows = self._table.rows
        may_coast = rows.confirmed & (
            tracks.unseen_for <= np.minimum(self.coast_time, rows.last_seen - rows.first_seen)
        )
        reported = np.flatnonzero((tracks.unseen_for == 0) | may_coast)
        return reported[np.argsort(rows.id[reported])]


def _project(people: People, reference: CameraReport) -> None:
    """Fills in the keypoints and boxes."""
    optical = reference.pose.inverse().apply(people.joints)
    people.keypoints[..., :2] = reference.camera.project(optical)
    people.keypoints[..., 2] *= optical[..., 2] > _NEAREST_KEYPOINT
    people.boxes[:] = boxes.around(people.keypoints)
