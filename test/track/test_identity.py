"""Ids through absences, cuts and crossings: on people who are drawn in known clothes, and on real footage."""

from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from hpe_ros.common import boxes
from hpe_ros.common import skeleton as sk
from hpe_ros.evaluation.clip import open_clip
from hpe_ros.frame import Frame
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from hpe_ros.track import appearance
from hpe_ros.track.likeness import Likeness
from hpe_ros.track.rivals import rival_odds
from support.simulation import CAMERA, Detector, body, hips, mount, walker

SMALL = CAMERA.resized(640, 360)
# Shirt and trousers, in BGR.
RED, BLUE, GREEN = ((40, 40, 200), (90, 60, 40)), ((200, 120, 40), (170, 190, 200)), ((60, 160, 70), (50, 50, 50))


def room(seed):
    cells = np.random.default_rng(seed).integers(60, 200, (18, 32, 3), np.uint8)
    return cv2.resize(cells, (SMALL.width, SMALL.height), interpolation=cv2.INTER_CUBIC)


def drawn(background, cast):
    image = background.copy()
    for joints, (shirt, trousers) in sorted(cast, key=lambda entry: -hips(entry[0])[0]):
        pixels = SMALL.project(mount().inverse().apply(joints)).astype(int)
        width = max(int(0.13 * SMALL.fx / hips(joints)[0]), 1)
        cv2.circle(image, pixels[sk.EARS].mean(0).astype(int).tolist(), width, (40, 60, 90), -1)
        cv2.polylines(image, [pixels[11::2], pixels[12::2]], False, trousers, width)
        cv2.polylines(image, [pixels[[9, 7, 5, 11, 12, 6, 8, 10]]], False, shirt, width)
        cv2.fillConvexPoly(image, pixels[[5, 11, 12, 6]], shirt)
    return image


def play(cast_at, seconds, scene_at=lambda _: 0, seed=0, rate=8):
    """`cast_at(time)` gives each person's joints and clothes. Returns the people of each frame."""
    pipeline, detector, rooms, frames = Pipeline(), Detector(seed), [room(0), room(1)], []
    for time in np.arange(0, seconds, 1 / rate):
        cast = cast_at(time)
        image = drawn(rooms[scene_at(time)], cast)
        found = detector([joints for joints, _ in cast], mount(), SMALL)
        frames.append(pipeline.step(Frame(time, SMALL, image, found, pose=mount())))
    return frames


def left_to_right(people, field="ids"):
    return getattr(people, field)[np.argsort(-people.positions[:, 1])].tolist()


@pytest.mark.parametrize(("away", "clothes", "expected"), [(8, RED, 1), (28, RED, 1), (32, RED, 2), (8, BLUE, 2)])
def test_someone_who_comes_back_in_time_gets_their_id_and_a_stranger_does_not(away, clothes, expected):
    def cast(time):
        return [(body(4, 1), RED)] if time < 3 else [(body(5, -1), clothes)] * int(time >= 3 + away)

    frames = play(cast, 4 + away, rate=4)
    assert frames[-1].ids.tolist() == [expected]
    assert (frames[-1].names[0] == frames[0].names[0]) == (expected == 1)
    assert frames[-1].identity_confidences[0] > 0.9
    assert max(abs(people.velocities).max(initial=0) for people in frames[-4:]) < 0.6


def test_one_of_two_who_dress_alike_gets_a_new_id():
    def cast(time):
        return [(body(4, 1.2), RED), (body(4, -1.2), RED)] if time < 3 else [(body(5, 0), RED)] * int(time > 11)

    assert play(cast, 14)[-1].ids.tolist() == [3]


def test_that_two_greys_agree_says_little_in_a_monochrome_camera():
    noise = np.random.default_rng(0).normal(size=(appearance.PARTS, 4)) * (0.25, 0, 0, 0.4)

    def evidence(shirt):
        joints = body(4, 0)
        found = Detector(sigma=0)([joints], mount(), SMALL)
        image = drawn(room(0), [(joints, (shirt, (90, 90, 90)))])
        image = image[..., [1, 1, 1]] if len(set(shirt)) == 1 else image
        looks, likeness = appearance.describe(image, found.keypoints, np.ones((1, 17), bool), found.boxes), Likeness()
        likeness.refit(looks)
        return likeness.log_odds(looks, looks._replace(features=looks.features + noise))[0]

    assert evidence((110, 110, 110)) < evidence((100, 110, 120)) - 1


def test_a_cut_ends_the_tracks_and_the_ids_come_back_with_the_scene():
    def cast(time):
        if 3 <= time < 13:
            return [(body(4, 1), GREEN)]
        side = 1 if time < 3 else -1
        return [(body(4, side), RED), (body(4, -side), BLUE)]

    frames = play(cast, 14, scene_at=lambda time: int(3 <= time < 13))
    assert left_to_right(frames[23]) == [1, 2]
    assert all(people.ids.tolist() == [3] for people in frames[24:104])
    assert left_to_right(frames[104]) == left_to_right(frames[-1]) == [2, 1]
    assert left_to_right(frames[-1], "names") == left_to_right(frames[0], "names")[::-1]


