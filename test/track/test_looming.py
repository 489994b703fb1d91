"""Someone walks up to the lens, where no detector recognises them."""

import cv2
import numpy as np
import pytest

from hpe_ros import Detections, Frame, Pipeline, Settings
from hpe_ros.common import skeleton as sk
from support.simulation import CAMERA, Detector, body, mount, walker

SMALL = CAMERA.resized(320, 180)
RECOGNISED_FROM = 0.9  # metres
ROOM = cv2.resize(np.random.default_rng(0).integers(90, 200, (9, 16, 3), np.uint8), (320, 180))
WALL = np.full((180, 320, 3), 150, np.uint8)


def drawn(joints, background, shirt, pose):
    image, depth = background.copy(), np.full((180, 320), 6.0, np.float32)
    optical = pose.inverse().apply(joints)
    middles = [sk.midpoint(optical, pair) for pair in (sk.EARS, sk.SHOULDERS, sk.ANKLES)]
    for start, end, width, colour in ((*middles[1:], 0.4, shirt), (middles[0], middles[0], 0.2, (110, 140, 200))):
        if start[2] > 0.1:
            line = [tuple(SMALL.project(point).round().astype(int).tolist()) for point in (start, end)]
            cv2.line(image, *line, colour, round(SMALL.fx * width / start[2]))
            cv2.line(depth, *line, start[2], round(SMALL.fx * width / start[2]))
    return image, depth


def run(place, seconds, background=ROOM, shirt=(40, 40, 160), sensors="image", pose=lambda _: mount(), pipeline=None):
    """`place(t)` is the person's x and y. Returns the people at each tenth of a second."""
    pipeline, detector, frames = pipeline or Pipeline(), Detector(sigma=0.005), []
    for time in np.arange(0, seconds, 0.1):
        joints, here = body(*place(time)), pose(time)
        recognised = place(time)[0] - here.translation[0] > RECOGNISED_FROM
        found = detector([joints], here, SMALL) if recognised else Detections()
        image, depth = drawn(joints, background, shirt, here)
        image, depth = image if "image" in sensors else None, depth if "depth" in sensors else None
        frames.append(pipeline.step(Frame(time, SMALL, image, found, depth, here)))
    return frames


def comes_and_leaves_at(moment):
    return lambda time: (max(3 - time, 0.3), max(time - moment, 0))


@pytest.mark.parametrize("sensors", ["image", "image and depth"])
@pytest.mark.parametrize(
    ("background", "shirt"),
    [(ROOM, (40, 40, 160)), (ROOM, (10, 10, 10)), (WALL, (125, 125, 125))],
    ids=["red", "black", "grey on grey"],
)
def test_they_stay_near_until_their_place_is_seen_to_be_free(background, shirt, sensors):
    frames = run(comes_and_leaves_at(12), 14, background, shirt, sensors)
    assert all(people.ids.tolist() == [1] for people in frames[:120])
    assert all(0 < people.positions[0, 0] < 0.8 for people in frames[30:120])
    assert len(frames[-1]) == 0


def test_so_does_someone_whom_the_robot_drives_up_to():
    frames = run(lambda _: (3, 0), 10, pose=lambda time: mount(x=min(0.7 * time, 2.6)))
    assert frames[-1].positions[:, 0] == pytest.approx([3], abs=0.35)


def test_someone_who_steps_back_is_one_person():
    frames = run(lambda time: (max(3 - time, 0.3, min(time - 6, 2.5)), 0), 10)
    assert all(len(people) for people in frames)
    assert frames[-1].unseen_for.tolist() == [0]


def test_with_keypoints_alone_they_are_kept_until_cleared():
    pipeline = Pipeline()
    assert len(run(comes_and_leaves_at(99), 12, sensors="", pipeline=pipeline)[-1]) == 1
    assert pipeline.clear_fallen() == [1]
    assert len(pipeline.step(Frame(12.1, SMALL, detections=Detections(), pose=mount()))) == 0


@pytest.mark.parametrize("sensors", ["image", ""])
@pytest.mark.parametrize("aside", [0.7, 1.0])
def test_someone_who_walks_past_is_not_kept(sensors, aside):
    pipeline, detector = Pipeline(), Detector(sigma=0.005)
    for time in np.arange(0, 5, 0.1):
        joints = walker((3.5, aside), (-1.2, 0), time)
        image = drawn(joints, ROOM, (40, 40, 160), mount())[0] if sensors else None
        people = pipeline.step(Frame(time, SMALL, image, detector([joints], mount(), SMALL), pose=mount()))
    assert len(people) == 0


def zoomed(image, centre, zoom):
    height, width = image.shape[:2]
    pull = min((zoom - 1) / 2, 1)
    middle = (1 - pull) * np.array(centre) + pull * np.array([width, height]) / 2
    to_view = np.c_[zoom * np.eye(2), middle - zoom * np.array(centre)]
    return cv2.warpAffine(image, to_view, (width, height), borderMode=cv2.BORDER_REPLICATE)


def test_a_real_person_is_kept_when_the_network_loses_them(sample_images):
    picture = cv2.resize(sample_images[30][200:497, 488:884], (480, 360))
    pipeline = Pipeline(Settings("blazepose", profile="near"))
    first = pipeline.step(Frame.from_image(picture))[0]
    chest = first.keypoints[[5, 6, 11, 12], :2].mean(0)
    for time in np.arange(0.2, 9, 0.2):
        people = pipeline.step(Frame.from_image(zoomed(picture, chest, min(2 ** (1.3 * time), 16)), stamp=time))
        assert len(people)
    assert people.unseen_for.max() > 4
    assert people.distances.min() < 0.4 * first.distance
