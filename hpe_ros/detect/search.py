"""The detector for one-stage networks: it decides where to look.

Each frame's mosaic holds an overview of the whole image, close-ups of known people and of candidates, and a stretch
of the rolling scan. A candidate is a sighting too weak or too cut off to report; it gets a close-up next frame.
Tiles are turned by the local up, and a few look sideways for people who lie.
"""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect import turning
from hpe_ros.detect.crops import CANDIDATE_SIZES, STILL_SIZES, STREAM_SIZES, add_crops, add_turned_crops
from hpe_ros.detect.merging import Sightings, best_of_each, in_image
from hpe_ros.detect.mosaic import Mosaic, MosaicNetwork
from hpe_ros.detect.packing import STILL_SIZE, Layout, Packer, mosaic_sizes
from hpe_ros.detect.scan import Scan, smallest_person
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections

_MOST_STILL_CROPS = 100  # bounds the time for a single image of a crowd
_EXPECTED_IOU = 0.4  # with a known person's box; from here on, a sighting is no candidate
_EXPECTED_CUT_IOU = 0.6  # from here on, a cut sighting is reported
_CUT_WITHIN = 0.6  # the share of a cut sighting in a known person's box that makes it a part of them
_CHECKED_IOU = 0.5  # with a place that has just had its close-up
_CANDIDATE_SIGMAS = (0.12, 0.04)  # across and down, as shares of the box's longer side
_MOST_CANDIDATES = 3  # a frame; each takes room from the scan
_CANDIDATE_SECONDS = 0.6  # a place that a close-up found empty is left alone this long


