"""Tells ROS releases apart."""

from pathlib import Path
from xml.etree import ElementTree

from ament_index_python.packages import get_package_share_directory

_KILTED_RCLPY = 9  # Humble has 3, and Jazzy 7


def is_kilted_or_later() -> bool:
    """By rclpy's version, since not every installation sets ROS_DISTRO."""
    manifest = ElementTree.parse(Path(get_package_share_directory("rclpy")) / "package.xml")
    return int(manifest.findtext("version", "0").partition(".")[0]) >= _KILTED_RCLPY
