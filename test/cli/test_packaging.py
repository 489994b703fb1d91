import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import hpe_ros

ROOT = Path(__file__).parents[2]


def test_the_package_and_the_command_give_one_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == hpe_ros.__version__
    printed = subprocess.check_output([sys.executable, "-m", "hpe_ros", "--version"], text=True)
    assert printed == f"hpe {hpe_ros.__version__}\n"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hpe_ros", "run", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--camera-info" in run.stdout
    imported = set(re.findall(r"\| +(\w+)", run.stderr))
    assert "argparse" in imported
    assert not imported & {"cv2", "scipy", "openvino", "onnx", "torch", "rclpy", "matplotlib"}
