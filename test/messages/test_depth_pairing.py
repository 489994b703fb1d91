from types import SimpleNamespace

import pytest

from hpe_ros.errors import HpeError
from hpe_ros.messages.depth_pairing import DepthPairing
from support.bags import header

MS = 10**6


def with_depths(*milliseconds):
    pairing = DepthPairing()
    for stamp in milliseconds:
        pairing.add(SimpleNamespace(header=header(stamp * MS, "optical")))
    return pairing


def test_an_image_waits_only_for_depth_that_will_suit_it_better():
    pairing = with_depths(0, 100, 200)
    assert [pairing.awaits(stamp * MS) for stamp in (200, 230, 255, 270, 300, 5000)] == [0, 0, 0, 1, 1, 0]
    assert pairing.nearest(230 * MS)
    assert with_depths(0, 30, 130, 160, 260).awaits(290 * MS)
    pairing.note_delay(0.2)
    assert not pairing.awaits(300 * MS)


def test_depth_at_a_lower_rate_is_no_mistake_but_depth_that_never_fits_is():
    pairing = with_depths(*range(0, 3000, 200))
    assert sum(bool(pairing.nearest(stamp * MS)) for stamp in range(0, 2000, 50)) == 10
    for stamp in range(2100, 2500, 200):
        assert pairing.nearest(stamp * MS) is None
    with pytest.raises(HpeError, match=r"stamped 0\.10 s from"):
        pairing.nearest(2500 * MS)
