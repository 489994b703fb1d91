"""Track-to-track fusion: several cameras' people in, and one list out. The fusion node and `hpe run --rig` use it."""

from dataclasses import replace

import numpy as np

from hpe_ros.behaviour.describer import Describer
from hpe_ros.common import boxes
from hpe_ros.common.geometry import Pose
from hpe_ros.common.records import Column
from hpe_ros.common.skeleton import HIPS, JOINT_COUNT, midpoint
from hpe_ros.fit.fitter import Fitter
from hpe_ros.fusion import combining, keeping
from hpe_ros.fusion.association import Association, LinkState
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.combining import Gathered
from hpe_ros.fusion.feeds import Feeds, View
from hpe_ros.fusion.pace import IN_STEP, MAX_CLEARING_AGE
from hpe_ros.people import POSTURES, People, RangeSource
from hpe_ros.stages import Behaviour, Bodies, Motion, Poses, Sight, Sizes, Tracks
from hpe_ros.track import motion
from hpe_ros.track.motion import POSITION, VELOCITY
from hpe_ros.track.report import as_people
from hpe_ros.track.table import MEMORY_SECONDS, TrackTable

_UP = np.array([0.0, 0.0, 1.0])
_CALIBRATION = 0.025**2 * np.eye(3)  # m^2 that no number of cameras averages away: calibration, and where a hip is
_LEAST_CONFIDENCE = 0.01  # of a fused keypoint, since even an inferred one has a place
_NEAREST_KEYPOINT = 0.1  # metres in front of the reference camera
_LEAST_UNSEEN = 1e-3  # seconds, for a prediction whose last image is stamped after the step


class _State(LinkState):
    """`last_seen` is the step that last had news of someone, and `held` says that a camera still reports them."""

    imaged_at = Column(float)  # the stamp of the last image that showed them
    range_source = Column(np.uint8)
    viewpoint = Column(float, 3)
    joint_velocities = Column(float, JOINT_COUNT, 3)  # from the last fit


