"""All outputs, in the order that keeps the urgent ones from waiting."""

from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.autoware import AutowareOutput
from hpe_ros.messages.outputs.events import EventOutput
from hpe_ros.messages.outputs.follow import FollowOutput
from hpe_ros.messages.outputs.follow_lock import FollowLock
from hpe_ros.messages.outputs.identities import IdentityOutput
from hpe_ros.messages.outputs.markers import MarkerOutput
from hpe_ros.messages.outputs.obstacles import ObstacleOutput
from hpe_ros.messages.outputs.output import Output, Ports
from hpe_ros.messages.outputs.people import PeopleOutput
from hpe_ros.messages.outputs.ros4hri import Ros4hriOutput
from hpe_ros.messages.outputs.social import SocialOutput
from hpe_ros.messages.outputs.transforms import TransformOutput
from hpe_ros.messages.outputs.view_frame import ViewFrameOutput


def make_outputs(
    ports: Ports, settings: OutputSettings, follow_lock: FollowLock | None = None
) -> tuple[list[Output], list[Output]]:
    """Those that a robot acts on, and those that may skip frames. Give `follow_lock` to be able to release it."""
    tf = ports.publisher("tf2_msgs/TFMessage", "/tf", depth=100)
    # Identities go first, so that the fusion node has them when the people come.
    urgent: list[Output] = [IdentityOutput(ports), PeopleOutput(ports), ObstacleOutput(ports)]
    urgent += [
        TransformOutput(ports, tf, links=False),
        EventOutput(ports),
        FollowOutput(ports, follow_lock or FollowLock()),
    ]
    background: list[Output] = [MarkerOutput(ports), TransformOutput(ports, tf, links=True)]
    if settings.view_frame:
        urgent.append(ViewFrameOutput(ports, tf))
    if settings.people_msgs:
        urgent.append(SocialOutput(ports))
    if settings.autoware:
        urgent.append(AutowareOutput(ports))
    if settings.ros4hri:
        background.append(Ros4hriOutput(ports))
    return urgent, background
