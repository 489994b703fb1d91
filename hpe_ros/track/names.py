"""Five-character names for TF and ROS4HRI. tf2 never frees a frame's name, so they come from a bounded pool."""

import string
import zlib
from collections import deque

POOL_SIZE = 256
_DIGITS = string.digits + string.ascii_lowercase


class NamePool:
    """Hands out the name that has been free longest. Pools of different owners have different prefixes."""

    def __init__(self, owner: str) -> None:
        self._free = deque(name_prefix(owner) + _pair(number) for number in range(POOL_SIZE))

    def take(self, wanted: str = "") -> str:
        """The `wanted` name, if that is free."""
        if wanted and wanted in self._free:
            self._free.remove(wanted)
            return wanted
        return self._free.popleft()

    def give_back(self, names: list[str]) -> None:
        self._free.extend(names)


def name_prefix(owner: str) -> str:
    """Three characters from a hash of the owner's name, the first a letter."""
    code = zlib.crc32(owner.encode())
    return string.ascii_lowercase[code % 26] + _pair(code // 26)


def _pair(number: int) -> str:
    return _DIGITS[number // len(_DIGITS) % len(_DIGITS)] + _DIGITS[number % len(_DIGITS)]
