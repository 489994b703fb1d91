"""Shows one image's mosaics to the network, and keeps a record of every look for the tracker."""

import math

import numpy as np

from hpe_ros.detect.merging import Sightings, in_image
from hpe_ros.detect.mosaic import MosaicNetwork, Tile
from hpe_ros.detect.packing import Packer
from hpe_ros.frame import Detections
from hpe_ros.looks import Findings, Looks


class Reader:
    """For one image. The network notices people from `noticed_height` mosaic pixels."""

    def __init__(self, network: MosaicNetwork, image: np.ndarray, score_floor: float, noticed_height: float) -> None:
        self._network = network
        self._image = image
        self._size = image.shape[1], image.shape[0]
        self._score_floor = score_floor
        self._noticed_height = noticed_height
        self._tiles: list[Tile] = []
        self._sightings: list[Sightings] = []

    def read(self, packer: Packer) -> Sightings:
        mosaics, parts = packer.mosaics, []
        for mosaic, proposals in zip(mosaics, self._network.read(self._image, mosaics), strict=True):
            parts.append(in_image(mosaic, proposals, self._size, self._score_floor, len(self._tiles)))
            self._tiles += mosaic.tiles
        self._sightings.append(Sightings.joined(parts))
        return self._sightings[-1]

    def findings(self, people: Detections) -> Findings:
        sightings = Sightings.joined(self._sightings)
        areas = np.array([tile.source for tile in self._tiles], float).reshape(-1, 4)
        looks = Looks(
            areas=areas,
            zooms=np.array([_zoom(tile) / self._noticed_height for tile in self._tiles]),
            turns=np.array([tile.turns for tile in self._tiles], int),
            is_overview=np.asarray((areas == (0, 0, *self._size)).all(1)),
            boxes=sightings.detections.boxes,
            scores=sightings.detections.scores,
            found_in=sightings.tiles,
        )
        return Findings(people.boxes, people.scores, people.keypoints, looks=looks)


def _zoom(tile: Tile) -> float:
    return math.sqrt(tile.target.width * tile.target.height / (tile.source.width * tile.source.height))
