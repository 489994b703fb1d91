"""Reads an MCAP file whose recorder was killed, as far as it goes."""

import io
import struct
from collections.abc import Collection, Generator
from pathlib import Path
from typing import Any, BinaryIO

from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader

_MAGIC = b"\x89MCAP0\r\n"
_RECORD = struct.Struct("<BQ")  # opcode and length
_CHUNK = struct.Struct("<QQQIIQ")  # without compression: two times, size, CRC, an empty name, and the records' length
_CHUNK_OPCODE, _FOOTER_OPCODE = 6, 2
_EMPTY_FOOTER = _RECORD.pack(_FOOTER_OPCODE, 20) + bytes(20) + _MAGIC  # it says that there is no index


def is_cut(path: Path) -> bool:
    """Whether it starts as an MCAP file, and doesn't end as one."""
    with path.open("rb") as file:
        start = file.read(len(_MAGIC))
        file.seek(max(path.stat().st_size - len(_MAGIC), 0))
        return start == _MAGIC and file.read() != _MAGIC


class CutMcapReader(McapReader):
    """Gives rosbags the file's whole records with a footer after them. The file itself is left as it is."""

    def __init__(self, path: Path) -> None:
        mended: Any = _Mended(path)
        super().__init__(mended)

    def messages(
        self, connections: Collection[Connection], start: int | None = None, stop: int | None = None
    ) -> Generator[tuple[Connection, int, bytes], None, None]:
        """In the file's order. rosbags would refuse it where a recorder wrote two topics slightly out of turn."""
        return self.messages_scan(connections, start, stop)


class _Mended:
    """Stands for a path, of which rosbags needs only `open`."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def open(self, _mode: str) -> BinaryIO:
        file = self._path.open("rb")
        size = self._path.stat().st_size
        whole = _end_of_records(file, len(_MAGIC), size)
        parts = [(file, 0, whole)]
        file.seek(whole)
        last = file.read(_RECORD.size + _CHUNK.size)
        if len(last) == _RECORD.size + _CHUNK.size and last[0] == _CHUNK_OPCODE:
            name_length = _CHUNK.unpack_from(last, _RECORD.size)[4]
            if not name_length:  # the chunk that was cut isn't compressed, so its first records are of use
                parts.append((file, whole + len(last), _end_of_records(file, whole + len(last), size)))
        return io.BufferedReader(_Joined([*parts, (io.BytesIO(_EMPTY_FOOTER), 0, len(_EMPTY_FOOTER))]))


def _end_of_records(file: BinaryIO, position: int, size: int) -> int:
    """Where the whole records that start at `position` end. A loss of power leaves zeros, which are no opcode."""
    while position + _RECORD.size <= size:
        file.seek(position)
        opcode, length = _RECORD.unpack(file.read(_RECORD.size))
        if opcode in (0, _FOOTER_OPCODE) or position + _RECORD.size + length > size:
            break
        position += _RECORD.size + length
    return position


class _Joined(io.RawIOBase):
    """Parts of files, each from a start to an end, as one file."""

    def __init__(self, parts: list[tuple[BinaryIO, int, int]]) -> None:
        self._parts = parts
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        size = sum(end - start for _, start, end in self._parts)
        self._position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: size}[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        offset = self._position
        for file, start, end in self._parts:
            if offset < end - start:
                file.seek(start + offset)
                data = file.read(min(len(buffer), end - start - offset))
                buffer[: len(data)] = data
                self._position += len(data)
                return len(data)
            offset -= end - start
        return 0

    def close(self) -> None:
        for file, _, _ in self._parts:
            file.close()
        super().close()
