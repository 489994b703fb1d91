"""Falls at low frame rates, what is no fall, and how long someone fallen is kept."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest

from hpe_ros.behaviour.falls import LOWEST_RATE
from hpe_ros.frame import Frame, floor_under
from hpe_ros.people import POSTURES
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support.behaviour_figures import fall_clip
from support.simulation import CAMERA, Detector, body, hips, mount

HEADINGS = range(0, 360, 45)


@pytest.fixture(scope="module")
def simulated():
    return Pipeline()


@pytest.fixture(scope="module")
def real(yolo):
    return Pipeline(Settings(yolo, threads=1))


def alarms(pipeline, motion, rate, seconds=4.5):
    """In how many of the headings `motion(heading, time)` is taken for a fall."""
    count, pose = 0, mount(height=1.3, pitch=6)
    for heading in HEADINGS:
        pipeline.reset()
        detector = Detector(heading, 0.02)
        frames = (
            Frame(time, CAMERA, detections=detector([motion(heading, time)], pose), pose=pose, floor=floor_under(pose))
            for time in np.arange(heading / 360 / rate, seconds, 1 / rate)
        )
        count += any(pipeline.step(frame).fallen.any() for frame in frames)
    return count


def leaning_back_from_a_seat(heading, time, hip_drop):
    share = np.clip((time - 1.5) / 0.8, 0, 1)
    thigh = 1.5 - 1.35 * share
    joints = body(4.5, 0, heading, legs=((np.sin(thigh), 0.05, -np.cos(thigh)), (0.1, 0, -1)), lean=-80 * share)
    return joints + (0, 0, 0.53 - hip_drop * share - hips(joints)[2])


@pytest.mark.parametrize("lean", [88, -88])
def test_toppling_any_way_is_a_fall_at_the_lowest_rate(simulated, lean):
    def toppling(heading, time):
        joints = body(0, 0, heading, lean=lean * np.clip((time - 1.5) / 0.9, 0, 1) ** 2)
        return joints + (*((4.5, 0) - joints[15:, :2].mean(0)), 0)

    assert alarms(simulated, toppling, LOWEST_RATE) >= len(HEADINGS) - 1


def test_sliding_off_a_seat_is_a_fall(simulated):
    assert alarms(simulated, lambda *when: leaning_back_from_a_seat(*when, 0.4), LOWEST_RATE) >= len(HEADINGS) - 1


def test_reclining_on_a_sofa_is_no_fall(simulated):
    assert alarms(simulated, lambda *when: leaning_back_from_a_seat(*when, 0.0), 10) == 0


def shown(pipeline, pictures, rate):
    frames = [Frame.from_image(picture, stamp=index / rate) for index, picture in enumerate(pictures)]
    pipeline.reset()
    pipeline.prepare(frames[0].camera)
    return [pipeline.step(frame) for frame in frames]


def test_real_falls_are_found_at_the_lowest_rate_and_keep_their_id(data, real):
    """A fall spans two or three frames, so one run may tip either way on another processor or OpenCV."""
    clips = [fall_clip(data, name, LOWEST_RATE) for name in ("s1_fall_13", "s1_fall_15")]
    clips += [[cv2.flip(picture, 1) for picture in clip] for clip in clips]
    runs = [shown(real, clip, LOWEST_RATE) for clip in clips]
    assert all(results[0].ids[0] in results[-1].ids for results in runs)
    assert sum(results[-1].ids[results[-1].fallen].tolist() == [results[0].ids[0]] for results in runs) >= 3


@pytest.mark.parametrize("name", ["s1_fall_13", "s1_fall_14", "s2_fall_13"])
def test_someone_who_already_lies_when_a_stream_starts_is_found_lying(data, real, name):
    pictures = itertools.islice(itertools.cycle(fall_clip(data, name, 3)[-3:]), 6)
    assert POSTURES.index("lying") in shown(real, pictures, 3)[-1].postures


@pytest.mark.parametrize(("then", "kept"), [("stays", True), ("light dims", True), ("leaves", False)])
def test_someone_lost_in_mid_fall_is_kept_for_as_long_as_they_lie_there(simulated, then, kept):
    def picture(joints):
        image = np.full((CAMERA.height, CAMERA.width, 3), (150, 170, 180), np.uint8)
        if joints is not None:
            for u, v in CAMERA.project(mount().inverse().apply(joints)).astype(int):
                image[v - 35 : v + 35, u - 35 : u + 35] = (120, 40, 20)
        return image

    simulated.reset()
    detector = Detector()
    for time in np.arange(0, 16, 0.1):
        share = np.clip((time - 1) / 0.7, 0, 1)
        leg = (np.sin(1.55 * share), 0.05, -np.cos(1.55 * share))
        joints = body(4, 0, 120, legs=(leg, leg), lean=-15 * share - 70 * np.clip((time - 1.85) / 0.4, 0, 1))
        image = picture(None if then == "leaves" and time > 6 else joints)
        if then == "light dims" and time > 6:
            image = (image * 0.7).astype(np.uint8)
        found = detector([joints] if time < 1.85 else [], mount())
        people = simulated.step(Frame(time, CAMERA, image, found, pose=mount(), floor=floor_under(mount())))
        if 4 < time < 6:
            assert people.fallen.tolist() == [True]
    assert people.fallen.tolist() == ([True] if kept else [])


@pytest.mark.parametrize(("score", "fallen"), [(0.9, True), (0.3, False)])
def test_vanishing_in_mid_fall_counts_only_for_someone_whom_the_network_was_sure_of(simulated, score, fallen):
    """A traffic cone that is taken for a person now and then changes its pose wildly, and vanishes often."""
    simulated.reset()
    detector, alarm = Detector(), False
    for time in np.arange(0, 4, 0.1):
        share = np.clip((time - 1) / 0.7, 0, 1)
        leg = (np.sin(1.55 * share), 0.05, -np.cos(1.55 * share))
        found = detector([body(4, 0, 120, legs=(leg, leg), lean=-15 * share)] if time < 1.85 else [], mount())
        found = replace(found, scores=np.full(len(found), 0.7 if time < 0.35 else score))
        people = simulated.step(Frame(time, CAMERA, detections=found, pose=mount(), floor=floor_under(mount())))
        alarm |= people.fallen.any()
    assert alarm == fallen
