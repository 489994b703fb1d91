"""A one-stage model on the CPU."""

import hashlib
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from hpe_ros.common.files import cache_folder
from hpe_ros.detect.engine_check import drawn_picture
from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.mosaic import Mosaic
from hpe_ros.detect.resizing import NotResizable
from hpe_ros.errors import HpeError
from hpe_ros.runtime.cpu import CpuModel
from hpe_ros.settings import Settings

_TRIAL_SIZE = (160, 96)  # unlike any export's, and not square, so that a constant which was overlooked shows
_TRIAL_SCORE = 1e-4  # so low that any network has proposals to compare
_COMPARED = 10  # of the best proposals
_TOLERANCE = 0.05  # pixels


class CpuNetwork:
    """A MosaicNetwork: OpenCV paints the mosaics, and OpenVINO runs the model. `resized` frees a fixed size."""

    is_fast = False

    def __init__(self, model: PoseModel, settings: Settings, resized: bool = False) -> None:
        self.fixed_size = None if resized else model.fixed_size
        # On the small mosaics of `near`, choosing anchors costs as much as it saves.
        sparse = settings.profile == "far" or self.fixed_size is not None
        graph = model.standard_graph(self.fixed_size, settings.score_floor, sparse)
        self._model = CpuModel(graph.SerializeToString(), settings.precision, settings.threads)
        self.description = f"{model.path.stem} on OpenVINO ({self._model.precision})"

    def read(self, image: np.ndarray, mosaics: list[Mosaic]) -> list[np.ndarray]:
        self._model.compile_for({(1, mosaic.height, mosaic.width, 3) for mosaic in mosaics})
        return [self._model.run(mosaic.paint(image))[0].copy() for mosaic in mosaics]


def load_cpu_network(model: PoseModel, settings: Settings, report: Callable[[str], None]) -> CpuNetwork:
    """With its size freed, where that is possible and changes no result."""
    if not (model.fixed_size and model.family.STRIDES):
        return CpuNetwork(model, settings)
    try:
        _check_resizing(model, settings.threads)
    except NotResizable as error:
        report(f"{model.path.name} runs at its own size on every frame, which is slower: {error}.")
        return CpuNetwork(model, settings)
    return CpuNetwork(model, settings, resized=True)


def _check_resizing(model: PoseModel, threads: int) -> None:
    """Raises NotResizable unless the rewritten graph gives what the original does. The cache remembers a pass."""
    assert model.fixed_size
    rewritten = model.standard_graph(None, _TRIAL_SCORE).SerializeToString()
    receipt = cache_folder() / "checked" / hashlib.sha256(rewritten).hexdigest()
    if receipt.exists():
        return
    original = model.standard_graph(model.fixed_size, _TRIAL_SCORE).SerializeToString()
    picture = drawn_picture(*model.fixed_size)[None]
    expected = CpuModel(original, "full", threads).run(picture)[0][:_COMPARED].copy()
    try:
        network = CpuModel(rewritten, "full", threads)
        found = network.run(picture)[0][:_COMPARED].copy()
        small = network.run(drawn_picture(*_TRIAL_SIZE)[None])[0]
    except (HpeError, RuntimeError) as error:
        raise NotResizable("its rewritten graph doesn't run") from error
    if found.shape != expected.shape or not np.allclose(found, expected, atol=_TOLERANCE) or np.isnan(small).any():
        raise NotResizable("its rewritten graph gives other results")
    with suppress(OSError):  # then the next start checks again
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()
