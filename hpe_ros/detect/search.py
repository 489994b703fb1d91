"""The detector for one-stage networks: it decides where to look.

Each frame's page holds an overview of the whole image, close-ups of known people and of hints, and a stretch
of the rolling scan. A hint is a sighting too weak or too cut off to report; it gets a close-up next frame.
"""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect.crops import HINT_SIZES, STILL_SIZES, STREAM_SIZES, add_crops, add_turned_crops
from hpe_ros.detect.layout import STILL_SIZE, Layout, Packer, page_sizes
from hpe_ros.detect.merging import Sightings, best_of_each, from_page
from hpe_ros.detect.mosaic import Page, PageNetwork
from hpe_ros.detect.scan import Scan, smallest_person
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections

_MOST_STILL_CROPS = 100
_MOST_HINTS = 3
_HINT_SECONDS = 0.6  # a place that a close-up found empty is left alone this long


class Search:
    def __init__(self, network: PageNetwork, profile: str, score_floor: float) -> None:
        self.description = network.description
        self._network, self._profile, self._score_floor = network, profile, score_floor
        self._cold_sizes = page_sizes(profile, network.fixed_size)
        self._start((640, 480))

    def warm_up(self, width: int, height: int) -> None:
        """A runtime prepares once for each size of page, and a GPU also for each size of image."""
        self._network.read(np.zeros((height, width, 3), np.uint8), [Page(*size, []) for size in self._cold_sizes])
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
        add_crops(packer, self._layout, size, focus.boxes[order], focus.sigmas[order], STREAM_SIZES)
        add_crops(packer, self._layout, size, self._hints, _doubt(self._hints), HINT_SIZES)
        self._scan.add_share(packer, focus.elapsed, focus.horizon)
        sightings = best_of_each(self._look(image, packer))

        found, cut = sightings.detections, sightings.is_cut
        expected = boxes.overlaps(found.boxes, focus.boxes).max(1, initial=0)
        within = boxes.shared_areas(found.boxes, focus.boxes).max(1, initial=0) > 0.6 * boxes.areas(found.boxes)
        explained = (expected > 0.4) | (cut & within)
        unexplained = (cut | (found.scores < focus.min_score)) & ~explained
        self._update_hints(sightings, unexplained, focus.elapsed, focus.min_score)
        return found[~cut | (expected > 0.6)]

    @property
    def _still_size(self) -> tuple[int, int]:
        return self._network.fixed_size or STILL_SIZE

    def _start(self, size: tuple[int, int]) -> None:
        self._size = size
        self._layout = Layout.for_stream(*size, self._profile, self._network.fixed_size)
        self._scan = Scan(self._layout, size, smallest_person(self._profile, size[1]))
        self._hints = np.zeros((0, 4))
        self._checked = np.zeros((0, 5))  # boxes, and the seconds left

    def _full_search(self, image: np.ndarray, focus: Focus) -> Detections:
        """A large overview and the whole scan, and then a large close-up of everything that they noticed."""
        layout = Layout.for_still(self._still_size, self._size)
        packer = Packer(layout)
        Scan(layout, self._size, smallest_person(self._profile, self._size[1])).add_all(packer, focus.horizon)
        first = best_of_each(self._look(image, packer))

        layout = Layout.for_still(self._still_size, None)
        packer = Packer(layout)
        corners = _completed(first[np.flatnonzero(first.sizes < 0.8 * STILL_SIZES[-1])[:_MOST_STILL_CROPS]])
        add_crops(packer, layout, self._size, corners, 0.3 * _doubt(corners), STILL_SIZES)
        sightings = best_of_each(Sightings.joined([first, self._look(image, packer)])) if packer.pages else first
        return sightings.detections[~sightings.is_cut]

    def _look(self, image: np.ndarray, packer: Packer) -> Sightings:
        pages = packer.pages
        results = zip(pages, self._network.read(image, pages), strict=True)
        return Sightings.joined([from_page(page, rows, self._size, self._score_floor) for page, rows in results])

    def _update_hints(self, sightings: Sightings, unexplained: np.ndarray, elapsed: float, min_score: float) -> None:
        self._checked[:, 4] -= elapsed
        self._checked = self._checked[self._checked[:, 4] > 0]
        self._hints = self._hints[:0]
        if unexplained.any():
            order = np.argsort(-sightings.detections.scores)
            sightings = sightings[order[unexplained[order]]]
            hints = _completed(sightings)
            unchecked = boxes.overlaps(hints, self._checked).max(1, initial=0) < 0.5
            # Someone sure but cut off gets another look, since their last close-up may have been too tight.
            self._hints = hints[unchecked | (sightings.detections.scores >= min_score)][:_MOST_HINTS]
            waits = np.full((len(self._hints), 1), _HINT_SECONDS)
            self._checked = np.concatenate([self._checked, np.concatenate([self._hints, waits], 1)])


def _completed(sightings: Sightings) -> np.ndarray:
    """Boxes grown past the sides where they were cut, to a standing person's proportions at least."""
    corners = sightings.detections.boxes
    width, height = boxes.sizes(corners).T
    missing = np.stack([0.3 * height, np.maximum(3 * width - height, 0.3 * height)] * 2, 1)
    return corners + sightings.cut * missing * (-1, -1, 1, 1)


def _doubt(corners: np.ndarray) -> np.ndarray:
    return boxes.sizes(corners).max(1, keepdims=True) * (0.12, 0.04)
