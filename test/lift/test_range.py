from dataclasses import replace

import numpy as np
import pytest

from hpe_ros.frame import Frame
from hpe_ros.people import RangeSource
from hpe_ros.pipeline import Pipeline
from support.simulation import CAMERA, Detector, body, capsule_depth, hips, mount, range_errors, walker, watch

SMALL_CAMERA = CAMERA.resized(320, 180)


@pytest.mark.parametrize("camera_height", [0.8, 1.2, 1.8])
def test_a_child_is_not_placed_as_a_distant_adult(camera_height):
    frames = watch(lambda _: [body(4, 0.3, height=1.1)], 2, mount(height=camera_height, pitch=8))
    assert abs(range_errors(frames, (0, 0, camera_height))).max() < 0.1
    assert frames[-1][2].heights[0] == pytest.approx(1.1, abs=0.1)
    assert frames[-1][2].range_sources[0] == RangeSource.SIZE | RangeSource.GROUND


def test_a_child_among_adults_is_measured_and_they_are_not_misled():
    people = watch(lambda _: [body(4, 0, height=1.1), body(5, 1.5), body(3.5, -1, height=1.85)], 2)[-1][2]
    assert people.heights == pytest.approx([1.1, 1.72, 1.85], abs=0.08)


@pytest.mark.parametrize("height", [1.55, 1.92])
def test_the_floor_corrects_the_range_of_short_and_tall_adults(height):
    def scene(time):
        return [walker((7, -1), (-0.8, 0.3), time, height=height)]

    with_floor, alone = (
        abs(range_errors(watch(scene, 4, mount(height=1.8, pitch=10), floor=f), (0, 0, 1.8), 1)).mean()
        for f in (True, False)
    )
    assert with_floor < 0.7 * alone


def on_slope(degrees):
    def scene(time):
        places = [(12 - time, -1), (6 + time, 1.5)]
        return [body(x, y, 180 * (y < 0), stride=4.6 * time, floor=x * np.tan(np.radians(degrees))) for x, y in places]

    return scene


MISLEADING_FLOORS = {
    "uphill": {"scene": on_slope(4)},
    "downhill": {"scene": on_slope(-4)},
    "platform": {"scene": lambda _: [body(5, 0.5, floor=0.5)]},
    "jumping": {"scene": lambda time: [body(5, 0.5, floor=0.4 * max(np.sin(5 * time - 3), 0))]},
    "climbing stairs": {"scene": lambda time: [walker((4, 0.5), (0.5, 0), time, floor=0.3 * max(time - 1, 0))]},
    "descending stairs": {"scene": lambda time: [walker((4, 0.5), (0.5, 0), time, floor=-0.3 * max(time - 1, 0))]},
    "pitching": {
        "scene": lambda _: [body(12, 1)],
        "pose": lambda time: mount(pitch=2 * np.sin(6 * time)),
        "told": mount(),
    },
}


@pytest.mark.parametrize("case", MISLEADING_FLOORS)
def test_a_floor_that_is_not_as_told_is_no_worse_than_size_alone(case):
    """The people have exactly the assumed height, so size alone is at its best, and the floor can only add noise."""
    with_floor, alone = (
        abs(range_errors(watch(seconds=5, floor=floor, **MISLEADING_FLOORS[case]))).mean() for floor in (True, False)
    )
    assert with_floor < alone + 0.015


@pytest.mark.parametrize(("camera_height", "distance"), [(0.35, 1.1), (1.25, 0.7)], ids=["legs", "torso"])
def test_someone_very_close_is_reported_as_close(camera_height, distance):
    people = watch(lambda _: [body(distance, 0)], 1, mount(height=camera_height), sigma=0.008)[-1][2]
    assert people.seen.sum() < 12
    assert people.positions[0, 0] == pytest.approx(distance, abs=0.3)


def test_the_truth_is_inside_the_interval_for_a_random_population():
    rng, inside = np.random.default_rng(0), []
    for seed in range(60):
        place, height = (rng.uniform(3, 15), rng.uniform(-1, 1), rng.uniform(0, 360)), rng.normal(1.72, 0.09)
        _, bodies, people = watch(lambda _: [body(*place, height)], 0.3, rate=10, seed=seed, floor=seed % 2)[-1]  # noqa: B023
        miss = people.positions[0] - hips(bodies[0])
        inside.append(abs(miss[0]) < 1.96 * np.sqrt(people.covariances[0, 0, 0]))
    assert np.mean(inside) > 0.88


