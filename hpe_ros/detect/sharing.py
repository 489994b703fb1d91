"""One loaded network for several cameras."""

import threading
from collections.abc import Callable

import numpy as np

from hpe_ros.detect.detector import Detector
from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.loading import load_detector, load_network
from hpe_ros.detect.mosaic import Mosaic, MosaicNetwork
from hpe_ros.settings import Settings


class SharedLoader:
    """Give it to each camera's pipeline. Each keeps a scheduler of its own, and they take turns on the network."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._networks: dict[tuple, MosaicNetwork] = {}

    def __call__(self, settings: Settings, report: Callable[[str], None]) -> Detector:
        with self._lock:
            return load_detector(settings, report, self._network)

    def _network(self, model: PoseModel, settings: Settings, report: Callable[[str], None]) -> MosaicNetwork:
        key = settings.detector_key
        if key not in self._networks:
            self._networks[key] = _InTurns(load_network(model, settings, report), lambda: self._networks.pop(key, None))
        return self._networks[key]


class _InTurns:
    """A MosaicNetwork behind a lock."""

    def __init__(self, network: MosaicNetwork, failed: Callable[[], object]) -> None:
        self.fixed_size = network.fixed_size
        self._network = network
        self._failed = failed
        self._turn = threading.Lock()

    @property
    def description(self) -> str:
        return self._network.description

    @property
    def is_fast(self) -> bool:
        return self._network.is_fast

    def read(self, image: np.ndarray, mosaics: list[Mosaic]) -> list[np.ndarray]:
        with self._turn:
            try:
                return self._network.read(image, mosaics)
            except Exception:
                self._failed()  # so that a pipeline that reloads gets a new one
                raise
