"""The messages of a bag of ROS 1 or 2, with or without its metadata, all as ROS 2's types."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_typestore

from hpe_ros.errors import HpeError
from hpe_ros.io.sources.cut_mcap import CutMcapReader, is_cut
from hpe_ros.io.sources.pictures import natural_order

_TYPES = get_typestore(Stores.ROS2_HUMBLE)  # the messages read here are the same in every later ROS
_RENAMED = {"tf/msg/tfMessage": "tf2_msgs/msg/TFMessage"}
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class BagReader:
    """`path` is a bag's folder, or one of its files."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._readers: list[Any] = []  # one after the other in time
        self.cut_files: list[Path] = []
        for part in _parts(path):
            try:
                self._readers.append(self._open(part))
            except HpeError:
                raise
            except Exception as error:  # each storage raises its own kinds on a damaged file
                raise HpeError(f"{part} can't be read as a bag: {error} {_repair(part)}".strip()) from error
        connections = [c for reader in self._readers for c in reader.connections if c.msgcount]
        self.types = {_topic(connection): _type(connection) for connection in connections}
        self.counts: Counter[str] = Counter()
        for connection in connections:
            self.counts[_topic(connection)] += connection.msgcount
        self.seconds = sum(getattr(reader, "metadata", reader).duration for reader in self._readers) / 1e9

    def messages(self, topics: Collection[str | None]) -> Iterator[tuple[str, int, Any]]:
        """Each message on these topics, with its topic and its time of recording in nanoseconds."""
        try:
            for reader in self._readers:
                wanted = [connection for connection in reader.connections if _topic(connection) in topics]
                for connection, recorded, data in reader.messages(wanted) if wanted else ():
                    if isinstance(reader, rosbag1.Reader):
                        data = _TYPES.ros1_to_cdr(data, _type(connection))
                    elif data[: len(_ZSTD_MAGIC)] == _ZSTD_MAGIC:
                        raise HpeError(
                            f"The messages in {self._path} are compressed, which only the bag's metadata.yaml tells. "
                            "Give the folder that has it. `ros2 bag reindex FOLDER` writes a lost one, in which to set "
                            "compression_format to zstd and compression_mode to MESSAGE."
                        )
                    yield _topic(connection), recorded, _TYPES.deserialize_cdr(data, _type(connection))
        except HpeError:
            raise
        except Exception as error:
            raise HpeError(f"{self._path} is damaged or cut short: {error}. {_repair(self._path)}".strip()) from error

    def close(self) -> None:
        while self._readers:
            self._readers.pop().close()

    def _open(self, part: Path) -> Any:
        reader: Any
        if part.suffix == ".zstd":
            raise HpeError(f"{part} is compressed. Give the folder with its metadata.yaml, or run `unzstd` on it.")
        for log in part.glob("*.db3-wal") if part.is_dir() else [part.with_name(part.name + "-wal")]:
            if log.is_file() and log.stat().st_size:  # rosbags would pass over these messages
                raise HpeError(
                    f"The recorder didn't finish, and left messages in {log}. "
                    f"`sqlite3 {str(log).removesuffix('-wal')} 'PRAGMA wal_checkpoint'` recovers them."
                )
        if part.is_file() and part.suffix.lower() in (".bag", ".active"):
            reader = rosbag1.Reader(part)
        elif part.is_file() and is_cut(part):
            self.cut_files.append(part)
            reader = CutMcapReader(part)
        else:
            reader = rosbag2.Reader(part)
        reader.open()
        return reader


def _parts(path: Path) -> list[Path]:
    """A recorder writes metadata.yaml last. Without it, or where it lists a file that was cut, the files are read."""
    if not path.is_dir():
        return [path]
    files = [file for file in path.iterdir() if file.suffix in (".mcap", ".db3") and not file.name.startswith(".")]
    files = [file for file in files if file.is_file() and file.stat().st_size]  # the last may only have been begun
    metadata = path / "metadata.yaml"
    if not files or (metadata.is_file() and metadata.stat().st_size and not any(map(is_cut, files))):
        return [path]
    return natural_order(files)


def _repair(path: Path) -> str:
    commands = {
        ".bag": f"rosbag reindex {path}",
        ".active": f"rosbag reindex {path}",
        ".mcap": f"mcap recover {path} -o recovered.mcap",
        ".db3": f"sqlite3 {path} .recover | sqlite3 recovered.db3",
    }
    return f"`{commands[path.suffix]}` may recover it." if path.suffix in commands else ""


def _topic(connection: Connection) -> str:
    return "/" + connection.topic.lstrip("/")


def _type(connection: Connection) -> str:
    """Some writers leave out the /msg/."""
    parts = connection.msgtype.split("/")
    name = f"{parts[0]}/msg/{parts[-1]}"
    return _RENAMED.get(name, name)
