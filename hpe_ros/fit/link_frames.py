"""Every frame of REP-155's body, each relative to its parent."""

import numpy as np
from scipy.spatial.transform import Rotation

from hpe_ros.common import skeleton as sk
from hpe_ros.common.links import FIXED_PARENTS, HINGES, LINK_NAMES
from hpe_ros.people import People

PARENTS = {hinge.child: hinge.parent for hinge in HINGES} | FIXED_PARENTS  # of every frame but the body's
FRAME_NAMES = ("body", *PARENTS)


def _origins() -> np.ndarray:
    """Each frame's origin, as weights over the joints."""
    joint = np.eye(sk.JOINT_COUNT)
    hips, chest, ears = (sk.midpoint(joint, pair) for pair in (sk.HIPS, sk.SHOULDERS, sk.EARS))
    trunk = {"body": hips, "waist": hips, "torso": chest, "head": ears}

    def origin(name: str) -> np.ndarray:
        part = name.rpartition("_")[2]
        if part == "head" and name != part:
            return 0.6 * chest + 0.4 * ears  # the neck's pivot
        if part in trunk:
            return trunk[part]
        return joint[sk.JOINT_NAMES.index(f"{'left' if name.startswith('l') else 'right'}_{part}")]

    return np.array([origin(name) for name in FRAME_NAMES])


_ORIGINS = _origins()
_PARENT_INDICES = [FRAME_NAMES.index(parent) for parent in PARENTS.values()]
_AXES = np.array([hinge.axis for hinge in HINGES])


def link_frames(people: People) -> tuple[np.ndarray, np.ndarray]:
    """Translations (N, 26, 3) and rotations (N, 26, 3, 3), in the order of PARENTS.

    The torso keeps the twist and the sideways lean that REP-155's one waist joint can't hold.
    """
    turns = (
        Rotation.from_rotvec((people.angles[..., None] * _AXES).reshape(-1, 3))
        .as_matrix()
        .reshape(len(people), -1, 3, 3)
    )
    placed = dict(zip(LINK_NAMES, people.rotations.swapaxes(0, 1), strict=True))
    for index, hinge in enumerate(HINGES):
        if hinge.child not in placed:
            placed[hinge.child] = placed[hinge.parent] @ turns[:, index]
    rotations, origins = np.stack([placed[name] for name in FRAME_NAMES], 1), _ORIGINS @ people.joints
    parents = rotations[:, _PARENT_INDICES]
    offsets = origins[:, 1:] - origins[:, _PARENT_INDICES]
    return (offsets[..., None, :] @ parents)[..., 0, :], parents.swapaxes(-1, -2) @ rotations[:, 1:]
