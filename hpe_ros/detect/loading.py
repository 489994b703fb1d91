"""From settings to a detector on a runtime."""

import importlib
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
from hpe_ros.errors import Caution, HpeError
from hpe_ros.runtime import engines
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
    if settings.runtime == "openvino" or (settings.runtime == "auto" and not _has_nvidia_device()):
        return load_cpu_network(model, settings, report)
    runtime = "tensorrt" if settings.runtime == "auto" else settings.runtime
    obstacle = tensorrt_obstacle(runtime)
    if obstacle is None:
        from hpe_ros.detect.gpu import load_gpu_network  # imports torch

        try:
            return load_gpu_network(model, settings, runtime.replace("-", "_"), report)
        except HpeError as error:
            obstacle = str(error)
        except Exception as error:  # a driver that is too old shows as a TypeError, for one
            obstacle = f"TensorRT or CUDA failed ({error!r}). Does the driver support their CUDA version?"
    if settings.runtime != "auto":
        raise HpeError(f"The runtime {runtime} can't be used: {obstacle}")
    report(Caution(f"Not using the GPU: {obstacle} The same model runs on the CPU, more slowly."))
    return load_cpu_network(model, settings, report)


def tensorrt_obstacle(runtime: str) -> str | None:
    """Why "tensorrt" or "tensorrt-rtx" can't be used here, or None if it can be tried."""
    if not _has_nvidia_device():
        return "this computer shows no NVIDIA GPU."
    modules = []
    for package in (runtime.replace("-", "_"), "torch"):
        try:
            modules.append(importlib.import_module(package))
        except Exception as error:  # a missing library raises OSError, and a mismatched one almost anything
            return f"the Python package {package} can't be imported ({error})."
    trt, torch = modules
    if engines.is_too_old(trt):
        return f"TensorRT {trt.__version__} is too old: 10.3 or later is needed."
    if not torch.cuda.is_available():
        return f"torch {torch.__version__} can't reach the GPU. It is a CPU build, or the driver is too old for it."
    return None


def _has_nvidia_device() -> bool:
    return any(Path(device).exists() for device in _NVIDIA_DEVICES)
