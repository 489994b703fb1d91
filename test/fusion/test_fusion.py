import numpy as np
import pytest

from hpe_ros.frame import Frame
from hpe_ros.fusion.camera_report import CameraReport
from hpe_ros.fusion.fusion import Fusion
from hpe_ros.people import RangeSource
from hpe_ros.pipeline import Pipeline
from support.simulation import CAMERA, Detector, body, hips, mount, walker

AROUND = [mount(), mount(5, -5, 2.0, 90, 10), mount(10, 1, 1.5, 190)]


def fused(scene, seconds, poses, rates=None, offsets=None, dies_at=np.inf, seed=0):
    """Cameras run at their own rates, and the fusion at 20 Hz. The last camera may stop."""
    count = len(poses)
    pipelines, detectors = [Pipeline(name=str(i)) for i in range(count)], [Detector(seed + i) for i in range(count)]
    due, views, fusion, frames = list(offsets or [0.0] * count), [None] * count, Fusion(count), []
    for time in np.arange(0, seconds, 0.05):
        for index, pose in enumerate(poses):
            while due[index] <= time + 1e-9 and (index < count - 1 or time < dies_at):
                frame = Frame(due[index], CAMERA, detections=detectors[index](scene(due[index]), pose), pose=pose)
                views[index] = CameraReport.of(pipelines[index].step(frame), CAMERA)
                due[index] += 1 / (rates or [20] * count)[index]
        frames.append((time, np.array(scene(time)), fusion.step(time, views, views[0])))
    return frames


@pytest.mark.parametrize("seed", range(4))
def test_overlapping_cameras_triangulate_each_person_once(seed):
    rng = np.random.default_rng(seed)
    crowd = [
        body(x + rng.normal(0, 0.2), y, rng.uniform(0, 360), rng.uniform(1.55, 1.9))
        for x, y in ((4, -1), (5, 0.3), (6, -0.6), (4.3, 1.2))
    ]
    _, bodies, people = fused(lambda _: crowd, 1, AROUND, seed=10 * seed)[-1]
    assert len(people) == 4
    order = np.linalg.norm(people.positions - hips(bodies)[:, None], axis=2).argmin(1)
    assert np.linalg.norm(people.joints[order] - bodies, axis=2).mean() < 0.03
    assert (people.range_sources & RangeSource.CAMERAS).all()
    assert np.sqrt(np.linalg.eigvalsh(people.covariances).max()) < 0.05


def test_unsynchronised_cameras_at_different_rates_and_one_that_dies_lose_nobody():
    frames = fused(
        lambda t: [walker((5, -2), (0, 1), t, height=1.55), body(6, 1)], 4, AROUND[:2], [30, 9], [0, 0.037], dies_at=2
    )
    assert {tuple(people.ids) for _, _, people in frames} == {(1, 2)}
    misses = np.array([np.linalg.norm(people.positions[0] - hips(bodies[0])) for _, bodies, people in frames])
    assert misses[20:40].mean() < 0.05
    assert misses[50:].mean() < 0.15  # by size alone, this short person would be 0.5 m off
    assert not frames[-1][2].range_sources[0] & RangeSource.CAMERAS
    assert np.trace(frames[-1][2].covariances[0]) > np.trace(frames[35][2].covariances[0])


def test_an_id_is_kept_across_a_blind_gap_between_cameras():
    frames = fused(lambda time: [walker((4, -4), (0, 1.3), time)], 6, [mount(yaw=-45), mount(yaw=45)])
    assert any(len(people) and people.unseen_for[0] > 0.3 for _, _, people in frames)
    assert {number for _, _, people in frames for number in people.ids} == {1}


def test_one_camera_alone_is_passed_through():
    _, bodies, people = fused(lambda time: [walker((5, -1), (0, 1), time)], 2, [mount()])[-1]
    assert people.positions[0] == pytest.approx(hips(bodies[0]), abs=0.2)
    assert people.velocities[0] == pytest.approx((0, 1, 0), abs=0.25)
    assert people.keypoints[0, 5:, :2] == pytest.approx(CAMERA.project(mount().inverse().apply(bodies[0]))[5:], abs=15)


def test_a_fall_along_the_line_of_sight_is_judged_by_the_cameras_outlines():
    """Such a body lifts as sitting, so only its low, wide box shows that it lies."""
    people = Pipeline().step(Frame(0, CAMERA, detections=Detector()([body(4, 0, 90, lean=88)], mount()), pose=mount()))
    fusion, seen = Fusion(1), []
    describe = fusion._describer.describe
    fusion._describer.describe = lambda tracks, *rest, **more: seen.append(tracks) or describe(tracks, *rest, **more)
    report = CameraReport.of(people, CAMERA)
    fusion.step(0, [report], report)
    assert seen[0].aspect_ratios[0] > 2
