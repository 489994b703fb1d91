import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from hpe_ros.frame import Frame
from hpe_ros.pipeline import Pipeline
from hpe_ros.track.names import POOL_SIZE
from support.simulation import CAMERA, Detector, body, hips, mount, walker, watch


def ids_by_body(frames):
    """For each body, the ids of the people who were reported nearest to it."""
    found = [set() for _ in frames[0][1]]
    for _, bodies, people in frames:
        for ids, joints in zip(found, bodies, strict=True):
            ids.add(int(people.ids[np.linalg.norm(people.positions - hips(joints), axis=1).argmin()]))
    return found


@pytest.mark.parametrize("rate", [5, 15, 60])
@pytest.mark.parametrize("velocity", [(0, 1.3), (-1.3, 0)], ids=["across", "toward"])
def test_a_walkers_velocity_is_right_at_any_frame_rate(rate, velocity):
    frames = watch(lambda time: [walker((8, -2), velocity, time)], 3, rate=rate)
    assert ids_by_body(frames) == [{1}]
    assert np.mean([people.velocities[0] for time, _, people in frames if time > 2], 0) == pytest.approx(
        (*velocity, 0), abs=0.15
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_standing_person_has_no_speed_while_the_robot_drives_and_turns(seed):
    def robot(time):
        return mount(1.2 * np.sin(time), 0.4 * time - 1, yaw=20 * np.sin(2 * time))

    frames = watch(lambda _: [body(5, 0, 100 * seed, height=1.62 + 0.1 * seed)], 5, robot, seed=seed, sigma=0.02)
    assert ids_by_body(frames) == [{1}]
    assert np.mean([np.linalg.norm(people.velocities[0]) for time, _, people in frames if time > 1]) < 0.15


@pytest.mark.parametrize("seed", range(8))
def test_ids_survive_a_crossing(seed):
    rng = np.random.default_rng(seed)
    near, speeds = rng.uniform(4, 7), rng.uniform(0.8, 1.5, 2)

    def scene(time):
        return [
            walker((near, -1.5 * speeds[0]), (0, speeds[0]), time),
            walker((near + 0.7, 1.5 * speeds[1]), (0, -speeds[1]), time),
        ]

    assert ids_by_body(watch(scene, 3, rate=rng.choice([7, 15, 30]), seed=seed)) == [{1}, {2}]


def test_a_hidden_walker_coasts_with_growing_doubt_and_keeps_their_id():
    frames = watch(lambda time: [] if 2.1 < time < 4.1 else [walker((7, -3.5), (0, 1.2), time)], 5)
    hidden = [people for time, _, people in frames if 2.15 < time < 4.05]
    assert all(people.unseen_for[0] > 0 and not people.seen.any() for people in hidden)
    assert (np.diff([np.trace(people.covariances[0]) for people in hidden]) > 0).all()
    assert hidden[15].positions[0, 1] == pytest.approx(-3.5 + 1.2 * hidden[15].scene.stamp, abs=0.25)
    assert frames[-1][2].ids.tolist() == [1]


def test_someone_who_walks_out_of_view_is_soon_no_longer_reported():
    frames = watch(lambda time: [walker((4, 0), (0, 1.5), time)], 3)
    assert len(frames[45][2]) == 1
    assert len(frames[75][2]) == 0


def test_colour_decides_between_two_who_swap_places_unseen():
    pipeline, detector = Pipeline(), Detector()
    for time in [*np.arange(0, 1.5, 0.1), 3.4]:
        side = 1 if time < 2 else -1
        found, image = (
            detector([body(5, 0.35 * side), body(5, -0.35 * side)], mount()),
            np.zeros((720, 1280, 3), np.uint8),
        )
        for box, colour in zip(found.boxes.astype(int).tolist(), [(40, 40, 200), (200, 120, 40)], strict=True):
            cv2.rectangle(image, box[:2], box[2:], colour, -1)
        people = pipeline.step(Frame(time, CAMERA, image, found, pose=mount()))
    assert people.ids.tolist() == [1, 2]
    assert people.positions[:, 1] == pytest.approx([-0.35, 0.35], abs=0.15)


def test_ids_are_never_reused_and_names_come_from_a_bounded_pool():
    pipeline, ids, names = Pipeline(name="/front"), [], []
    frame = Frame(0, CAMERA, detections=Detector()([body(6, y) for y in (-2, 0, 2)], mount()))
    for index in range(120):
        people = pipeline.step(replace(frame, stamp=10.0 * index))
        ids, names = ids + people.ids.tolist(), names + people.names.tolist()
    assert len(set(ids)) == 360
    assert len(set(names)) == len(set(names[:POOL_SIZE])) == POOL_SIZE
    assert all(re.fullmatch("[a-z][a-z0-9]{4}", name) for name in names)
    assert not set(names) & set(Pipeline(name="/rear").step(frame).names)
