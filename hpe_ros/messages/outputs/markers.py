"""`markers`: skeletons, bodies, labels, velocities, uncertainty, paths and pointing rays for RViz."""

import itertools

import numpy as np

from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import columns, cross, length, level_basis, quaternions
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_pose, fill_xyz
from hpe_ros.messages.outputs.marker_builder import Colour, MarkerArrayBuilder
from hpe_ros.messages.outputs.output import Ports, Result
from hpe_ros.people import GESTURES, POSTURES

_WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
_BODY: Colour = (0.75, 0.8, 0.9, 0.25)
_MOTION: Colour = (0.3, 0.9, 0.4, 1.0)
_UNCERTAINTY: Colour = (1.0, 0.85, 0.2, 0.35)
_RAY: Colour = (1.0, 0.3, 0.9, 1.0)
_INFERRED_ALPHA = 0.3
_SIGMAS_95 = 2.45  # in two dimensions
_MOVING = 0.15  # m/s
_RAY_LENGTH = 3.0  # metres, where it misses the floor
_LIMB_WIDTH, _TRUNK_WIDTH, _HEAD_WIDTH = 0.1, 0.28, 0.21  # metres
_LABEL_CLEARANCE = 0.4  # metres above the highest joint
_ARROW_SECONDS = 0.5  # of motion that a velocity arrow covers
_LIMB_BONES = sk.BONES[(sk.BONES[:, 1] - sk.BONES[:, 0] == 2) & (sk.BONES[:, 0] >= sk.LEFT_SHOULDER)]


class MarkerOutput:
    def __init__(self, ports: Ports) -> None:
        self._publisher = ports.publisher("visualization_msgs/MarkerArray", "markers")
        self._builder = builder = MarkerArrayBuilder(ports)
        # Two colours a side, inferred and seen. Markers share these objects.
        self._palette = [
            builder.colour([*rgb, alpha])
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
        self._publisher.publish(self._builder.finish(result))

    def _skeletons(self, result: Result) -> None:
        people = result.people
        builder = self._builder
        shades = (2 * sk.BONE_SIDES[:, None] + people.seen[:, sk.BONES]).reshape(len(people), -1).tolist()
        ends = sk.BONES.ravel().tolist()
        for number, joints, shade in zip(people.ids.tolist(), people.joints, shades, strict=True):
            marker = builder.add("skeleton", number, builder.kinds.LINE_LIST, (0.03, 0.0, 0.0), _WHITE)
            points = builder.points(joints)
            marker.points = [points[end] for end in ends]
            marker.colors = [self._palette[index] for index in shade]

    def _bodies(self, result: Result) -> None:
        """RViz turns a line to face the viewer, so a thick one with a ball at each end looks like a capsule."""
        joints = result.people.joints
        builder = self._builder
        hips, chest, head = (sk.midpoint(joints, pair) for pair in (sk.HIPS, sk.SHOULDERS, sk.EARS))
        spine = np.stack([hips + 0.1 * (chest - hips), chest - 0.2 * (chest - hips)], 1)
        parts = (
            (_LIMB_WIDTH, joints[:, _LIMB_BONES], joints[:, sk.LIMB_JOINTS]),
            (_TRUNK_WIDTH, spine, spine),
            (_HEAD_WIDTH, None, head),
        )
        for index, (width, lines, balls) in enumerate(parts):
            if lines is not None:
                marker = builder.add("body", 2 * index, builder.kinds.LINE_LIST, (width, 0.0, 0.0), _BODY)
                marker.points = builder.points(lines)
            marker = builder.add("body", 2 * index + 1, builder.kinds.SPHERE_LIST, (width,) * 3, _BODY)
            marker.points = builder.points(balls)

    def _labels(self, result: Result) -> None:
        people = result.people
        builder = self._builder
        up = people.scene.up
        rise = (people.joints @ up).max(1) - people.positions @ up + _LABEL_CLEARANCE
        for index, place in enumerate((people.positions + rise[:, None] * up).tolist()):
            state = "FALLEN" if people.fallen[index] else POSTURES[people.postures[index]]
            lines = [f"{people.ids[index]}:{state}", *itertools.compress(GESTURES, people.gestures[index].tolist())]
            marker = builder.add(
                "label", int(people.ids[index]), builder.kinds.TEXT_VIEW_FACING, (0.0, 0.0, 0.16), _WHITE
            )
            if people.unseen_for[index]:
                lines.append("unseen")
            # On lines of their own, since RViz draws spaces far too wide.
            marker.text = "\n".join(lines)
            fill_xyz(marker.pose.position, place)

    def _uncertainty(self, result: Result) -> None:
        people = result.people
        builder = self._builder
        up = people.scene.up
        level = level_basis(up)[:, :2]
        variances, axes = np.linalg.eigh(level.T @ people.covariances @ level)
        minor = axes[..., 0] @ level.T
        orientations = quaternions(columns(minor, cross(up, minor), np.broadcast_to(up, minor.shape))).tolist()
        diameters = (2 * _SIGMAS_95 * np.sqrt(abs(variances))).tolist()
        centres = people.footprints.tolist()
        for index, number in enumerate(people.ids.tolist()):
            ellipse = builder.add(
                "uncertainty", number, builder.kinds.CYLINDER, (*diameters[index], 0.01), _UNCERTAINTY
            )
            fill_pose(ellipse.pose, centres[index], orientations[index])

    def _motion(self, result: Result) -> None:
        people = result.people
        builder = self._builder
        pointing = result.pointing
        moving = length(people.velocities) > _MOVING
        for index in np.flatnonzero(moving):
            arrow = builder.add("velocity", int(people.ids[index]), builder.kinds.ARROW, (0.03, 0.08, 0.0), _MOTION)
            arrow.points = builder.points(
                people.positions[index] + np.outer((0, _ARROW_SECONDS), people.velocities[index])
            )
        if moving.any():
            paths = np.concatenate([people.positions[:, None], people.paths], 1)
            paths = (paths + (people.footprints - people.positions)[:, None])[moving]
            marker = builder.add("path", 0, builder.kinds.LINE_LIST, (0.025, 0.0, 0.0), _MOTION)
            marker.points = builder.points(np.stack([paths[:, :-1], paths[:, 1:]], 2))
        for index in np.flatnonzero(pointing.active):
            start = pointing.origins[index]
            end = (
                pointing.spots[index]
                if pointing.meets_floor[index]
                else start + _RAY_LENGTH * pointing.directions[index]
            )
            ray = builder.add("pointing", int(people.ids[index]), builder.kinds.ARROW, (0.015, 0.1, 0.15), _RAY)
            ray.points = builder.points(np.stack([start, end]))