def test_an_assumed_lens_widens_the_covariance():
    known, assumed = (
        watch(lambda _: [body(5, 0)], 0.1, camera=replace(CAMERA, calibrated=c))[-1][2] for c in (True, False)
    )
    assert np.sqrt(known.covariances[0, 0, 0]) < 0.4
    assert np.sqrt(assumed.covariances[0, 0, 0]) > 1.1


@pytest.mark.parametrize(
    "lens",
    [
        {"distortion": (-0.3, 0.1)},
        {"model": "equidistant", "fx": 420.0, "fy": 420.0},
        {"model": "rational_polynomial", "distortion": (0.5, -2.6, 0, 0, 1.5, 0.4, -2.45, 1.43)},
    ],
)
def test_distortion_is_honoured_at_the_edge_of_the_image(lens):
    _, bodies, people = watch(lambda _: [body(4, 2.4)], 1, camera=replace(CAMERA, **lens), floor=False)[-1]
    assert people.positions[0] == pytest.approx(hips(bodies[0]), abs=0.2)


def noisy_depth(millimetres, board=False):
    rng = np.random.default_rng(0)

    def depth(_, bodies, pose):
        image = capsule_depth(bodies, pose, SMALL_CAMERA)
        image += rng.normal(size=image.shape) * 0.003 * image**2
        if board:
            image[:, 130:159] = np.minimum(image[:, 130:159], 0.72 * image.min())
        image[rng.random(image.shape) < 0.2] = 0 if millimetres else np.nan
        return (1000 * image).astype(np.uint16) if millimetres else image

    return depth


@pytest.mark.parametrize("millimetres", [True, False])
@pytest.mark.parametrize("board", [False, True], ids=["clear", "half behind a board"])
def test_depth_gives_the_position_and_height_despite_holes_and_occluders(millimetres, board):
    _, bodies, people = watch(
        lambda _: [body(3.5, 0, height=1.5)], 1, rate=10, floor=False, depth=noisy_depth(millimetres, board)
    )[-1]
    assert np.linalg.norm(people.positions[0] - hips(bodies[0])) < 0.05
    assert np.linalg.norm(people.joints[0] - bodies[0], axis=1).max() < 0.15
    assert people.heights[0] == pytest.approx(1.5, abs=0.06)
    assert people.range_sources[0] & RangeSource.DEPTH


@pytest.mark.parametrize("heading", [0, 45, 90, 135, 270])
def test_depth_allows_for_the_near_side_of_a_body_hiding_the_far_side(heading):
    _, bodies, people = watch(lambda _: [body(3, 0, heading)], 1, rate=10, floor=False, depth=noisy_depth(True))[-1]
    assert people.positions[0] == pytest.approx(hips(bodies[0]), abs=0.04)


def test_someone_in_front_does_not_pull_the_person_behind_forward():
    _, bodies, people = watch(
        lambda _: [body(4.5, 0.12), body(3, 0)], 1, rate=10, floor=False, depth=noisy_depth(True)
    )[-1]
    assert people.positions == pytest.approx(hips(np.array(bodies)), abs=0.2)


def test_depth_arriving_late_moves_the_person_but_gives_them_no_speed():
    depth = noisy_depth(True)
    frames = watch(
        lambda _: [body(3.5, 0, height=1.4)],
        2,
        rate=10,
        floor=False,
        depth=lambda t, *rest: depth(t, *rest) if t > 1 else None,
    )
    assert abs(range_errors(frames)[-1]) < 0.02
    assert max(np.linalg.norm(people.velocities) for time, _, people in frames if time > 0.9) < 0.2


def test_without_a_pose_up_is_learnt_from_the_people():
    pose, pipeline, detector = mount(height=3.5, pitch=25), Pipeline(), Detector()
    for time in np.arange(0, 4, 0.1):
        people = pipeline.step(
            Frame(time, CAMERA, detections=detector([walker((10, 1), (-1.2, 0), time), body(6, -1)], pose))
        )
    assert np.degrees(np.arccos(people.scene.up @ pose.rotation[2])) < 5  # from 19 degrees at the start
