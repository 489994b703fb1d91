"""Running needs strides, and a posture needs legs."""

import numpy as np
import pytest

from hpe_ros.common import skeleton as sk
from support.simulation import body, mount, walker
from support.watching import watched

SEATED = ((1, 0.15, -0.1), (0.1, 0, -1))


def postures(frames, after=0.0):
    return {person.posture for people in frames if people.scene.stamp >= after for person in people}


def cyclist(y, crank):
    """Rides along y, with the pedals 0.17 m from an axle below and ahead of the saddle."""
    joints = body(0, 0, 0)
    joints -= sk.midpoint(joints, sk.HIPS)
    leaning = body(0, 0, 0, lean=35)
    joints[: sk.LEFT_HIP] = (leaning - sk.midpoint(leaning, sk.HIPS))[: sk.LEFT_HIP]
    for side in range(2):
        angle, hip = crank + np.pi * side, joints[sk.LEFT_HIP + side]
        leg = np.array([0.2 + 0.17 * np.cos(angle), 0, -0.57 - 0.17 * np.sin(angle)])
        reach = np.linalg.norm(leg)
        forward = np.array([-leg[2], 0, leg[0]]) / reach
        joints[sk.LEFT_KNEE + side] = hip + leg / 2 + forward * np.sqrt(0.41**2 - reach**2 / 4)
        joints[sk.LEFT_ANKLE + side] = hip + leg
    return joints @ np.array([(0, 1, 0), (-1, 0, 0), (0, 0, 1)]) + (8, y, 0.95)


@pytest.mark.parametrize("cadence", [0, 1.1])
def test_a_cyclist_sits(cadence):
    frames = watched(lambda time: cyclist(4 * time - 4.5, 2 * np.pi * cadence * time), 2.2, rate=30)
    assert postures(frames, 0.8) == {"sitting"}


@pytest.mark.parametrize("speed", [1.0, 2.5])
def test_someone_in_a_wheelchair_sits_at_any_speed(speed):
    assert postures(watched(lambda time: body(6, speed * (time - 1), 90, legs=SEATED)), 0.3) == {"sitting"}


def test_someone_who_glides_upright_is_not_running():
    assert "running" not in postures(watched(lambda time: body(8, 4 * (time - 1), 90)))


@pytest.mark.parametrize("rate", [7, 30])
def test_a_runner_runs_at_any_frame_rate(rate):
    assert postures(watched(lambda time: walker((8, -3), (0, 2.8), time), rate=rate), 1) == {"running"}


def test_with_the_legs_out_of_view_the_posture_is_unknown():
    assert postures(watched(lambda _: body(1.2, 0), pose=mount(height=1.4))) == {"unknown"}


@pytest.mark.parametrize(("seconds", "expected"), [(0.4, {"standing"}), (2, {"standing", "unknown"})])
def test_a_posture_outlasts_a_moment_without_legs(seconds, expected):
    def hidden(found, time):
        found.keypoints[:, sk.LEFT_KNEE :, 2] *= not 1 < time < 1 + seconds
        return found

    assert postures(watched(lambda _: body(4, 0), 3, spoil=hidden)) == expected
