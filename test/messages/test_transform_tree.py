from types import SimpleNamespace as Fields

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from hpe_ros.common.geometry import Pose
from hpe_ros.errors import HpeError
from hpe_ros.messages.health import Fault
from hpe_ros.messages.stamps import StampOrder
from hpe_ros.messages.transform_tree import NotLinked, NotYet, TransformTree

SECOND = 10**9


def transform(parent, child, seconds, position=(0, 0, 0), turn=(0, 0, 0, 1)):
    return Fields(
        header=Fields(frame_id=parent, stamp=Fields(sec=seconds, nanosec=0)),
        child_frame_id=child,
        transform=Fields(
            translation=Fields(**dict(zip("xyz", position, strict=True))),
            rotation=Fields(**dict(zip("xyzw", turn, strict=True))),
        ),
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_lookup_across_branches_interpolates_each_edge(seed):
    rng, tree, share, poses = np.random.default_rng(seed), TransformTree(), 0.3, {}
    for parent, child in (("odom", "base"), ("base", "mast"), ("/mast", "camera"), ("odom", "dock")):
        positions, turns = rng.normal(size=(2, 3)), Rotation.from_quat(rng.normal(size=(2, 4)))
        for index in rng.permutation(2):
            tree.add(transform(parent, child, 5 + int(index), positions[index], turns.as_quat()[index]), static=False)
        poses[child] = Pose(
            Slerp([0, 1], turns)(share).as_matrix(), positions[0] + share * (positions[1] - positions[0])
        )
    found = tree.lookup("dock", "camera", int((5 + share) * SECOND))
    expected = poses["dock"].inverse() @ poses["base"] @ poses["mast"] @ poses["camera"]
    assert found.rotation == pytest.approx(expected.rotation, abs=1e-7)
    assert found.translation == pytest.approx(expected.translation, abs=1e-7)


def test_it_never_extrapolates_and_follows_time_back():
    tree = TransformTree()
    tree.add(transform("base", "camera", 0, (0, 0, 1)), static=True)
    for seconds in range(100, 130):
        tree.add(transform("odom", "base", seconds, (seconds, 0, 0)), static=False)
    assert tree.lookup("base", "camera", 999 * SECOND).translation.tolist() == [0, 0, 1]
    for target, seconds, error in (("odom", 130, NotYet), ("odom", 110, HpeError), ("map", 125, NotLinked)):
        with pytest.raises(error):
            tree.lookup(target, "camera", seconds * SECOND)
    tree.add(transform("odom", "base", 3, (7, 0, 0)), static=False)
    assert tree.lookup("odom", "camera", 3 * SECOND).translation.tolist() == [7, 0, 1]


def test_invalid_transforms_and_loops_do_no_harm():
    tree = TransformTree()
    for bad in ({"position": (np.nan, 0, 0)}, {"turn": (0, 0, 0, 0)}):
        tree.add(transform("a", "b", 1, **bad), static=True)
    assert not tree.linked("a", "b")
    tree.add(transform("a", "b", 1), static=True)
    tree.add(transform("b", "a", 1), static=True)
    assert not tree.linked("a", "c")


@pytest.mark.parametrize(
    ("stamps", "kept"),
    [
        ([10, 11, 10.5, 11, 11.1], [10, 11, 11.1]),
        ([10, 11, 2, 2.1], [10, 11, 2, 2.1]),
        ([10, 10.5, 10, 10.1, 10.2, 10.3], [10, 10.5, 10.2, 10.3]),
        ([10, 9999, 10.1], [10, 9999, 10.1]),
    ],
    ids=["stragglers", "a bag loops", "a short bag loops", "one wild stamp"],
)
def test_stamp_order(stamps, kept):
    order, admitted = StampOrder(), []
    for stamp in stamps:
        try:
            order.admit(int(stamp * SECOND))
            admitted.append(stamp)
        except Fault:
            pass
    assert admitted == kept
