"""The detector for BlazePose: square tiles find people, and then a crop follows each of them.

It is scheduled as the one-stage networks are, but its budget is counted in runs, since its inputs have one size.
The landmark network draws a body on whatever its crop holds, so the finder is asked for a second opinion now and then.
"""

import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect.blazepose_networks import Networks, Square
from hpe_ros.detect.carrying import NEAR_PERIOD, PRESSING, Carried
from hpe_ros.detect.coverage import CHANGED_SECONDS, IDLE_SECONDS, share_due
from hpe_ros.detect.merging import greedy_nms, same_person
from hpe_ros.detect.watching import News, Watcher
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections
from hpe_ros.looks import Findings, Looks
from hpe_ros.settings import Settings

_NEWCOMER_SCORE = 0.72  # to start following someone; higher gives fewer false people, and fewer far ones
_SAME_OVERLAP = 0.3  # of the smaller box
_SAME_REGION = 0.35  # the distance between two regions' centres, in radii
_TILE_LEVELS = {"near": (1, 0.55), "far": (1, 0.55, 0.3)}  # as shares of the image's shorter side
_MOST_TILES_ACROSS = 12
_CHANGED_SHARE = 0.004  # of a tile, from which someone may have entered it
_MOST_PEOPLE = 12
# The budget. More finds a newcomer sooner and looks at a crowd more often, and is slower.
_TILES_A_SECOND, _CROPS_A_SECOND = 90, 90
_MOST_RUNS = 9  # of each network in a frame, however low the rate
_TRIALS_A_FRAME = 2  # of the finder's hits, each of which costs one or two crops
_EARLY = 0.5  # a lateness from which someone gets a crop, in a frame that has no other
_OPINION_SECONDS = 0.25  # between second opinions, which go to each person in turn
_CROP_SIZE, _OPINION_SIZE = 4.0, 2.0  # how well each network sees its person, as `Looks` counts sizes


class _Verdict(NamedTuple):
    """One network's score for one person."""

    box: np.ndarray
    score: float
    size: float
    turns: int


