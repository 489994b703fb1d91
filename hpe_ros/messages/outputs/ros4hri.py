"""REP-155's body topics, under /humans/bodies."""

from typing import Any

import cv2
import numpy as np

from hpe_ros.common import skeleton as sk
from hpe_ros.common.links import ANGLE_NAMES
from hpe_ros.fit.link_frames import link_frames
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_image, sequence
from hpe_ros.messages.outputs.output import Ports, Result
from hpe_ros.messages.outputs.urdf import body_urdf
from hpe_ros.people import GESTURES, POSTURES

_TOPICS = {
    "roi": "hri_msgs/NormalizedRegionOfInterest2D",
    "cropped": "sensor_msgs/Image",
    "skeleton2d": "hri_msgs/Skeleton2D",
    "joint_states": "sensor_msgs/JointState",
    "posture": "hri_msgs/BodyPosture",
    "gesture": "hri_msgs/Gesture",
    "urdf": "std_msgs/String",
}
_NECK = sk.JOINT_COUNT
# COCO's joints in the order of hri_msgs/Skeleton2D, which is OpenPose's.
_SKELETON_ORDER = [sk.NOSE, _NECK, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 1, 2, 3, 4]
_POSTURES = dict(
    zip(POSTURES, ("STANDING", "STANDING", "STANDING", "SITTING", "CROUCHING", "LAYING", "OTHER"), strict=True)
)
_GESTURES = ("waving", "both_hands_raised", "left_hand_raised", "right_hand_raised", "arms_crossed")  # the first wins
_CROP_HEIGHT = 256  # pixels, at most
_RESIZE = 0.03  # a change in height by this share publishes a new URDF
_LINGER_SECONDS = 1.0  # topics outlast a short absence, since discovering them again takes as long


class Ros4hriOutput:
    def __init__(self, ports: Ports) -> None:
        self._ports = ports
        self._types = {topic: ports.message(name) for topic, name in _TOPICS.items()}
        self._tracked = ports.publisher("hri_msgs/IdsList", "/humans/bodies/tracked")
        self._bodies: dict[str, _Body] = {}

    def publish(self, result: Result, settings: OutputSettings) -> None:
        people = result.people
        stamp = people.scene.stamp
        names = people.names.tolist()
        expired = {name for name, body in self._bodies.items() if abs(stamp - body.stamp) > _LINGER_SECONDS}
        for name in expired.difference(names):
            for publisher in self._bodies.pop(name).publishers.values():
                self._ports.remove(publisher)
        for index, name in enumerate(names):
            if name not in self._bodies:
                self._bodies[name] = _Body(self._ports, name)
            body = self._bodies[name]
            body.stamp = stamp
            height = people.heights[index]
            if abs(height - body.height) > _RESIZE * height:
                offsets = link_frames(people[np.array([index])])[0][0]
                body.publishers["urdf"].publish(
                    self._types["urdf"](data=body_urdf(name, offsets, height / sk.STANDARD_HEIGHT))
                )
                body.height = height
            for topic, fill in _FILLERS.items():
                if body.publishers[topic].get_subscription_count() and (topic != "cropped" or result.image is not None):
                    message = result.stamped(self._types[topic](), result.header.camera_frame)
                    fill(message, result, index)
                    body.publishers[topic].publish(message)
        self._tracked.publish(result.stamped(self._ports.message("hri_msgs/IdsList")(ids=names)))


class _Body:
    def __init__(self, ports: Ports, name: str) -> None:
        self.stamp = self.height = 0.0
        self.publishers = {
            topic: ports.publisher(kind, f"/humans/bodies/{name}/{topic}", depth=1, latched=topic == "urdf")
            for topic, kind in _TOPICS.items()
        }


def _normalised(pixels: np.ndarray, result: Result) -> np.ndarray:
    return (pixels.reshape(-1, 2) / (result.camera.width, result.camera.height)).clip(0, 1)


def _fill_roi(message: Any, result: Result, index: int) -> None:
    message.xmin, message.ymin, message.xmax, message.ymax = (
        _normalised(result.people.boxes[index], result).ravel().tolist()
    )
    message.c = float(result.people.scores[index])


def _fill_cropped(message: Any, result: Result, index: int) -> None:
    assert result.image is not None
    last = (result.camera.width - 1, result.camera.height - 1) * 2
    left, top, right, bottom = result.people.boxes[index].clip(0, last).astype(int)
    crop = result.image[top : bottom + 1, left : right + 1]
    scale = min(_CROP_HEIGHT / max(crop.shape), 1)
    fill_image(message, cv2.resize(crop, (max(round(crop.shape[1] * scale), 1), max(round(crop.shape[0] * scale), 1))))


def _fill_skeleton(message: Any, result: Result, index: int) -> None:
    keypoints = result.people.keypoints[index]
    neck = [*sk.midpoint(keypoints, sk.SHOULDERS)[:2], keypoints[sk.SHOULDERS, 2].min()]
    ordered = np.vstack([keypoints, neck])[_SKELETON_ORDER]
    for point, row in zip(
        message.skeleton, np.c_[_normalised(ordered[:, :2], result), ordered[:, 2].clip(0, 1)].tolist(), strict=True
    ):
        point.x, point.y, point.c = row


def _fill_joint_states(message: Any, result: Result, index: int) -> None:
    name = result.people.names[index]
    message.header.frame_id = f"body_{name}"
    message.name = [f"{joint}_{name}" for joint in ANGLE_NAMES]
    message.position = sequence(result.people.angles[index])


def _fill_posture(message: Any, result: Result, index: int) -> None:
    message.posture = getattr(message, _POSTURES[POSTURES[result.people.postures[index]]])


def _fill_gesture(message: Any, result: Result, index: int) -> None:
    made = (gesture for gesture in _GESTURES if result.people.gestures[index, GESTURES.index(gesture)])
    message.gesture = getattr(message, next(made, "other").upper())


_FILLERS = {
    "roi": _fill_roi,
    "cropped": _fill_cropped,
    "skeleton2d": _fill_skeleton,
    "joint_states": _fill_joint_states,
    "posture": _fill_posture,
    "gesture": _fill_gesture,
}
