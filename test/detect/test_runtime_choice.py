"""A GPU that is there but unusable. Small packages on the path stand in for broken installations."""

import sys

import pytest

from hpe_ros.detect import loading
from hpe_ros.errors import Caution, HpeError
from hpe_ros.runtime import cpu
from hpe_ros.settings import Settings
from support import rtmo_stand_in

torch = pytest.importorskip("torch")

NO_DRIVER = """
__version__ = "10.16.0"
class Logger:
    WARNING = 2
    def __init__(self, level): pass
def Builder(logger):
    raise TypeError("pybind11::init(): factory function returned nullptr")
"""
BROKEN = {
    "too old: 10.3": {"tensorrt": "__version__ = '8.6.1'"},
    "libnvinfer": {"tensorrt": "raise ImportError('libnvinfer.so.10: cannot open shared object file')"},
    "libcudnn": {"tensorrt": NO_DRIVER, "torch": "raise OSError('libcudnn.so.9: cannot open shared object file')"},
    "driver support": {"tensorrt": NO_DRIVER},
}


@pytest.mark.parametrize("cause", BROKEN)
def test_auto_warns_and_takes_the_cpu_and_a_named_runtime_fails(cause, tmp_path, monkeypatch, cache):
    monkeypatch.setattr(loading, "_NVIDIA_DEVICES", (tmp_path,))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "test")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (8, 9))
    monkeypatch.setattr("hpe_ros.runtime.engines._LOGGERS", {})
    monkeypatch.syspath_prepend(tmp_path)
    for package, source in BROKEN[cause].items():
        (tmp_path / f"{package}.py").write_text(source)
        monkeypatch.setitem(sys.modules, package, None)  # so that it is put back afterwards
        del sys.modules[package]
    model, reports = rtmo_stand_in.write(tmp_path / "rtmo.onnx"), []

    assert "OpenVINO" in loading.load_detector(Settings(model, threads=1), reports.append).description
    (warning,) = [report for report in reports if isinstance(report, Caution)]
    assert cause in warning
    with pytest.raises(HpeError, match=cause):
        loading.load_detector(Settings(model, "tensorrt", threads=1), reports.append)


@pytest.mark.parametrize(
    ("machine", "offered", "used"),
    [("aarch64", "f16", "f32"), ("aarch64", "bf16", "f32"), ("x86_64", "f16", "f32"), ("x86_64", "bf16", "bf16")],
)
def test_only_a_precision_that_has_been_checked_is_used(machine, offered, used, tmp_path, monkeypatch):
    core = cpu._core()
    monkeypatch.setattr("platform.machine", lambda: machine)
    monkeypatch.setattr(core, "get_property", lambda *_: getattr(sys.modules["openvino"].Type, offered))
    assert cpu.CpuModel(rtmo_stand_in.write(tmp_path / "rtmo.onnx"), "fast", 1).precision == used
