"""The lens, from pixels to rays and back: pinhole, Brown-Conrady and Kannala-Brandt, as in ROS's CameraInfo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from hpe_ros.common import boxes
from hpe_ros.common.calibration_files import parse_calibration
from hpe_ros.common.geometry import dot, length, unit
from hpe_ros.common.text_files import read_text
from hpe_ros.errors import HpeError

ASSUMED_FIELD_OF_VIEW_DEG = 60.0  # across the longer side
ASSUMED_FOCAL_ERROR = 0.25  # one sigma, as a ratio: it covers webcams and phones

# OpenCV's model is one list, k1 k2 p1 p2 k3, k4 k5 k6, thin prism's s1 to s4, and the sensor's tilt, cut at a comma.
_LENGTHS = {"plumb_bob": (5,), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
_MODEL_ALIASES = dict.fromkeys(("", "radtan", "brown_conrady"), "plumb_bob")
_MODEL_ALIASES |= dict.fromkeys(("fisheye", "equi", "kannala_brandt", "kannala_brandt4"), "equidistant")
_TANGENTIAL_ROUNDS = 4  # of fixed-point iteration
_FOCAL_LIMITS = (0.02, 200)  # in image sides; beyond them the calibration is in some other unit
_SHAPE_TOLERANCE = 0.01  # by which the aspect ratio may differ at another resolution, as a ratio
_WIDEST_FISHEYE, _WIDEST_PINHOLE = np.radians(120), np.radians(85)  # off the axis
_CURVE_SAMPLES = 4096
_LIKENESS = 0.02  # of the image's side, by which a new calibration may move a pixel
_PROBES = np.array([(0.5, 0.5), (0.2, 0.2), (0.8, 0.2), (0.2, 0.8), (0.8, 0.8)])  # shares of the image
_STEEPEST_SINE = 0.8  # of the angle at which the camera looks down on someone
_FAR_OUTSIDE = 20  # focal lengths beyond the calibrated area, where a point straight behind the camera lands


@dataclass(frozen=True)
class Camera:
    """Intrinsics, in the pixels of the image as it is given. A pixel's centre is at whole coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    model: str = "plumb_bob"
    distortion: tuple[float, ...] = ()
    calibrated: bool = True

    @staticmethod
    def assumed(width: int, height: int) -> "Camera":
        """For an image of this size whose lens is unknown. Covariances then allow for a wrong focal length."""
        focal = float(max(width, height) / 2 / np.tan(np.radians(ASSUMED_FIELD_OF_VIEW_DEG / 2)))
        return Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, calibrated=False)

    @staticmethod
    def from_calibration(
        width: int, height: int, matrix: np.ndarray, model: str = "", distortion: Sequence[float] = ()
    ) -> "Camera":
        """`matrix` is K for a raw image. For a rectified one it is P, with no distortion."""
        (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
        if not np.isfinite([fx, fy, cx, cy, *distortion]).all():
            raise HpeError("The calibration holds a value that is not a finite number.")
        if min(fx, fy, width, height) <= 0:
            raise HpeError("The calibration's focal length or image size is zero: the camera is not calibrated.")
        side = max(width, height)
        if not (_FOCAL_LIMITS[0] * side < min(fx, fy) and max(fx, fy, abs(cx), abs(cy)) < _FOCAL_LIMITS[1] * side):
            raise HpeError(f"The calibration's focal length and centre ({fx:g}; {cx:g}, {cy:g}) are not in pixels.")
        if matrix[2, :2].any():
            raise HpeError("The calibration's matrix must be given row by row: fx, 0, cx, 0, fy, cy, 0, 0, 1.")
        model = _MODEL_ALIASES.get(model.lower(), model.lower())
        coefficients = tuple(np.trim_zeros(np.array(distortion, float), "b").tolist())
        if model not in _LENGTHS and coefficients:
            raise HpeError(f"The distortion model {model[:40]!r} is not one of {', '.join(_LENGTHS)}.")
        if model not in _LENGTHS:
            model = "plumb_bob"  # without distortion, its name doesn't matter
        if model == "plumb_bob" and len(coefficients) > 5 and len(distortion) in _LENGTHS["rational_polynomial"]:
            model = "rational_polynomial"  # Luxonis writes it under the other name
        if len(coefficients) > _LENGTHS[model][-1] or any(abs(value) > 1e6 for value in coefficients):
            raise HpeError(f"{model} takes up to {_LENGTHS[model][-1]} small coefficients, not {coefficients}.")
        return Camera(width, height, fx, fy, cx, cy, model, coefficients)

    @staticmethod
    def from_file(path: str | Path, rectified: bool = False) -> "Camera":
        """From ROS's YAML, an echoed CameraInfo, or Kalibr's. For `rectified` images the projection matrix applies."""
        path = Path(path).expanduser()
        text = read_text(path)
        try:
            found = parse_calibration(text, rectified)
            camera = Camera.from_calibration(found.width, found.height, found.matrix, found.model, found.distortion)
            return camera.read_out(found.region, found.binning)
        except HpeError as error:
            raise HpeError(f"{path}: {error}") from error

    def read_out(self, region: Sequence[int], binning: Sequence[int]) -> "Camera":
        """With CameraInfo's region of interest (x, y, width, height) and binning (x, y), where zeros mean none."""
        camera = self.cropped(*region) if min(region[2:]) > 0 else self
        if max(binning) > 1:
            camera = camera.scaled(1 / max(binning[0], 1), 1 / max(binning[1], 1))
        if not (camera.width and camera.height):
            raise HpeError(f"A binning of {binning[0]} x {binning[1]} leaves no image.")
        return camera

    def cropped(self, x: int, y: int, width: int, height: int) -> "Camera":
        return replace(self, width=width, height=height, cx=self.cx - x, cy=self.cy - y)

    def scaled(self, x_scale: float, y_scale: float) -> "Camera":
        return replace(
            self,
            width=int(self.width * x_scale + 1e-6),
            height=int(self.height * y_scale + 1e-6),
            fx=self.fx * x_scale,
            fy=self.fy * y_scale,
            cx=(self.cx + 0.5) * x_scale - 0.5,
            cy=(self.cy + 0.5) * y_scale - 0.5,
        )

    def has_shape(self, width: int, height: int) -> bool:
        """Whether an image of this size has the calibration's aspect ratio."""
        return abs(width * self.height / (height * self.width) - 1) <= _SHAPE_TOLERANCE

    def resized(self, width: int, height: int) -> "Camera":
        """For the same view at another resolution."""
        if (width, height) == (self.width, self.height):
            return self
        if not self.has_shape(width, height):
            raise HpeError(
                f"The calibration is for {self.width} x {self.height} pixels, and the image is {width} x {height}, "
                "another shape. Calibrate the camera in the mode that it runs in."
            )
        return self.scaled(width / self.width, height / self.height)

    def is_like(self, other: "Camera") -> bool:
        """Whether tracks can go on from one to the other, as when a driver's calibration wanders or refocuses."""
        if self == other:
            return True
        if (self.width, self.height, self.calibrated) != (other.width, other.height, other.calibrated):
            return False
        pixels = _PROBES * (self.width, self.height)
        shift = length(other.project(self.rays(pixels)) - pixels).max()
        return bool(shift < _LIKENESS * max(self.width, self.height))

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Unit vectors (..., 3) in the optical frame, through pixels (..., 2)."""
        distorted = (pixels - self._centre) / self._focal
        if self._is_pinhole:
            return unit(np.concatenate([distorted, np.ones_like(distorted[..., :1])], -1))
        if self._tilt is not None:
            distorted = _warped(distorted, np.linalg.inv(self._tilt))
        rays = self._undo_radial(distorted)
        for _ in range(_TANGENTIAL_ROUNDS if self._tangential.any() or self._prism is not None else 0):
            rays = self._undo_radial(distorted - self._tangential_shift(rays))
        return rays

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (..., 2) of optical points (..., 3). One outside the lens's view lands outside the image."""
        if self._is_pinhole:
            depth = np.maximum(points[..., 2], 1e-3 * length(points) + 1e-9)
            return (points[..., :2] + 1e-3 * (points[..., 2:] < 0)) / depth[..., None] * self._focal + self._centre
        off_axis = length(points[..., :2])
        radius = np.interp(np.arctan2(off_axis, points[..., 2]), *self._radial_curve)
        distorted = unit(points[..., :2] + 1e-9) * radius[..., None] + self._tangential_shift(points)
        if self._tilt is not None:
            distorted = _warped(distorted, self._tilt)
        return distorted * self._focal + self._centre

    def outlines(self, corners: np.ndarray, up: np.ndarray) -> np.ndarray:
        """(N,) each box's extent across `up`, given in the optical frame, over that along it.

        It is 0 for a box that is seen from above, where its shape says nothing.
        """
        rays = self.rays(boxes.centres(corners))
        steps = abs(self.project(rays + 0.01 * up) - self.project(rays))
        ratios = boxes.aspect_ratios(corners)
        return np.where(steps[:, 0] > steps[:, 1], 1 / (ratios + 1e-9), ratios) * (abs(rays @ up) < _STEEPEST_SINE)

    def contains(self, pixels: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """Whether pixels (..., 2) are at least `margin` pixels inside the image."""
        half = np.array([self.width - 1, self.height - 1]) / 2
        return (np.abs(pixels - half) <= half - margin).all(-1)

    @cached_property
    def _focal(self) -> np.ndarray:
        return np.array([self.fx, self.fy])

    @cached_property
    def _centre(self) -> np.ndarray:
        return np.array([self.cx, self.cy])

    @cached_property
    def _is_pinhole(self) -> bool:
        return self.model != "equidistant" and not self.distortion

    @cached_property
    def coefficients(self) -> np.ndarray:
        """The distortion, at its model's full length."""
        padding = next(size for size in _LENGTHS[self.model] if size >= len(self.distortion)) - len(self.distortion)
        return np.pad(np.array(self.distortion, float), (0, padding))

    @cached_property
    def _tangential(self) -> np.ndarray:
        return np.zeros(2) if self.model == "equidistant" else self.coefficients[2:4]

    @cached_property
    def _prism(self) -> np.ndarray | None:
        """(2, 2) the thin prism's shift in x and y, by the radius squared and to the fourth."""
        return self.coefficients[8:12].reshape(2, 2).T if len(self.distortion) > 8 else None

    @cached_property
    def _tilt(self) -> np.ndarray | None:
        """(3, 3) the homography onto a tilted (Scheimpflug) sensor."""
        if len(self.distortion) <= 12:
            return None
        turn = Rotation.from_euler("xy", -self.coefficients[12:]).as_matrix()
        return np.array([(turn[2, 2], 0, -turn[0, 2]), (0, turn[2, 2], -turn[1, 2]), (0, 0, 1)]) @ turn

    @cached_property
    def _radial_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Angle off the axis against distorted radius. One table inverts every model, also past 90 degrees."""
        k, polynomial = self.coefficients, np.polynomial.polynomial.polyval
        if self.model == "equidistant":
            angles = np.linspace(0, _WIDEST_FISHEYE, _CURVE_SAMPLES)
            radii = angles * polynomial(angles**2, [1, *k[:4]])
        else:
            angles = np.linspace(0, _WIDEST_PINHOLE, _CURVE_SAMPLES)
            ideal = np.tan(angles)
            radii = ideal * polynomial(ideal**2, [1, k[0], k[1], k[4]]) / polynomial(ideal**2, [1, *k[5:8]])
        # A fitted polynomial folds back outside the area that was calibrated.
        folds = np.flatnonzero(~(np.diff(radii) > 0))
        end = folds[0] + 1 if len(folds) else len(angles)
        return np.append(angles[:end], np.pi), np.append(radii[:end], radii[end - 1] + _FAR_OUTSIDE)

    def _undo_radial(self, distorted: np.ndarray) -> np.ndarray:
        angles, radii = self._radial_curve
        angle = np.interp(length(distorted), radii, angles)[..., None]
        return np.concatenate([unit(distorted) * np.sin(angle), np.cos(angle)], -1)

    def _tangential_shift(self, points: np.ndarray) -> np.ndarray:
        ideal = points[..., :2] / np.maximum(points[..., 2], 0.2 * length(points) + 1e-9)[..., None]
        p = self._tangential[::-1]
        squared = dot(ideal, ideal)[..., None]
        shift = 2 * ideal * (ideal @ p)[..., None] + squared * p
        return shift if self._prism is None else shift + squared * (self._prism[0] + squared * self._prism[1])


def _warped(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    """Points (..., 2). One beyond the homography's horizon stays far out on its own side."""
    moved = points @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / np.maximum(moved[..., 2:], 1e-3)
