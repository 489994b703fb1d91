import itertools

import numpy as np
import pytest

from hpe_ros.behaviour.events import EventLog
from hpe_ros.behaviour.pointing import pointing_rays
from hpe_ros.common import skeleton as sk
from hpe_ros.people import GESTURES, POSTURES
from support.simulation import HANGING, body, mount, walker, watch

RAISED = ((0.3, 0.6, 0.8), (0.1, 0, 1))
FOLDED = ((0.35, 0.05, -1), (0.35, -1, 0.2))
POINTING = ((0.6, 0.7, -0.4), (0.6, 0.7, -0.4))


def changes(values):
    return [value for value, _ in itertools.groupby(values)]


def gestures_of(frames):
    return changes(tuple(itertools.compress(GESTURES, people.gestures[0])) for time, _, people in frames if time > 1.2)


@pytest.mark.parametrize("heading", [180, 100, 20])
@pytest.mark.parametrize(
    ("posture", "pose"),
    [
        ("standing", {}),
        ("sitting", {"legs": ((1, 0.15, -0.1), (0.1, 0, -1))}),
        ("crouching", {"legs": ((1, 0.2, 0.3), (-0.3, 0, -1)), "lean": 35}),
        ("crouching", {"legs": ((1, 0.2, 0.5), (-0.15, 0, -1)), "lean": 35}),
        ("lying", {"lean": -90}),
    ],
)
def test_a_held_posture_is_steady_from_any_side(posture, pose, heading):
    frames = watch(lambda _: [body(4, 0, heading, **pose)], 3, mount(height=1.6, pitch=10))
    found = changes(POSTURES[people.postures[0]] for time, _, people in frames if time > 1)
    assert found == [posture]


@pytest.mark.parametrize(("posture", "speed"), [("walking", 1.2), ("running", 3.2)])
def test_speed_tells_walking_from_running(posture, speed):
    frames = watch(lambda time: [walker((8, -4), (0, speed), time)], 2.5)
    assert changes(POSTURES[people.postures[0]] for time, _, people in frames if time > 1) == [posture]


@pytest.mark.parametrize("heading", [180, 140])
@pytest.mark.parametrize(
    ("expected", "arms"),
    [
        ((), {}),
        (("left_hand_raised",), {"left": RAISED}),
        (("right_hand_raised",), {"right": RAISED}),
        (("left_hand_raised", "right_hand_raised", "both_hands_raised"), {"left": RAISED, "right": RAISED}),
        (("arms_crossed",), {"left": FOLDED, "right": FOLDED}),
        (("pointing",), {"right": POINTING}),
    ],
)
def test_a_held_gesture_is_steady(expected, arms, heading):
    assert gestures_of(watch(lambda _: [body(4, 0, heading, **arms)], 3)) == [expected]


def test_a_hand_held_out_toward_the_robot_means_stop():
    made = gestures_of(watch(lambda _: [body(3, 0, right=((1, 0.1, -0.15), (1, 0.05, 0.6)))], 3))
    assert all("stop" in gestures and "pointing" not in gestures for gestures in made)


def test_waving_starts_and_ends_once_each_in_the_events():
    def scene(time):
        arm = ((0.3, 0.8, 0), (0.1, 0.6 * np.sin(10 * time), 1)) if 1 < time < 4 else HANGING
        return [body(4, 0, right=arm)] * int(time < 6)

    log = EventLog()
    events = [(event.kind, event.gesture) for *_, people in watch(scene, 10) for event in log.update(people)]
    assert [event for event in events if event[1] in ("", "waving")] == [
        ("appeared", ""), ("gesture_started", "waving"), ("gesture_ended", "waving"), ("left", ""),
    ]  # fmt: skip


def test_pointing_gives_the_spot_on_the_floor():
    _, bodies, people = watch(lambda _: [body(4, 0, left=POINTING)], 2)[-1]
    wrist, aim = bodies[0][sk.LEFT_WRIST], bodies[0][sk.LEFT_WRIST] - bodies[0][sk.LEFT_SHOULDER]
    rays = pointing_rays(people)
    assert rays.meets_floor[0]
    assert rays.spots[0] == pytest.approx(wrist - aim * wrist[2] / aim[2], abs=0.7)
    assert abs(rays.spots[0, 2]) < 0.1


@pytest.mark.parametrize(("heading", "attentive"), [(180, True), (165, True), (90, False), (0, False)])
def test_attention_is_facing_the_robot(heading, attentive):
    assert watch(lambda _: [body(4, 0, heading)], 1)[-1][2].attentive.tolist() == [attentive]


def going_down(seconds, vanishes_at=np.inf, rises_at=np.inf):
    def scene(time):
        share = np.clip((time - 1) / seconds, 0, 1) ** (2 if seconds < 2 else 1) - np.clip((time - rises_at) / 2, 0, 1)
        return [body(4, 0, 100, lean=88 * share)] * int(time < vanishes_at)

    return scene


def test_a_fall_is_an_event_and_a_state_until_the_person_gets_up():
    log, frames = EventLog(), watch(going_down(0.8, rises_at=4), 8)
    assert [event.kind for *_, people in frames for event in log.update(people) if not event.gesture] == [
        "appeared",
        "fell",
        "got_up",
    ]
    assert all(people.fallen[0] for time, _, people in frames if 2.5 < time < 4)


def test_lying_down_slowly_is_no_fall():
    frames = watch(going_down(5), 8)
    assert POSTURES[frames[-1][2].postures[0]] == "lying"
    assert not any(people.fallen.any() for *_, people in frames)


def test_someone_fallen_is_kept_in_place_when_the_detector_loses_them():
    frames = watch(going_down(0.8, vanishes_at=3), 40, rate=10)
    assert frames[-1][2].fallen.tolist() == [True]
    assert frames[-1][2].positions == pytest.approx(frames[29][2].positions, abs=0.2)


def test_someone_who_is_lost_on_the_way_down_has_fallen():
    def slipping(time):
        share = np.clip((time - 1) / 0.7, 0, 1)
        leg = (np.sin(1.55 * share), 0.05, -np.cos(1.55 * share))
        return [body(4, 0, 120, legs=(leg, leg), lean=-15 * share)] * int(time < 1.85)

    frames = watch(slipping, 6)
    assert not any(people.fallen.any() for time, _, people in frames if time < 1.85)
    assert frames[-1][2].fallen.tolist() == [True]


def test_someone_who_jumps_down_out_of_sight_has_not():
    frames = watch(
        lambda time: [body(5, 0, floor=1.3 - 4.9 * max(time - 1, 0) ** 2)] * int(time < 1.55), 4, floor=False
    )
    assert not any(people.fallen.any() for *_, people in frames)


def test_someone_who_fell_from_a_height_can_get_up():
    def scene(time):
        return [going_down(0.8, rises_at=4)(time)[0] + (3, 0, max(1.5 - 4.9 * max(time - 1.2, 0) ** 2, 0))]

    frames = watch(scene, 8, floor=False)
    assert [frames[index][2].fallen.tolist() for index in (100, -1)] == [[True], [False]]


def test_the_closest_approach_allows_for_the_robots_own_motion():
    people = watch(lambda time: [walker((6, -4), (0, 1), time)], 2, lambda time: mount(x=1.5 * time))[-1][2]
    assert people.approach_times[0] == pytest.approx(2.03, abs=0.3)
    assert people.approach_distances[0] < 0.5
    assert people.paths[0, -1, :2] == pytest.approx((6, 0.97), abs=0.6)
    assert (np.diff(people.path_sigmas[0]) > 0).all()
