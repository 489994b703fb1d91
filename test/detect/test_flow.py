"""Optical flow and change detection, on seeded textures whose motion is known."""

import cv2
import numpy as np
import pytest

from hpe_ros.common import skeleton as sk
from hpe_ros.detect import flow
from hpe_ros.detect.change import ChangeDetector
from hpe_ros.frame import Detections
from support.simulation import body

FIGURE = (body(0, 0)[:, 1:] * (1.6, -1 / 1.72)) + (0.5, 1)
NOBODY = np.zeros((0, 4))


def texture(seed, width=640, height=360):
    cells = np.random.default_rng(seed).integers(0, 255, (height // 8, width // 8), np.uint8)
    return cv2.resize(cells, (width, height), interpolation=cv2.INTER_CUBIC)


def scene(seed, camera_shift, x, y):
    """A background that has moved by `camera_shift`, and a person whose box starts at x and y."""
    image = np.roll(texture(seed), camera_shift, (1, 0))
    image[y : y + 200, x : x + 80] = texture(seed + 100, 80, 200)
    keypoints = np.c_[FIGURE * (70, 190) + (x + 5, y + 3), np.full(17, 0.9)]
    return image, Detections(np.array([(x, y, x + 80.0, y + 200)]), np.array([0.9]), keypoints[None])


@pytest.mark.parametrize("seed", range(6))
def test_a_person_is_followed_apart_from_the_background(seed):
    camera_shift, walk = np.random.default_rng(seed).integers(-5, 6, (2, 2))
    before, person = scene(seed, (0, 0), 300, 80)
    after, moved = scene(seed, camera_shift, *(walk + np.array([300, 80])))
    flowed = flow.follow(before, after, person, 1.0, 1 / 30)
    assert flowed.followed.all()
    assert np.median(abs(flowed.people.keypoints - moved.keypoints)[..., :2]) < 0.3


def test_someone_who_vanishes_is_not_followed():
    before, person = scene(0, (0, 0), 300, 80)
    assert not flow.follow(before, texture(0), person, 1.0, 1 / 30).followed.any()


def test_a_hand_that_moves_is_followed_and_asks_for_a_look():
    before, person = scene(0, (0, 0), 300, 80)
    x, y = person.keypoints[0, sk.LEFT_WRIST, :2].astype(int)
    after = before.copy()
    after[y - 18 : y + 10, x - 14 : x + 14] = before[y - 14 : y + 14, x - 14 : x + 14]
    resting, waving = (flow.follow(before, image, person, 1.0, 1 / 30) for image in (before, after))
    assert waving.people.keypoints[0, sk.LEFT_WRIST, 1] == pytest.approx(
        person.keypoints[0, sk.LEFT_WRIST, 1] - 4, abs=1
    )
    assert resting.doubts[0] < 0.01 < 0.15 < waving.doubts[0]


def test_a_panning_camera_sees_change_only_at_its_leading_edge_and_at_a_newcomer():
    changes = ChangeDetector()
    changes.update(texture(0), None, NOBODY)
    image, _ = scene(0, (8, 0), 300, 80)
    changed = changes.update(image, np.c_[np.eye(2), (8, 0)], NOBODY) > 0
    assert changed[:, :4].mean() > 0.8
    assert changed[40:140, 150:190].mean() > 0.8
    assert changed[:, 6:145].mean() < 0.01
