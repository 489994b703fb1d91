"""Which id belongs on which track.

A track follows a body from frame to frame, and an id stands for a person. They part when a track slips onto someone
else, or ends while its person is out of sight. So new and doubtful tracks are matched, by appearance and by where
people could have got to, with every id of the last `REMEMBERED_SECONDS`. An id moves only when its match is sure.
The track's motion and the other stages' state stay with the body.
"""

from typing import Any

import numpy as np

from hpe_ros.common.filters import hungarian
from hpe_ros.common.records import Column
from hpe_ros.frame import Frame
from hpe_ros.track import appearance, motion, whereabouts
from hpe_ros.track.appearance import Appearance, AppearanceState, UsualAppearance
from hpe_ros.track.existence import ExistenceState
from hpe_ros.track.fallen import FallenState
from hpe_ros.track.likeness import Likeness
from hpe_ros.track.rivals import rival_odds
from hpe_ros.track.table import TrackTable

REMEMBERED_SECONDS = 30.0
_MOST_REMEMBERED = 64
_REVIEW_SECONDS = 0.13  # between reviews, unless someone is new
_REFIT_SECONDS = 1.0
_LEAST_SECONDS = 0.25  # that someone must have been seen for, to be known again
_NEWCOMER_SECONDS = 2.0  # of sightings, during which a new track may still turn out to be someone known
_TOGETHER_SECONDS = 0.5  # two who were seen at once for longer are two people
_SURE = 0.08  # the doubt below which an id moves; higher gives more people their id again, and more of them another's
_SURELY_WRONG = 0.95  # the doubt from which a track gives up its id
_SLIGHT = 0.003  # a doubt that needs no review
_TRUSTED = 0.2  # the doubt below which a sighting's appearance counts as the person's own,
_CERTAIN = 0.05  # and its place
_MOVED_DOUBT = 0.3  # before appearance, of an id that has just moved
_JUMP_DOUBT = 0.15  # and of one whose track has jumped
_CONFIRMING_SECONDS = 0.7  # of sightings that count as one independent look
_FADING_SECONDS = 60.0  # of a doubt that nothing settles
_GLIMPSE_SECONDS = 0.03  # a sighting this short counts half
_DOUBTFUL_WEIGHT = 0.02  # of a sighting that may be someone else's, so that new light is learnt in the end
_LOOK_ALIKE_ODDS = 0.1  # that a stranger is dressed like a certain known person
_ALL_IN_BLACK = 2.5  # log odds that count for nothing, since so many people are
_USUAL_CROWD = 12  # known people; where there are fewer, strangers are rarer too
_RIVAL_SHARE = 0.05  # of the odds by place, from which someone may be here
_LEAST_LEAD = 1.0  # log odds; look-alikes differ by as much by chance
_LEAST_ODDS = 1e-3  # by place, for appearance to be compared
_COLUMNS = ("id", "name", "usual_features", "usual_seconds", "sure_at", "sure_place")  # that move with an id


class Identity(UsualAppearance):
    """All that goes with an id."""

    id = Column(np.int64)
    name = Column("U5")
    sure_at = Column(float)  # the stamp at which they were last surely seen,
    sure_place = Column(float, 3)  # and roughly where
    is_awaited = Column(bool)  # they were lost because the camera looked away, and not because they left


class IdentityState(ExistenceState, FallenState, AppearanceState):
    sure_at = Column(float)
    sure_place = Column(float, 3)
    slip = Column(float)  # `identity_doubt` before the recent appearance is weighed
    resized = Column(float)  # 1 when its size in the image has just leapt, and then fading
    is_settled = Column(bool)  # no longer a newcomer


