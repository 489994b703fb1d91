import pytest

from hpe_ros.cli.main import main
from support import rtmo_stand_in


@pytest.mark.parametrize("name", ["blazepose", "yolo11n-pose-640.onnx"])
def test_a_sound_model_passes(name, data, capsys):
    model = name if name == "blazepose" else str(data / "models" / name)
    assert main(["models", "check", model, "--profile", "near"]) == 0
    output = capsys.readouterr().out
    assert "openvino, scheduled" in output
    assert "All find the same people." in output


def test_a_model_that_finds_nobody_fails(tmp_path, capsys):
    assert main(["models", "check", str(rtmo_stand_in.write(tmp_path / "rtmo.onnx"))]) == 1
    assert "finds nobody" in capsys.readouterr().out
