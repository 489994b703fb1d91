"""Draws the 3D scene: skeletons over a one-metre grid, seen from above and behind the camera's right shoulder."""

import numpy as np

from hpe_ros.common.geometry import columns, cross, unit
from hpe_ros.common.skeleton import ANKLES
from hpe_ros.io.drawing import draw_bones, draw_label, draw_line
from hpe_ros.people import People

_BACKGROUND, _GRID, _INK, _VELOCITY = (38, 32, 28), (72, 64, 58), (150, 150, 150), (120, 220, 120)
_AZIMUTH, _ELEVATION = np.radians(35), np.radians(24)
_EASING = 0.06  # the share of the way that the framing moves toward the people, each frame
_ANKLE_HEIGHT = 0.08  # metres above the floor
_CENTRE_HEIGHT = 0.8  # metres above the floor, of the point in the middle of the picture
_MARGIN = 1.5  # metres shown around the people
_MAX_GRID_REACH = 60  # metres
_CIRCLE = np.stack([np.cos(np.linspace(0, 2 * np.pi, 33)), np.sin(np.linspace(0, 2 * np.pi, 33))], 1)


class ScenePainter:
    """An orthographic picture, `side` pixels square, whose framing follows the people smoothly."""

    def __init__(self, side: int) -> None:
        self._side = side
        self._framing = np.array([0.0, 4.0, -1.2, 2.0])  # the middle of the floor, and the radius shown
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
        self._reframe(positions, feet)
        self._draw_grid(canvas)
        floor = self._framing[2]
        for index in np.argsort(-positions[:, 1]):
            spot = np.array([*positions[index, :2], floor])
            spread = np.linalg.cholesky((level.T @ people.covariances[index] @ level)[:2, :2] + 1e-9 * np.eye(2))
            draw_line(canvas, self._pixels(spot + np.pad(2 * _CIRCLE @ spread.T, ((0, 0), (0, 1)))), _INK)
            ahead = spot + people.velocities[index] @ level * (1, 1, 0)
            draw_line(canvas, self._pixels(np.stack([spot, ahead])), _VELOCITY, 2)
            pixels = self._pixels(joints[index])
            draw_bones(canvas, pixels, people.seen[index], max(self._side // 240, 1))
            draw_label(canvas, str(people.ids[index]), pixels.min(0) - (0, 8))
        draw_label(canvas, "1 m grid; ring: 2 sigma; green: 1 s ahead", np.array([4, self._side - 4]))
        return canvas

    def _reframe(self, positions: np.ndarray, feet: np.ndarray) -> None:
        if len(positions):
            low, high = positions[:, :2].min(0), positions[:, :2].max(0)
            wanted = np.array([*(low + high) / 2, np.median(feet), _MARGIN + 0.55 * np.linalg.norm(high - low)])
            self._framing += (wanted - self._framing) * (_EASING if self._settled else 1)
            self._settled = True

    def _draw_grid(self, canvas: np.ndarray) -> None:
        x, y, floor, radius = self._framing
        reach = min(int(2.5 * radius) + 1, _MAX_GRID_REACH)
        for step in range(-reach, reach + 1):
            across = [(x - reach, round(y) + step, floor), (x + reach, round(y) + step, floor)]
            along = [(round(x) + step, y - reach, floor), (round(x) + step, y + reach, floor)]
            for line in (across, along):
                draw_line(canvas, self._pixels(np.array(line)), _GRID)

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        right = np.array([np.cos(_AZIMUTH), np.sin(_AZIMUTH), 0])
        upward = np.array([*(np.sin(_ELEVATION) * np.array([-right[1], right[0]])), np.cos(_ELEVATION)])
        around = points - self._framing[:3] - (0, 0, _CENTRE_HEIGHT)
        return self._side / 2 * (1 + np.stack([around @ right, -around @ upward], -1) / self._framing[3])
