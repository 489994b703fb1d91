"""The association alone: tracks that expect known pixels, against detections."""

import numpy as np
import pytest

from hpe_ros.frame import Detections
from hpe_ros.track import appearance, association
from hpe_ros.track.likeness import Likeness
from support.simulation import Detector, body, mount


def expecting(found):
    state = association.AssociationState.zeros(len(found))
    state.box = state.expected_box = found.boxes
    state.expected_pixels, state.seen = found.keypoints[..., :2], found.keypoints[..., 2] > 0
    state.sightings, state.time_since_seen, state.pixel_sigmas = 10, 0.1, 3.0
    return state


def pairs(state, found, weak=False):
    seen = found.keypoints[..., 2] > 0
    looks = appearance.describe(None, found.keypoints, seen, found.boxes)
    rows, columns, _ = association.match(state, found, seen, looks, Likeness(), np.full(len(found), weak))
    return dict(zip(rows.tolist(), columns.tolist(), strict=True))


def seen_at(*places):
    return Detector(sigma=0)([body(*place) for place in places], mount())


@pytest.mark.parametrize("seed", range(10))
def test_a_shuffled_crowd_with_gaps_is_paired_rightly(seed):
    rng = np.random.default_rng(seed)
    crowd = [body(rng.uniform(7, 10), y, rng.uniform(0, 360), stride=rng.uniform(0, 6)) for y in np.arange(-4, 4, 0.7)]
    order = rng.permutation(len(crowd))[:-3]
    found = Detector(seed + 100)(crowd, mount())[order]
    assert pairs(expecting(Detector(seed)(crowd, mount())), found) == {row: i for i, row in enumerate(order.tolist())}


def test_someone_elsewhere_is_not_paired():
    assert pairs(expecting(seen_at((5, 2))), seen_at((5, -2))) == {}


def test_size_tells_two_people_on_one_ray_apart():
    assert pairs(expecting(seen_at((4, 0), (7, 0))), seen_at((7, 0), (4, 0))) == {0: 1, 1: 0}


def test_a_half_hidden_person_is_paired_by_the_joints_that_show():
    whole = seen_at((5, 0), (5, 0.6))
    keypoints = whole.keypoints[1:].copy()
    keypoints[:, 11:, 2] = 0
    box = whole.boxes[1:].copy()
    box[:, 3] = keypoints[:, 11, 1]
    assert pairs(expecting(whole), Detections(box, [0.9], keypoints)) == {1: 0}


def test_a_weak_detection_needs_a_closer_fit():
    state, found = expecting(seen_at((5, 0))), seen_at((5, 0.5))
    assert pairs(state, found) == {0: 0}
    assert pairs(state, found, weak=True) == {}


def test_an_unsure_prediction_reaches_further():
    state, found = expecting(seen_at((5, 0))), seen_at((5, 1.2))
    assert pairs(state, found) == {}
    state.pixel_sigmas = 120.0
    assert pairs(state, found) == {0: 0}
