"""The detector with no close-ups: for a network that was fitted to its camera's own scale, and for comparisons."""

import math

import numpy as np

from hpe_ros.detect.budget import LARGEST_SIZE
from hpe_ros.detect.merging import best_of_each, in_image
from hpe_ros.detect.mosaic import Mosaic, MosaicNetwork, Rectangle, Tile
from hpe_ros.detect.packing import whole_image
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections

_STRIDE = 32  # pixels, that the sides of a free input are multiples of


class WholeImage:
    """A Detector that letterboxes the image into one mosaic."""

    def __init__(self, network: MosaicNetwork, score_floor: float) -> None:
        self._network = network
        self._score_floor = score_floor

    @property
    def description(self) -> str:
        return self._network.description

    def warm_up(self, width: int, height: int) -> None:
        self.detect(np.zeros((height, width, 3), np.uint8), Focus.single_image(1.0))

    def detect(self, image: np.ndarray, focus: Focus) -> Detections:
        size = image.shape[1], image.shape[0]
        overview = whole_image(size, *(self._network.fixed_size or LARGEST_SIZE))
        across, down = (max(round(side), 1) for side in overview.size)
        padded = _STRIDE * math.ceil(across / _STRIDE), _STRIDE * math.ceil(down / _STRIDE)
        mosaic = Mosaic(*(self._network.fixed_size or padded), [Tile(overview.area, Rectangle(0, 0, across, down))])
        (proposals,) = self._network.read(image, [mosaic])
        return best_of_each(in_image(mosaic, proposals, size, self._score_floor)).detections
