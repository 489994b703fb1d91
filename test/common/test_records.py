import numpy as np
import pytest

from hpe_ros.common.records import Column, PerTrack, Records


class Counts(Records):
    visits = Column(int)


class Places(Counts):
    place = Column(float, 2)


def test_a_slice_writes_through_and_a_mask_copies():
    table = Places.zeros(3)
    table[:2].place += (1, 2)
    table[np.array([True, False, True])].visits = 7
    assert table.place.tolist() == [[1, 2], [1, 2], [0, 0]]
    assert not table.visits.any()


@pytest.mark.parametrize("seed", range(3))
def test_state_follows_its_id_however_ids_come_go_and_move(seed):
    rng, state, expected = np.random.default_rng(seed), PerTrack(Places), {}
    for _ in range(200):
        ids = rng.permutation(6)[: rng.integers(0, 7)]
        expected = {number: expected.get(number, 0) + 1 for number in ids.tolist()}
        rows = state.aligned_with(ids)
        rows.visits += 1
        assert rows.visits.tolist() == list(expected.values())
