"""`markers`: skeletons, bodies, labels, velocities, uncertainty, paths and pointing rays for RViz."""

import itertools

import numpy as np

from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import columns, cross, length, level_basis, quaternions
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_pose, fill_xyz
from hpe_ros.messages.outputs.marker_sheet import Colour, MarkerSheet
from hpe_ros.messages.outputs.output import Ports, Result
from hpe_ros.people import GESTURES, POSTURES

_WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
_BODY: Colour = (0.75, 0.8, 0.9, 0.25)
_MOTION: Colour = (0.3, 0.9, 0.4, 1.0)
_DOUBT: Colour = (1.0, 0.85, 0.2, 0.35)
_RAY: Colour = (1.0, 0.3, 0.9, 1.0)
_INFERRED_ALPHA = 0.3
_SIGMAS_95 = 2.45  # in two dimensions
_MOVING = 0.15  # m/s
_RAY_LENGTH = 3.0  # metres, where it misses the floor
_LIMB_BONES = sk.BONES[(sk.BONES[:, 1] - sk.BONES[:, 0] == 2) & (sk.BONES[:, 0] >= sk.LEFT_SHOULDER)]


class MarkerOutput:
    def __init__(self, ports: Ports) -> None:
        self._publisher = ports.publisher("visualization_msgs/MarkerArray", "markers")
        self._sheet = sheet = MarkerSheet(ports)
        # Two colours a side, inferred and seen. Markers share these objects.
        self._palette = [
            sheet.colour([*rgb, alpha])
            for rgb in (sk.SIDE_COLOURS_RGB / 255).tolist()
            for alpha in (_INFERRED_ALPHA, 1.0)
        ]

    def publish(self, result: Result, settings: OutputSettings) -> None:
        if not self._publisher.get_subscription_count():
            return
        if len(result.people):
            self._skeletons(result)
            self._bodies(result)
            self._labels(result)
            self._uncertainty(result)
            self._motion(result)
        self._publisher.publish(self._sheet.finish(result))

    def _skeletons(self, result: Result) -> None:
        people, sheet = result.people, self._sheet
        shades = (2 * sk.BONE_SIDES[:, None] + people.seen[:, sk.BONES]).reshape(len(people), -1).tolist()
        ends = sk.BONES.ravel().tolist()
        for number, joints, shade in zip(people.ids.tolist(), people.joints, shades, strict=True):
            marker, points = (
                sheet.add("skeleton", number, sheet.kinds.LINE_LIST, (0.03, 0.0, 0.0), _WHITE),
                sheet.points(joints),
            )
            marker.points, marker.colors = [points[end] for end in ends], [self._palette[index] for index in shade]

    def _bodies(self, result: Result) -> None:
        """RViz turns a line to face the viewer, so a thick one with a ball at each end looks like a capsule."""
        joints, sheet = result.people.joints, self._sheet
        hips, chest, head = (sk.midpoint(joints, pair) for pair in (sk.HIPS, sk.SHOULDERS, sk.EARS))
        spine = np.stack([hips + 0.1 * (chest - hips), chest - 0.2 * (chest - hips)], 1)
        parts = ((0.1, joints[:, _LIMB_BONES], joints[:, sk.LIMB_JOINTS]), (0.28, spine, spine), (0.21, None, head))
        for index, (width, lines, balls) in enumerate(parts):
            if lines is not None:
                sheet.add("body", 2 * index, sheet.kinds.LINE_LIST, (width, 0.0, 0.0), _BODY).points = sheet.points(
                    lines
                )
            sheet.add("body", 2 * index + 1, sheet.kinds.SPHERE_LIST, (width,) * 3, _BODY).points = sheet.points(balls)

    def _labels(self, result: Result) -> None:
        people, sheet, up = result.people, self._sheet, result.people.scene.up
        rise = (people.joints @ up).max(1) - people.positions @ up + 0.4
        for index, place in enumerate((people.positions + rise[:, None] * up).tolist()):
            state = "FALLEN" if people.fallen[index] else POSTURES[people.postures[index]]
            lines = [f"{people.ids[index]}:{state}", *itertools.compress(GESTURES, people.gestures[index].tolist())]
            marker = sheet.add("label", int(people.ids[index]), sheet.kinds.TEXT_VIEW_FACING, (0.0, 0.0, 0.16), _WHITE)
            # On lines of their own, since RViz draws spaces far too wide.
            marker.text = "\n".join(lines + ["unseen"] * bool(people.unseen_for[index]))
            fill_xyz(marker.pose.position, place)

    def _uncertainty(self, result: Result) -> None:
        people, sheet, up = result.people, self._sheet, result.people.scene.up
        level = level_basis(up)[:, :2]
        variances, axes = np.linalg.eigh(level.T @ people.covariances @ level)
        minor = axes[..., 0] @ level.T
        turns = quaternions(columns(minor, cross(up, minor), np.broadcast_to(up, minor.shape)))
        rows = np.concatenate([people.footprints, turns, 2 * _SIGMAS_95 * np.sqrt(abs(variances))], 1).tolist()
        for number, row in zip(people.ids.tolist(), rows, strict=True):
            fill_pose(
                sheet.add("uncertainty", number, sheet.kinds.CYLINDER, (*row[7:], 0.01), _DOUBT).pose, row[:3], row[3:7]
            )

    def _motion(self, result: Result) -> None:
        people, sheet, pointing = result.people, self._sheet, result.pointing
        moving = length(people.velocities) > _MOVING
        for index in np.flatnonzero(moving):
            arrow = sheet.add("velocity", int(people.ids[index]), sheet.kinds.ARROW, (0.03, 0.08, 0.0), _MOTION)
            arrow.points = sheet.points(people.positions[index] + np.outer((0, 0.5), people.velocities[index]))
        if moving.any():
            paths = np.concatenate([people.positions[:, None], people.paths], 1)
            paths = (paths + (people.footprints - people.positions)[:, None])[moving]
            marker = sheet.add("path", 0, sheet.kinds.LINE_LIST, (0.025, 0.0, 0.0), _MOTION)
            marker.points = sheet.points(np.stack([paths[:, :-1], paths[:, 1:]], 2))
        for index in np.flatnonzero(pointing.active):
            start = pointing.origins[index]
            end = (
                pointing.spots[index]
                if pointing.meets_floor[index]
                else start + _RAY_LENGTH * pointing.directions[index]
            )
            ray = sheet.add("pointing", int(people.ids[index]), sheet.kinds.ARROW, (0.015, 0.1, 0.15), _RAY)
            ray.points = sheet.points(np.stack([start, end]))
