"""From settings to a detector on a runtime."""

import importlib.util
from collections.abc import Callable
from pathlib import Path

from hpe_ros.detect import selecsls
from hpe_ros.detect.blazepose import BlazePose
from hpe_ros.detect.budget import LARGEST_SIZE, Shapes
from hpe_ros.detect.catalogue import BLAZEPOSE, model_files
from hpe_ros.detect.cpu import CpuNetwork, load_cpu_network
from hpe_ros.detect.detector import Detector
from hpe_ros.detect.graph import PoseModel
from hpe_ros.detect.mosaic import MosaicNetwork
from hpe_ros.detect.scheduler import Scheduler
from hpe_ros.detect.whole_image import WholeImage
from hpe_ros.errors import HpeError
from hpe_ros.settings import Settings

DetectorLoader = Callable[[Settings, Callable[[str], None]], Detector]

_NVIDIA_DEVICES = ("/dev/nvidiactl", "/dev/nvgpu", "/dev/nvhost-gpu", "/dev/dxg")  # desktops, Jetsons and WSL


def load_detector(
    settings: Settings, report: Callable[[str], None], network_loader: Callable[..., MosaicNetwork] | None = None
) -> Detector:
    """The detector for `settings.model`, downloaded and built if need be. `report` gets lines for the user."""
    files = model_files(settings.model, report)
    detector: Detector
    if settings.model == BLAZEPOSE:
        detector = BlazePose(*files, settings=settings)
    else:
        model = PoseModel.inspect(files[0])
        network = (network_loader or load_network)(model, settings, report)
        if model.family is selecsls:
            detector = WholeImage(network, settings.score_floor)
        else:
            largest = network.fixed_size or tuple(map(min, model.fixed_size or LARGEST_SIZE, LARGEST_SIZE))
            shapes = Shapes((largest[0], largest[1]), network.fixed_size is not None, model.family.NOTICED_HEIGHT)
            detector = Scheduler(network, shapes, settings.profile, settings.score_floor)
    report(f"Running {detector.description}")
    return detector


def load_plain_detector(settings: Settings, report: Callable[[str], None]) -> Detector:
    """The model as its makers run it, to compare with: unchanged, on every frame, and with no close-ups."""
    files = model_files(settings.model, report)
    if settings.model == BLAZEPOSE:
        return BlazePose(*files, settings=settings, every_frame=True)
    model = PoseModel.inspect(files[0])
    on_cpu = settings.runtime == "openvino"
    network = CpuNetwork(model, settings) if on_cpu else load_network(model, settings, report)
    return WholeImage(network, settings.score_floor)


def usable_runtimes(settings: Settings) -> list[str]:
    """The one that `settings` names, or for "auto" each that this computer has."""
    if settings.model == BLAZEPOSE:
        return ["openvino"]
    if settings.runtime != "auto":
        return [settings.runtime]
    return ["openvino"] + [name for name in ("tensorrt", "tensorrt-rtx") if not tensorrt_obstacle(name)]


def load_network(model: PoseModel, settings: Settings, report: Callable[[str], None]) -> MosaicNetwork:
    """A one-stage model on `settings.runtime`. Only "auto" may fall back on the CPU."""
    runtime = settings.runtime
    if runtime == "auto":
        obstacle = tensorrt_obstacle("tensorrt")
        runtime = "openvino" if obstacle else "tensorrt"
        if obstacle and _has_nvidia_device():
            report(f"Not using the GPU: {obstacle}")
    elif runtime != "openvino" and (obstacle := tensorrt_obstacle(runtime)):
        raise HpeError(f"The runtime {runtime} can't be used: {obstacle}")
    if runtime == "openvino":
        return load_cpu_network(model, settings, report)
    from hpe_ros.detect.gpu import load_gpu_network  # imports torch

    return load_gpu_network(model, settings, runtime.replace("-", "_"), report)


def tensorrt_obstacle(runtime: str) -> str | None:
    """Why "tensorrt" or "tensorrt-rtx" can't be used here, or None if it can."""
    if not _has_nvidia_device():
        return "this computer shows no NVIDIA GPU."
    for package in (runtime.replace("-", "_"), "torch"):
        if importlib.util.find_spec(package) is None:
            return f"the Python package {package} is not installed."
    return None if importlib.import_module("torch").cuda.is_available() else "this build of torch can't reach the GPU."


def _has_nvidia_device() -> bool:
    return any(Path(device).exists() for device in _NVIDIA_DEVICES)
