"""For programs that subscribe to `people`: `people_of(message)` turns a PersonArray into NumPy arrays."""

from hpe_ros.messages.person_arrays import people_of

__all__ = ["people_of"]
