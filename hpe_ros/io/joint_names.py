"""Finds COCO's joints among the names that a label file gives its keypoints."""

import re

from hpe_ros.common.skeleton import JOINT_COUNT, JOINT_NAMES


def coco_order(names: list[str]) -> list[int]:
    """The index of each COCO joint in `names`. Raises ValueError where the names leave that open."""
    known = [_standard(str(name)) for name in names]
    if all(known.count(joint) == 1 for joint in JOINT_NAMES):
        return [known.index(joint) for joint in JOINT_NAMES]
    # Numbers, or names of another language, say nothing against the usual order.
    if len(names) == JOINT_COUNT and all(name in (None, joint) for name, joint in zip(known, JOINT_NAMES, strict=True)):
        return list(range(JOINT_COUNT))
    unclear = ", ".join(joint for joint in JOINT_NAMES if known.count(joint) != 1)
    raise ValueError(f"its keypoints must name each of COCO's joints once, in any order, which fails for {unclear}")


def _standard(name: str) -> str | None:
    """left_eye, for "Left Eye", "LEye", "l-eye" and "eye_left" alike."""
    letters = re.sub("[^a-z]", "", name.lower())
    for joint in JOINT_NAMES:
        side, _, part = joint.rpartition("_")
        if letters in (side + part, side[:1] + part, part + side, part + side[:1]):
            return joint
    return None
