from dataclasses import fields, replace

import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.common import boxes
from hpe_ros.common.geometry import Pose
from hpe_ros.detect.upright import turned_image, turned_points
from hpe_ros.errors import HpeError
from hpe_ros.frame import Detections, Frame, floor_under
from hpe_ros.io import sample
from hpe_ros.io.results import result_line
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support.simulation import CAMERA, Detector, body, mount


def test_the_built_in_model_follows_both_people_of_the_sample(sample_images):
    pipeline, camera = Pipeline(Settings("blazepose")), sample.CAMERA.resized(884, 497)
    frames = [pipeline.step(Frame(index / 15, camera, image)) for index, image in enumerate(sample_images)]
    pairs = [people for people in frames if (people.unseen_for == 0).sum() == 2]
    assert len(pairs) > 25
    assert len({number for people in frames for number in people.ids}) == 2
    assert max(len(people) for people in frames) <= 3
    assert all(((people.positions[:, 2] > 5) & (people.positions[:, 2] < 16)).all() for people in pairs)


def test_a_confident_detection_is_reported_at_once_and_a_weak_one_is_not():
    found = Detector()([body(4, 1), body(4, -1)], mount())
    people = Pipeline().step(Frame(0, CAMERA, detections=replace(found, scores=np.array([0.9, 0.2]))))
    assert people.ids.tolist() == [1]
    assert people.positions[0] == pytest.approx((-1, 0.3, 4), abs=0.25)


def test_time_going_back_starts_afresh_with_new_ids_and_no_velocity():
    pipeline, detector = Pipeline(), Detector()
    for stamp in np.arange(10, 11, 0.1):
        pipeline.step(Frame(stamp, CAMERA, detections=detector([body(4, 1)], mount())))
    people = pipeline.step(Frame(2.0, CAMERA, detections=detector([body(4, 0.5)], mount())))
    assert people.ids.tolist() == [2]
    assert not people.velocities.any()


def test_the_nearest_are_kept_in_a_crowd_past_the_limit():
    crowd = [body(3 + index / 2, (-1) ** index * (0.5 + index / 8)) for index in range(12)]
    people = Pipeline(Settings(max_people=4)).step(Frame(0, CAMERA, detections=Detector()(crowd[::-1], mount())))
    assert len(people) == 4
    assert people.positions[:, 2].max() < 5.2


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("told_by", ["pose", "setting"])
def test_a_camera_on_its_side_sees_the_same_people(yolo, sample_images, turns, told_by):
    image, upright = sample_images[45], Camera(884, 497, 1260, 1260, 441.5, 248)
    pose = mount() if told_by == "pose" else None
    expected = Pipeline(Settings(yolo)).step(Frame(0, upright, image, pose=pose))

    sideways = turned_image(image, -turns)
    height, width = sideways.shape[:2]
    cos, sin = np.round([np.cos(turns * np.pi / 2), np.sin(turns * np.pi / 2)])
    roll = Pose(np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), np.zeros(3))
    camera = Camera(width, height, 1260, 1260, (width - 1) / 2, (height - 1) / 2)
    frame = Frame(0, camera, sideways, pose=pose and pose @ roll, quarter_turns=0 if pose else turns)
    found = Pipeline(Settings(yolo)).step(frame)
    assert len(found) == len(expected) > 0
    assert turned_points(found.keypoints[..., :2], turns, width, height) == pytest.approx(
        expected.keypoints[..., :2], abs=0.01
    )
    assert (found if pose else found.transformed(roll)).joints == pytest.approx(expected.joints, abs=0.02)


@pytest.mark.parametrize("seed", range(6))
def test_nonsense_keypoints_give_finite_results(seed):
    rng, pipeline, stamp = np.random.default_rng(seed), Pipeline(), 0.0
    pose = [None, mount(height=rng.uniform(0, 9), pitch=rng.uniform(-30, 90))][seed % 2]
    camera = [
        CAMERA,
        replace(CAMERA, distortion=(-0.4, 0.1, 0.01, 0.01)),
        replace(CAMERA, model="equidistant", fx=300, fy=300),
    ][seed % 3]
    for index in range(150):
        stamp += 10 ** rng.uniform(-6, 0.7)
        count = rng.integers(0, 6)
        pixels = rng.uniform(0, 1280, (count, 1, 2)) + rng.normal(size=(count, 17, 2)) * 10 ** rng.uniform(
            -3, 4.5, (count, 1, 1)
        )
        keypoints = np.concatenate(
            [pixels * (rng.random() > 0.05), rng.random((count, 17, 1)) * (rng.random((count, 17, 1)) < rng.random())],
            2,
        )
        depth = (
            rng.choice([0, np.nan, np.inf, -1, 1e-9, 3, 1e30], (36, 64)).astype(np.float32) if index % 3 == 0 else None
        )
        found = Detections(boxes.around(keypoints) * (rng.random() > 0.05), rng.random(count), keypoints)
        people = pipeline.step(
            Frame(stamp, camera, detections=found, depth=depth, pose=pose, floor=pose and floor_under(pose))
        )
        for field in fields(people)[3:]:
            assert np.isfinite(getattr(people, field.name)).all(), field.name
        assert (np.linalg.eigvalsh(people.covariances) > 0).all()
        result_line(index, people, camera, 0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"stamp": np.nan}, "stamp"),
        ({"detections": None}, "image or detections"),
        ({"image": np.zeros((720, 1280), np.uint8)}, "BGR"),
        ({"depth": np.zeros((480, 640), np.uint16)}, "aligned"),
    ],
)
def test_a_bad_frame_is_refused(change, cause):
    with pytest.raises(HpeError, match=cause):
        Pipeline().step(replace(Frame(0, CAMERA, detections=Detections.empty()), **change))


@pytest.mark.parametrize(
    ("name", "value"), [("min_score", 2), ("profile", "fra"), ("max_people", 1.5), ("threads", True)]
)
def test_a_bad_setting_is_refused_by_name(name, value):
    with pytest.raises(HpeError, match=name):
        Settings(**{name: value})
