"""The describe stage: posture, gestures, attention, falls and paths."""

import numpy as np

from hpe_ros.behaviour import falls, gestures, measures, path, posture
from hpe_ros.common.records import PerTrack
from hpe_ros.people import level_forward
from hpe_ros.stages import Behaviour, Bodies, Motion, Sight, Tracks

_SIGNAL_SECONDS = 0.5  # how long a hidden person's gesture stands
_UNSEEN_TURN_SECONDS = 1.0  # in which their turn dies away


class _State(measures.MeasureState, posture.PostureState, gestures.GestureState, falls.FallState, path.TurningState):
    """All that the describer knows of each person."""


class Describer:
    def __init__(self) -> None:
        self._state = PerTrack(_State)

    def describe(
        self, tracks: Tracks, bodies: Bodies, motion: Motion, sight: Sight, known_fallen: np.ndarray | None = None
    ) -> Behaviour:
        """`known_fallen` (T,) marks those whose fall was seen elsewhere, as by one camera of several."""
        state, up = self._state.aligned_with(tracks.ids), motion.scene.up
        if tracks.count:
            shown = state[: tracks.count]
            measured = measures.measure(shown, tracks, bodies, motion, sight)
            posture.update_posture(shown, tracks, measured)
            gestures.update_gestures(shown, tracks, measured, sight.elapsed)
            falls.update_falls(shown, tracks, measured, bodies, motion)
            path.update_turning(shown, bodies.rotations[: tracks.count], tracks.intervals, up)
        if tracks.count < len(state):
            falls.judge_vanished(state, tracks, bodies, motion)
        if known_fallen is not None:
            state.fall_confidence[known_fallen] = 1.0
            state.fallen |= known_fallen

        recent = (tracks.unseen_for < _SIGNAL_SECONDS)[:, None]
        signals, confidences = state.signals & recent, state.signal_confidences * recent
        turn_rates = state.turn_rate * np.exp(-tracks.unseen_for / _UNSEEN_TURN_SECONDS)
        paths = path.predict_paths(motion, level_forward(bodies.rotations, up), turn_rates)
        return Behaviour(
            postures=state.posture,
            posture_confidences=state.posture_confidence,
            gestures=signals[:, gestures.ARM_SIGNALS],
            gesture_confidences=confidences[:, gestures.ARM_SIGNALS],
            pointing_sides=state.pointing_evidence.argmax(1),
            attentive=signals[:, gestures.ATTENTION],
            attention_confidences=confidences[:, gestures.ATTENTION],
            fallen=state.fallen,
            fall_confidences=state.fall_confidence,
            is_down=state.is_down,
            turn_rates=turn_rates,
            paths=paths.points,
            path_sigmas=paths.sigmas,
            approach_times=paths.approach_times,
            approach_distances=paths.approach_distances,
        )
