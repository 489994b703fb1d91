"""Tracking by detection, for one camera."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import length, ray_covariances, unit
from hpe_ros.common.skeleton import SEEN_CONFIDENCE
from hpe_ros.focus import CameraMotion, Focus
from hpe_ros.frame import Detections, Frame
from hpe_ros.looks import Looks
from hpe_ros.people import People
from hpe_ros.settings import Settings
from hpe_ros.stages import Behaviour, Bodies, Located, Matched, Motion
from hpe_ros.track import (
    amodal,
    appearance,
    association,
    coasting,
    existence,
    fallen,
    forecast,
    identity,
    looming,
    motion,
)
from hpe_ros.track.bias import add_biases
from hpe_ros.track.mask import Mask
from hpe_ros.track.motion import POSITION, VELOCITY
from hpe_ros.track.report import as_people
from hpe_ros.track.table import TrackTable

_FEWEST_JOINTS = 3  # a detection with fewer confident ones is lifted from its best
_EDGE_PIXELS = 1.5  # detectors pin joints that are out of view to the image's edge
_PINNED_CONFIDENCE = 0.01  # the share of its confidence that such a joint keeps
_LOST_SECONDS = 0.11  # someone unseen for longer gets no close-up on every frame,
_LOOK_AGAIN_SECONDS = 0.2  # but one this often,
_CLUTTER_SECONDS = 1.0  # and what seems to be no person gets one this often
_FADING_SECONDS = 1.0  # of the score and the confidences of someone unseen
_KEPT_FADING = 0.5  # the least that is left of those of someone who is kept


class _State(association.AssociationState, looming.LoomingState, coasting.CoastingState):
    """All that the tracker knows of each person."""


class Tracker:
    """For each frame, call `predict`, `associate`, `correct`, `weigh` and `report`."""

    def __init__(self, settings: Settings, owner: str) -> None:
        self._settings = settings
        self._mask = Mask(settings.ignore_mask) if settings.ignore_mask else None
        self.table = TrackTable(_State, owner)
        self._elapsed = np.inf  # seconds since the last frame
        self._expired_ids = np.zeros(0, int)
        self._estimated_up: np.ndarray | None = None
        self._looming = looming.Looming()
        self._identities = identity.Identities(self.table)

    @property
    def settings(self) -> Settings:
        return self._settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        if settings.ignore_mask != self._settings.ignore_mask:
            self._mask = Mask(settings.ignore_mask) if settings.ignore_mask else None
        self._settings = settings

    def clear(self) -> None:
        """Forgets everyone."""
        self.table.clear()
        self._estimated_up = None
        self._looming = looming.Looming()
        self._identities = identity.Identities(self.table)

    def forget_kept(self, ids: Collection[int] | None) -> list[int]:
        """Ends the tracks of those who are fallen, or held while unseen; of `ids` only, if given. Returns their ids."""
        rows = self.table.rows
        unwanted = rows.fallen | (rows.held & (rows.last_seen < self.table.stamp))
        if ids is not None:
            unwanted &= np.isin(rows.id, list(ids))
        self.table.drop(unwanted)
        return sorted(rows.id[unwanted].tolist())

    @property
    def last_boxes(self) -> np.ndarray:
        """(N, 4) of the people in the last image, and of those who are held at the lens."""
        rows = self.table.rows
        return rows.box[(rows.last_seen == self.table.stamp) | rows.held]

    def predict(self, frame: Frame, camera_motion: CameraMotion | None) -> None:
        """Moves every track on to the frame's stamp, and into its image."""
        self._elapsed = frame.stamp - self.table.stamp
        is_cut = camera_motion is not None and camera_motion.is_cut
        self._identities.begin(frame, is_cut)
        self._expired_ids = self.table.advance(frame.stamp, self._up(frame), is_cut)
        if camera_motion and camera_motion.turn is not None:
            camera = frame.viewpoint
            rotation = camera.rotation @ camera_motion.turn @ camera.rotation.T
            forecast.turn(self.table.rows, camera.translation, rotation)
            self._identities.turn(camera.translation, rotation)
        if len(self.table.rows):
            forecast.forecast(self.table.rows, frame)

    def focus(self, frame: Frame, is_stream: bool) -> Focus:
        """Where the detector should look."""
        if self._elapsed == np.inf:
            return Focus.first_image(self.settings.min_score, is_still=not is_stream)
        rows = self.table.rows
        unseen_for = rows.time_since_seen
        due = rows.in_view & ((unseen_for < _LOST_SECONDS) | (unseen_for % _LOOK_AGAIN_SECONDS < self._elapsed))
        is_clutter = rows.is_dismissed
        due[is_clutter] = rows.in_view[is_clutter] & (frame.stamp % _CLUTTER_SECONDS < self._elapsed)
        shown = rows.in_view | (unseen_for <= self._elapsed)
        turned_boxes, turns = fallen.turned_looks(rows, due, self._elapsed, frame.turns_to_upright)
        return Focus(
            boxes=rows.expected_box[shown],
            sigmas=rows.pixel_sigmas[shown],
            last_boxes=np.where(is_clutter[:, None], 0, rows.box)[shown],
            urgent=(~rows.confirmed | (rows.is_down & ~rows.fallen))[shown],
            is_due=due[shown],
            unseen_for=unseen_for[shown],
            turned_boxes=turned_boxes,
            turns=turns,
            elapsed=self._elapsed,
            min_score=self.settings.min_score,
        )

    def associate(self, detections: Detections, frame: Frame) -> Matched:
        """Gives each detection its track. One that is left over starts a new track, unless it is weak."""
        rows = self.table.rows
        detections, seen = self._usable(detections, frame)
        looks = appearance.describe(frame.image, detections.keypoints, seen, detections.boxes, frame.turns_to_upright)
        weak = detections.scores < self.settings.min_score
        likeness = self._identities.likeness
        matched, found, slips = association.match(rows, detections, seen, looks, likeness, weak, self._elapsed)
        new = ~weak
        new[found] = False
        if new.any():
            new &= ~fallen.repeats(detections.boxes, detections.boxes[found[rows.is_down[matched]]])

        order = np.concatenate([found, np.flatnonzero(new)])
        detections, seen = detections[order], seen[order]
        shown = self.table.admit(matched, len(order) - len(found))
        if len(shown):
            shown.box, shown.keypoints, shown.score = detections.boxes, detections.keypoints, detections.scores
            shown.seen = seen
            fallen.note_sighting(shown)
            amodal.note_sighting(shown, shown.expected_box, frame.turns_to_upright)
            self._identities.update(len(shown), looks.of(order), np.append(slips, np.zeros(new.sum())), frame)
        outlines = frame.camera.outlines(detections.boxes, self._up(frame) @ frame.viewpoint.rotation)
        tracks = self.table.tracks(seen, outlines)
        return Matched(**vars(tracks), detections=detections, elapsed=self._elapsed, expired_ids=self._expired_ids)

    def correct(self, matched: Matched, located: Located, frame: Frame) -> Motion:
        """Updates the motion filters with where this frame puts each person."""
        rows, camera = self.table.rows, frame.viewpoint
        if matched.count:
            shown = rows[: matched.count]
            positions = camera.translation + located.offsets
            motion.rescale(shown, camera.translation, located.rescaled)
            if matched.is_new.any():
                motion.start(shown[matched.is_new.argmax() :], positions[matched.is_new])  # the new ones come last
            fallen.loosen(shown)
            side_sigmas = located.side_sigmas + amodal.BURIED_SIGMA * shown.is_buried
            noise = ray_covariances(located.offsets, side_sigmas, located.range_sigmas)
            drift_axes = unit(located.offsets) * located.drift_sigmas[:, None]
            identity.part_from_motion(shown, positions, noise, drift_axes)
            motion.update(shown, positions, noise, drift_axes)
        means, covariances = motion.estimate(rows)
        add_biases(covariances, means, located, frame)
        self._estimated_up = located.poses.up
        return Motion(
            scene=self.table.scene(camera, located.poses.up, frame.floor),
            sizes=located.sizes,
            positions=means[:, POSITION],
            velocities=means[:, VELOCITY],
            covariances=covariances[:, POSITION, POSITION],
            velocity_covariances=covariances[:, VELOCITY, VELOCITY],
            viewpoints=camera.translation[None].repeat(len(rows), 0),
            expected_in_view=rows.in_view & rows.is_sure,
        )

    def weigh(self, looks: Looks, matched: Matched, located: Located, moving: Motion, frame: Frame) -> None:
        """Updates each track's probability of being a real person."""
        rows, count = self.table.rows, matched.count
        if not len(rows):
            return
        corners = np.concatenate([rows.box[:count], rows.expected_box[count:]])
        rows.exposed = coasting.exposure(corners, np.arange(len(rows)) < count)
        turns = (fallen.turns_to_upright(rows, frame.turns_to_upright) + frame.turns_to_upright) % 4
        existence.weigh_looks(rows, count, corners, turns, looks, self.settings.min_score)
        existence.weigh_bodies(rows[:count], located, moving.velocities[:count], matched.intervals)
        existence.decide(rows, min(frame.camera.width, frame.camera.height))

    def report(self, matched: Matched, moving: Motion, bodies: Bodies, behaviour: Behaviour, frame: Frame) -> People:
        """Ends the frame. The people are those who are real, and seen or coasting, in the order of their ids."""
        rows, count = self.table.rows, matched.count
        self.table.finish(matched, behaviour)
        joints = bodies.joints[:count] * moving.sizes.scales[:count, None, None]
        forecast.set_anchors(rows[:count], frame, moving.positions[:count], joints)
        coasting.note_sightings(rows[:count], moving.velocities[:count] @ moving.scene.up)
        left = self._looming.update(rows, count, moving, frame, self._elapsed)
        is_false_alarm = rows.fallen & ~rows.is_sure
        unwanted = (left & ~rows.fallen) | is_false_alarm

        is_reported = rows.is_real & ~is_false_alarm
        if count < len(rows):
            unseen = rows[count:]
            may_coast = coasting.may_coast(rows, count, moving, frame, self._elapsed)
            may_coast &= (unseen.time_since_seen <= self.settings.coast_time) & ~left[count:]
            is_reported[count:] &= unseen.is_kept | may_coast
        if self.settings.max_range:
            is_reported &= length(moving.positions - frame.viewpoint.translation) <= self.settings.max_range
        reported = np.flatnonzero(is_reported)[: self.settings.max_people]
        if rows.fallen.any() or rows.fallen_for.any():
            fallen.watch_places(rows, count, frame, self._elapsed)
            unwanted |= fallen.have_left(rows, frame.viewpoint.translation)
        reported = reported[np.argsort(rows.id[reported])]
        people = replace(as_people(rows, matched, moving, bodies, behaviour), boxes=rows.whole_box)[reported]
        if people.unseen_for.any():
            _show_forecasts(people, rows[reported])
        self.table.drop(unwanted)
        return people

    def _usable(self, detections: Detections, frame: Frame) -> tuple[Detections, np.ndarray]:
        """The detections that can be lifted, and the joints (N, 17) to lift them from."""
        keypoints = detections.keypoints
        inside = frame.camera.contains(keypoints[..., :2], _EDGE_PIXELS)
        confidence = keypoints[..., 2] * (_PINNED_CONFIDENCE + inside)
        weakest_needed = np.sort(confidence, 1)[:, -_FEWEST_JOINTS, None]
        seen = (confidence >= np.minimum(weakest_needed, SEEN_CONFIDENCE)) & (confidence > 0)
        is_usable = seen.sum(1) >= 2
        if self._mask:
            is_usable &= ~self._mask.hides(keypoints, seen, frame.camera)
        usable = np.flatnonzero(is_usable)
        if len(usable) > self.settings.max_people:
            weak = detections.scores[usable] < self.settings.min_score
            largest_first = -boxes.sizes(detections.boxes[usable]).max(1)
            usable = usable[np.lexsort((largest_first, weak))[: self.settings.max_people]]
        return detections[usable], seen[usable]

    def _up(self, frame: Frame) -> np.ndarray:
        if (known := frame.up) is not None:
            return known
        return frame.image_up if self._estimated_up is None else self._estimated_up


def _show_forecasts(people: People, rows: _State) -> None:
    """Gives those who are unseen their expected pixels, with fading confidence."""
    unseen = people.unseen_for > 0
    fading = np.maximum(np.exp(-people.unseen_for / _FADING_SECONDS), _KEPT_FADING * rows.is_kept)
    people.boxes[unseen] = rows.expected_box[unseen]
    people.keypoints[unseen, :, :2] = rows.expected_pixels[unseen]
    people.keypoints[..., 2] *= fading[:, None]
    people.scores[:] *= fading
