"""Everything after 2D: from one camera's detections to tracked people in metres."""

import numpy as np

from hpe_ros.behaviour.falls import is_down, judge_vanished
from hpe_ros.camera import ASSUMED_FOCAL_ERROR
from hpe_ros.common import boxes
from hpe_ros.common.geometry import outer, ray_covariances, unit
from hpe_ros.common.skeleton import SEEN_CONFIDENCE
from hpe_ros.fit import kinematics, smoothing
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections, Frame
from hpe_ros.lift import depth, lifter, locator
from hpe_ros.people import People, RangeSource
from hpe_ros.settings import Settings
from hpe_ros.track import appearance, association, fallen, forecast, motion
from hpe_ros.track.roster import Roster, as_people

_FEWEST_JOINTS = 3  # a detection with fewer confident ones is lifted from its best
_EDGE_PIXELS = 1.5  # detectors pin joints that are out of view to the image's edge
_GRAVITY_SECONDS = 4.0
_CLEAR_SCORE = 0.7
_LEAP_SPEED = 1.0  # m/s upward
_FADING_SECONDS = 1.0
_LOST_SECONDS, _LOOK_AGAIN_SECONDS = 0.25, 0.09  # someone who is lost gets a close-up this often, not on every frame
_DOUBTFUL_SHARE = 0.75  # of min_score: a track whose usual score falls below that was no person


