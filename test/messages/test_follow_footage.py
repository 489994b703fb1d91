"""The lock on real footage, through the real network."""

from support.follow_figures import labels_of, lock_figures, signalled_locks, tracked


def test_locks_in_a_street_stay_on_their_people_and_no_passer_by_causes_one(data, yolo):
    clip = data / "clips/pets_s2l1"
    frames = tracked(clip, yolo)
    figures = lock_figures(frames, labels_of(clip, frames))
    # People who walk back in get a new label, and each one who is rightly recognised counts as up to 2% wrong.
    assert figures["wrong"] < 4, figures
    assert figures["right"] > 45, figures
    assert figures["unsure_time"] < 5, figures
    assert signalled_locks(frames) == signalled_locks(frames, follow_range=100) == 0
