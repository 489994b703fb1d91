import numpy as np
import pytest

from hpe_ros.common import skeleton as sk
from support.simulation import body
from support.watching import watched


def swapping(during):
    """As a detector that takes a front for a back: left is right, and there is no face."""

    def spoil(found, time):
        if during(time):
            found.keypoints[:] = found.keypoints[:, sk.MIRRORED]
            found.keypoints[:, : sk.LEFT_EAR, 2] = 0
        return found

    return spoil


def toward_camera(frames):
    return -np.array([people.forward[0, 0] for people in frames if len(people)])


@pytest.mark.parametrize("heading", [180, 145, 215])
@pytest.mark.parametrize("start", [0.05, 1.0])
def test_a_swap_does_not_turn_a_body_round(heading, start):
    frames = watched(lambda _: body(4, 0, heading), spoil=swapping(lambda time: start < time < start + 0.35))
    assert toward_camera(frames).min() > 0.3


def test_a_wrong_first_sighting_is_given_up():
    frames = watched(lambda _: body(4, 0), 1, spoil=swapping(lambda time: time == 0))
    assert toward_camera(frames)[6:].min() > 0.5


@pytest.mark.parametrize("rate", [5, 30])
def test_a_fast_turn_is_followed(rate):
    frames = watched(lambda time: body(4, 0, 180 + 180 * np.clip((time - 0.5) / 0.6, 0, 1)), 1.5, rate=rate)
    assert toward_camera(frames)[-1] < -0.8
