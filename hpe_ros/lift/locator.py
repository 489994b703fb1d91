"""Places lifted bodies in metres. Body size, the floor and depth are fused into one scale factor per person."""

from dataclasses import replace

import numpy as np

from hpe_ros.common.geometry import Pose, length
from hpe_ros.common.records import Column, PerTrack
from hpe_ros.common.skeleton import ANKLES, HIPS, STANDARD_HEIGHT, midpoint
from hpe_ros.frame import SURE_SCORE, Frame
from hpe_ros.lift import depth, plausibility
from hpe_ros.lift.floor import Floor, FloorPrior, FloorState
from hpe_ros.lift.gravity import GUESSED_FLOOR, Gravity
from hpe_ros.lift.hidden_legs import fold_legs
from hpe_ros.lift.stature import Stature
from hpe_ros.lift.virtual_camera import KNOWN_UP_SIGMA
from hpe_ros.people import RangeSource
from hpe_ros.stages import Lifted, Located, Matched, Poses, Sizes

# Sigmas of the scale, as ratios.
_ADULT_SIGMA = 0.055  # adults of both sexes
_MEASURED_SIGMA = 0.015  # what remains after any amount of depth, since detectors differ on where joints are
_SHARED_BIAS = 0.04  # alike for everyone in view: how large a detector draws them, and the mount's height

_DEPTH_NOISE = 0.03  # metres, on the mid-hip
_FRESH_SHARE = 0.5  # the error in a range from size that is new with each frame, over the one that drifts
_PERSISTENCE = 0.5  # seconds that an error in the lifted pose lasts
_MOST_DEPTH_INFORMATION = 4 / _MEASURED_SIGMA**2  # more would be slow to correct
_FORGETTING_SECONDS = 0.5  # of a size that depth contradicts, so that a wrong first reading can't lock it out
_GUESS_SECONDS = 0.09  # between refinements of a floor that only gives `up`
_MOUNT_SIGMA, _MOUNT_SHARE = 0.01, 0.025  # of a told camera's height: metres, and more for each metre
_MOST_MOUNT_SIGMA = 0.04
_SIZE, _GROUND, _DEPTH = RangeSource.SIZE.value, RangeSource.GROUND.value, RangeSource.DEPTH.value


class _State(FloorState):
    scale = Column(float)  # the person's height over the standard one
    scale_sigma = Column(float)  # as a ratio
    range_source = Column(np.uint8)
    depth_scale = Column(float)  # the mean of what depth has measured
    depth_information = Column(float)  # one over that mean's variance; 0 until depth has measured it


