"""Joins what the stages found into `People`."""

import numpy as np

from hpe_ros.common.skeleton import STANDARD_HEIGHT
from hpe_ros.people import People
from hpe_ros.stages import Behaviour, Bodies, Motion, Tracks
from hpe_ros.track.table import TrackState

_UNSEEN_JOINT_ERROR = 0.2  # metres that a joint's error grows by, over the first second out of sight


def as_people(rows: TrackState, tracks: Tracks, motion: Motion, bodies: Bodies, behaviour: Behaviour) -> People:
    """All T tracks, partly as views of the stages' state. Indexing the result gives a copy to hand out."""
    scales, unseen_for = motion.sizes.scales, tracks.unseen_for
    return People(
        scene=motion.scene,
        ids=rows.id,
        names=rows.name,
        scores=rows.score,
        boxes=rows.box,
        keypoints=rows.keypoints,
        joints=bodies.joints * scales[:, None, None] + motion.positions[:, None],
        joint_errors=bodies.joint_errors * scales[:, None] + _UNSEEN_JOINT_ERROR * np.minimum(unseen_for, 1)[:, None],
        seen=rows.seen & (unseen_for == 0)[:, None],
        rotations=bodies.rotations,
        angles=bodies.angles,
        positions=motion.positions,
        covariances=motion.covariances,
        velocities=motion.velocities,
        velocity_covariances=motion.velocity_covariances,
        heights=scales * STANDARD_HEIGHT,
        height_sigmas=scales * motion.sizes.sigmas * STANDARD_HEIGHT,
        range_sources=motion.sizes.range_sources,
        viewpoints=motion.viewpoints,
        unseen_for=unseen_for,
        tracked_for=motion.scene.stamp - rows.first_seen,
        identity_confidences=1 - rows.identity_doubt,
        turn_rates=behaviour.turn_rates,
        postures=behaviour.postures,
        posture_confidences=behaviour.posture_confidences,
        gestures=behaviour.gestures,
        gesture_confidences=behaviour.gesture_confidences,
        pointing_sides=behaviour.pointing_sides,
        attentive=behaviour.attentive,
        attention_confidences=behaviour.attention_confidences,
        fallen=behaviour.fallen,
        fall_confidences=behaviour.fall_confidences,
        paths=behaviour.paths,
        path_sigmas=behaviour.path_sigmas,
        approach_times=behaviour.approach_times,
        approach_distances=behaviour.approach_distances,
    )
