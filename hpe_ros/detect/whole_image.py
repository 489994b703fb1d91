"""The detector for a network that was fitted to its camera's own scale, and so needs no close-ups."""

import numpy as np

from hpe_ros.detect.merging import best_of_each, in_image
from hpe_ros.detect.mosaic import MosaicNetwork
from hpe_ros.detect.packing import Layout, Packer
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections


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
        assert self._network.fixed_size
        size = image.shape[1], image.shape[0]
        (mosaic,) = Packer(Layout.for_still(self._network.fixed_size, size)).mosaics
        (proposals,) = self._network.read(image, [mosaic])
        return best_of_each(in_image(mosaic, proposals, size, self._score_floor)).detections
