"""Where the search looks. The "network" here finds red rectangles of a fair size, so that every result is known."""

import cv2
import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.common import boxes
from hpe_ros.detect.mosaic import Mosaic, Rectangle, Tile
from hpe_ros.detect.search import Search
from hpe_ros.frame import Frame, floor_under
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support.simulation import body, mount

FIGURE = (body(0, 0)[:, 1:] * (1.6, -1 / 1.72)) + (0.5, 1)


class Rectangles:
    description = "rectangles"

    def __init__(self, fixed_size=None):
        self.fixed_size, self.mosaics = fixed_size, []

    def read(self, image, mosaics):
        self.mosaics.append(mosaics)
        return [self._find(mosaic.paint(image)[0]) for mosaic in mosaics]

    def _find(self, canvas):
        rows = []
        for x, y, width, height, _ in cv2.connectedComponentsWithStats((canvas[..., 2] > 190).astype(np.uint8))[2][1:]:
            if height >= 24:
                keypoints = np.c_[FIGURE * (width, height) + (x, y), np.full(17, 0.9)]
                rows.append(
                    [
                        x,
                        y,
                        x + width,
                        y + height,
                        0.9 if height >= 56 else 0.05 if height < 30 else 0.2,
                        *keypoints.ravel(),
                    ]
                )
        return np.reshape(rows, (-1, 56))


def picture(people, size=(1920, 1080)):
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for x, y, height in np.array(people, int).reshape(-1, 3):
        image[y : y + height, x : x + height // 3, 2] = 255
    return image


def run(scene, frames, profile="far", fixed_size=None, size=(1920, 1080), pose=None):
    network = Rectangles(fixed_size)
    pipeline = Pipeline(Settings(profile=profile), loader=lambda *_: Search(network, profile, 0.1))
    camera = Camera(*size, 1000.0, 1000.0, size[0] / 2, size[1] / 2)
    results = [
        pipeline.step(Frame(i / 30, camera, picture(scene(i), size), pose=pose, floor=pose and floor_under(pose)))
        for i in range(frames)
    ]
    return results, network.mosaics


@pytest.mark.parametrize("fixed_size", [None, (640, 640)])
@pytest.mark.parametrize(("profile", "height"), [("far", 40), ("near", 216)])
@pytest.mark.parametrize("seed", range(4))
def test_small_people_anywhere_are_found_within_a_second_once_each_and_whole(profile, height, fixed_size, seed):
    rng = np.random.default_rng(seed)
    people = [(x + rng.integers(0, 400), rng.integers(0, 1080 - height), height) for x in (0, 700, 1440)]
    start = rng.integers(2, 20)
    results, _ = run(lambda index: people * int(index >= start), start + 31, profile, fixed_size)
    assert sorted(results[-1].ids) == [1, 2, 3]
    assert all(boxes.sizes(result.boxes)[:, 1] == pytest.approx(height, rel=0.1) for result in results if len(result))


@pytest.mark.parametrize("profile", ["near", "far"])
def test_someone_near_is_reported_in_the_frame_they_step_in(profile):
    results, _ = run(lambda index: [(900, 300, 400)] * (index >= 7), 8, profile)
    assert [len(result) for result in results] == [0] * 7 + [1]


@pytest.mark.parametrize("size", [(640, 480), (1080, 1920), (3840, 2160), (2000, 120)])
def test_a_single_image_gets_the_full_search(size):
    people = [
        (x, y, 44) for x in np.linspace(3, size[0] - 20, 7) for y in np.linspace(2, size[1] - 47, 2 + size[1] // 500)
    ]
    assert len(run(lambda _: people, 1, size=size)[0][0]) == len(people)


@pytest.mark.parametrize("fixed_size", [None, (640, 640)])
def test_a_crowd_costs_bounded_mosaics_and_drops_nobody_near(fixed_size):
    crowd = [(20 + 62 * column, 20 + 130 * row, 90) for column in range(30) for row in range(3)]
    near = [(300 * column + 50, 520, 500) for column in range(5)]
    results, mosaics = run(lambda _: crowd + near, 12, fixed_size=fixed_size)
    assert max(sum(mosaic.width * mosaic.height for mosaic in frame) for frame in mosaics[2:]) <= 2 * 640 * 640
    assert all(((boxes.sizes(r.boxes)[:, 1] > 400) & (r.unseen_for == 0)).sum() == 5 for r in results)
    for mosaic in (mosaic for frame in mosaics for mosaic in frame):
        targets = np.array([tile.target for tile in mosaic.tiles])
        assert not np.triu(boxes.shared_areas(targets, targets), 1).any()
        assert (targets[:, 2:] <= (mosaic.width, mosaic.height)).all()


def test_the_horizon_saves_scanning_the_sky():
    def cost(pose):
        results, mosaics = run(lambda index: [(1000, 525, 43)] * (index > 3), 35, pose=pose)
        assert len(results[-1]) == 1
        return sum(mosaic.width * mosaic.height for frame in mosaics[2:] for mosaic in frame)

    assert cost(mount()) < 0.75 * cost(None)


@pytest.mark.parametrize("turns", range(4))
def test_a_turned_tile_maps_back_to_where_it_was_painted_from(turns):
    image = np.zeros((200, 300, 3), np.uint8)
    image[58:62, 118:122] = 255
    target = Rectangle(10, 20, *((170, 260) if turns % 2 else (250, 180)))
    tile = Tile(Rectangle(100, 40, 220, 120), target, turns)
    rows, columns = np.nonzero(Mosaic(320, 320, [tile]).paint(image)[0, ..., 0] > 200)
    assert np.reshape(tile.mosaic_to_image(), (2, 3)) @ (columns.mean() + 0.5, rows.mean() + 0.5, 1) == pytest.approx(
        (120, 60), abs=0.1
    )
