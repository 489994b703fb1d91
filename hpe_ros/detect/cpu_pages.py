"""A one-stage model on the CPU."""

import numpy as np

from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.mosaic import Page
from hpe_ros.runtime.cpu import CpuModel
from hpe_ros.settings import Settings


class CpuPages:
    def __init__(self, model: PoseModel, settings: Settings) -> None:
        self.fixed_size = model.fixed_size
        # On the small pages of `near`, choosing anchors costs as much as it saves.
        sparse = settings.profile == "far" or model.fixed_size is not None
        graph = model.standard_graph(model.fixed_size, settings.score_floor, sparse)
        self._model = CpuModel(graph.SerializeToString(), settings.precision, settings.threads)
        self.description = f"{model.path.stem} on OpenVINO ({self._model.precision})"

    def read(self, image: np.ndarray, pages: list[Page]) -> list[np.ndarray]:
        self._model.compile_for({(1, page.height, page.width, 3) for page in pages})
        return [self._model.run(page.paint(image))[0].copy() for page in pages]
