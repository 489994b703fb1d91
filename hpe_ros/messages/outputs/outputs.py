"""All outputs, in the order that keeps the urgent ones from waiting."""

from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.autoware import AutowareOutput
from hpe_ros.messages.outputs.events import EventOutput
from hpe_ros.messages.outputs.follow import FollowOutput
from hpe_ros.messages.outputs.markers import MarkerOutput
from hpe_ros.messages.outputs.obstacles import ObstacleOutput
from hpe_ros.messages.outputs.output import Output, Ports
from hpe_ros.messages.outputs.people import PeopleOutput
from hpe_ros.messages.outputs.ros4hri import Ros4hriOutput
from hpe_ros.messages.outputs.social import SocialOutput
from hpe_ros.messages.outputs.transforms import TransformOutput


def make_outputs(ports: Ports, settings: OutputSettings) -> tuple[list[Output], list[Output]]:
    """Those that a robot acts on, and those that may skip frames."""
    tf = ports.publisher("tf2_msgs/TFMessage", "/tf", depth=100)
    urgent: list[Output] = [PeopleOutput(ports), ObstacleOutput(ports), TransformOutput(ports, tf, links=False)]
    urgent += [EventOutput(ports), FollowOutput(ports)]
    background: list[Output] = [MarkerOutput(ports), TransformOutput(ports, tf, links=True)]
    if settings.people_msgs:
        urgent.append(SocialOutput(ports))
    if settings.autoware:
        urgent.append(AutowareOutput(ports))
    if settings.ros4hri:
        background.append(Ros4hriOutput(ports))
    return urgent, background
