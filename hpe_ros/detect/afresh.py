"""The search of an image that has no earlier one to go by: a single image, or a stream's first."""

import itertools
from collections.abc import Callable

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect import crops, turning
from hpe_ros.detect.coverage import Coverage
from hpe_ros.detect.merging import Sightings, best_of_each
from hpe_ros.detect.mosaic import Look
from hpe_ros.detect.packing import Packer, whole_image
from hpe_ros.focus import Focus

_MOST_CLOSE_UPS = 100
_SHARP_SHARE = 0.8  # of the largest close-up; someone who was seen larger needs none
_SIGMA_SHARE = 0.3  # of a weak sighting's sigmas, since nobody moves between the passes


def search_afresh(
    read: Callable[[Packer], Sightings],
    size: tuple[int, int],
    mosaic_size: tuple[int, int],
    most_mosaics: int,
    coverage: Coverage,
    focus: Focus,
) -> tuple[Sightings, list[turning.Hint]]:
    """Overviews and the scan, and then a large close-up of everything that they noticed.

    Each of the two passes takes up to `most_mosaics`. What the scan doesn't reach stays due in `coverage`.
    """
    packer = Packer([], itertools.repeat(mosaic_size, most_mosaics))
    overview = whole_image(size, *mosaic_size)
    for look in (overview, *turning.upright_overviews(focus, size, overview.zoom), *turning.glances(focus, size)):
        packer.place(look)
    coverage.advance(0, focus.horizon)
    coverage.fill(packer, focus, grow=True)
    sightings, hints = turning.sift(read(packer), focus)
    sightings = best_of_each(sightings)

    packer = Packer([], itertools.repeat(mosaic_size, most_mosaics))
    for look in _close_ups(sightings, size, focus):
        packer.place(look)
    for hint in hints:
        for look in turning.close_ups(hint, focus, size):
            packer.place(look)
    if packer.mosaics:
        sightings, hints = turning.sift(Sightings.joined([sightings, read(packer)]), focus)
        sightings = best_of_each(sightings)
    return sightings[~sightings.is_cut], hints


def _close_ups(sightings: Sightings, size: tuple[int, int], focus: Focus) -> list[Look]:
    coarse = np.flatnonzero(sightings.sizes < _SHARP_SHARE * crops.STILL_SIZES[-1])[:_MOST_CLOSE_UPS]
    corners = crops.completed(sightings[coarse])
    sigmas = _SIGMA_SHARE * boxes.sizes(corners).max(1, keepdims=True) * crops.UNSURE_SIGMAS
    sizes = crops.STILL_SIZES if focus.is_still else crops.STREAM_SIZES[1:]
    looks: list[Look] = []
    for look in crops.close_ups(corners, sigmas, focus.turns_at(boxes.centres(corners)), size, sizes):
        if look:
            crops.add(looks, look, sizes[-1])
    return looks
