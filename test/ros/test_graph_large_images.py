"""config/fastdds_large_images.xml, with no network and with Docker's 64 MiB of /dev/shm."""

import json
import os
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.namespaces import run_isolated

ROOT = Path(__file__).parents[2]
AS_IN_DOCKER = 'ip link set lo up multicast on && mount -t tmpfs -o size=64m shm /dev/shm && exec "$@"'


@pytest.mark.parametrize("discovery", ["LOCALHOST", "SUBNET"])
def test_1080p_goes_through_shared_memory_and_leaves_half_of_it_free(discovery):
    command = ["sh", "-c", AS_IN_DOCKER, "sh", sys.executable, ROOT / "test/support/large_images_probe.py"]
    result = run_isolated(command, env=os.environ | {"ROS_AUTOMATIC_DISCOVERY_RANGE": discovery}, timeout=90)
    assert result.returncode == 0 and "Error" not in result.stdout, result.stdout + result.stderr
    figures = json.loads(result.stdout.splitlines()[-1])
    print(figures)
    assert figures["share"] >= 0.9 and figures["network_mib"] < 1 and figures["shm_mib"] < 32


def test_the_profile_opens_no_network_transport_of_its_own():
    """Humble adds a transport for localhost to the profile's own, and restricts none of those."""
    profile = ElementTree.parse(ROOT / "config/fastdds_large_images.xml")
    assert [kind.text for kind in profile.iterfind(".//{*}type")] == ["SHM"]
