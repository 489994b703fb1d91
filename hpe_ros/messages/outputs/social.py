"""`social_people`: people_msgs/People, for social costmap layers and planners."""

from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import fill_xyz
from hpe_ros.messages.outputs.output import Ports, Result
from hpe_ros.people import POSTURES


class SocialOutput:
    def __init__(self, ports: Ports) -> None:
        self._publisher = ports.publisher("people_msgs/People", "social_people")
        self._array, self._person = ports.message("people_msgs/People"), ports.message("people_msgs/Person")

    def publish(self, result: Result, settings: OutputSettings) -> None:
        if not self._publisher.get_subscription_count():
            return
        people = result.people
        up = people.scene.up
        persons = []
        velocities = people.velocities - (people.velocities @ up)[:, None] * up
        for index in range(len(people)):
            person = self._person(
                name=str(people.names[index]),
                reliability=float(people.scores[index]),
                tagnames=["id", "posture"],
                tags=[str(people.ids[index]), POSTURES[people.postures[index]]],
            )
            fill_xyz(person.position, people.footprints[index].tolist())
            fill_xyz(person.velocity, velocities[index].tolist())
            persons.append(person)
        self._publisher.publish(result.stamped(self._array(people=persons)))
