"""The lock on real footage, through the real network."""

from support.follow_figures import PETS_RETURNS, joined, labels_of, lock_figures, signalled_locks, tracked


def test_locks_in_a_street_stay_on_their_people_and_no_passer_by_causes_one(data, yolo):
    clip = data / "clips/pets_s2l1"
    frames = tracked(clip, yolo)
    figures = lock_figures(frames, joined(labels_of(clip, frames), PETS_RETURNS))
    # A return that PETS_RETURNS lacks counts as up to 2% wrong, even if it is the right person.
    assert figures["wrong"] < 4, figures
    assert figures["right"] > 45, figures
    assert figures["unsure_time"] < 5, figures
    assert signalled_locks(frames) == signalled_locks(frames, follow_range=100) == 0
