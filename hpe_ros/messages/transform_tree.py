"""TF's tree, with tf2's rules: interpolate between stamps, and never extrapolate."""

import bisect
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hpe_ros.common.geometry import Pose
from hpe_ros.errors import HpeError
from hpe_ros.messages.image_messages import frame_of, stamp_of

_HISTORY = 10 * 10**9  # nanoseconds, as in tf2
_JUMP = 10**9  # a transform this much older than its frame's newest means that time has started again
_MOST_FRAMES, _MOST_SAMPLES, _DEEPEST = 20_000, 20_000, 200
_FURTHEST = 1e8  # metres


class NotLinked(HpeError):
    pass


class NotYet(HpeError):
    """The transform may still arrive."""


@dataclass
class _Edge:
    parent: str
    static: bool
    stamps: list[int] = field(default_factory=list)
    values: list[tuple[float, ...]] = field(default_factory=list)  # x, y, z, qx, qy, qz, qw


class TransformTree:
    def __init__(self) -> None:
        self._edges: dict[str, _Edge] = {}  # by child

    def add(self, transform: Any, static: bool) -> None:
        """Takes a TransformStamped. An invalid one is ignored, as tf2 does."""
        child, parent = transform.child_frame_id.lstrip("/"), frame_of(transform)
        t, q = transform.transform.translation, transform.transform.rotation
        valid = math.hypot(t.x, t.y, t.z) < _FURTHEST and abs(math.hypot(q.x, q.y, q.z, q.w) - 1) < 0.01
        edge, stamp = self._edges.get(child), stamp_of(transform)
        if not (valid and child and parent) or child == parent or (not edge and len(self._edges) >= _MOST_FRAMES):
            return
        if not edge or static or edge.static or edge.parent != parent or stamp < edge.stamps[-1] - _JUMP:
            edge = self._edges[child] = _Edge(parent, static)
        place = bisect.bisect_left(edge.stamps, stamp)
        if edge.stamps[place : place + 1] != [stamp]:
            edge.stamps.insert(place, stamp)
            edge.values.insert(place, (t.x, t.y, t.z, q.x, q.y, q.z, q.w))
        stale = max(bisect.bisect_left(edge.stamps, edge.stamps[-1] - _HISTORY), len(edge.stamps) - _MOST_SAMPLES)
        del edge.stamps[:stale], edge.values[:stale]

    def linked(self, a: str, b: str) -> bool:
        return self._ancestry(a)[-1] == self._ancestry(b)[-1]

    def lookup(self, target: str, source: str, stamp: int) -> Pose:
        """`source` as `target` sees it."""
        up_from_target, up_from_source = self._ancestry(target), self._ancestry(source)
        if up_from_target[-1] != up_from_source[-1]:
            raise NotLinked(f"TF doesn't link {source} to {target}.")
        shared = set(up_from_target) & set(up_from_source)
        poses = []
        for chain in (up_from_target, up_from_source):
            pose = Pose.identity()
            for frame in chain:
                if frame not in shared:
                    pose = self._at(frame, stamp) @ pose
            poses.append(pose)
        return poses[0].inverse() @ poses[1]

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while (edge := self._edges.get(chain[-1])) and edge.parent not in chain and len(chain) < _DEEPEST:
            chain.append(edge.parent)
        return chain

    def _at(self, child: str, stamp: int) -> Pose:
        edge = self._edges[child]
        after = 0 if edge.static else bisect.bisect_left(edge.stamps, stamp)
        if after == len(edge.stamps):
            lag = (stamp - edge.stamps[-1]) / 1e9
            raise NotYet(f"The newest transform from {edge.parent} to {child} is {lag:.3f} s older than the image.")
        value = np.array(edge.values[after])
        if not edge.static and edge.stamps[after] != stamp:
            if after == 0:
                lead = (edge.stamps[0] - stamp) / 1e9
                raise HpeError(
                    f"The oldest transform from {edge.parent} to {child} is {lead:.3f} s newer than the image."
                )
            share = (stamp - edge.stamps[after - 1]) / (edge.stamps[after] - edge.stamps[after - 1])
            value = _between(np.array(edge.values[after - 1]), value, share)
        return Pose.from_quaternion(value[:3], value[3:])


def _between(a: np.ndarray, b: np.ndarray, share: float) -> np.ndarray:
    """Linear in position, and the short way round at a steady rate in rotation."""
    cosine = float(a[3:] @ b[3:])
    angle = max(math.acos(min(abs(cosine), 1.0)), 1e-6)
    turn = math.sin((1 - share) * angle) * a[3:] + math.copysign(math.sin(share * angle), cosine) * b[3:]
    return np.concatenate([a[:3] + share * (b[:3] - a[:3]), turn / math.sin(angle)])
