"""The detector for a network that was fitted to its camera's own scale, and so needs no close-ups."""

import numpy as np

from hpe_ros.detect.layout import Layout, Packer
from hpe_ros.detect.merging import best_of_each, from_page
from hpe_ros.detect.mosaic import PageNetwork
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections


class WholeImage:
    def __init__(self, network: PageNetwork, score_floor: float) -> None:
        self.description = network.description
        self._network, self._score_floor = network, score_floor

    def warm_up(self, width: int, height: int) -> None:
        self.detect(np.zeros((height, width, 3), np.uint8), Focus.single_image(1.0))

    def detect(self, image: np.ndarray, focus: Focus) -> Detections:
        assert self._network.fixed_size
        size = image.shape[1], image.shape[0]
        (page,) = Packer(Layout.for_still(self._network.fixed_size, size)).pages
        return best_of_each(from_page(page, self._network.read(image, [page])[0], size, self._score_floor)).detections