class Tracker:
    """Call `start` once, and `predict` and then `update` for each frame."""

    def __init__(self, settings: Settings, owner: str) -> None:
        self.settings = settings
        own_state = [("usual_score", float), ("certainty", float), *fallen.STATE]
        self.roster = Roster(owner, own_state + lifter.STATE + locator.STATE + appearance.STATE + forecast.STATE)
        self._lifter = lifter.Lifter(settings.lifter)
        self._elapsed = 0.0

    def start(self, frame: Frame) -> None:
        """Forgets everyone, and all that was learnt of the scene."""
        self.roster.clear()
        self._locator = locator.Locator(frame)
        self._gravity = np.zeros(3)

    def predict(self, frame: Frame) -> forecast.Forecast:
        self._elapsed = frame.stamp - self.roster.stamp
        gone = self.roster.advance(frame.stamp, self._up(frame))
        if len(gone):
            self._locator.floor.retire(gone)
        return forecast.forecast(self.roster.tracks, frame)

    def focus(self, frame: Frame, expected: forecast.Forecast, fresh: bool) -> Focus:
        """What the detector should know."""
        if fresh:
            return Focus.single_image(self.settings.min_score)
        tracks, gaps = self.roster.tracks, self.roster.tracks["gap"]
        due = (gaps < _LOST_SECONDS) | (gaps % _LOOK_AGAIN_SECONDS < self._elapsed)
        shown = expected.in_view & due
        turned = fallen.turned_looks(tracks, expected, shown, self._elapsed, frame.turns_to_upright)
        return Focus(
            expected.boxes[shown],
            expected.sigmas[shown],
            gaps[shown],
            *turned,
            self._elapsed,
            self.settings.min_score,
        )

    def update(self, frame: Frame, expected: forecast.Forecast, detections: Detections) -> People:
        roster = self.roster
        detections, seen = self._usable(frame, detections)
        colours = appearance.describe(frame.image, detections.keypoints, seen)
        weak = detections.scores < self.settings.min_score
        matched, found = association.match(roster.tracks, expected, roster.confirmed, detections, seen, colours, weak)
        unclaimed = ~weak
        unclaimed[found] = False
        if unclaimed.any():
            unclaimed &= ~fallen.repeats(detections.boxes, detections.boxes[found[is_down(roster.tracks)[matched]]])
        order = np.concatenate([found, np.flatnonzero(unclaimed)])
        tracks, others = roster.admit(matched, len(order) - len(found))
        if len(tracks):
            detections = detections[order]
            self._measure(frame, tracks, others, detections, seen[order])
            appearance.remember(tracks, colours[0][order], colours[1][order], appearance.clearness(detections.boxes))
            fallen.note_sighting(tracks, colours[0][order])
        return self._report(frame, len(tracks))

    def _usable(self, frame: Frame, detections: Detections) -> tuple[Detections, np.ndarray]:
        """The detections that can be lifted, and the joints to lift them from."""
        keypoints = detections.keypoints
        confidence = keypoints[..., 2] * (0.01 + frame.camera.contains(keypoints[..., :2], _EDGE_PIXELS))
        best = np.sort(confidence, 1)[:, -_FEWEST_JOINTS, None]
        seen = (confidence >= np.minimum(best, SEEN_CONFIDENCE)) & (confidence > 0)
        usable = np.flatnonzero(seen.sum(1) >= 2)
        if len(usable) > self.settings.max_people:
            sure = detections.scores[usable] >= self.settings.min_score
            ranking = np.lexsort((-boxes.sizes(detections.boxes[usable]).max(1), ~sure))
            usable = usable[ranking[: self.settings.max_people]]
        return detections[usable], seen[usable]

    def _measure(
        self, frame: Frame, tracks: np.ndarray, others: np.ndarray, detections: Detections, seen: np.ndarray
    ) -> None:
        view = frame.viewpoint
        rays = frame.camera.rays(detections.keypoints[..., :2]) @ view.rotation.T
        confidence = detections.keypoints[..., 2].clip(SEEN_CONFIDENCE, 1) * seen
        lifted = self._lifter.lift(tracks, rays, confidence, *self._locator.up(frame))
        if frame.up is None:
            self._gravity = self._gravity * np.exp(-self._elapsed / _GRAVITY_SECONDS) + detections.scores**4 @ lifted.up
        located = self._locator.locate(frame, tracks, others, detections, seen, lifted, self.settings.person_height)

        positions = view.translation + located.offsets
        new = tracks["sightings"] == 0
        motion.rescale(tracks, view.translation, located.rescaled)
        if new.any():
            motion.start(tracks[new.argmax() :], positions[new])
        noises = ray_covariances(located.offsets, located.side_sigmas, located.range_sigmas)
        motion.update(tracks, positions, noises, unit(located.offsets) * located.drift_sigmas[:, None])
        kinematics.fit(tracks, smoothing.smooth(tracks, located.pose), lifted.joint_errors, self._up(frame))

        tracks["box"], tracks["keypoints"], tracks["score"] = detections.boxes, detections.keypoints, detections.scores
        tracks["seen"], tracks["joint_errors"] = seen, lifted.joint_errors
        rate = np.maximum(1 / (tracks["sightings"] + 1), np.minimum(tracks["gap"], 0.2))
        rate = rate / (1 + tracks["certainty"])  # someone long seen clearly is given longer
        tracks["usual_score"] += (detections.scores - tracks["usual_score"]) * rate
        tracks["certainty"] = np.minimum(
            tracks["certainty"] + np.minimum(tracks["gap"], 0.2) * (detections.scores > _CLEAR_SCORE), 3
        )

    def _report(self, frame: Frame, seen_count: int) -> People:
        tracks, settings = self.roster.tracks, self.settings
        scene, state, covariance = self.roster.finish(seen_count, frame.viewpoint, self._up(frame), frame.floor)
        forecast.set_anchors(tracks[:seen_count], frame, state[:seen_count, :3])
        tracks["certainty"] *= state[:, 3:] @ scene.up < _LEAP_SPEED  # a prediction would leave them hanging in the air
        unwanted = (tracks["usual_score"] < _DOUBTFUL_SHARE * settings.min_score) & ~tracks["fallen"]
        shown = np.arange(seen_count)
        reported = tracks.take(shown)
        if seen_count < len(tracks):
            hidden = tracks[seen_count:]
            expected = forecast.forecast(hidden, frame)
            judge_vanished(hidden, expected.in_view, scene.up)
            # Someone glimpsed for a moment, or never clearly, is not carried for long.
            trust = np.minimum(settings.coast_time, 0.3 + 1.5 * hidden["certainty"])
            carried_on = expected.in_view & (hidden["gap"] <= trust) & self.roster.confirmed[seen_count:]
            coasting = np.flatnonzero(carried_on | hidden["fallen"])
            if hidden["fallen"].any():
                fallen.watch_place(hidden, expected, frame, self._elapsed, reported["box"])
                unwanted |= fallen.have_left(tracks, frame.viewpoint.translation)
            coasting = coasting[: settings.max_people - seen_count]
            shown = np.concatenate([shown, seen_count + coasting])
            reported = tracks.take(shown)
            carried = reported[seen_count:]
            carried["box"], carried["keypoints"][..., :2] = expected.boxes[coasting], expected.pixels[coasting]
            fading = np.maximum(np.exp(-carried["gap"] / _FADING_SECONDS), 0.5 * carried["fallen"])
            carried["keypoints"][..., 2] *= fading[:, None]
            carried["score"] *= fading
        order = np.argsort(reported["id"])
        reported, state, covariance = reported.take(order), state[shown[order]], covariance[shown[order]]
        _add_scale_doubt(frame, reported, state, covariance)
        self.roster.drop(unwanted)
        return as_people(scene, reported, state, covariance)

    def _up(self, frame: Frame) -> np.ndarray:
        known = frame.up
        return unit(self._gravity + 1e-3 * frame.image_up) if known is None else known


def _add_scale_doubt(frame: Frame, tracks: np.ndarray, state: np.ndarray, covariance: np.ndarray) -> None:
    """Errors that stay the same along a track. They aren't in the filter, which would average them away."""
    view = frame.viewpoint
    has_depth = tracks["range_source"] & RangeSource.DEPTH.value > 0
    moves = state.copy()
    moves[:, :3] -= view.translation
    sigmas = np.where(has_depth, depth.SENSOR_ERROR, np.hypot(tracks["scale_sigma"], locator.SHARED_BIAS))
    covariance += outer(moves * sigmas[:, None])
    covariance[:, :3, :3] += locator.HIP_DEFINITION**2 * np.eye(3)
    if not frame.camera.calibrated:
        # A wrong focal length moves a person along the axis or, where depth fixes that, across it.
        axis = view.rotation[:, 2]
        along = (moves.reshape(-1, 2, 3) @ axis)[..., None] * axis
        along = along.reshape(-1, 6)
        covariance += outer(np.where(has_depth[:, None], moves - along, along) * ASSUMED_FOCAL_ERROR)