class BlazePose:
    """With `every_frame`, nobody is carried by optical flow."""

    def __init__(self, finder: Path, landmarks: Path, *, settings: Settings, every_frame: bool = False) -> None:
        self._networks = Networks(finder, landmarks, settings=settings)
        self.description = self._networks.description
        self._levels = _TILE_LEVELS[settings.profile]
        self._every_frame = every_frame
        self._size = (0, 0)

    def warm_up(self, width: int, height: int) -> None:
        self._networks.warm_up()

    def detect(self, image: np.ndarray, focus: Focus) -> Detections:
        size = image.shape[1], image.shape[0]
        if focus.elapsed is None or size != self._size:
            self._start(size, focus)
        elapsed = focus.elapsed or _MOST_RUNS / _TILES_A_SECOND
        news = self._watcher.update(image, focus, elapsed)
        people = self._look_again(image, self._watcher.people, focus, elapsed)
        tiles = self._tiles if focus.is_still else self._due_tiles(news, elapsed)
        if self._watcher.wants_overview(news, elapsed):
            tiles = [Square(0, 0, max(size)), *tiles]
        people = self._add_newcomers(image, people, tiles, math.inf if focus.elapsed is None else _TRIALS_A_FRAME)
        self._watcher.people = people[greedy_nms(same_person(people.detections, np.zeros(len(people), bool)))]
        return _findings(self._watcher.people, self._verdicts(image, self._watcher.people, elapsed))

    def _start(self, size: tuple[int, int], focus: Focus) -> None:
        self._size = size
        self._watcher = Watcher()
        self._opinion_age = 0.0
        self._tiles = [tile._replace(turns=int(focus.turns_at(tile.centre))) for tile in _tiles(*size, self._levels)]
        self._corners = np.array([(t.left, t.top, t.left + t.side, t.top + t.side) for t in self._tiles])
        self._deadlines = np.full(len(self._tiles), CHANGED_SECONDS)  # seconds from now

    def _look_again(self, image: np.ndarray, people: Carried, focus: Focus, elapsed: float) -> Carried:
        """Crops for those who are latest. Anyone whom theirs doesn't show is dropped."""
        lateness = people.lateness(NEAR_PERIOD, focus, elapsed)
        steady = math.ceil(len(people) * min(elapsed / NEAR_PERIOD, 1))
        count = min(max(steady, int((lateness >= PRESSING).sum())), _runs(_CROPS_A_SECOND, elapsed))
        due = np.argsort(-lateness)
        if not self._every_frame:
            due = due[:count][lateness[due[:count]] > _EARLY]
        kept = people.is_followed.copy()
        for row in due.tolist():
            found = self._networks.follow(image, people.region[row])
            kept[row] = found is not None
            if found:
                unchecked_for = np.inf if focus.urgent[people.track[row]] else people.unchecked_for[row]
                people[row : row + 1] = _just_seen(*found)
                people.unchecked_for[row] = unchecked_for
        return people[kept]

    def _verdicts(self, image: np.ndarray, people: Carried, elapsed: float) -> list[_Verdict]:
        """This frame's crops, and second opinions: on everyone new, and now and then on whoever has waited longest."""
        people.unchecked_for += elapsed
        asked = np.isinf(people.unchecked_for)
        self._opinion_age += elapsed
        if len(people) and self._opinion_age > _OPINION_SECONDS:
            self._opinion_age = 0.0
            asked[people.unchecked_for.argmax()] = True
        people.unchecked_for[asked] = 0
        verdicts = []
        for row, region in enumerate(people.region):
            square = Square.around(region)
            if people.age[row] == 0:
                verdicts.append(_Verdict(people.box[row], people.score[row], _CROP_SIZE, square.turns))
            if asked[row]:
                scores = [score for score, other in self._networks.find(image, square) if _alike(region, other)]
                verdicts.append(_Verdict(people.box[row], max(scores, default=0), _OPINION_SIZE, square.turns))
        return verdicts

    def _due_tiles(self, news: News, elapsed: float) -> list[Square]:
        """Earliest deadline first."""
        assert news.changed is not None
        scale = news.changed.shape[1] / self._size[0]
        corners = (self._corners * scale).astype(int).clip(0, news.changed.shape[::-1] * 2)
        left, top, right, bottom = corners.T
        sums = cv2.integral(news.changed) / 255
        changed = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        self._deadlines -= elapsed
        is_new = changed > _CHANGED_SHARE * boxes.areas(corners)
        np.minimum(self._deadlines, CHANGED_SECONDS, out=self._deadlines, where=is_new)
        count = min(max(round(share_due(self._deadlines, elapsed)), 1), _runs(_TILES_A_SECOND, elapsed))
        due = np.argsort(self._deadlines, kind="stable")[:count]
        self._deadlines[due] = IDLE_SECONDS
        return [self._tiles[index] for index in due.tolist()]

    def _add_newcomers(self, image: np.ndarray, people: Carried, tiles: list[Square], trials: float) -> Carried:
        hits = [hit for tile in tiles for hit in self._networks.find(image, tile)]
        tried = list(people.region)
        for _, region in sorted(hits, key=lambda hit: -hit[0]):
            if trials < 1 or len(people) >= _MOST_PEOPLE:
                break
            if any(_alike(region, other) for other in tried):
                continue
            tried.append(region)
            trials -= 1
            newcomer = self._confirm(image, region)
            # BlazePose can't pick up someone who overlaps another: what it finds there is the same person, askew.
            if newcomer and not boxes.overlap_by(newcomer.box, people.box, _SAME_OVERLAP).any():
                people = Carried(np.concatenate([people.array, newcomer.array]))
        return people

    def _confirm(self, image: np.ndarray, region: np.ndarray) -> Carried | None:
        """The finder's region is rough, so the first landmarks only serve to place a better crop."""
        rough = self._networks.follow(image, region)
        if not (rough and _alike(region, rough[1])):
            return None
        found = self._networks.follow(image, rough[1])
        if found and _alike(rough[1], found[1]) and found[0].scores[0] > _NEWCOMER_SCORE:
            return _just_seen(*found)
        return None


def _just_seen(found: Detections, region: np.ndarray) -> Carried:
    person = Carried.just_seen(found, np.zeros(1))
    person.region, person.unchecked_for = region, np.inf
    return person


def _findings(people: Carried, verdicts: list[_Verdict]) -> Findings:
    corners = np.reshape([verdict.box for verdict in verdicts], (-1, 4))
    looks = Looks(
        areas=corners,
        zooms=np.array([verdict.size for verdict in verdicts]) / boxes.sizes(corners).max(1),
        turns=np.array([verdict.turns for verdict in verdicts], int),
        is_overview=np.zeros(len(verdicts), bool),
        boxes=corners,
        scores=np.array([verdict.score for verdict in verdicts]),
        found_in=np.arange(len(verdicts)),
    )
    return Findings(people.box, people.score, people.keypoints, looks=looks)


def _runs(rate: float, elapsed: float) -> int:
    return min(max(round(rate * elapsed), 1), _MOST_RUNS)


def _tiles(width: int, height: int, levels: tuple[float, ...]) -> list[Square]:
    """Squares that overlap by a third."""
    tiles = []
    for share in levels:
        side = max(share * min(width, height), max(width, height) / _MOST_TILES_ACROSS)
        lefts, tops = (
            np.linspace(0, end - side, max(math.ceil(1.5 * (end - side) / side), 0) + 1) for end in (width, height)
        )
        tiles += [Square(left, top, side) for top in tops for left in lefts]
    return tiles


def _alike(a: np.ndarray, b: np.ndarray) -> bool:
    return math.dist(a.mean(0), b.mean(0)) < _SAME_REGION * max(math.dist(*a), math.dist(*b))