class Locator:
    """For one camera, for as long as what is known of its pose stays of the same kind as in `frame`."""

    def __init__(self, frame: Frame) -> None:
        self._state = PerTrack(_State)
        self._floor = Floor(_told_floor(frame.viewpoint, frame.floor) if frame.floor else GUESSED_FLOOR)
        self._gravity = Gravity(frame.image_up)
        self._next_guess = frame.stamp

    def up_for_lifting(self, frame: Frame) -> tuple[np.ndarray, float]:
        """Against gravity, and one sigma of that in radians."""
        if (known := frame.up) is not None:
            return known, KNOWN_UP_SIGMA
        return self._gravity.from_floor, self._gravity.from_floor_sigma

    def locate(self, matched: Matched, lifted: Lifted, frame: Frame, usual_height: float) -> Located:
        """`usual_height` is assumed, in metres, of someone whom nothing has measured."""
        if len(matched.expired_ids):
            self._floor.retire(self._state.copy_of(matched.expired_ids))
        state = self._state.aligned_with(matched.ids)
        shown = state[: matched.count]
        usual_scale = usual_height / STANDARD_HEIGHT
        scales_before = np.where(matched.is_new, usual_scale, shown.scale)
        had_depth = shown.range_source & _DEPTH > 0

        has_depth, depth_scales = np.zeros(matched.count, bool), scales_before
        place_evidence = np.zeros(matched.count)
        if matched.count:
            if frame.floor and frame.camera.calibrated:
                place_evidence = plausibility.floor_evidence(lifted.joints, frame.viewpoint, frame.floor)
            if frame.depth is not None:
                fit = _measure_depth(shown, matched, lifted, frame, scales_before)
                lifted = replace(lifted, joints=lifted.joints * (1 + fit.joint_stretch[..., None]))
                has_depth, depth_scales = fit.found, fit.scales
                place_evidence = plausibility.with_depth(place_evidence, fit.found, fit.is_impossible)
            if frame.up is None:
                self._gravity.add_poses(lifted.up, matched.detections.scores, matched.elapsed)
            shown.range_source = _SIZE + has_depth * _DEPTH
            stature = self._ask_floor(state, matched, lifted, frame, _stature_before_floor(shown, usual_scale))
            shown.scale = 1 / stature.inverse_scales
            shown.scale_sigma = np.sqrt(stature.variances) * shown.scale

        hips = midpoint(lifted.joints, HIPS)
        offsets = hips * np.where(has_depth, depth_scales, shown.scale)[:, None]
        size_errors = lifted.range_sigmas * length(offsets)
        up = self._gravity.from_poses if frame.up is None else frame.up
        joints = lifted.joints - hips[:, None]
        if frame.floor and frame.camera.calibrated and not matched.seen[:, ANKLES].all():
            depths = self._floor.depths(offsets, frame.floor, frame.viewpoint.translation)
            joints = fold_legs(joints, matched.seen, depths / shown.scale, up)
        by_depth = state.range_source & _DEPTH > 0
        return Located(
            poses=Poses(joints, lifted.joint_errors, up),
            sizes=Sizes(state.scale, state.scale_sigma, state.range_source),
            offsets=offsets,
            side_sigmas=lifted.side_sigmas * shown.scale,
            range_sigmas=np.where(has_depth, _DEPTH_NOISE, _FRESH_SHARE * size_errors),
            drift_sigmas=np.where(has_depth, 0.0, size_errors),
            bias_sigmas=np.where(by_depth, depth.SENSOR_ERROR, np.hypot(state.scale_sigma, _SHARED_BIAS)),
            rescaled=np.where(has_depth & had_depth, 1.0, shown.scale / scales_before),
            place_evidence=place_evidence,
        )

    def _ask_floor(self, state: _State, matched: Matched, lifted: Lifted, frame: Frame, prior: Stature) -> Stature:
        """A floor that is told measures people. One that is guessed only says which way is up."""
        measures_people = frame.floor is not None and frame.camera.calibrated
        guess_is_due = frame.up is None and frame.stamp >= self._next_guess
        if not (measures_people or guess_is_due):
            return prior
        shown = state[: matched.count]
        # A doubtful detection may be no person, and says nothing of the floor.
        seen = matched.seen & (matched.detections.scores > SURE_SCORE)[:, None]
        stature = self._floor.measure(
            frame.stamp,
            frame.floor or self._gravity.floor_frame,
            frame.viewpoint.translation,
            state,
            matched,
            lifted,
            seen,
            prior,
            maybe_child=shown.depth_information == 0,
        )
        if measures_people:
            shown.range_source = shown.range_source + (shown.guess_variance + shown.foot_weight > 0) * _GROUND
            return stature
        self._gravity.take_floor(self._floor)
        self._next_guess = frame.stamp + _GUESS_SECONDS
        return prior


def _told_floor(camera: Pose, floor: Pose) -> tuple[FloorPrior, ...]:
    height = abs(floor.inverse().apply(camera.translation)[2])
    height_sigma = min(_MOUNT_SIGMA + _MOUNT_SHARE * height, _MOST_MOUNT_SIGMA)
    nearly_as_told = FloorPrior(0.88, (height_sigma, np.radians(0.7), np.radians(0.7)))
    on_a_hill = FloorPrior(0.12, (0.1, np.radians(3), np.radians(3)))
    return nearly_as_told, on_a_hill


def _stature_before_floor(state: _State, usual_scale: float) -> Stature:
    unmeasured = state.depth_information == 0
    inverse_scales = 1 / np.where(unmeasured, usual_scale, state.depth_scale)
    measured_variances = _MEASURED_SIGMA**2 + 1 / (state.depth_information + 1e-9)
    return Stature(inverse_scales, inverse_scales**2 * np.where(unmeasured, _ADULT_SIGMA**2, measured_variances))


def _measure_depth(
    state: _State, matched: Matched, lifted: Lifted, frame: Frame, expected_scales: np.ndarray
) -> depth.DepthFit:
    """Also adds the result to each track's mean."""
    assert frame.depth is not None
    measured_before = state.depth_information > 0
    optical = lifted.joints @ frame.viewpoint.rotation
    fit = depth.fit_depth(
        frame.depth, frame.camera, matched.detections, matched.seen, optical, expected_scales, measured_before
    )
    independence = np.where(measured_before, np.minimum(matched.intervals / _PERSISTENCE, 1), 1)
    information = fit.found * independence / lifted.range_sigmas**2
    total = state.depth_information + information
    state.depth_scale += (fit.scales - state.depth_scale) * information / (total + 1e-12)
    kept = np.minimum(total, _MOST_DEPTH_INFORMATION)
    kept *= np.exp(-matched.intervals * fit.contradicted / _FORGETTING_SECONDS)
    state.depth_information = np.where(fit.contradicted & (kept < 1 / _ADULT_SIGMA**2), 0, kept)
    return fit
