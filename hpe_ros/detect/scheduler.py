"""The detector for one-stage networks. It spends a budget of network pixels on each frame, where they are most needed.

Everything that wants a look has a lateness, which is 1 when the look is just due: the overview, each known person,
each candidate, and the scan. Their needs set the size of the frame's mosaic, up to the budget, and the latest are
packed first. People who get no look are carried by optical flow.
"""

import math
from dataclasses import replace

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect import crops, turning
from hpe_ros.detect.afresh import search_afresh
from hpe_ros.detect.budget import Shapes, frame_budget
from hpe_ros.detect.candidates import Candidates
from hpe_ros.detect.carrying import PRESSING, Carried
from hpe_ros.detect.coverage import Coverage, smallest_person
from hpe_ros.detect.merging import best_of_each
from hpe_ros.detect.mosaic import Look, Mosaic, MosaicNetwork
from hpe_ros.detect.packing import Packer, whole_image
from hpe_ros.detect.reading import Reader
from hpe_ros.detect.watching import ALL_NEW, Watcher
from hpe_ros.detect.wishes import Wishes, wishes_for
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections

_OVERVIEW_WILL_DO = 1.2  # a close-up with less than this times its zoom adds nothing
_KNOWN_CUT_IOU = 0.6  # with a known person's box, from which a cut sighting is reported
_SCAN_SHARE = 0.6  # of a frame, that the scan may keep from other looks
_PACKED_SHARE = 0.85  # of a mosaic, that close-ups fill
_SMALLEST_LOOK = 3000  # mosaic pixels
_MOST_TRIED = 40  # close-ups in a frame
_FIRST_SECONDS = 0.1  # whose budget each of the two passes of a stream's first frame has
_MOST_STILL_MOSAICS = 80  # in each pass of a single image


