"""Where and when the scheduler looks. The "network" finds red rectangles of a fair size, so each result is known."""

import cv2
import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.common import boxes
from hpe_ros.detect.budget import LARGEST_SIZE, Shapes
from hpe_ros.detect.mosaic import Mosaic, Rectangle, Tile
from hpe_ros.detect.scheduler import Scheduler
from hpe_ros.frame import Frame, floor_under
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support.simulation import body, mount

PATTERN = np.random.default_rng(0).integers(0, 255, (24, 8), np.uint8)
FIGURE = (body(0, 0)[:, 1:] * (1.6, -1 / 1.72)) + (0.5, 1)


class Rectangles:
    description = "rectangles"

    def __init__(self, fixed_size=None, is_fast=False):
        self.fixed_size, self.is_fast, self.mosaics = fixed_size, is_fast, []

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


def picture(people, size=(1920, 1080), red=255):
    """Each person is x, y and height. A pattern in their other colours gives the flow something to follow."""
    image = np.zeros((size[1], size[0], 3), np.uint8)
    for x, y, height in np.array(people, int).reshape(-1, 3):
        image[y : y + height, x : x + height // 3, :2] = cv2.resize(PATTERN, (height // 3, height))[..., None]
        image[y : y + height, x : x + height // 3, 2] = red
    return image


def stream(pictures, profile="far", pose=None, is_still=False, **network_options):
    """The people, and the mosaics that the network was shown, for each picture."""
    network = Rectangles(**network_options)
    scheduler = Scheduler(network, Shapes(LARGEST_SIZE, network.fixed_size is not None, 56), profile, 0.1)
    pipeline = Pipeline(Settings(profile=profile), loader=lambda *_: scheduler)
    results, shown = [], []
    for index, image in enumerate(pictures):
        height, width = image.shape[:2]
        camera = Camera(width, height, 1000.0, 1000.0, width / 2, height / 2)
        if index == 0 and not is_still:
            pipeline.prepare(camera)
        network.mosaics.clear()
        results.append(pipeline.step(Frame(index / 30, camera, image, pose=pose, floor=pose and floor_under(pose))))
        shown.append([mosaic for mosaics in network.mosaics for mosaic in mosaics])
    return results, shown


def run(scene, frames, profile="far", fixed_size=None, **options):
    return stream((picture(scene(index)) for index in range(frames)), profile, fixed_size=fixed_size, **options)


def pixels(mosaics):
    return sum(mosaic.width * mosaic.height for mosaic in mosaics)


def shows(mosaics, x, y, least_zoom):
    tiles = [tile for mosaic in mosaics for tile in mosaic.tiles]
    tiles = [tile for tile in tiles if tile.target.height >= least_zoom * tile.source.height]
    return any(tile.source.left < x < tile.source.right and tile.source.top < y < tile.source.bottom for tile in tiles)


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
@pytest.mark.parametrize("start", range(12, 21, 2))
def test_someone_near_is_reported_within_a_tenth_of_a_second(profile, start):
    results, _ = run(lambda index: [(900, 300, 400)] * (index >= start), start + 4, profile)
    assert (len(results[start - 1]), len(results[-1])) == (0, 1)


def test_someone_small_who_stands_still_from_the_start_is_found_within_a_second():
    results, _ = run(lambda _: [(30, 30, 42), (1000, 500, 42), (1850, 1020, 42)], 30)
    assert len(results[-1]) == 3


def test_walkers_are_reported_in_place_on_every_frame_and_looked_at_on_few():
    starts = 100 + 220 * np.arange(6)
    results, shown = run(lambda index: [(x + 9 * index, 300, 400) for x in starts], 45, "near")
    for index, people in enumerate(results):
        assert np.sort(people.boxes[:, 0]) == pytest.approx(starts + 9 * index, abs=8)
        assert not people.unseen_for.any()
    assert np.mean([shows(shown[index], x + 60 + 9 * index, 500, 0.3) for index in range(45) for x in starts]) < 0.5


def test_flow_alone_keeps_nobody_seen_for_long():
    """From frame 15 the network no longer sees them, though the flow still could follow them."""
    crowd = [(20 + 90 * column, 300, 200) for column in range(20)]
    results, _ = stream(picture(crowd, red=255 if index < 15 else 180) for index in range(26))
    assert (results[14].unseen_for == 0).sum() == 20
    assert not (results[24].unseen_for == 0).any()


def test_a_fast_network_looks_at_everyone_on_every_frame():
    crowd = [(20 + 160 * column, 300, 200) for column in range(12)]
    _, shown = run(lambda _: crowd, 6, is_fast=True)
    assert all(shows(mosaics, x + 30, 400, 0.4) for mosaics in shown[1:] for x, _, _ in crowd)


def test_the_same_stream_gives_the_same_result():
    def scene(index):
        return [(100 + 300 * person + 5 * index, 100 * person, 80 + 60 * person) for person in range(5)]

    first, second = (run(scene, 12)[0][-1] for _ in range(2))
    assert len(first) >= 4
    assert np.array_equal(first.joints, second.joints)


@pytest.mark.parametrize("size", [(640, 480), (1080, 1920), (3840, 2160), (2000, 120)])
def test_a_single_image_gets_the_full_search(size):
    people = [
        (x, y, 44) for x in np.linspace(3, size[0] - 20, 7) for y in np.linspace(2, size[1] - 47, 2 + size[1] // 500)
    ]
    assert len(stream([picture(people, size)], is_still=True)[0][0]) == len(people)


def test_the_cost_of_a_frame_stays_level_as_the_crowd_grows_and_the_first_is_a_few_times_that():
    def costs(rows):
        crowd = [(20 + 62 * column, 20 + 130 * row, 90) for column in range(30) for row in range(rows)]
        return [pixels(mosaics) for mosaics in run(lambda _: crowd, 20)[1]]

    thirty, ninety = costs(1), costs(3)
    assert max(ninety[1:]) <= 1.15 * max(thirty[1:])
    assert ninety[0] <= 7 * max(ninety[1:])


@pytest.mark.parametrize("fixed_size", [None, (640, 640)])
def test_a_crowd_crowds_out_nobody_near(fixed_size):
    crowd = [(20 + 62 * column, 20 + 130 * row, 90) for column in range(30) for row in range(3)]
    near = [(300 * column + 50, 520, 500) for column in range(5)]
    results, mosaics = run(lambda _: crowd + near, 20, fixed_size=fixed_size)
    assert all(((boxes.sizes(r.boxes)[:, 1] > 400) & (r.unseen_for == 0)).sum() == 5 for r in results)
    for mosaic in (mosaic for frame in mosaics for mosaic in frame):
        targets = np.array([tile.target for tile in mosaic.tiles])
        assert not np.triu(boxes.shared_areas(targets, targets), 1).any()
        assert (targets[:, 2:] <= (mosaic.width, mosaic.height)).all()


def test_the_horizon_saves_scanning_the_sky():
    def cost(pose):
        results, mosaics = run(lambda index: [(1000, 525, 43)] * (index > 3), 35, pose=pose)
        assert len(results[-1]) == 1
        return sum(map(pixels, mosaics[2:]))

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
