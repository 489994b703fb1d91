"""Takes named files out of a zip archive on the web, into the cache."""

import hashlib
import http.client
import shutil
import tempfile
import urllib.request
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tqdm import tqdm

from hpe_ros.common.files import atomic, cache_folder
from hpe_ros.common.limits import MAX_DOWNLOAD_BYTES
from hpe_ros.errors import HpeError

_TIMEOUT_SECONDS = 30
_CHUNK = 1 << 18


@dataclass(frozen=True)
class Archive:
    url: str
    members: dict[str, str]  # the end of a path in the archive, and the file's name in the cache
    sha256: str | None = None

    @property
    def paths(self) -> list[Path]:
        return [cache_folder() / name for name in self.members.values()]

    @property
    def cached(self) -> bool:
        return all(path.is_file() for path in self.paths)

    def fetch(self, report: Callable[[str], None]) -> list[Path]:
        """Opens no connection when the files are already in the cache."""
        if not self.cached:
            report(f"Downloading {self.url}")
            try:
                cache_folder().mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryFile(dir=cache_folder()) as file:
                    self._download(file)
                    self._unpack(file)
            except (OSError, ValueError, EOFError, http.client.HTTPException, zipfile.BadZipFile, zlib.error) as error:
                copies = " and ".join(
                    f"its {member} to {cache_folder() / name}" for member, name in self.members.items()
                )
                raise HpeError(f"Can't get {self.url}: {error}. To do it by hand, copy {copies}.") from error
        return self.paths

    def _download(self, file: IO[bytes]) -> None:
        digest = hashlib.sha256()
        with urllib.request.urlopen(self.url, timeout=_TIMEOUT_SECONDS) as response:
            total = int(response.headers.get("Content-Length", 0))
            _check_size(total)
            with tqdm(total=total or None, unit="B", unit_scale=True, desc="downloading", mininterval=0.5) as bar:
                while chunk := response.read(_CHUNK):
                    bar.update(file.write(chunk))
                    digest.update(chunk)
                    _check_size(file.tell())
        if file.tell() < total:
            raise ValueError(f"the download broke off after {file.tell()} of {total} bytes")
        if self.sha256 not in (None, digest.hexdigest()):
            raise ValueError(f"its SHA-256 is {digest.hexdigest()}, not {self.sha256}")

    def _unpack(self, file: IO[bytes]) -> None:
        """The archive's own paths are only compared, never written to."""
        with zipfile.ZipFile(file) as archive:
            for member, path in zip(self.members, self.paths, strict=True):
                entry = next((e for e in archive.infolist() if f"/{e.filename}".endswith(f"/{member}")), None)
                if entry is None:
                    raise ValueError(f"it holds no {member}")
                _check_size(entry.file_size)
                with atomic(path) as scratch, archive.open(entry) as source, scratch.open("wb") as target:
                    shutil.copyfileobj(source, target)


def _check_size(size: int) -> None:
    if size > MAX_DOWNLOAD_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_DOWNLOAD_BYTES >> 20} MiB")
