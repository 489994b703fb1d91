"""TF's tree, with tf2's rules: interpolate between stamps, and never extrapolate."""

import bisect
import math
import re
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
_STALE_SECONDS = 10.0  # without a message, after which a frame that isn't static is forgotten
_SWEEP_SECONDS = 1.0
_PERSON = re.compile("body_[a-z][0-9a-z]{4}")  # the frames that pose and fusion nodes publish


class NotLinked(HpeError):
    pass


class NotYet(HpeError):
    """The transform may still arrive. `newest` is the stamp of the last that did, in nanoseconds."""

    def __init__(self, message: str, newest: int) -> None:
        super().__init__(message)
        self.newest = newest


@dataclass
class _Edge:
    parent: str
    static: bool
    heard: float = 0.0  # seconds
    stamps: list[int] = field(default_factory=list)
    values: list[tuple[float, ...]] = field(default_factory=list)  # x, y, z, qx, qy, qz, qw


class TransformTree:
    def __init__(self) -> None:
        self.version = 0  # rises when the frames or their parents change
        self._edges: dict[str, _Edge] = {}  # by child
        self._swept = -math.inf

    def add(self, transform: Any, static: bool, now: float = 0.0) -> None:
        """Takes a TransformStamped. An invalid one is ignored, as tf2 does.

        `now` is when it was received, in seconds. Stamps can't tell what is stale, as publishers' clocks may differ.
        """
        if now - self._swept > _SWEEP_SECONDS:
            self._forget_stale(now)
        child, parent = transform.child_frame_id.lstrip("/"), frame_of(transform)
        t, q = transform.transform.translation, transform.transform.rotation
        valid = math.hypot(t.x, t.y, t.z) < _FURTHEST and abs(math.hypot(q.x, q.y, q.z, q.w) - 1) < 0.01
        edge, stamp = self._edges.get(child), stamp_of(transform)
        if not (valid and child and parent) or child == parent or (not edge and len(self._edges) >= _MOST_FRAMES):
            return
        if not edge or static or edge.static or edge.parent != parent or stamp < edge.stamps[-1] - _JUMP:
            edge = self._edges[child] = _Edge(parent, static)
            self.version += 1
        edge.heard = now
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

    def frames(self) -> list[str]:
        """Every frame's name but people's, those nearest a root first."""
        people = {name for name, edge in self._edges.items() if not edge.static and _PERSON.fullmatch(name)}
        chains = [chain for chain in map(self._ancestry, self._edges) if people.isdisjoint(chain)]
        depths = {name: depth for chain in chains for depth, name in enumerate(reversed(chain))}
        return sorted(depths, key=lambda name: (depths[name], name))

    def has_parent(self, frame: str) -> bool:
        return frame in self._edges

    def in_parent(self, frame: str) -> Pose | None:
        """The newest pose of a frame in its parent, if it has one."""
        edge = self._edges.get(frame)
        return self._at(frame, edge.stamps[-1]) if edge else None

    def in_root(self, frame: str) -> Pose:
        """The newest pose of a frame in the root of its tree."""
        pose = Pose.identity()
        for name in self._ancestry(frame)[:-1]:
            pose = self._at(name, self._edges[name].stamps[-1]) @ pose
        return pose

    def below(self, frame: str, metres: float) -> dict[str, Pose]:
        """The frames that hang from `frame` and stay within `metres` of it, with their newest poses in it."""
        found: dict[str, Pose] = {}
        parents = {frame: Pose.identity()}
        while parents:
            children = {
                name: parents[edge.parent] @ self._at(name, edge.stamps[-1])
                for name, edge in self._edges.items()
                if edge.parent in parents and name != frame
            }
            parents = {name: pose for name, pose in children.items() if math.hypot(*pose.translation) < metres}
            found |= parents
        return found

    def _forget_stale(self, now: float) -> None:
        self._swept = now
        for name, edge in list(self._edges.items()):
            if not edge.static and now - edge.heard > _STALE_SECONDS:
                del self._edges[name]
                self.version += 1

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
            message = f"The newest transform from {edge.parent} to {child} is {lag:.3f} s older than the image."
            raise NotYet(message, edge.stamps[-1])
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
