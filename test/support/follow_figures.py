"""The figures of docs/following.md: what a lock does on a labelled clip.

PYTHONPATH=test python -m support.follow_figures CLIP_FOLDER MODEL
"""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from hpe_ros.common import boxes
from hpe_ros.evaluation.clip import open_clip
from hpe_ros.io.running import steps
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.follow_lock import FollowLock, State
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings

LOCK_SECONDS = 20.0
START_EVERY = 2.0  # seconds
MATCH_OVERLAP = 0.5
OUTCOMES = ("right", "wrong", "unmatched", "unsure", "lost", "idle")
# PETS gives someone who walks out and back a new label. These four are the earlier label's person (model-labelled).
PETS_RETURNS = {5: 9, 2: 13, 6: 10, 8: 18}


def tracked(folder, model):
    return [step.people for step in steps(open_clip(folder), Pipeline(Settings(str(model), threads=1)), lambda _: None)]


def labels_of(folder, frames):
    """For each frame, the label that each reported id is on."""
    matches = []
    for entries, people in zip(json.loads((folder / "truth.json").read_text())["frames"], frames, strict=True):
        labels = [entry for entry in entries if not entry.get("ignore")]
        corners = np.reshape([label["box"] for label in labels], (-1, 2, 2)).cumsum(1).reshape(-1, 4)
        overlaps = boxes.overlaps(corners, people.boxes)
        pairs = zip(*linear_sum_assignment(overlaps * (overlaps >= MATCH_OVERLAP), maximize=True), strict=True)
        matches.append({int(people.ids[j]): labels[i]["id"] for i, j in pairs if overlaps[i, j] >= MATCH_OVERLAP})
    return matches


def joined(labels, returns):
    return [{number: returns.get(label, label) for number, label in frame.items()} for frame in labels]


def outcome(status, label, labels):
    if status.state != State.FOLLOWING:
        return status.state.name.lower()
    if status.id not in labels:
        return "unmatched"
    return "right" if labels[status.id] == label else "wrong"


def lock_figures(frames, labels):
    """Locks on to everyone in view, every few seconds. Gives how the locks stand after LOCK_SECONDS, in percent.

    `unsure_time` is the cost: the share of the frames with the id in view in which the lock withheld the goal.
    """
    stamps, ends, meanwhile = np.array([people.scene.stamp for people in frames]), Counter(), Counter()
    for moment in np.arange(stamps[0], stamps[-1] - LOCK_SECONDS, START_EVERY):
        first, last = np.searchsorted(stamps, [moment, moment + LOCK_SECONDS])
        for number, label in labels[first].items():
            lock, settings = FollowLock(), OutputSettings(follow_id=number)
            course = [outcome(lock.update(frames[i], settings), label, labels[i]) for i in range(first, last + 1)]
            ends[course[-1]] += 1
            meanwhile.update(course)
    figures = {name: 100 * ends[name] / ends.total() for name in OUTCOMES}
    in_view = meanwhile.total() - meanwhile["lost"] - meanwhile["idle"]
    return figures | {"unsure_time": 100 * meanwhile["unsure"] / in_view, "locks": ends.total()}


def signalled_locks(frames, **settings):
    """How many locks gestures cause. Each is released at once, so that it hides no other."""
    lock, chosen, count = FollowLock(), OutputSettings(**settings), 0
    for people in frames:
        lock.update(people, chosen)
        count += lock.release() > 0
    return count


if __name__ == "__main__":
    clip = Path(sys.argv[1])
    run = tracked(clip, sys.argv[2])
    print(lock_figures(run, labels_of(clip, run)))
    if clip.name == "pets_s2l1":
        print("With returns joined:", lock_figures(run, joined(labels_of(clip, run), PETS_RETURNS)))
    print("Locks by gestures:", signalled_locks(run), "and at any range:", signalled_locks(run, follow_range=100))
