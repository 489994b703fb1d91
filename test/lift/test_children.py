"""A known floor, and people whom size alone would put too far away."""

import numpy as np
import pytest

from hpe_ros import Frame, Pipeline, Pose
from hpe_ros.common import skeleton as sk
from support.simulation import CAMERA, Detector, body, hips, mount, range_errors, walker, watch

SEATED = ((1, 0.15, -0.1), (0.1, 0, -1))


@pytest.mark.parametrize("camera_height", [0.2, 0.5, 1.2])
@pytest.mark.parametrize("height", [0.85, 1.1])
@pytest.mark.parametrize("seed", range(3))
def test_a_child_who_steps_in_near_is_placed_near_from_the_first_frame(camera_height, height, seed):
    """From 1.2 m, their feet are below the image."""
    frames = watch(
        lambda time: [walker((2.5, -1.2), (0, 0.8), time, height=height)],
        1.5,
        mount(height=camera_height),
        10,
        seed=seed,
    )
    assert len(frames[0][2]) == 1
    assert abs(range_errors(frames, (0, 0, camera_height))).max() < 0.15
    for _, bodies, people in frames:
        assert abs(people.positions[0, 0] - hips(bodies[0])[0]) < 1.96 * np.sqrt(people.covariances[0, 0, 0])
        assert people.joints[0, :, 2].min() > -0.05


@pytest.mark.parametrize("camera_height", [0.2, 0.5, 1.2])
def test_adults_are_not_taken_for_children(camera_height):
    rng, heights = np.random.default_rng(0), []
    for seed in range(20):
        adult = body(rng.uniform(1.5, 8), 0, rng.uniform(0, 360), rng.normal(1.72, 0.09))
        pose, told = mount(height=camera_height, pitch=rng.normal(0, 0.3)), mount(height=camera_height)
        heights += watch(lambda _: [adult], 0.3, pose, 10, seed=seed, told=told)[-1][2].heights.tolist()  # noqa: B023
    assert len(heights) == 20
    assert min(heights) > 1.5


def behind_a_desk(scene, seconds, hidden_from=0.0):
    pipeline, detector = Pipeline(), Detector()
    for time in np.arange(0, seconds, 0.1):
        found = detector(scene(time), mount())
        found.keypoints[:, sk.LEFT_KNEE :, 2] *= time < hidden_from
        people = pipeline.step(Frame(time, CAMERA, detections=found, pose=mount(), floor=Pose.identity()))
    return people[0]


def test_an_adult_who_sits_down_behind_a_desk_keeps_their_size_and_their_legs_stay_above_the_floor():
    def scene(time):
        share = np.clip(time - 2, 0, 1)
        return [body(4, 0, legs=((share, 0.1, -1 + 0.9 * share), (0.1, 0, -1)))]

    person = behind_a_desk(scene, 4.5, hidden_from=1.5)
    assert person.height == pytest.approx(1.72, abs=0.08)
    assert person.joints[:, 2].min() > -0.05
    assert person.posture == "sitting"


@pytest.mark.parametrize("distance", [2.5, 4, 9])
def test_someone_first_seen_behind_a_desk_is_never_too_far_and_the_interval_holds_the_truth(distance):
    """A seated adult and a standing child look alike there."""
    person = behind_a_desk(lambda _: [body(distance, 0, legs=SEATED)], 1)
    assert person.position[0] < 1.08 * distance
    assert distance - person.position[0] < 1.96 * np.sqrt(person.covariance[0, 0])
