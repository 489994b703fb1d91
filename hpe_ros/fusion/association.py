"""Links each camera's ids to the fused tracks.

Only what a camera has newly seen is matched. A report that was matched before, and someone whom a camera keeps
without seeing them, stay with the track that their id is linked to.
"""

import numpy as np

from hpe_ros.common.limits import MOST_CAMERAS
from hpe_ros.common.records import Column
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.fusion.combining import SizeState
from hpe_ros.fusion.feeds import View
from hpe_ros.fusion.matching import Candidates
from hpe_ros.fusion.occlusion import explaining
from hpe_ros.fusion.pace import IN_STEP
from hpe_ros.fusion.trail import Trail, TrailState
from hpe_ros.track import motion
from hpe_ros.track.motion import POSITION
from hpe_ros.track.table import TrackState, TrackTable

_MOST_PEOPLE = 150
_NO_ID = -1
# m^2 for someone who is down, since they may get up unseen. More takes a passer-by for them.
_GETTING_UP = np.diag([0.15, 0.15, 0.4]) ** 2


class LinkState(TrackState, SizeState, TrailState):
    camera_ids = Column(np.int64, MOST_CAMERAS)  # this person's last id in each camera
    seen_by = Column(bool, MOST_CAMERAS)  # in the last step
    pose = Column(float, JOINT_COUNT, 3)  # from the last fit


class Association:
    """Arrays of members have, for each track and camera, the row of its sighting, or -1."""

    def __init__(self, table: TrackTable, camera_count: int) -> None:
        self.trail = Trail()
        self._table = table
        self._camera_count = camera_count
        # Each camera's ids whose predictions are known to be wrong. One counts again once that camera sees it.
        self._dismissed: list[set[int]] = [set() for _ in range(camera_count)]

    def associate(self, views: dict[int, View]) -> int:
        """Brings the tracks that have news to the top of the table, and starts new ones. Returns how many those are."""
        table = self._table
        candidates = self._match(views)
        doubles = candidates.merge_doubles(table.rows.id)
        old = len(table.rows)
        unwanted = doubles | self._contradicted(candidates, views)
        table.drop(unwanted[:old])

        members = candidates.members[~unwanted]
        known, new = members[: len(table.rows)], members[len(table.rows) :]
        has_news = np.zeros(len(known), bool)
        for camera, view in views.items():
            if view.is_new:
                has_news |= (known[:, camera] >= 0) & view.report.measured[known[:, camera]]
        self._link(table.rows, known, views)
        matched = np.flatnonzero(has_news)
        new = new[: max(_MOST_PEOPLE - len(matched), 0)]
        started = table.admit(matched, len(new))[len(matched) :]
        if len(new):
            started.camera_ids = _NO_ID
            self._link(started, new, views)
        return len(matched) + len(new)

    def members(self, views: dict[int, View]) -> np.ndarray:
        """(T, cameras), by the links."""
        rows = self._table.rows
        members = np.full((len(rows), self._camera_count), -1)
        for camera, view in views.items():
            tracks, sightings = np.nonzero(rows.camera_ids[:, camera, None] == view.report.sightings.ids)
            members[tracks, camera] = sightings
        return members

    def dismiss(self, track: int, camera: int) -> None:
        """Stops believing what a camera predicts for a track."""
        links = self._table.rows.camera_ids
        self._dismissed[camera].add(int(links[track, camera]))
        links[track, camera] = _NO_ID

    def _match(self, views: dict[int, View]) -> Candidates:
        rows, stamp = self._table.rows, self._table.stamp
        means, covariances = motion.estimate(rows)
        positions = means[:, POSITION]
        candidates = Candidates(
            positions.copy(),
            covariances[:, POSITION, POSITION] + _GETTING_UP * (rows.fallen & ~rows.seen_by.any(1))[:, None, None],
            rows.pose,
            rows.time_since_seen,
            self._camera_count,
        )
        seen_by = rows.seen_by[:, : self._camera_count]
        watchers = seen_by.sum(1)
        for camera, view in views.items():
            report = view.report
            ids, measured = report.sightings.ids, report.measured
            linked = rows.camera_ids[:, camera, None] == ids
            if not view.is_new:
                tracks, sightings = np.nonzero(linked & measured)
                candidates.members[tracks, camera] = sightings
                continue
            self._dismissed[camera] &= set(ids.tolist())
            believed = np.array([number not in self._dismissed[camera] for number in ids.tolist()])
            wanted = np.flatnonzero(measured | (believed & ~linked.any(0)))
            # A camera that keeps someone says that its other people are not them. Another camera's sight overrules it,
            # but not for someone fallen, who has helpers close by.
            kept = linked & ~measured
            taken = (kept & report.sightings.fallen).any(1) | (kept.any(1) & (watchers == seen_by[:, camera]))
            age = stamp - report.stamp
            moved = self.trail.moved_since(rows, report.stamp, stamp, positions) if age > IN_STEP else None
            candidates.match(camera, report.sightings, wanted, age, linked[:, wanted], taken, moved)
        return candidates

    def _contradicted(self, candidates: Candidates, views: dict[int, View]) -> np.ndarray:
        """Which candidates are new, and have only sightings that known people explain."""
        rows, members = self._table.rows, candidates.members
        contradicted = np.zeros(len(members), bool)
        if len(members) == len(rows):
            return contradicted
        sighted = members[: len(rows)] >= 0
        bodies = candidates.positions[: len(rows), None] + rows.pose * rows.scale[:, None, None]

        def hosts(camera: int, row: int) -> np.ndarray:
            by_others = sighted.sum(1) > sighted[:, camera]
            return by_others & explaining(views[camera].report, row, bodies, sighted[:, camera])

        for new in range(len(rows), len(members)):
            found = {(camera, row): hosts(camera, row) for camera, row in enumerate(members[new].tolist()) if row >= 0}
            contradicted[new] = all(tracks.any() for tracks in found.values())
            if contradicted[new]:
                for (camera, row), tracks in found.items():
                    number, links = int(views[camera].report.sightings.ids[row]), rows.camera_ids[:, camera]
                    self._dismissed[camera].add(number)
                    links[(links == number) & ~tracks] = _NO_ID  # one to the body itself stays, and brings a fall
        return contradicted

    def _link(self, tracks: LinkState, members: np.ndarray, views: dict[int, View]) -> None:
        """An id belongs to one track. One that loses its track to another id was a double of that."""
        for camera, view in views.items():
            matched = np.flatnonzero(members[:, camera] >= 0)
            ids, before = view.report.sightings.ids[members[matched, camera]], tracks.camera_ids[matched, camera]
            if (ids != before).any():
                links = self._table.rows.camera_ids[:, camera]
                links[(links[:, None] == ids).any(1)] = _NO_ID
                tracks.camera_ids[matched, camera] = ids
                self._dismissed[camera] |= set(before.tolist())
                self._dismissed[camera] -= set(ids.tolist())
