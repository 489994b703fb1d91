"""Typed tables with a row for each track.

A table is one NumPy record array, so reordering it is one copy however many columns it has.
"""

from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

Table = TypeVar("Table", bound="Records")


class Column:
    """Declares a column of a `Records` class: its type, and the shape of one row's value."""

    def __init__(self, dtype: Any, *shape: int) -> None:
        self.dtype, self.shape = dtype, shape

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, table: "Records", owner: type | None = None) -> np.ndarray:
        return table.array[self.name]

    def __set__(self, table: "Records", values: Any) -> None:
        table.array[self.name] = values


class Records:
    """Subclass it with `Column`s, or inherit from several subclasses to join their columns.

    A slice is a view that writes through. A mask or an array of indices gives a copy.
    """

    _dtype: ClassVar[np.dtype]

    def __init_subclass__(cls) -> None:
        columns = [entry for base in cls.__mro__ for entry in vars(base).values() if isinstance(entry, Column)]
        cls._dtype = np.dtype([(column.name, column.dtype, column.shape) for column in columns], align=True)

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    @classmethod
    def zeros(cls: type[Table], shape: int | tuple[int, ...]) -> Table:
        return cls(np.zeros(shape, cls._dtype))

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self: Table, rows: slice | np.ndarray) -> Table:
        if isinstance(rows, slice):
            return type(self)(self.array[rows])
        # These copy whole rows, where indexing goes column by column and takes ten times as long.
        return type(self)(self.array.compress(rows, 0) if rows.dtype == bool else self.array.take(rows, 0))

    def __setitem__(self: Table, rows: slice | np.ndarray, values: Table) -> None:
        self.array[rows] = values.array

    def rearranged(self: Table, rows: np.ndarray) -> Table:
        """A copy of these rows, with zeros where the index is -1."""
        if not len(self):
            return self.zeros(len(rows))
        table = self[rows]
        new = rows < 0
        if new.any():
            table.array[new] = np.zeros((), self._dtype)
        return table


class PerTrack(Generic[Table]):
    """A stage's own state. It follows the tracker's list of ids, so stages need share no table."""

    def __init__(self, kind: type[Table]) -> None:
        self._ids: list[int] = []
        self._table = kind.zeros(0)

    def aligned_with(self, ids: np.ndarray) -> Table:
        """A row for each id, in that order. A new id starts at zeros, and any other id is forgotten."""
        wanted = ids.tolist()
        if wanted != self._ids:
            self._table, self._ids = self.copy_of(ids), wanted
        return self._table

    def copy_of(self, ids: np.ndarray) -> Table:
        """The rows of these ids, or zeros. Nothing is forgotten."""
        rows = {number: row for row, number in enumerate(self._ids)}
        return self._table.rearranged(np.array([rows.get(number, -1) for number in ids.tolist()], int))
