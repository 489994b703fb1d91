"""`identities`: how sure each id is, which a PersonArray has no field for."""

import numpy as np

from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.filling import sequence
from hpe_ros.messages.outputs.output import Ports, Result


class IdentityOutput:
    def __init__(self, ports: Ports) -> None:
        self._publisher = ports.publisher("hpe_ros/Identities", "identities")
        self._message = ports.message("hpe_ros/Identities")()

    def publish(self, result: Result, settings: OutputSettings) -> None:
        if not self._publisher.get_subscription_count():
            return
        message = result.stamped(self._message)
        message.ids = sequence(result.people.ids.astype(np.ulonglong))
        message.confidences = sequence(result.people.identity_confidences.astype(np.float32))
        self._publisher.publish(message)
