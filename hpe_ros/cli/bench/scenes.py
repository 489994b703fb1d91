"""Moving scenes of any size and crowd, made of cut-outs from the sample clip."""

import itertools
import math
from collections.abc import Callable

import cv2
import numpy as np

from hpe_ros.frame import Frame
from hpe_ros.io import sample
from hpe_ros.io.sources.video import open_video

RATE = 30.0  # Hz
_FRAME = 60  # of the sample clip
# Its rows and columns that show one person, and nobody.
_PERSON, _EMPTY = (slice(510, 980), slice(1250, 1530)), (slice(0, 994), slice(760, 1250))


class CrowdScene:
    """People stand on a grid, each as large as a cell allows, and sway."""

    def __init__(self, width: int, height: int, people: int, report: Callable[[str], None] = lambda _: None) -> None:
        first = next(itertools.islice(open_video(sample.ARCHIVE.fetch(report)[0], None).frames, _FRAME, None))
        assert isinstance(first, Frame) and first.image is not None
        self._background = cv2.resize(first.image[_EMPTY], (width, height))
        cutout = first.image[_PERSON]
        shape = cutout.shape[1] / cutout.shape[0]
        rows = max(
            range(1, people + 2), key=lambda rows: min(height / rows, width / math.ceil(max(people, 1) / rows) / shape)
        )
        columns = math.ceil(max(people, 1) / rows)
        tall = int(0.85 * min(height / rows, width / columns / shape, 0.7 * height))
        self._cutout = cv2.resize(cutout, (int(tall * shape), tall), interpolation=cv2.INTER_AREA)
        self._cells = [
            ((index % columns + 0.5) * width / columns, (index // columns + 0.5) * height / rows)
            for index in range(people)
        ]

    def image(self, index: int) -> np.ndarray:
        """The BGR image of a frame."""
        image = self._background.copy()
        image[:4, :4] = index % 256  # so that an empty scene isn't a frozen camera
        height, width = self._cutout.shape[:2]
        for number, (x, y) in enumerate(self._cells):
            left, top = int(x - width * (0.5 - 0.07 * math.sin(index / 10 + number))), int(y - height / 2)
            image[top : top + height, left : left + width] = self._cutout
        return image