class Fusion:
    """`coast_time` is how many seconds someone whom no camera sees is still reported."""

    def __init__(self, camera_count: int, coast_time: float = 2.0, name: str = "fusion") -> None:
        self.coast_time = coast_time
        self.ages: dict[int, float] = {}  # seconds, of the report of each camera that took part in the last step
        self._camera_count = camera_count
        self._table = TrackTable(_State, name)
        self._feeds = Feeds(camera_count)
        self._association = Association(self._table, camera_count)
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

    @property
    def blind_cameras(self) -> list[int]:
        """Those that had no part in the last step, or too old a report to show that their side is free."""
        return [camera for camera in range(self._camera_count) if self.ages.get(camera, np.inf) > MAX_CLEARING_AGE]

    def step(self, stamp: float, reports: list[CameraReport | None], reference: CameraReport) -> People:
        """`reports` has each camera's latest, or None. Pixels in the result are those of `reference`'s camera.

        A report may be given again until its camera has a newer one. It is carried forward, and is news only once.
        """
        elapsed = stamp - self._table.stamp if stamp > self._table.stamp else np.inf
        self._predict(stamp)
        views = self._receive(stamp, reports)
        reference = self._feeds.steady(reference)
        count = self._association.associate(views)
        gathered = self._gather(views)
        tracks, poses = self._measure(gathered, count)
        self._follow_predictions(gathered, count)
        moving = self._motion(reference)
        bodies = self._fitter.fit(tracks, poses)
        focal_length = max((view.report.camera.fx for view in views.values()), default=0.0)
        sight = Sight(self._table.rows.keypoints[:count, :, 2], focal_length, elapsed)
        behaviour = self._describe(tracks, bodies, moving, sight, gathered)

        rows = self._table.rows
        self._table.finish(tracks, behaviour)
        rows.pose, rows.joint_velocities = bodies.joints, bodies.joint_velocities
        self._association.trail.note(rows, stamp, moving.positions, np.flatnonzero(tracks.is_new))
        for track, column in np.argwhere(keeping.refuted(gathered, moving.positions, moving.covariances, rows.fallen)):
            self._association.dismiss(track, list(views)[column])

        tracks = replace(tracks, unseen_for=self._unseen_for(gathered))
        people = as_people(rows, tracks, moving, bodies, behaviour)[self._reported(tracks)]
        _project(people, reference)
        correction = self._feeds.correction
        return people.transformed(correction.inverse()) if correction else people

    def _predict(self, stamp: float) -> None:
        table = self._table
        if stamp <= table.stamp:
            table.clear()
            self._feeds = Feeds(self._camera_count)
            self._association = Association(table, self._camera_count)
        table.advance(stamp, _UP)
        # The cameras decide when someone fallen has gone.
        table.drop((table.rows.time_since_seen > MEMORY_SECONDS) & ~table.rows.held)

    def _receive(self, stamp: float, reports: list[CameraReport | None]) -> dict[int, View]:
        """The views that have people."""
        views = self._feeds.views(stamp, reports)
        self.ages = {camera: stamp - view.report.stamp for camera, view in views.items()}
        rows = self._table.rows
        for camera, view in views.items():
            if view.shift:
                _shift(rows, np.isin(rows.camera_ids[:, camera], view.report.sightings.ids), view.shift)
        return {camera: view for camera, view in views.items() if len(view.report.sightings)}

    def _gather(self, views: dict[int, View]) -> Gathered:
        """What the cameras say of every track."""
        rows, stamp, cameras = self._table.rows, self._table.stamp, list(views)
        members = self._association.members(views)[:, cameras]
        gathered = Gathered.of([view.report for view in views.values()], members, stamp)
        rows.held = gathered.shown.any(1)
        rows.seen_by = False
        rows.seen_by[:, cameras] = gathered.measured
        imaged_before = np.where(rows.sightings > 0, rows.imaged_at, -np.inf)
        rows.imaged_at = np.maximum(imaged_before, stamp - gathered.unseen_for.min(1, initial=np.inf))
        return gathered

    def _measure(self, everyone: Gathered, count: int) -> tuple[Tracks, Poses]:
        """For the first `count` tracks. One that no image shows is new, and starts from a camera's prediction."""
        state = self._table.rows[:count]
        if not count:
            return self._table.tracks(state.seen, np.zeros(0)), Poses(state.pose, np.zeros((0, JOINT_COUNT)), _UP)
        measured = everyone.measured
        gathered = everyone.part(slice(count), np.where(measured.any(1, keepdims=True), measured, everyone.shown))
        rows, shown = gathered.rows, gathered.shown
        velocities, velocity_covariances = combining.weighted_mean(rows.velocities, rows.velocity_covariances, shown)
        found = combining.combine(state, gathered, velocities, state.joint_velocities)
        hips = midpoint(found.joints, HIPS)
        combining.learn_size(state, gathered, found, hips, state.time_since_seen)
        covariances = found.covariances[:, POSITION, POSITION] + _CALIBRATION
        motion.assign(state, hips, covariances, velocities, velocity_covariances)

        state.score = (rows.scores * shown).max(1)
        state.identity_doubt = 1 - (rows.identity_confidences * shown).max(1)
        state.seen = (rows.seen & shown[..., None]).any(1)
        state.keypoints[..., 2] = np.maximum((rows.keypoints[..., 2] * shown[..., None]).max(1), _LEAST_CONFIDENCE)
        sources = np.bitwise_or.reduce(rows.range_sources * shown, 1)
        state.range_source = sources | gathered.by_several * RangeSource.CAMERAS.value
        state.viewpoint = gathered.viewpoints

        scales = np.where(gathered.by_several, state.scale, found.scales)
        poses = Poses((found.joints - hips[:, None]) / scales[:, None, None], found.errors, _UP)
        return self._table.tracks(state.seen, (rows.aspect_ratios * shown).max(1)), poses

    def _follow_predictions(self, everyone: Gathered, count: int) -> None:
        """Someone whom no image shows is where the camera that saw them last has them, as at its lens.

        Someone fallen stays where several cameras have measured them.
        """
        rows = self._table.rows
        placed = rows.fallen & (rows.range_source & RangeSource.CAMERAS.value > 0)
        unseen = rows.held & ~everyone.measured.any(1) & ~placed
        unseen[:count] = False
        if not unseen.any():
            return
        unseen_for = everyone.unseen_for
        gathered = everyone.part(unseen, unseen_for <= unseen_for.min(1, keepdims=True) + IN_STEP)
        state, found, shown = rows[unseen], gathered.rows, gathered.shown
        velocities, velocity_covariances = combining.weighted_mean(found.velocities, found.velocity_covariances, shown)
        positions, covariances = combining.place(state, gathered, velocities)
        motion.assign(state, positions, covariances + _CALIBRATION, velocities, velocity_covariances)
        state.score = (found.scores * shown).max(1)
        state.viewpoint = gathered.viewpoints
        rows[unseen] = state

    def _describe(self, tracks: Tracks, bodies: Bodies, moving: Motion, sight: Sight, gathered: Gathered) -> Behaviour:
        known_fallen = keeping.known_fallen(gathered, bodies.joints)
        behaviour = self._describer.describe(tracks, bodies, moving, sight, known_fallen)
        if not behaviour.fallen.any():
            return behaviour
        lying = keeping.lies(gathered, behaviour.fallen)
        return replace(
            behaviour,
            postures=np.where(lying, np.uint8(POSTURES.index("lying")), behaviour.postures),
            posture_confidences=np.where(lying, behaviour.fall_confidences, behaviour.posture_confidences),
        )

    def _unseen_for(self, gathered: Gathered) -> np.ndarray:
        """(T,) since the last image of each person. It is 0 while a camera that is in step shows them."""
        in_sight = (gathered.measured & (gathered.ages <= IN_STEP)).any(1)
        return np.maximum(self._table.stamp - self._table.rows.imaged_at, _LEAST_UNSEEN) * ~in_sight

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
            viewpoints=rows.viewpoint,
            expected_in_view=np.zeros(len(rows), bool),  # each camera judges for itself who has vanished
        )

    def _reported(self, tracks: Tracks) -> np.ndarray:
        """Rows in the order of their ids. Past what the cameras report, nobody coasts longer than they were tracked."""
        rows = self._table.rows
        may_coast = rows.confirmed & (
            tracks.unseen_for <= np.minimum(self.coast_time, rows.last_seen - rows.first_seen)
        )
        reported = np.flatnonzero(rows.held | may_coast)
        return reported[np.argsort(rows.id[reported])]


def _shift(rows: _State, which: np.ndarray, pose: Pose) -> None:
    """Moves some tracks, which is no motion of theirs."""
    rows.means[which, :, POSITION] = pose.apply(rows.means[which, :, POSITION])
    rows.means[which, :, VELOCITY] = rows.means[which, :, VELOCITY] @ pose.rotation.T
    rows.trail[which] = pose.apply(rows.trail[which])
    rows.pose[which] = rows.pose[which] @ pose.rotation.T


def _project(people: People, reference: CameraReport) -> None:
    """Fills in the keypoints and boxes."""
    optical = reference.pose.inverse().apply(people.joints)
    people.keypoints[..., :2] = reference.camera.project(optical)
    people.keypoints[..., 2] *= optical[..., 2] > _NEAREST_KEYPOINT
    people.boxes[:] = boxes.around(people.keypoints)
