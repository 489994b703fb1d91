"""Who is reported. The simulated "network" says what each zoom scored, so that each kind of evidence is tried alone."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from hpe_ros.common import boxes
from hpe_ros.errors import HpeError
from hpe_ros.frame import Detections, Frame
from hpe_ros.looks import Findings, Looks
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support.simulation import CAMERA, Detector, body, capsule_depth, hips, mount, walker, watch

IMAGE = np.zeros((720, 1280, 3), np.uint8)


def looked_at(found, scores_by_size):
    """One person, with a close-up at each size, which is in heights that the network just notices."""
    sizes, scores = np.array(list(scores_by_size.items())).T
    corners = found.boxes.repeat(len(sizes), 0)
    looks = Looks(
        areas=corners + (-9, -9, 9, 9),
        zooms=sizes / boxes.sizes(corners).max(1),
        turns=np.zeros(len(sizes), int),
        is_overview=np.zeros(len(sizes), bool),
        boxes=corners,
        scores=scores,
        found_in=np.arange(len(sizes)),
    )
    return Findings(found.boxes, scores.max(keepdims=True), found.keypoints, looks=looks)


def counts(distance, scores_at, frames=60, **settings):
    pipeline, detector = Pipeline(Settings(**settings)), Detector()
    found = (looked_at(detector([body(distance, 0)], mount()), scores_at(index)) for index in range(frames))
    return [len(pipeline.step(Frame(index / 30, CAMERA, detections=one))) for index, one in enumerate(found)]


@pytest.mark.parametrize("distance", [3, 14])
def test_a_person_shows_at_every_zoom_and_clutter_at_one_however_often(distance):
    assert all(counts(distance, lambda _: {1.4: 0.6, 3.5: 0.7}))
    assert not any(counts(distance, lambda _: {1.4: 0.0, 3.5: 0.7}))


def test_someone_near_is_reported_on_less_evidence_than_someone_far():
    assert counts(3, lambda _: {2.0: 0.55}, 1) == [1]
    assert counts(14, lambda _: {2.0: 0.55}, 1) == [0]


def test_a_look_that_is_too_coarse_says_nothing():
    assert all(counts(3, lambda _: {0.8: 0.0, 3.5: 0.7}))


def test_a_few_poor_looks_do_not_dismiss_someone_and_a_person_can_take_the_place_of_clutter():
    person, clutter = {1.4: 0.6, 3.5: 0.9}, {1.4: 0.0, 3.5: 0.52}
    assert all(counts(3, lambda index: clutter if index > 50 else person))
    assert all(counts(3, lambda index: person if index > 40 else clutter)[55:])


def test_min_score_sets_how_much_evidence_it_takes():
    assert all(counts(14, lambda _: {1.4: 0.1, 3.5: 0.3}, 5, min_score=0.05))
    assert all(counts(3, lambda _: {3.5: 0.97}, 5, min_score=0.9))


@pytest.mark.parametrize(
    ("place", "is_real"), [((13, 4.0), False), ((13, -8.0), False), ((5, 1.0), True), ((30, 1.5), True)]
)
def test_the_floor_rules_out_a_figure_in_the_air_but_not_one_on_a_stage_or_a_hill(place, is_real):
    wide = replace(CAMERA, fx=500, fy=500)
    frames = watch(lambda _: [body(place[0], 0, floor=place[1])], 1, camera=wide)
    assert all(len(people) == is_real for _, _, people in frames)


def test_a_wrong_mount_hides_nobody_near():
    frames = watch(lambda _: [body(2.8, 0)], 1, told=mount(height=4, pitch=-10))
    assert all(len(people) == 1 for _, _, people in frames)


def test_depth_tells_a_picture_from_someone_on_a_balcony():
    small = CAMERA.resized(320, 180)
    picture = watch(lambda _: [body(12, 0)], 0.5, depth=lambda *_: np.full((180, 320), 3.0, np.float32))
    assert not any(len(people) for _, _, people in picture)
    balcony = watch(
        lambda _: [body(12, 0, floor=3.5)], 0.5, depth=lambda _, bodies, pose: capsule_depth(bodies, pose, small, 15)
    )
    assert all(len(people) for _, _, people in balcony)


def with_images(scene, seconds, depth=None):
    pipeline, detector = Pipeline(), Detector()
    return {
        time: pipeline.step(
            Frame(time, CAMERA, IMAGE, detector(scene(time), mount()), depth=depth and depth(time), pose=mount())
        )
        for time in np.arange(0, seconds, 1 / 15).round(3)
    }


def test_someone_who_passes_behind_another_for_two_seconds_is_reported_meanwhile():
    def behind(time):
        return walker((9, -1.2), (0, 0.4), time)

    results = with_images(lambda time: [body(2.2, 0)] + [behind(time)] * (not 2 < time < 4), 5)
    assert all(people.ids.tolist() == [1, 2] for people in results.values())
    assert results[3.8].positions[1] == pytest.approx(hips(behind(3.8)), abs=0.8)


def test_a_place_in_plain_view_is_soon_empty_unless_it_is_near_or_depth_shows_something_before_it():
    def predicted(distance, depth=None):
        return len(with_images(lambda time: [body(distance, 0)] * int(time < 1), 2.1, depth)[2.0])

    assert predicted(9) == 0
    assert predicted(2.8) == 1
    assert predicted(9, lambda time: np.full((72, 128), 4.0 * (time >= 1), np.float32)) == 1


def test_nobody_is_left_hanging_in_the_air():
    frames = watch(lambda time: [body(8, 0, floor=2.5 * max(time - 1, 0))] * int(time < 1.5), 2, floor=False)
    assert len(frames[44][2]) == 1
    assert len(frames[52][2]) == 0


def test_a_second_reading_of_someone_is_no_second_person():
    pipeline, detector = Pipeline(), Detector()
    for index in range(12):
        found = detector([body(6, 0)] + [body(6, 0.08)] * (index == 8), mount())
        people = pipeline.step(Frame(index / 30, CAMERA, detections=replace(found, scores=[0.9, 0.55][: len(found)])))
        assert people.ids.tolist() == [1]


def test_max_range_leaves_out_those_beyond_it_and_keeps_their_ids():
    pipeline = Pipeline(Settings(max_range=6))
    frame = Frame(0, CAMERA, detections=Detector()([body(4, 1), body(9, -1)], mount()))
    assert pipeline.step(frame).ids.tolist() == [1]
    pipeline.settings = Settings()
    assert pipeline.step(replace(frame, stamp=0.1)).ids.tolist() == [1, 2]


def mask_file(folder, image):
    cv2.imwrite(str(folder / "mask.png"), np.asarray(image, np.uint8))
    return folder / "mask.png"


def test_a_mask_hides_the_reflection_and_not_the_person_before_the_mirror(tmp_path):
    mask = np.zeros((360, 640))
    mask[100:260, 200:440] = 255
    found = Detector()([body(9, 0.7), body(3.5, -0.3)], mount())
    people = Pipeline(Settings(ignore_mask=mask_file(tmp_path, mask))).step(Frame(0, CAMERA, detections=found))
    assert people.distances == pytest.approx([3.5], abs=0.4)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((18, 32), 255), "all over"),
        (np.full((18, 32), 128), "must be white"),
        (np.zeros((32, 32)), "same shape"),
    ],
)
def test_a_mask_that_would_mislead_is_refused(tmp_path, image, cause):
    with pytest.raises(HpeError, match=cause):
        Pipeline(Settings(ignore_mask=mask_file(tmp_path, image))).step(Frame(0, CAMERA, detections=Detections()))
    with pytest.raises(HpeError, match="Can't read the ignore_mask"):
        Pipeline(Settings(ignore_mask=tmp_path / "none.png"))


def test_someone_who_dives_off_a_roof_is_one_person_and_is_not_left_up_there():
    def scene(time):
        if time < 1.5:
            return [body(9, 0, heading=90, floor=1.5, lean=180 * max(time - 1, 0))]
        return [body(9, 1.2, heading=90, floor=-1.0)] * int(time > 2.1)

    frames = watch(scene, 3, rate=10, floor=False)
    assert {number for _, _, people in frames for number in people.ids.tolist()} == {1}
    assert frames[-1][2].unseen_for.tolist() == [0]