class Scheduler:
    """A Detector that shows its network mosaics in place of the shrunk image."""

    def __init__(self, network: MosaicNetwork, shapes: Shapes, profile: str, score_floor: float) -> None:
        self._network = network
        self._shapes = shapes
        self._profile = profile
        self._score_floor = score_floor
        self._cold_sizes = shapes.stream_sizes
        self._start((640, 480))

    @property
    def description(self) -> str:
        return self._network.description

    def warm_up(self, width: int, height: int) -> None:
        """A runtime prepares once for each size of mosaic, and a GPU also for each size of image."""
        self._network.read(np.zeros((height, width, 3), np.uint8), [Mosaic(*size, []) for size in self._cold_sizes])
        self._cold_sizes = self._cold_sizes[:1]

    def detect(self, image: np.ndarray, focus: Focus) -> Detections:
        size = image.shape[1], image.shape[0]
        reader = Reader(self._network, image, self._score_floor, self._shapes.noticed_height)
        if focus.elapsed is None or size != self._size:
            self._start(size)
            people = self._search_afresh(reader, image, focus)
        else:
            people = self._search_on(reader, image, focus, focus.elapsed)
        if not self._network.is_fast:
            self._watcher.people = people
        return reader.findings(people.detections)

    def _search_on(self, reader: Reader, image: np.ndarray, focus: Focus, elapsed: float) -> Carried:
        if self._network.is_fast:  # it looks at everyone, so nobody is carried
            news, wants_overview = ALL_NEW, True
            focus = replace(focus, is_due=np.ones(len(focus.boxes), bool))
        else:
            news = self._watcher.update(image, focus, elapsed)
            wants_overview = self._watcher.wants_overview(news, elapsed)
        self._coverage.advance(elapsed, focus.horizon)
        self._coverage.note_change(*news)
        carried = self._watcher.people
        wishes = wishes_for(carried, self._candidates, focus, self._size, self._shapes.noticed_height)
        fixed = [self._overview] * wants_overview + wishes.turned_looks + self._sideways.due(focus, elapsed)
        packer, granted = self._plan(wishes, fixed, elapsed)
        self._coverage.fill(packer, focus)

        sightings, hints = turning.sift(reader.read(packer), focus)
        self._sideways.note(hints, sum(mosaic.width * mosaic.height for mosaic in packer.mosaics))
        sightings = best_of_each(sightings)
        known = np.concatenate([carried.box, focus.boxes])
        shown_candidates = granted[len(granted) - len(self._candidates.boxes) :]
        self._candidates.update(shown_candidates, sightings, known, focus.min_score, elapsed)
        looked_at = granted[: len(carried)]
        # A cut sighting is better than none, but worse than the carried joints.
        uncarried = np.delete(known, np.flatnonzero(carried.is_followed & ~looked_at), 0)
        is_expected = boxes.overlaps(sightings.detections.boxes, uncarried).max(1, initial=0) > _KNOWN_CUT_IOU
        sightings = sightings[~sightings.is_cut | is_expected]
        sizes = np.where(sightings.is_cut, 0, sightings.sizes)
        return carried.merged(Carried.just_seen(sightings.detections, sizes), looked_at)

    def _start(self, size: tuple[int, int]) -> None:
        self._size = size
        self._overview = self._shapes.overview(size)
        smallest = smallest_person(self._profile, size[1])
        self._coverage = Coverage(size, smallest, self._shapes.noticed_height, self._overview.zoom)
        self._watcher = Watcher()
        self._candidates = Candidates()
        self._sideways = turning.SidewaysLooks(size)

    def _search_afresh(self, reader: Reader, image: np.ndarray, focus: Focus) -> Carried:
        shapes, size, coverage = self._shapes, self._size, self._coverage
        if focus.is_still:
            mosaic_size, most_mosaics = shapes.largest, _MOST_STILL_MOSAICS
            smallest = smallest_person(self._profile, size[1])
            coverage = Coverage(size, smallest, shapes.noticed_height, whole_image(size, *mosaic_size).zoom)
        else:
            mosaic_size = shapes.stream_sizes[-1]
            budget = frame_budget(self._profile, size, coverage.pixels_a_second, _FIRST_SECONDS, self._network.is_fast)
            most_mosaics = math.ceil(budget / math.prod(mosaic_size))
        sightings, hints = search_afresh(reader.read, size, mosaic_size, most_mosaics, coverage, focus)
        self._sideways.note(hints, 0)
        self._watcher.update(image, focus, 0)
        return Carried.just_seen(sightings.detections, sightings.sizes)

    def _plan(self, wishes: Wishes, fixed: list[Look], elapsed: float) -> tuple[Packer, np.ndarray]:
        """Sizes the mosaics and packs them, leaving the scan its share. Returns which wishes were granted."""
        granted = np.zeros(len(wishes.looks), bool)
        queue: list[tuple[int, Look]] = []
        for index in np.argsort(-wishes.lateness, kind="stable").tolist():
            look = wishes.looks[index]
            if (
                look
                and not look.turns
                and self._overview in fixed
                and look.zoom < _OVERVIEW_WILL_DO * self._overview.zoom
            ):
                granted[index] = True
            elif look:
                queue.append((index, look))

        due = [look for index, look in queue if wishes.lateness[index] >= 1]
        close_ups = max(wishes.pixels_a_second * elapsed, sum(look.pixels for look in due))
        if self._network.is_fast:
            close_ups = sum(look.pixels for _, look in queue)
        scan = self._coverage.needed_pixels(elapsed)
        budget = frame_budget(self._profile, self._size, self._coverage.pixels_a_second, elapsed, self._network.is_fast)
        pixels = min(sum(look.pixels for look in fixed) + close_ups / _PACKED_SHARE + scan, budget)
        # The latest close-up is owed its room too, whatever the budget, if it is pressing or alone.
        owed = fixed + [look for index, look in queue[:1] if wishes.lateness[index] >= PRESSING or not fixed]
        least_width = sum(look.size[0] for look in owed)
        packer = Packer(self._shapes.mosaics_for(pixels, _PACKED_SHARE * least_width))

        for look in fixed:
            packer.place(look)
        _grant(packer, queue, wishes.lateness, min(scan, _SCAN_SHARE * packer.free_area), granted)
        return packer, granted


def _grant(
    packer: Packer, queue: list[tuple[int, Look]], lateness: np.ndarray, reserved: float, granted: np.ndarray
) -> None:
    """Packs the latest close-ups first. Only pressing ones may take the `reserved` pixels."""
    small, middle, large = crops.STREAM_SIZES
    for place, (index, look) in enumerate(queue[:_MOST_TRIED]):
        room = packer.free_area - (0 if lateness[index] >= PRESSING else reserved)
        if granted[index] or room < _SMALLEST_LOOK:
            continue
        shared, members = look, [index]
        for other_index, other in queue[place + 1 : _MOST_TRIED]:
            if not granted[other_index] and (both := crops.joined(shared, other, large)):
                shared = both
                members.append(other_index)
        options = [(shared, members)] if len(members) > 1 else []
        options.append((look, [index]))
        if lateness[index] >= 1 and small < max(look.size) <= middle + 1:  # a coarse look is better than a late one
            options.append((look._replace(zoom=look.zoom * small / middle), [index]))
        for option, indices in options:
            if option.pixels * _PACKED_SHARE <= room and packer.place(option):
                granted[indices] = True
                break
