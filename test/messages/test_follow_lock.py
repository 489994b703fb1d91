"""The lock, on simulated people who go through the whole 3D pipeline."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.follow_lock import FollowLock, State
from hpe_ros.people import GESTURES
from support.simulation import body, watch

RAISED = {"right": ((0.3, 0.6, 0.8), (0.1, 0, 1))}
RATE = 10
NEAR, FAR = 0, 1  # rows of `pair`


@pytest.fixture(scope="module")
def pair():
    """One frame of two people who face the robot."""
    people = watch(lambda _: [body(3, 0.8, 195), body(4.5, -1, 168)], 1)[-1][2]
    assert people.attentive.all()
    return people[np.argsort(people.distances)]


class Script:
    """Plays edited copies of one frame to a lock."""

    def __init__(self, people, **settings):
        self.lock, self.settings, self.stamp, self._people = FollowLock(), OutputSettings(**settings), 0.0, people

    def play(self, seconds, shown=(NEAR, FAR), calling=(), gesture="right_hand_raised", **fields):
        gestures = np.zeros_like(self._people.gestures)
        gestures[list(calling), GESTURES.index(gesture)] = True
        fields = {"gestures": gestures} | {name: np.array(values) for name, values in fields.items()}
        for _ in range(round(seconds * RATE)):
            self.stamp += 1 / RATE
            people = replace(self._people, scene=replace(self._people.scene, stamp=self.stamp), **fields)
            self.status = self.lock.update(people[np.array(shown, int)], self.settings)
        assert (self.status.row is not None) == (self.status.state == State.FOLLOWING)
        return self.status.state, self.status.id


def states(frames, **settings):
    lock = FollowLock()
    found = [lock.update(people, OutputSettings(**settings)).state for _, _, people in frames]
    return [state for state, _ in itertools.groupby(found)]


@pytest.mark.parametrize("rate", [3, 30])
@pytest.mark.parametrize(
    ("place", "seconds", "locks"),
    [((3, 0), 3, True), ((3, 0), 0.8, False), ((9, 0), 3, False), ((3, 0, 0), 3, False)],
    ids=["held", "brief", "far", "facing away"],
)
def test_only_a_held_signal_from_someone_near_who_faces_the_robot_locks(place, seconds, locks, rate):
    frames = watch(lambda t: [body(*place, **(RAISED if 0.5 < t < 0.5 + seconds else {}))], 4, rate=rate)
    assert states(frames) == [State.IDLE, State.FOLLOWING][: 1 + locks]


def test_short_signals_predictions_and_a_stop_add_up_to_no_hold(pair):
    script = Script(pair)
    for _ in range(4):
        script.play(1, calling=[NEAR])
        script.play(1)
    script.play(1, calling=[NEAR])
    for frame in range(20):
        script.play(1 / RATE, calling=[NEAR], unseen_for=[(frame + 1) / RATE, 0])
    script.play(1)
    stopping = np.isin(GESTURES, ["stop", "right_hand_raised"])
    assert script.play(3, gestures=[stopping, stopping]) == (State.IDLE, 0)


def test_a_wave_that_is_missed_for_a_moment_still_locks(pair):
    script = Script(pair)
    script.play(1, calling=[FAR], gesture="waving")
    script.play(0.2)
    assert script.play(0.7, calling=[FAR], gesture="waving") == (State.FOLLOWING, pair.ids[FAR])


def test_of_two_who_call_together_the_nearer_is_followed(pair):
    assert Script(pair).play(2, shown=[FAR, NEAR], calling=[NEAR, FAR]) == (State.FOLLOWING, pair.ids[NEAR])


def test_nobody_takes_the_lock_over_until_a_long_loss(pair):
    script, chosen = Script(pair), pair.ids[FAR]
    script.play(2, calling=[FAR])
    assert script.play(3, calling=[NEAR]) == (State.FOLLOWING, chosen)
    script.play(1)
    assert script.play(29, shown=[NEAR], calling=[NEAR]) == (State.LOST, chosen)
    assert script.play(0.1) == (State.FOLLOWING, chosen)
    assert script.play(31, shown=[NEAR], calling=[NEAR]) == (State.IDLE, 0)
    assert script.play(1) == (State.IDLE, 0)
    assert script.play(2, calling=[NEAR]) == (State.FOLLOWING, pair.ids[NEAR])


def test_a_hand_that_stays_up_does_not_undo_a_release(pair):
    script = Script(pair)
    script.play(2, calling=[NEAR])
    assert script.lock.release() == pair.ids[NEAR]
    assert script.play(5, calling=[NEAR]) == (State.IDLE, 0)
    script.play(1)
    assert script.play(2, calling=[NEAR])[0] == State.FOLLOWING


def test_a_prediction_is_followed_only_briefly(pair):
    script = Script(pair, follow_id=int(pair.ids[NEAR]))
    assert [script.play(0.1, unseen_for=[age, 0])[0] for age in (0.5, 1.5)] == [State.FOLLOWING, State.LOST]


def test_doubt_withholds_the_goal_until_it_has_cleared_or_lasted_too_long(pair):
    script = Script(pair, follow_id=int(pair.ids[NEAR]))
    found = [script.play(1, identity_confidences=[value, 1])[0].name for value in (1, 0.85, 0.5, 0.85, 0.95)]
    assert found == ["FOLLOWING", "FOLLOWING", "UNSURE", "UNSURE", "FOLLOWING"]
    assert script.status.confidence == pytest.approx(0.95)
    assert script.play(31, identity_confidences=[0.5, 1]) == (State.IDLE, 0)
    assert script.play(1) == (State.IDLE, 0)


def test_a_new_call_settles_doubt_and_later_doubt_counts_again(pair):
    script = Script(pair)
    script.play(2, calling=[NEAR])
    assert script.play(2, calling=[FAR], identity_confidences=[0.5, 0.5]) == (State.UNSURE, pair.ids[NEAR])
    assert script.play(2, calling=[NEAR], identity_confidences=[0.5, 0.5]) == (State.FOLLOWING, pair.ids[NEAR])
    assert script.play(1, identity_confidences=[0.25, 0.5]) == (State.UNSURE, pair.ids[NEAR])


def test_the_nearest_is_chosen_among_the_established_and_then_kept(pair):
    script = Script(pair, follow_id=-1)
    assert script.play(0.8, shown=[FAR]) == (State.IDLE, 0)
    assert script.play(0.5) == (State.FOLLOWING, pair.ids[FAR])
    assert script.play(10, shown=[NEAR], calling=[NEAR]) == (State.LOST, pair.ids[FAR])
    script.lock.release()
    assert script.play(2, scores=[0.3, 0.9]) == (State.FOLLOWING, pair.ids[FAR])
    script.lock.release()
    assert script.play(2) == (State.FOLLOWING, pair.ids[NEAR])


def test_an_id_is_awaited_and_a_new_follow_id_lets_go(pair):
    script = Script(pair, follow_id=int(pair.ids[FAR]))
    assert script.play(40, shown=[NEAR], calling=[NEAR]) == (State.LOST, pair.ids[FAR])
    assert script.play(0.1, identity_confidences=[1, 0.5]) == (State.UNSURE, pair.ids[FAR])
    assert script.play(0.1) == (State.FOLLOWING, pair.ids[FAR])
    script.settings = OutputSettings()
    assert script.play(0.1) == (State.IDLE, 0)


@pytest.mark.parametrize(
    ("age", "ids", "expected"),
    [(2, [5, 8], (State.FOLLOWING, 5)), (10, [5, 8], (State.LOST, 9)), (2, [8, 5], (State.LOST, 9))],
    ids=["recognised", "no newcomer", "the old id is elsewhere"],
)
def test_the_lock_goes_with_a_newcomer_who_gets_their_old_id_back(pair, age, ids, expected):
    script = Script(pair)
    script.play(2, calling=[NEAR], ids=[9, 8], tracked_for=[age, age])
    assert script.play(1, ids=ids) == expected


@pytest.mark.parametrize("step", [-10, 60])
def test_a_jump_in_time_lets_go(pair, step):
    script = Script(pair)
    script.play(2, calling=[NEAR])
    script.stamp += step
    assert script.play(0.1) == (State.IDLE, 0)
