"""`people`: hpe_ros/PersonArray."""

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.common.geometry import Pose
from hpe_ros.common.links import BODY
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_frame, fill_pose, fill_xyz, flat, sequence, six_by_six
from hpe_ros.messages.outputs.output import Pool, Ports, Result
from hpe_ros.messages.person_arrays import PLAIN_FIELDS
from hpe_ros.people import TURN_RATE_SIGMA


class PeopleOutput:
    def __init__(self, ports: Ports) -> None:
        self._publisher = ports.publisher("hpe_ros/PersonArray", "people")
        self._message = ports.message("hpe_ros/PersonArray")()
        self._persons = Pool(ports.message("hpe_ros/Person"))

    def publish(self, result: Result, settings: OutputSettings) -> None:
        if not self._publisher.get_subscription_count():
            return
        scene = result.people.scene
        camera = result.camera
        message = result.stamped(self._message)
        message.in_fixed_frame = result.header.in_fixed_frame
        message.camera_frame = result.header.camera_frame
        fill_xyz(message.up, scene.up.tolist())
        fill_frame(message.camera_pose, scene.camera)
        message.calibrated = camera.calibrated
        message.image_width, message.image_height = camera.width, camera.height
        message.intrinsics = np.array([camera.fx, camera.fy, camera.cx, camera.cy], float)
        message.distortion_model = camera.model
        message.distortion = sequence(camera.coefficients if camera.distortion else np.zeros(0))
        message.has_base = scene.floor is not None
        fill_frame(message.base_pose, scene.floor or Pose.identity())
        message.people = self._persons.only(len(result.people))
        if len(result.people):
            _fill_persons(message.people, result)
        self._publisher.publish(message)


def _fill_persons(persons: list, result: Result) -> None:
    people = result.people
    pointing = result.pointing
    plain = {field: getattr(people, name) for field, name in PLAIN_FIELDS.items()}
    plain |= {"seen": people.seen, "gestures": people.gestures, "points_at_floor": pointing.meets_floor}
    fields: dict[str, list | np.ndarray] = {name: values.tolist() for name, values in plain.items()}
    fields |= {
        "box": flat(np.concatenate([people.boxes[:, :2], boxes.sizes(people.boxes)], 1)),
        "keypoints": flat(people.keypoints),
        "joints": flat(people.joints, float),
        "joint_errors": flat(people.joint_errors),
        "link_rotations": flat(result.link_quaternions),
        "joint_angles": flat(people.angles),
        "pointing_origin": flat(pointing.origins, float),
        "pointing_direction": flat(pointing.directions),
        "pointing_spot": flat(pointing.spots, float),
        "gesture_confidences": list(map(sequence, flat(people.gesture_confidences))),
        "path": list(map(sequence, people.paths)),
        "path_sigmas": list(map(sequence, flat(people.path_sigmas))),
    }
    for name, values in fields.items():
        for person, value in zip(persons, values, strict=True):
            setattr(person, name, value)

    pose_covariances = six_by_six(people.covariances, people.orientation_covariances)
    twist_covariances = six_by_six(people.velocity_covariances, TURN_RATE_SIGMA**2 * np.eye(3))
    spins = people.turn_rates[:, None] * people.scene.up
    rows = np.concatenate([people.positions, result.link_quaternions[:, BODY], people.velocities, spins], 1).tolist()
    for index, (person, row) in enumerate(zip(persons, rows, strict=True)):
        fill_pose(person.pose.pose, row[:3], row[3:7])
        fill_xyz(person.twist.twist.linear, row[7:10])
        fill_xyz(person.twist.twist.angular, row[10:])
        person.pose.covariance, person.twist.covariance = pose_covariances[index], twist_covariances[index]
