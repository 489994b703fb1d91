"""Runs a program in Linux namespaces of its own, where it has no network and sees only its own processes."""

import subprocess

import pytest

_UNSHARE = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def run_isolated(command, **options):
    """As `subprocess.run`, with the output captured as text. Skips the test where namespaces can't be made."""
    if subprocess.run([*_UNSHARE, "ip", "link"], capture_output=True).returncode:
        pytest.skip("this needs iproute2, and the right to make network namespaces")
    return subprocess.run([*_UNSHARE, *command], capture_output=True, text=True, **options)
