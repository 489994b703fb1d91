"""What is no signal, what stays easy to signal, and where a pointing arm lands."""

import itertools

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_ros.common import skeleton as sk
from hpe_ros.people import GESTURES
from support import behaviour_figures
from support.simulation import CAMERA, HANGING, body, mount, walker
from support.watching import watched

RAISED = ((0.3, 0.6, 0.8), (0.1, 0, 1))
ON_THE_BODY = {
    "mouth": ((0.7, -0.05, -0.7), (-0.15, -0.45, 1)),
    "ear": ((0.8, 0.2, -0.5), (-0.6, -0.35, 1)),
    "crown": ((0.5, 0.8, 0.4), (-0.2, -0.9, 0.55)),
    "chest": ((0.4, 0.1, -1), (0.15, -0.8, 0.6)),
    "hip": ((-0.3, 0.7, -0.8), (0.4, -0.6, -0.8)),
}


def made(frames):
    return set(itertools.compress(GESTURES, np.concatenate([people.gestures for people in frames]).any(0)))


def signalling(arm, distance=3.0, heading=180):
    return lambda time: body(distance, 0, heading, right=arm if time > 0.3 else HANGING)


@pytest.mark.parametrize("distance", [1.4, 3.5])
@pytest.mark.parametrize("place", ON_THE_BODY)
def test_a_hand_on_the_body_is_no_signal(place, distance):
    assert not made(watched(signalling(ON_THE_BODY[place], distance), pose=mount(height=1.4)))


def test_rubbing_the_chest_is_no_wave():
    def rubbing(time):
        return body(2, 0, right=((0.5, 0.15 + 0.3 * np.sin(10 * time), -1), (0.15, -0.7, 0.8)))

    assert not made(watched(rubbing, 3))


def test_a_low_wave_beside_the_head_is_one():
    def waving(time):
        return body(2.5, 0, right=((0.5, 0.5, -0.6), (0.2, 0.5 * np.sin(10 * time), 1)))

    assert "waving" in watched(waving)[-1][0].gestures


def test_stop_is_no_raised_hand():
    assert watched(signalling(((1, 0.1, -0.15), (1, 0.05, 0.6))))[-1][0].gestures == ("stop",)


def test_a_raised_hand_counts_when_it_is_above_the_image():
    last = watched(signalling(RAISED, 1.3), pose=mount(height=1.3))[-1][0]
    assert not last.seen[sk.RIGHT_WRIST]
    assert last.gestures == ("right_hand_raised",)


def test_an_arm_that_the_detector_guesses_is_no_signal():
    def guessed(found, _):
        found.keypoints[:, [sk.RIGHT_ELBOW, sk.RIGHT_WRIST], 2] = 0.35
        return found

    assert not made(watched(signalling(RAISED, 4), spoil=guessed))


@pytest.mark.parametrize(
    ("width", "signals"), [(1280, {"right_hand_raised"}), (512, {"right_hand_raised"}), (320, set())]
)
def test_someone_too_small_to_read_gives_no_signal(width, signals):
    assert made(watched(signalling(RAISED, 8), camera=CAMERA.resized(width, width * 9 // 16))) == signals


def test_one_image_shows_a_raised_hand_but_a_newcomers_first_frame_does_not():
    def late(found, time):
        return found if time > 0.5 else found[np.arange(0)]

    assert made(watched(lambda _: body(4, 0, right=RAISED), 0.01)) == {"right_hand_raised"}
    arrived = [people for people in watched(lambda _: body(4, 0, right=RAISED), spoil=late) if len(people)]
    assert not arrived[0].gestures.any()
    assert arrived[-1].gestures.any()


def test_a_walkers_swinging_arms_point_at_nothing():
    assert not made(watched(lambda time: walker((5, -1.5), (0, 0.8), time), 4))


@pytest.mark.parametrize(
    ("heading", "yaw", "pitch", "attentive"),
    [(180, 0, 0, True), (125, 55, 0, True), (180, 70, 0, False), (180, 0, 65, False), (100, 0, 70, False)],
)
def test_attention_is_where_the_head_points(heading, yaw, pitch, attentive):
    joints = body(3, 0, heading)
    ears = sk.midpoint(joints, sk.EARS)
    head = Rotation.from_euler("ZY", (heading + yaw, pitch), degrees=True)
    joints[sk.FACE] = ears + head.apply(sk.FACE_SHAPE * 0.15)
    assert watched(lambda _: joints, 1)[-1][0].attentive == attentive


@pytest.mark.parametrize("reach", [2, 3])
def test_pointing_at_the_floor_lands_within_half_a_metre_in_most_directions(reach):
    assert (behaviour_figures.floor_spot_errors(reach) < 0.5).sum() >= 10
