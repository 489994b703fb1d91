"""Turned tiles. The "network" here finds only figures who appear upright: red, with a green head on top."""

import cv2
import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.common.geometry import Pose
from hpe_ros.detect import turning
from hpe_ros.detect.budget import LARGEST_SIZE, Shapes
from hpe_ros.detect.scheduler import Scheduler
from hpe_ros.frame import Frame
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support.simulation import body

CAMERA = Camera(640, 480, 300.0, 300.0, 319.5, 239.5)
FIGURE = (body(0, 0)[:, 1:] * (1.6, -1 / 1.72)) + (0.5, 1)


class UprightFigures:
    description = "upright figures"
    fixed_size = None
    is_fast = False

    def __init__(self):
        self.pixels = []

    def read(self, image, mosaics):
        self.pixels.append(sum(mosaic.width * mosaic.height for mosaic in mosaics))
        return [self._find(mosaic.paint(image)[0]) for mosaic in mosaics]

    def _find(self, canvas):
        rows = []
        for x, y, width, height, _ in cv2.connectedComponentsWithStats((canvas[..., 2] > 190).astype(np.uint8))[2][1:]:
            if height > max(2 * width, 24) and canvas[y + 2, x + width // 2, 1] > 190:
                keypoints = np.c_[FIGURE * (width, height) + (x, y), np.full(17, 0.9)]
                rows.append([x, y, x + width, y + height, 0.9, *keypoints.ravel()])
        return np.reshape(rows, (-1, 56))


def picture(*figures):
    """Each figure is its centre, and the anticlockwise quarter turns by which it leans."""
    image = np.zeros((480, 640, 3), np.uint8)
    upright = np.full((120, 36, 3), (0, 0, 255), np.uint8)
    upright[:20, :, 1] = 255
    for x, y, turns in figures:
        figure = np.rot90(upright, turns)
        top, left = y - figure.shape[0] // 2, x - figure.shape[1] // 2
        image[top : top + figure.shape[0], left : left + figure.shape[1]] = figure
    return image


def run(pictures, rate=10, pose=None):
    network = UprightFigures()
    pipeline = Pipeline(Settings(), loader=lambda *_: Scheduler(network, Shapes(LARGEST_SIZE, False, 56), "far", 0.1))
    results = [pipeline.step(Frame(index / rate, CAMERA, image, pose=pose)) for index, image in enumerate(pictures)]
    return results, network.pixels


@pytest.mark.parametrize("turns", [1, 3])
def test_someone_lying_is_found_in_a_single_image(turns):
    assert len(run([picture((300, 400, turns), (500, 200, 0))])[0][0]) == 2


@pytest.mark.parametrize("rate", [3, 15])
@pytest.mark.parametrize("turns", [1, 3])
def test_someone_lying_who_comes_into_view_is_found_within_two_seconds_and_then_kept(turns, rate):
    results, _ = run([picture()] * rate + [picture((300, 400, turns))] * 3 * rate, rate)
    assert all(people.ids.tolist() == [1] and people.unseen_for[0] == 0 for people in results[3 * rate :])


def test_a_ceiling_camera_finds_people_on_every_side():
    looking_down = Pose(np.diag([1.0, -1, -1]), np.array([0, 0, 3.0]))
    image = picture((320, 90, 0), (120, 240, 1), (320, 390, 2), (520, 240, 3))
    results, _ = run([image] * 4, pose=looking_down)
    assert [(people.unseen_for == 0).sum() for people in results] == [4] * 4


def test_looking_sideways_costs_few_pixels(monkeypatch):
    pictures = [picture((500, 200, 0))] * 45
    cost = sum(run(pictures, 15)[1][2:])
    monkeypatch.setattr(turning, "glances", lambda *_: [])
    assert cost < 1.15 * sum(run(pictures, 15)[1][2:])
