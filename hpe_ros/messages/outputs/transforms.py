"""`/tf`: body_<name> for each person, and every link on request."""

from typing import Any

import numpy as np

from hpe_ros.common.geometry import quaternions
from hpe_ros.common.links import BODY
from hpe_ros.fit.link_frames import PARENTS, link_frames
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_quaternion, fill_xyz
from hpe_ros.messages.outputs.output import Pool, Ports, Result


class TransformOutput:
    """The bodies' frames, or with `links` the frames that hang from them."""

    def __init__(self, ports: Ports, publisher: Any, links: bool) -> None:
        self._publisher, self._links = publisher, links
        self._message = ports.message("tf2_msgs/TFMessage")
        self._transforms = Pool(ports.message("geometry_msgs/TransformStamped"))

    def publish(self, result: Result, settings: OutputSettings) -> None:
        people = result.people
        names = people.names.tolist()
        if not names or (self._links and not (settings.link_frames or settings.ros4hri)):
            return
        if self._links:
            edges = [(f"{parent}_{name}", f"{child}_{name}") for name in names for child, parent in PARENTS.items()]
            offsets, rotations = link_frames(people)
            values = np.concatenate([offsets, quaternions(rotations)], -1).reshape(-1, 7)
        else:
            edges = [(result.header.frame_id, f"body_{name}") for name in names]
            values = np.concatenate([people.positions, result.link_quaternions[:, BODY]], 1)
        transforms = self._transforms.only(len(edges))
        for transform, (parent, child), row in zip(transforms, edges, values.tolist(), strict=True):
            result.stamped(transform, parent).child_frame_id = child
            fill_xyz(transform.transform.translation, row[:3])
            fill_quaternion(transform.transform.rotation, row[3:])
        self._publisher.publish(self._message(transforms=transforms))
