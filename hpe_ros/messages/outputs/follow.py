"""`follow` and `follow_state`: the pose on the floor of the one person who is locked on to, and how the lock stands."""

from typing import Any

from hpe_ros.common.geometry import quaternions
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_header, fill_pose
from hpe_ros.messages.outputs.follow_lock import FollowLock, Status
from hpe_ros.messages.outputs.output import Ports, Result

_ROUNDING = 10**6  # nanoseconds by which one sighting's stamp may differ from frame to frame


class FollowOutput:
    """The lock runs whether or not anyone subscribes. A goal goes out only while it is sure."""

    def __init__(self, ports: Ports, lock: FollowLock) -> None:
        self._lock = lock
        self._goals = ports.publisher("geometry_msgs/PoseStamped", "follow")
        self._states = ports.publisher("hpe_ros/FollowState", "follow_state")
        self._pose_type = ports.message("geometry_msgs/PoseStamped")
        self._goal = self._pose_type()
        self._state = ports.message("hpe_ros/FollowState")()
        self._sighted_at = 0  # nanoseconds

    def publish(self, result: Result, settings: OutputSettings) -> None:
        status = self._lock.update(result.people, settings)
        if status.id != self._state.id:
            self._state.id, self._state.last_seen, self._sighted_at = status.id, self._pose_type(), -1
        if status.row is not None:
            self._follow(result, status.row)
        if self._states.get_subscription_count():
            self._states.publish(self._state_message(result, status))

    def _follow(self, result: Result, row: int) -> None:
        people = result.people
        place, facing = people.footprints[row].tolist(), quaternions(result.level_axes[row]).tolist()
        if self._goals.get_subscription_count():
            fill_pose(self._goal.pose, place, facing)
            self._goals.publish(result.stamped(self._goal))
        # With a late camera in a rig, even a new sighting is some way in the past.
        sighted_at = max(result.header.stamp - round(people.unseen_for[row] * 1e9), 0)
        if people.unseen_for[row] == 0 or sighted_at > self._sighted_at + _ROUNDING:
            self._sighted_at = sighted_at
            fill_header(self._state.last_seen.header, sighted_at, result.header.frame_id)
            fill_pose(self._state.last_seen.pose, place, facing)

    def _state_message(self, result: Result, status: Status) -> Any:
        message = result.stamped(self._state)
        message.state, message.label, message.confidence = (
            int(status.state),
            status.state.name.lower(),
            status.confidence,
        )
        return message
