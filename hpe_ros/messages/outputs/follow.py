"""`follow`: the pose on the floor of one chosen person."""

import numpy as np

from hpe_ros.common.geometry import length, quaternions
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_pose
from hpe_ros.messages.outputs.output import Ports, Result
from hpe_ros.people import GESTURES, People

_BY_GESTURE, _NEAREST = 0, -1
_CALLS = [GESTURES.index(name) for name in ("left_hand_raised", "right_hand_raised", "waving")]
_PATIENCE = 5.0  # seconds that the nearest person may be missing before the next nearest is taken


class FollowOutput:
    """It is silent while the chosen person isn't reported, and doesn't jump to a passer-by."""

    def __init__(self, ports: Ports) -> None:
        self._publisher = ports.publisher("geometry_msgs/PoseStamped", "follow")
        self._message = ports.message("geometry_msgs/PoseStamped")
        self._mode: int | None = None
        self._chosen = 0
        self._last_reported = 0.0
        self._calling: set[int] = set()

    def publish(self, result: Result, settings: OutputSettings) -> None:
        if not self._publisher.get_subscription_count():
            return
        people = result.people
        self._choose(people, settings.follow_id)
        for index in np.flatnonzero(people.ids == self._chosen):
            self._last_reported = people.scene.stamp
            message = result.stamped(self._message())
            fill_pose(message.pose, people.footprints[index].tolist(), quaternions(result.level_axes[index]).tolist())
            self._publisher.publish(message)

    def _choose(self, people: People, mode: int) -> None:
        if mode != self._mode:
            self._mode = mode
            self._chosen = max(mode, 0)
            self._last_reported = -np.inf
        if mode == _BY_GESTURE:
            calling = set(people.ids[people.gestures[:, _CALLS].any(1) & people.attentive].tolist())
            self._chosen = min(calling - self._calling, default=self._chosen)
            self._calling = calling
        elif mode == _NEAREST and len(people) and abs(people.scene.stamp - self._last_reported) > _PATIENCE:
            self._chosen = int(people.ids[length(people.positions - people.scene.robot).argmin()])
