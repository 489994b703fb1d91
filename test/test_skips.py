"""The suite's own rule: no test is left out in silence, and in CI a skip fails."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
PASSING = "import pytest\ndef test_passes(): pass\n@pytest.mark.gpu\ndef test_needs_a_gpu(): pass\n"
SKIPPED_TEST = "import pytest\ndef test_skips(): pytest.skip('the reason')\n"
SKIPPED_FILE = "import pytest\npytest.skip('the reason', allow_module_level=True)\n"


@pytest.mark.parametrize(
    ("skipping", "variables", "status"),
    [
        (SKIPPED_TEST, {"CI": ""}, 0),
        (SKIPPED_TEST, {"CI": "true"}, 1),
        (SKIPPED_FILE, {"CI": "true"}, 1),
        (SKIPPED_FILE, {"CI": "true", "HPE_ALLOW_SKIPS": "1"}, 0),
    ],
    ids=["outside CI", "a test in CI", "a file in CI", "allowed in CI"],
)
def test_skips_and_deselected_tests_are_listed_and_a_skip_fails_in_ci(skipping, variables, status, tmp_path):
    (tmp_path / "test").mkdir()
    shutil.copy(HERE.parent / "pytest.ini", tmp_path)
    shutil.copy(HERE / "conftest.py", tmp_path / "test")
    (tmp_path / "test/test_passing.py").write_text(PASSING)
    (tmp_path / "test/test_skipping.py").write_text(skipping)
    environment = os.environ | {"HPE_ALLOW_SKIPS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "1 passed" in done.stdout
    assert "SKIPPED [1] test/test_skipping.py:2: the reason" in done.stdout
    assert "DESELECTED [1] test/test_passing.py: `make gpu` runs these" in done.stdout
    assert ("skipped in CI" in done.stdout) == (status == 1)