def meeting(first, second):
    """Two walk up to each other, stand in line with the camera, and go back the way they came."""

    def cast(time):
        offset = max(abs(time - 3.5) - 0.5, 0) * 0.6
        return [(body(6, offset, 0), first), (body(6.15, -offset, 0), second)]

    return cast


@pytest.mark.parametrize("seed", range(3))
def test_appearance_settles_a_meeting(seed):
    frames = play(meeting(RED, BLUE), 7, seed=seed)
    assert frames[16].identity_confidences.min() > 0.95
    assert left_to_right(frames[-1]) == [1, 2]
    assert frames[-1].identity_confidences.min() > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_meeting_of_two_who_dress_alike_leaves_doubt(seed):
    frames = play(meeting(RED, RED), 7, seed=seed)
    assert frames[16].identity_confidences.min() > 0.95
    assert frames[-1].identity_confidences.max() < (0.9 if left_to_right(frames[-1]) == [1, 2] else 0.8)


def test_someone_alone_keeps_their_id_when_the_light_or_their_coat_changes():
    frames = play(lambda time: [(walker((6, -1.5), (0, 0.4), time), RED if time < 3 else BLUE)], 7)
    assert all(people.ids.tolist() == [1] and people.identity_confidences[0] > 0.9 for people in frames)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("step", [-2.5, 3])
def test_a_track_that_slips_onto_someone_else_shows_no_motion(seed, step):
    pipeline, detector, speeds = Pipeline(), Detector(seed), []
    for time in np.arange(0, 4, 0.1):
        found = detector([body(10 + step * (time > 2), 0)], mount())
        people = pipeline.step(Frame(time, CAMERA, detections=found, pose=mount()))
        speeds += np.linalg.norm(people.velocities, axis=1).tolist()
    assert max(speeds[15:]) < 1


@pytest.mark.parametrize("seed", range(2))
def test_ids_and_names_stay_unique_while_people_come_go_and_change_places(seed):
    rng = np.random.default_rng(seed)
    clothes = [RED, BLUE, GREEN, RED[::-1], BLUE[::-1]]
    casts = [
        [(body(5, y), clothes[i]) for y, i in zip((-1.2, 0, 1.2), rng.permutation(5), strict=False)] for _ in range(6)
    ]
    frames = play(lambda time: casts[int(time / 4)] * int(time % 4 < 2.9), 24, rate=4)
    assert all(len(set(people.ids)) == len(set(people.names)) == len(people) for people in frames)
    assert all(((people.identity_confidences >= 0) & (people.identity_confidences <= 1)).all() for people in frames)
    worn = {}
    for index, cast in enumerate(casts):
        people = frames[16 * index + 11]
        sure = left_to_right(people, "identity_confidences")
        for number, confidence, (_, outfit) in zip(left_to_right(people), sure, cast[::-1], strict=True):
            assert worn.setdefault(number, outfit) == outfit or confidence < 0.8


def test_someone_half_hidden_keeps_their_whole_box():
    pipeline, detector = Pipeline(), Detector(sigma=0)
    for time in np.arange(0, 1.25, 0.1):
        whole = detector([body(6, 0), body(4, 0.25 + 0.8 * max(1 - time, 0))], mount())
        corners = whole.boxes.copy()
        corners[0, 0] = max(corners[0, 0], corners[1, 2])
        people = pipeline.step(Frame(time, CAMERA, detections=replace(whole, boxes=corners), pose=mount()))
    assert boxes.overlaps(corners, whole.boxes)[0, 0] < 0.7
    assert (boxes.overlaps(people.boxes, whole.boxes).diagonal() > 0.85).all()


@pytest.mark.parametrize("seed", range(5))
def test_the_odds_of_a_swap_are_those_of_the_two_pairings(seed):
    gains, pairs = np.random.default_rng(seed).uniform(0, 9, (2, 2)), np.arange(2)
    assert rival_odds(gains, pairs, pairs) == pytest.approx(np.exp(gains[0, 1] + gains[1, 0] - gains.trace()))


def test_real_people_get_their_ids_again_after_ten_seconds_of_another_place(data, yolo):
    mall = [frame.image for frame in islice(open_clip(data / "clips/mot17_11").frames, 0, 96, 6)]
    street = islice(open_clip(data / "clips/kitti_0017").frames, 0, 100, 5)
    elsewhere = [cv2.resize(frame.image[:, 280:940], (1280, 720)) for frame in street]
    stamps = np.cumsum([0.2] * 15 + [0.5] * 20 + [0.2])
    pipeline = Pipeline(Settings(yolo))
    images = mall[:15] + elsewhere + mall[15:]
    frames = [pipeline.step(Frame.from_image(image, stamp=stamp)) for image, stamp in zip(images, stamps, strict=True)]
    before, after = (people[(people.unseen_for == 0) & (people.distances < 10)] for people in (frames[14], frames[35]))
    overlaps = boxes.overlaps(after.boxes, before.boxes)
    kept = after.ids[:, None] == before.ids
    assert kept.sum() >= 0.75 * len(before) >= 3
    assert (overlaps[kept] > 0.2).all()
    assert not set(before.ids) & {number for people in frames[15:35] for number in people.ids}
