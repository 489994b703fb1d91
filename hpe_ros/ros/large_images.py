"""The Fast DDS profile for a process that publishes images."""

from collections.abc import Mapping

from ament_index_python.packages import get_package_share_directory

from hpe_ros.ros.release import is_kilted_or_later

_UNTIL_JAZZY, _FROM_KILTED = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


def publisher_environment(environment: Mapping[str, str]) -> dict[str, str]:
    """What to add to `environment`. Nothing, if the user has a profile of their own."""
    if environment.get(_UNTIL_JAZZY) or environment.get(_FROM_KILTED):
        return {}
    variable = _FROM_KILTED if is_kilted_or_later() else _UNTIL_JAZZY
    return {variable: f"{get_package_share_directory('hpe_ros')}/config/fastdds_large_images.xml"}
