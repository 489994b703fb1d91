"""The fixed frame jumps, or the calibration wanders, and tracks go on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_ros import Frame, Pipeline, Pose
from hpe_ros.common.continuity import JumpDetector
from hpe_ros.frame import floor_under
from support.simulation import CAMERA, Detector, body, hips, mount


def jump(metres, degrees):
    return Pose(Rotation.from_euler("z", degrees, degrees=True).as_matrix(), metres * np.array([0.6, -0.8, 0]))


@pytest.mark.parametrize(("rate", "spread"), [(30, 1e-9), (30, 0.1), (5, 1e-9)], ids=["30 Hz", "interpolated", "5 Hz"])
@pytest.mark.parametrize(("metres", "degrees"), [(0.5, 0), (10, 0), (3, 140), (0, 60)])
def test_people_move_with_a_jump_keep_their_ids_and_get_no_speed(metres, degrees, rate, spread):
    pipeline, detector, still = Pipeline(), Detector(), body(6, 0.3)
    for time in np.arange(0, 2.5, 1 / rate):
        share = np.clip((time - 1.5) / spread, 0, 1)
        moved, robot = jump(share * metres, share * degrees), mount(0.5 * time, yaw=5 * time)
        told = moved @ robot
        people = pipeline.step(Frame(time, CAMERA, None, detector([still], robot), None, told, floor_under(told)))
        if time > 1:
            assert people.ids.tolist() == [1]
            assert people.positions[0] == pytest.approx(moved.apply(hips(still)), abs=0.3)
            assert np.linalg.norm(people.velocities[0]) < 0.3
            assert np.linalg.norm(people.scene.robot_velocity) < 0.6
            assert people.scene.camera.translation == pytest.approx(told.translation)


@pytest.mark.parametrize("rate", [2, 10, 60])
@pytest.mark.parametrize("seed", range(5))
def test_hard_driving_with_uneven_stamps_is_no_jump(seed, rate):
    rng, detector = np.random.default_rng(seed), JumpDetector()
    place, speed, yaw = np.zeros(2), rng.uniform(0, 15), 0.0
    for time in np.arange(0, 10, 1 / rate):
        speed += 3 * np.sin(2 * time) / rate
        yaw += min(2, 3 / max(abs(speed), 0.1)) * np.sin(3 * time) / rate
        place += speed / rate * np.array([np.cos(yaw), np.sin(yaw)])
        assert not detector.update(time + rng.uniform(0, 0.002), mount(*place, yaw=np.degrees(yaw)))


def test_a_wandering_calibration_keeps_the_tracks_and_another_lens_ends_them():
    pipeline, detector, rng = Pipeline(), Detector(), np.random.default_rng(0)
    for time in np.arange(0, 1, 0.1):
        camera = replace(CAMERA, fx=900 + rng.normal(0, 0.5), cx=639.5 + rng.normal(0, 1e-3))
        assert pipeline.step(Frame(time, camera, detections=detector([body(4, 0)], mount()))).ids.tolist() == [1]
    wider = replace(CAMERA, fx=600.0, fy=600.0)
    assert pipeline.step(Frame(1, wider, detections=detector([body(4, 0)], mount()))).ids.tolist() == [2]
