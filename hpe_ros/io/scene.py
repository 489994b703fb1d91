"""Draws the 3D scene: skeletons over a one-metre grid, seen from above and behind the camera's right shoulder."""

import numpy as np

from hpe_ros.common.geometry import columns, cross, unit
from hpe_ros.common.skeleton import ANKLES
from hpe_ros.io.drawing import draw_bones, draw_label, draw_line
from hpe_ros.people import People

_BACKGROUND, _GRID, _INK, _VELOCITY = (38, 32, 28), (72, 64, 58), (150, 150, 150), (120, 220, 120)
_AZIMUTH, _ELEVATION = np.radians(35), np.radians(24)
_EASING_SECONDS = 0.55  # the time constant of the framing
_ANKLE_HEIGHT = 0.08  # metres above the floor
_MARGIN = 1.0  # metres shown around the people, at rest
_LEAST_MARGIN = 0.35  # metres that are kept at all times, which has room for a label
_LEAST_RADIUS = 1.8  # metres
_RIGHT = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH), 0])
_DOWN = -np.array([-np.sin(_ELEVATION) * _RIGHT[1], np.sin(_ELEVATION) * _RIGHT[0], np.cos(_ELEVATION)])
_PROJECTION = np.stack([_RIGHT, _DOWN], 1)  # from the level frame to the picture's plane, in metres
_MAX_GRID_REACH = 60  # metres
_CIRCLE = np.stack([np.cos(np.linspace(0, 2 * np.pi, 33)), np.sin(np.linspace(0, 2 * np.pi, 33))], 1)


class ScenePainter:
    """An orthographic picture, `side` pixels square, for a video of `rate` frames a second.

    The framing widens at once for someone who would be outside it, and otherwise moves smoothly.
    """

    def __init__(self, side: int, rate: float = 30.0) -> None:
        self._side = side
        self._easing = 1 - np.exp(-1 / (rate * _EASING_SECONDS))
        self._floor = -1.2  # metres above the camera
        middle = np.array([0.0, 4.0, self._floor]) @ _PROJECTION
        self._low, self._high = middle - _LEAST_RADIUS, middle + _LEAST_RADIUS  # the corners of what is shown
        self._settled = False

    def draw(self, people: People) -> np.ndarray:
        """The next frame: (side, side, 3) BGR."""
        canvas = np.full((self._side, self._side, 3), _BACKGROUND, np.uint8)
        camera = people.scene.camera
        up = people.scene.up
        right = unit(cross(camera.rotation[:, 2] + 1e-3 * camera.rotation[:, 1], up))
        level = columns(right, cross(up, right), up)
        joints = (people.joints - camera.translation) @ level
        positions = (people.positions - camera.translation) @ level
        feet = joints[:, ANKLES, 2].min(1) - _ANKLE_HEIGHT
        if len(people):
            self._reframe(joints, positions, feet)
        self._draw_grid(canvas)
        for index in np.argsort(-positions[:, 1]):
            spot = np.array([*positions[index, :2], self._floor])
            spread = np.linalg.cholesky((level.T @ people.covariances[index] @ level)[:2, :2] + 1e-9 * np.eye(2))
            draw_line(canvas, self._pixels(spot + np.pad(2 * _CIRCLE @ spread.T, ((0, 0), (0, 1)))), _INK)
            ahead = spot + people.velocities[index] @ level * (1, 1, 0)
            draw_line(canvas, self._pixels(np.stack([spot, ahead])), _VELOCITY, 2)
            pixels = self._pixels(joints[index])
            draw_bones(canvas, pixels, people.seen[index], max(self._side // 240, 1))
            draw_label(canvas, str(people.ids[index]), pixels.min(0) - (0, 8))
        draw_label(canvas, "1 m grid; ring: 2 sigma; green: 1 s ahead", np.array([4, self._side - 4]))
        return canvas

    def _reframe(self, joints: np.ndarray, positions: np.ndarray, feet: np.ndarray) -> None:
        share = self._easing if self._settled else 1
        self._settled = True
        floor = float(np.sort(feet)[(len(feet) - 1) // 2])  # the lower median: of two, one may stand on something
        self._floor += share * (floor - self._floor)
        spots = positions * (1, 1, 0) + (0, 0, self._floor)
        points = np.concatenate([joints.reshape(-1, 3), spots]) @ _PROJECTION
        low, high = points.min(0), points.max(0)
        least = _LEAST_MARGIN + 0.04 * (high - low).max()  # labels don't shrink with a wide scene
        radius = max((high - low).max() / 2 + least - _LEAST_MARGIN + _MARGIN, _LEAST_RADIUS)
        middle = (low + high) / 2
        self._low = np.minimum(self._low + share * (middle - radius - self._low), low - least)
        self._high = np.maximum(self._high + share * (middle + radius - self._high), high + least)

    def _draw_grid(self, canvas: np.ndarray) -> None:
        floor = self._floor
        x, y = np.linalg.solve(_PROJECTION[:2].T, (self._low + self._high) / 2 - floor * _PROJECTION[2])
        reach = min(int(1.5 * (self._high - self._low).max()) + 1, _MAX_GRID_REACH)
        for step in range(-reach, reach + 1):
            across = [(x - reach, round(y) + step, floor), (x + reach, round(y) + step, floor)]
            along = [(round(x) + step, y - reach, floor), (round(x) + step, y + reach, floor)]
            for line in (across, along):
                draw_line(canvas, self._pixels(np.array(line)), _GRID)

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        around = points @ _PROJECTION - (self._low + self._high) / 2
        return self._side * (0.5 + around / (self._high - self._low).max())