class Search:
    """A Detector that shows its network mosaics in place of the shrunk image."""

    def __init__(self, network: MosaicNetwork, profile: str, score_floor: float) -> None:
        self._network = network
        self._profile = profile
        self._score_floor = score_floor
        self._cold_sizes = mosaic_sizes(profile, network.fixed_size)
        self._start((640, 480))

    @property
    def description(self) -> str:
        return self._network.description

    def warm_up(self, width: int, height: int) -> None:
        """A runtime prepares once for each size of mosaic, and a GPU also for each size of image."""
        self._network.read(np.zeros((height, width, 3), np.uint8), [Mosaic(*size, []) for size in self._cold_sizes])
        self._cold_sizes = self._cold_sizes[-1:]

    def detect(self, image: np.ndarray, focus: Focus) -> Detections:
        size = image.shape[1], image.shape[0]
        if focus.elapsed is None or size != self._size:
            self._start(size)
            return self._full_search(image, focus)
        packer = Packer(self._layout)
        # In a crowd that doesn't fit, the near come first, and the others take turns.
        order = np.argsort(-boxes.sizes(focus.boxes).max(1) * (1 + 5 * np.minimum(focus.unseen_for, 0.5)))
        add_turned_crops(packer, size, focus.turned_boxes, focus.turns)
        known, candidates = focus.boxes[order], self._candidates
        add_crops(packer, self._layout, size, known, focus.sigmas[order], STREAM_SIZES, _turns(known, focus))
        add_crops(
            packer, self._layout, size, candidates, _sigmas(candidates), CANDIDATE_SIZES, _turns(candidates, focus)
        )
        _place(packer, self._sideways.due(focus, focus.elapsed))
        self._scan.add_share(packer, focus.elapsed, focus)
        sightings, hints = turning.sift(self._look(image, packer), focus)
        self._sideways.note(hints, sum(mosaic.width * mosaic.height for mosaic in packer.mosaics))
        sightings = best_of_each(sightings)

        found = sightings.detections
        cut = sightings.is_cut
        expected = boxes.overlaps(found.boxes, focus.boxes).max(1, initial=0)
        within = boxes.shared_areas(found.boxes, focus.boxes).max(1, initial=0) > _CUT_WITHIN * boxes.areas(found.boxes)
        explained = (expected > _EXPECTED_IOU) | (cut & within)
        unexplained = (cut | (found.scores < focus.min_score)) & ~explained
        self._update_candidates(sightings, unexplained, focus.elapsed, focus.min_score)
        return found[~cut | (expected > _EXPECTED_CUT_IOU)]

    @property
    def _still_size(self) -> tuple[int, int]:
        return self._network.fixed_size or STILL_SIZE

    def _start(self, size: tuple[int, int]) -> None:
        self._size = size
        self._layout = Layout.for_stream(*size, self._profile, self._network.fixed_size)
        self._scan = Scan(self._layout, size, smallest_person(self._profile, size[1]))
        self._sideways = turning.SidewaysLooks(size)
        self._candidates = np.zeros((0, 4))
        self._checked = np.zeros((0, 5))  # boxes, and the seconds left

    def _full_search(self, image: np.ndarray, focus: Focus) -> Detections:
        """Large overviews and the whole scan, and then a large close-up of everything that they noticed."""
        layout = Layout.for_still(self._still_size, self._size)
        packer = Packer(layout)
        _place(packer, turning.upright_overviews(focus, self._size, layout.overview_zoom))
        Scan(layout, self._size, smallest_person(self._profile, self._size[1])).add_all(packer, focus)
        _place(packer, turning.glances(focus, self._size))
        first, hints = turning.sift(self._look(image, packer), focus)
        first = best_of_each(first)

        layout = Layout.for_still(self._still_size, None)
        packer = Packer(layout)
        corners = _completed(first[np.flatnonzero(first.sizes < 0.8 * STILL_SIZES[-1])[:_MOST_STILL_CROPS]])
        add_crops(packer, layout, self._size, corners, 0.3 * _sigmas(corners), STILL_SIZES, _turns(corners, focus))
        for hint in hints:
            _place(packer, turning.close_ups(hint, focus, self._size))
        sightings = first
        if packer.mosaics:
            sightings, hints = turning.sift(Sightings.joined([first, self._look(image, packer)]), focus)
            sightings = best_of_each(sightings)
        self._sideways.note(hints, 0)
        return sightings.detections[~sightings.is_cut]

    def _look(self, image: np.ndarray, packer: Packer) -> Sightings:
        mosaics = packer.mosaics
        results = zip(mosaics, self._network.read(image, mosaics), strict=True)
        return Sightings.joined([in_image(mosaic, rows, self._size, self._score_floor) for mosaic, rows in results])

    def _update_candidates(
        self, sightings: Sightings, unexplained: np.ndarray, elapsed: float, min_score: float
    ) -> None:
        self._checked[:, 4] -= elapsed
        self._checked = self._checked[self._checked[:, 4] > 0]
        self._candidates = self._candidates[:0]
        if unexplained.any():
            order = np.argsort(-sightings.detections.scores)
            sightings = sightings[order[unexplained[order]]]
            candidates = _completed(sightings)
            unchecked = boxes.overlaps(candidates, self._checked).max(1, initial=0) < _CHECKED_IOU
            # Someone sure but cut off gets another look, since their last close-up may have been too tight.
            self._candidates = candidates[unchecked | (sightings.detections.scores >= min_score)][:_MOST_CANDIDATES]
            waits = np.full((len(self._candidates), 1), _CANDIDATE_SECONDS)
            self._checked = np.concatenate([self._checked, np.concatenate([self._candidates, waits], 1)])


def _place(packer: Packer, looks: list[turning.Look]) -> None:
    for look in looks:
        packer.place(*look)


def _turns(corners: np.ndarray, focus: Focus) -> np.ndarray:
    return focus.turns_at(boxes.centres(corners))


def _completed(sightings: Sightings) -> np.ndarray:
    """Boxes grown past the sides where they were cut, to a standing person's proportions at least."""
    corners = sightings.detections.boxes
    width, height = boxes.sizes(corners).T
    missing = np.stack([0.3 * height, np.maximum(3 * width - height, 0.3 * height)] * 2, 1)
    return corners + sightings.cut * missing * (-1, -1, 1, 1)


def _sigmas(corners: np.ndarray) -> np.ndarray:
    return boxes.sizes(corners).max(1, keepdims=True) * _CANDIDATE_SIGMAS
