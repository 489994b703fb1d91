"""A one-stage model on the CPU."""

import numpy as np

from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.mosaic import Mosaic
from hpe_ros.runtime.cpu import CpuModel
from hpe_ros.settings import Settings


class CpuNetwork:
    """A MosaicNetwork: OpenCV paints the mosaics, and OpenVINO runs the model."""

    def __init__(self, model: PoseModel, settings: Settings) -> None:
        self.fixed_size = model.fixed_size
        # On the small mosaics of `near` in 16 bits, choosing anchors costs as much as it saves.
        sparse = settings.profile == "far" or model.fixed_size is not None
        graph = model.standard_graph(model.fixed_size, settings.score_floor, sparse)
        self._model = CpuModel(graph.SerializeToString(), settings.precision, settings.threads)
        self.description = f"{model.path.stem} on OpenVINO ({self._model.precision})"

    def read(self, image: np.ndarray, mosaics: list[Mosaic]) -> list[np.ndarray]:
        self._model.compile_for({(1, mosaic.height, mosaic.width, 3) for mosaic in mosaics})
        return [self._model.run(mosaic.paint(image))[0].copy() for mosaic in mosaics]
