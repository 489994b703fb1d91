"""Hands the newest of something from one thread to another."""

import threading
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Mailbox(Generic[Item]):
    """A queue of one, in which a new item replaces the old."""

    def __init__(self) -> None:
        self.closed = False
        self._item: Item | None = None
        self._changed = threading.Condition()

    def put(self, item: Item) -> bool:
        """Returns whether it replaced one that nobody took."""
        with self._changed:
            replaced, self._item = self._item is not None, item
            self._changed.notify()
        return replaced

    def take(self, timeout: float | None = None) -> Item | None:
        """Waits for an item. None once the mailbox is closed, or after `timeout`."""
        with self._changed:
            self._changed.wait_for(lambda: self._item is not None or self.closed, timeout)
            item, self._item = self._item, None
        return None if self.closed else item

    def close(self) -> None:
        """Wakes every thread that waits in `take`."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()
