"""Whether a track is a real person, and for how long it deserves to be reported unseen."""

import numpy as np

from hpe_ros.common.filters import LONGEST_INTERVAL
from hpe_ros.common.records import Column
from hpe_ros.track.table import TrackState

_CLEAR_SCORE = 0.7
_MOST_CLEAR_SECONDS = 3.0
_DOUBTFUL_SHARE = 0.75  # of min_score: a track whose usual score falls below that was no person
_LEAST_COAST_SECONDS = 0.3
_COAST_PER_CLEAR_SECOND = 1.5
_LEAP_SPEED = 1.0  # m/s upward; a prediction from a leap would leave someone hanging in the air


class ExistenceState(TrackState):
    usual_score = Column(float)
    clear_seconds = Column(float)  # for which the person has been seen clearly


def note_sighting(state: ExistenceState) -> None:
    seconds = np.minimum(state.time_since_seen, LONGEST_INTERVAL)
    gain = np.maximum(1 / (state.sightings + 1), seconds)
    gain /= 1 + state.clear_seconds  # someone long seen clearly is given longer
    state.usual_score += (state.score - state.usual_score) * gain
    state.clear_seconds = np.minimum(state.clear_seconds + seconds * (state.score > _CLEAR_SCORE), _MOST_CLEAR_SECONDS)


def note_motion(state: ExistenceState, upward_speeds: np.ndarray) -> None:
    state.clear_seconds *= upward_speeds < _LEAP_SPEED


def is_doubtful(state: ExistenceState, min_score: float) -> np.ndarray:
    return (state.usual_score < _DOUBTFUL_SHARE * min_score) & ~state.is_kept


def is_usually_seen(state: ExistenceState, min_score: float) -> np.ndarray:
    """Only then does it mean anything that someone is missed."""
    return state.usual_score >= min_score


def may_coast(state: ExistenceState, coast_time: float) -> np.ndarray:
    """Someone glimpsed for a moment, or never clearly, is not carried for long."""
    earned = _LEAST_COAST_SECONDS + _COAST_PER_CLEAR_SECOND * state.clear_seconds
    return state.confirmed & (state.time_since_seen <= np.minimum(coast_time, earned))
