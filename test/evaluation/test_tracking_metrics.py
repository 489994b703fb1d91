import itertools

import numpy as np
import pytest

from hpe_ros.evaluation.matching import Matcher
from hpe_ros.evaluation.scores import Scores


def random_clip(rng, crossing, people=5, frames=40):
    """Walkers who come and go, seen by a tracker that misses, invents, renames and swaps them."""
    starts = rng.uniform((0, 0, 40, 100), (400, 80, 70, 180), (people, 4))
    if not crossing:
        starts[:, 1] += 500 * np.arange(people)
    velocities = rng.normal(0, (6, 1, 0, 0), (people, 4))
    ids = list(range(100, 100 + people))
    new_ids = itertools.count(200)
    for frame in range(frames):
        if rng.random() < 0.1:
            ids[rng.integers(people)] = next(new_ids)
        if rng.random() < 0.05:
            ids[0], ids[1] = ids[1], ids[0]
        true = starts + frame * velocities
        found = true + rng.normal(0, 5, true.shape)
        labels = [{"id": n, "box": true[n]} for n in range(people) if rng.random() < 0.9]
        results = [{"id": ids[n], "box": found[n]} for n in range(people) if rng.random() < 0.85]
        if rng.random() < 0.3:
            results.append({"id": next(new_ids), "box": rng.uniform((0, 0, 40, 100), (400, 80, 70, 180))})
        yield labels, results


def figures_of(clip):
    matcher, scores = Matcher(), Scores()
    for labels, results in clip:
        matcher.add_frame(labels, results)
    matcher.score(scores, complete=True)
    return scores.figures


@pytest.mark.parametrize("crossing", [False, True])
@pytest.mark.parametrize("seed", range(20))
def test_idf1_and_mota_agree_with_motmetrics(seed, crossing):
    """A result that fits two labels goes to the first one that had it before in motmetrics, and to the best fit here.

    So where people cross, MOTA may differ by a match, which is 1.1 points of these clips. IDF1 never differs.
    """
    motmetrics = pytest.importorskip("motmetrics")
    clip = list(random_clip(np.random.default_rng(seed), crossing))
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for labels, results in clip:
        true, found = (np.reshape([record["box"] for record in side], (-1, 4)) for side in (labels, results))
        overlaps = motmetrics.distances.boxiou(true[:, None], found[None])
        distances = np.where(overlaps >= 0.5, 1 - overlaps, np.nan)
        accumulator.update([label["id"] for label in labels], [result["id"] for result in results], distances)
    names = ["idf1", "mota", "recall", "num_switches", "num_false_positives"]
    reference = motmetrics.metrics.create().compute(accumulator, metrics=names, return_dataframe=False)
    expected = {
        "idf1_pct": 100 * reference["idf1"],
        "mota_pct": 100 * reference["mota"],
        "recall_pct": 100 * reference["recall"],
        "id_switches": reference["num_switches"],
        "unmatched_per_frame": reference["num_false_positives"] / len(clip),
    }
    figures = figures_of(clip)
    if crossing:
        assert figures["idf1_pct"] == pytest.approx(expected["idf1_pct"], abs=0.006)
        assert figures["mota_pct"] == pytest.approx(expected["mota_pct"], abs=1.2)
    else:
        assert figures == pytest.approx(expected, abs=0.006)


@pytest.mark.parametrize(("absent_frames", "switches"), [(29, 1), (30, 0)])
def test_a_new_id_after_a_long_absence_is_not_a_switch(absent_frames, switches):
    first, second = ([{"id": number, "box": [0, 0, 50, 100]}] for number in (1, 2))
    assert figures_of([(first, first), *[([], [])] * absent_frames, (first, second)])["id_switches"] == switches


def test_a_result_in_an_ignored_region_is_not_a_false_positive():
    results = [{"id": 1, "box": [10, 10, 50, 100]}, {"id": 2, "box": [190, 10, 50, 100]}]
    assert figures_of([([{"ignore": True, "box": [0, 0, 200, 200]}], results)])["unmatched_per_frame"] == 1
