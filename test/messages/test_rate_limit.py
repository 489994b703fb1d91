import numpy as np
import pytest

from hpe_ros.messages.rate_limit import RateLimit


@pytest.mark.parametrize(
    ("rate", "expected"), [(0, 30), (0.5, 0.5), (10, 10), (12, 12), (20, 20), (25, 25), (30, 30), (60, 30)]
)
def test_a_jittering_camera_at_30_hz_is_thinned_to_the_rate(rate, expected):
    times = np.arange(1800) / 30 + np.random.default_rng(0).uniform(-0.005, 0.005, 1800)
    limit = RateLimit()
    assert sum(limit.admits(now, rate) for now in times) == pytest.approx(60 * expected, rel=0.005, abs=1)


def test_a_pause_saves_up_only_one_turn():
    limit = RateLimit()
    assert [limit.admits(now, 10) for now in (0, 60, 60.01, 60.02, 60.03)] == [True, True, True, False, False]
