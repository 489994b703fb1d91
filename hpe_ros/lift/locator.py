"""Places lifted bodies in metres, by fusing body size, the floor and depth into one scale a person."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from hpe_ros.common.geometry import Pose, columns, cross, unit
from hpe_ros.common.skeleton import HIPS, STANDARD_HEIGHT, midpoint
from hpe_ros.frame import SURE_SCORE, Detections, Frame
from hpe_ros.lift import depth, floor
from hpe_ros.lift.lifter import Lifted
from hpe_ros.lift.virtual_camera import KNOWN_UP_SIGMA, UNKNOWN_UP_SIGMA
from hpe_ros.people import RangeSource

STATE = [("depth_scale", float), ("depth_weight", float), *floor.STATE]

SHARED_BIAS = 0.04  # as a ratio, alike for everyone in view: how large a detector draws them, and the mount's height
HIP_DEFINITION = 0.02  # metres: and they disagree on where a hip is
_ADULT_SIGMA = 0.055  # adults of both sexes, as a ratio
_MEASURED_SIGMA = 0.015  # what remains after any amount of depth, since detectors differ on where joints are
_DEPTH_NOISE = 0.03  # metres, on the mid-hip
# Of the floor's height, and its two slopes. A floor that was told is either nearly so, or on a hill.
_TOLD = np.array([(0.04, np.radians(0.7), np.radians(0.7)), (0.1, np.radians(3), np.radians(3))]), (0.88, 0.12)
_GUESSED = np.array([(2.0, 0.05, UNKNOWN_UP_SIGMA)]), (1.0,)
_USUAL_HEIGHT, _USUAL_PITCH = 1.3, np.radians(6)
_GUESS_SECONDS = 0.09  # between refinements
_UNEVEN_SIGMA = np.radians(3)  # a floor may itself slope
_PERSISTENCE = 0.5  # seconds that an error in the lifted pose lasts


@dataclass(frozen=True)
class Located:
    pose: np.ndarray  # (N, 17, 3) around the mid-hip, at the standard height
    offsets: np.ndarray  # (N, 3) from the camera to the mid-hip, metres
    side_sigmas: np.ndarray  # (N,) metres across the ray
    range_sigmas: np.ndarray  # (N,) metres along it, new with each frame
    drift_sigmas: np.ndarray  # (N,) metres along it, lasting a moment
    rescaled: np.ndarray  # (N,) the ratio by which earlier ranges now turn out wrong


class Locator:
    """For one camera, for as long as what is known of its pose stays the same kind."""

    def __init__(self, frame: Frame) -> None:
        self.floor = floor.Floor(*(_TOLD if frame.floor else _GUESSED))
        # With no pose, the plane that people walk on still says which way is up.
        self._guessed_floor = _guess_floor(frame.image_up)
        self._guessed_up, self._next_guess = (self._guessed_floor.rotation[:, 2], UNKNOWN_UP_SIGMA), frame.stamp

    def up(self, frame: Frame) -> tuple[np.ndarray, float]:
        """Against gravity, and one sigma of that in radians."""
        if (known := frame.up) is not None:
            return known, KNOWN_UP_SIGMA
        return self._guessed_up

    def locate(
        self,
        frame: Frame,
        tracks: np.ndarray,
        others: np.ndarray,
        detections: Detections,
        seen: np.ndarray,
        lifted: Lifted,
        usual_height: float,
    ) -> Located:
        """Also updates the tracks' scales."""
        usual = usual_height / STANDARD_HEIGHT
        before = np.where(tracks["scale"] > 0, tracks["scale"], usual)
        had_depth = tracks["range_source"] & RangeSource.DEPTH.value > 0
        joints, has_depth, depth_scale = lifted.joints, np.zeros(len(tracks), bool), before
        if frame.depth is not None:
            optical = joints @ frame.viewpoint.rotation
            fit = depth.fit_depth(
                frame.depth, frame.camera, detections, seen, optical, before, tracks["depth_weight"] > 0
            )
            joints, has_depth, depth_scale = joints * (1 + fit.joint_stretch[..., None]), fit.found, fit.scales
            _remember_depth(tracks, fit, lifted.range_sigmas)

        weight = tracks["depth_weight"]
        unmeasured = weight == 0
        shrink = 1 / np.where(unmeasured, usual, tracks["depth_scale"])
        variance = shrink**2 * np.where(unmeasured, _ADULT_SIGMA**2, _MEASURED_SIGMA**2 + 1 / (weight + 1e-9))
        source = RangeSource.SIZE.value + has_depth * RangeSource.DEPTH.value
        # A doubtful detection may be no person, and says nothing of the floor.
        sure, sizes = seen & (detections.scores > SURE_SCORE)[:, None], floor.Sizes(shrink, variance, unmeasured)
        measure = partial(
            self.floor.measure, frame.stamp, frame.floor or self._guessed_floor, frame.viewpoint.translation,
            tracks, others, joints, sure, sizes,
        )  # fmt: skip
        if frame.floor and frame.camera.calibrated:
            shrink, variance = measure()
            source += (tracks["foot_weight"] > 0) * RangeSource.GROUND.value
        elif frame.up is None and frame.stamp >= self._next_guess:
            measure()
            sigma = np.sqrt(self.floor.covariance[2, 2] + _UNEVEN_SIGMA**2)
            self._guessed_up = (
                unit(self._guessed_floor.rotation @ self.floor.normal),
                min(float(sigma), UNKNOWN_UP_SIGMA),
            )
            self._next_guess = frame.stamp + _GUESS_SECONDS
        scale = tracks["scale"] = 1 / shrink
        tracks["scale_sigma"], tracks["range_source"] = np.sqrt(variance) * scale, source

        hips = midpoint(joints, HIPS)
        offsets = hips * np.where(has_depth, depth_scale, scale)[:, None]
        size_error = lifted.range_sigmas * np.sqrt((offsets**2).sum(1))
        return Located(
            joints - hips[:, None],
            offsets,
            lifted.side_sigmas * scale,
            np.where(has_depth, _DEPTH_NOISE, 0.5 * size_error),
            np.where(has_depth, 0.0, size_error),
            np.where(has_depth & had_depth, 1.0, scale / before),
        )


def _guess_floor(image_up: np.ndarray) -> Pose:
    """In the optical frame, with x to the right and y ahead."""
    axis = np.array([0.0, 0.0, 1.0])
    up, right = np.cos(_USUAL_PITCH) * image_up - np.sin(_USUAL_PITCH) * axis, cross(axis, image_up)
    return Pose(columns(right, cross(up, right), up), -_USUAL_HEIGHT * up)


def _remember_depth(tracks: np.ndarray, fit: depth.DepthFit, sigmas: np.ndarray) -> None:
    first = tracks["depth_weight"] == 0
    weight = fit.found * np.where(first, 1, np.minimum(tracks["gap"] / _PERSISTENCE, 1)) / sigmas**2
    total = tracks["depth_weight"] + weight
    tracks["depth_scale"] += (fit.scales - tracks["depth_scale"]) * weight / (total + 1e-12)
    # A size that depth keeps contradicting is forgotten, so that a wrong first reading can't lock it out.
    kept = np.minimum(total, 4 / _MEASURED_SIGMA**2) * np.exp(-2 * tracks["gap"] * fit.contradicted)
    tracks["depth_weight"] = np.where(fit.contradicted & (kept < 1 / _ADULT_SIGMA**2), 0, kept)