class Identities:
    """The ids of one table's tracks, and of those that have ended."""

    def __init__(self, table: TrackTable[Any]) -> None:
        self.likeness = Likeness()
        self._table = table
        table.on_end = self._remember
        self._absent = Identity.zeros(0)
        self._frame: Frame | None = None  # None at a cut
        self._reviewed_at = self._refitted_at = -np.inf

    def begin(self, frame: Frame, is_cut: bool) -> None:
        """Call it before the table advances."""
        self._frame = None if is_cut else frame

    def turn(self, centre: np.ndarray, rotation: np.ndarray) -> None:
        """Turns everyone's place about a point."""
        for known in (self._table.rows, self._absent):
            known.sure_place = (known.sure_place - centre) @ rotation.T + centre

    def update(self, count: int, looks: Appearance, slips: np.ndarray, frame: Frame) -> None:
        """The first `count` tracks are seen, each with the probability that this sighting is someone else's."""
        shown = self._table.rows[:count]
        shown.slip = np.maximum(shown.slip, slips)
        shown.identity_doubt = np.maximum(shown.identity_doubt, slips)
        shown.recent_seconds *= np.maximum(1 - slips / _TRUSTED, 0)[:, None]
        trust = np.where(shown.is_settled, np.maximum(1 - shown.identity_doubt / _TRUSTED, _DOUBTFUL_WEIGHT), 1)
        appearance.remember(shown, looks, shown.time_since_seen, trust)
        elapsed = frame.stamp - self._reviewed_at
        if elapsed >= _REVIEW_SECONDS or (shown.sightings == 0).any():
            self._reviewed_at = frame.stamp
            self._review(count, frame, min(elapsed, 2 * _REVIEW_SECONDS))

    def _remember(self, ended: IdentityState) -> None:
        wanted = (ended.usual_seconds.max(1) > _LEAST_SECONDS) & ended.is_real & ~ended.is_kept
        ended, frame = ended[wanted], self._frame
        known = _identities(ended)
        known.is_awaited = True
        if frame and len(ended):
            known.is_awaited = ~whereabouts.are_watched(ended.sure_place, frame)
        self._absent = Identity(np.concatenate([self._absent.array, known.array])[-_MOST_REMEMBERED:])

    def _review(self, count: int, frame: Frame, elapsed: float) -> None:
        shown = self._table.rows[:count]
        self._absent = self._absent[frame.stamp - self._absent.sure_at <= REMEMBERED_SECONDS]
        places = whereabouts.rough_places(shown.box, shown.keypoints, frame)
        shown.slip *= np.exp(-elapsed / _FADING_SECONDS)
        asked = (~shown.is_settled | (shown.slip > _SLIGHT)) & shown.recent.shown.any(1)
        asked &= ~(shown.is_kept | shown.is_down | shown.is_dismissed)
        shown.identity_doubt = np.where(asked, shown.identity_doubt, shown.slip)
        if asked.any():
            self._match(np.flatnonzero(asked), count, places, frame, elapsed)

        shown = self._table.rows[:count]
        shown.is_settled |= shown.usual_seconds.max(1) > _NEWCOMER_SECONDS
        is_sure = (shown.identity_doubt < _TRUSTED) | ~shown.is_settled
        is_placed = (shown.identity_doubt < _CERTAIN) | ~shown.is_settled
        shown.sure_at[is_placed], shown.sure_place[is_placed] = frame.stamp, places[is_placed]
        teachers = is_sure & shown.is_settled & shown.is_real
        self.likeness.add_variation(shown.recent.of(teachers), shown.usual.of(teachers), elapsed)
        if frame.stamp - self._refitted_at >= _REFIT_SECONDS:
            self._refitted_at = frame.stamp
            self.likeness.refit(self._everyone().usual)

    def _everyone(self) -> Identity:
        return Identity(np.concatenate([_identities(self._table.rows).array, self._absent.array]))

    def _match(self, asked: np.ndarray, count: int, places: np.ndarray, frame: Frame, elapsed: float) -> None:
        """Weighs the `asked` tracks against their own ids, each other's, and those of everyone who is not seen."""
        rows, known = self._table.rows, self._everyone()
        tracks, own = rows[asked], np.arange(len(asked))
        # The share of each id that is to be had.
        free = np.ones(len(known))
        free[:count] = 0
        free[asked] = tracks.slip * tracks.is_settled
        free[: len(rows)] *= rows.is_real & ~(rows.is_kept | rows.is_down)
        free *= known.usual_seconds.max(1) > _LEAST_SECONDS
        camera, seconds = frame.viewpoint.translation, frame.stamp - known.sure_at
        odds = whereabouts.odds_by_place(places[asked] - camera, known.sure_place - camera, seconds, known.is_awaited)
        odds *= (free > 0) * np.sqrt(_USUAL_CROWD / len(known))
        since = np.where(tracks.is_settled, tracks.sure_at, tracks.first_seen)
        odds[:, count:] *= known.sure_at[count:] < since[:, None] + _TOGETHER_SECONDS
        odds[own, asked] = 0
        slip = tracks.slip.clip(1e-6, 1 - 1e-6)
        odds[own, asked] = (1 - slip) / slip * (1 + odds @ free) * tracks.is_settled

        pairs = np.nonzero(odds > _LEAST_ODDS)
        seconds = tracks.recent_seconds.max(1)
        evidence = np.zeros_like(odds)
        evidence[pairs] = self.likeness.log_odds(tracks.recent.of(pairs[0]), known.usual.of(pairs[1]))
        evidence *= (seconds / (seconds + _GLIMPSE_SECONDS))[:, None]
        gains = np.log(odds + 1e-20) + evidence

        settled = np.flatnonzero(tracks.is_settled)
        doubts = tracks.slip.copy()
        doubts[settled] = _doubts(gains, settled, asked[settled])
        # Only a lead over everyone else who may be here settles a doubt for good. A lack of it may be the light.
        others = odds * np.minimum(free / slip[:, None], 1)
        others[own, asked] = 0
        is_rival = others > _RIVAL_SHARE * (1 + others.sum(1, keepdims=True))
        lead = np.maximum(evidence[own, asked] - (evidence * is_rival).max(1), 0) * tracks.is_settled
        rows.identity_doubt[asked] = np.maximum(doubts, slip * np.exp(-lead))
        rows.slip[asked] *= np.exp(-np.maximum(lead - _LEAST_LEAD, 0) * elapsed / _CONFIRMING_SECONDS)

        takers, taken = hungarian(-gains, 0)
        moves = (taken != asked[takers]) & (_doubts(gains, takers, taken) < _SURE)
        if moves.any():
            # Looking like someone says less where others, who can't be this one, look the same.
            movers = takers[moves]
            commonness = self._commonness(tracks[movers], known, odds[movers] <= _LEAST_ODDS, asked[movers])
            gains[movers] -= commonness[:, None]
            moves &= _doubts(gains, takers, taken) < _SURE
        strangers = tracks.is_settled & (doubts > _SURELY_WRONG) & ~np.isin(own, takers)
        if moves.any() or strangers.any():
            self._move(known, asked[takers[moves]], taken[moves], asked[strangers], count)
            rows = self._table.rows
            rows.identity_doubt[asked[takers[moves]]] = _doubts(gains, takers, taken)[moves]

    def _commonness(self, tracks: IdentityState, known: Identity, others: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The log of how much likelier a stranger is to look like each track, given the `others` (tracks, known)."""
        others[np.arange(len(own)), own] = False
        rows, columns = np.nonzero(others & (known.usual_seconds.max(1) > _LEAST_SECONDS))
        odds = np.exp(self.likeness.log_odds(tracks.recent.of(rows), known.usual.of(columns)))
        alike = _LOOK_ALIKE_ODDS * np.bincount(rows, np.maximum(odds - 1, 0), len(tracks))
        return np.asarray(np.log1p(alike + np.expm1(_ALL_IN_BLACK * appearance.darkness(tracks.recent))))

    def _move(self, known: Identity, takers: np.ndarray, taken: np.ndarray, strangers: np.ndarray, count: int) -> None:
        """Gives `takers` the ids `taken` of `known`. `strangers`, and tracks that lose their ids, get new ones."""
        table, rows = self._table, self._table.rows
        renewed = np.setdiff1d(np.union1d(strangers, taken[taken < count]), takers)
        given_up = np.setdiff1d(np.union1d(takers, renewed), taken)
        absent = np.concatenate([np.arange(len(rows), len(known)), given_up[rows.is_settled[given_up]]])
        self._absent = known[absent[~np.isin(absent, taken)][-_MOST_REMEMBERED:]]

        table.names.give_back(rows.name[given_up].tolist())
        for taker, source in zip(takers.tolist(), taken.tolist(), strict=True):
            for column in _COLUMNS:
                rows.array[column][taker] = known.array[column][source]
            if source >= len(rows):
                rows.name[taker] = table.names.take(str(known.name[source]))
        rows.slip[takers], rows.is_settled[takers] = _MOVED_DOUBT, True
        for row in renewed.tolist():
            track = rows[row : row + 1]
            table.give_new_ids(track)
            track.usual_features, track.usual_seconds = track.recent_features, track.recent_seconds
            track.first_seen, track.slip, track.identity_doubt, track.is_settled = table.stamp, 0, 0, False
        # An unseen track whose person has turned up elsewhere ends, and has no id or name left to give back.
        table.rows = rows[~np.isin(np.arange(len(rows)), taken[taken >= count])]


def part_from_motion(shown: IdentityState, positions: np.ndarray, noise: np.ndarray, drift_axes: np.ndarray) -> None:
    """Keeps a slip onto someone else from showing as motion. The arguments are those of `motion.update`."""
    slips = np.maximum(shown.slip * (shown.slip > _SLIGHT), shown.resized) * ~(shown.tumbled | shown.is_down)
    if slips.any():
        jumps = motion.allow_jumps(shown, positions, noise, drift_axes, slips)
        shown.slip = np.maximum(shown.slip, _JUMP_DOUBT * jumps)


def _identities(tracks: IdentityState) -> Identity:
    known = Identity.zeros(len(tracks))
    for column in _COLUMNS:
        known.array[column] = tracks.array[column]
    return known


def _doubts(gains: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For each pair, the probability that the track is another person or a stranger, or that another is this one."""
    own = gains[rows, columns]
    left_out = np.ones(len(gains), bool)
    left_out[rows] = False
    odds = rival_odds(gains, rows, columns) + np.exp(-own) * (1 + np.exp(gains[left_out][:, columns]).sum(0))
    return np.asarray(odds / (1 + odds))
