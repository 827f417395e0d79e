"""A disk cache of features, keyed by audio content and settings. It is safe to delete."""

import os
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import platformdirs
import safetensors.numpy

from sparsetone.arrays import Array
from sparsetone.errors import InputError
from sparsetone.storage.atomic import replacing

_SUFFIX = ".features"
_CHECKSUM_BYTES = 4
# The cache is trimmed after one write in this many, on average. The key's hash decides which
# write, so that processes need no shared counter.
_TRIM_EVERY = 512


@dataclass(frozen=True)
class FeatureCache:
    """A folder with one file for each entry, limited to about ``max_bytes`` in total."""

    folder: Path
    max_bytes: float

    @classmethod
    def default(cls) -> "FeatureCache":
        """Return the cache that ``SPARSETONE_CACHE`` and ``SPARSETONE_CACHE_GB`` configure."""
        folder = os.environ.get("SPARSETONE_CACHE") or platformdirs.user_cache_dir("sparsetone")
        size = os.environ.get("SPARSETONE_CACHE_GB", "10")
        try:
            return cls(Path(folder).absolute(), float(size) * 1e9)
        except ValueError:
            raise InputError(f"SPARSETONE_CACHE_GB must be a number, not {size!r}") from None

    def touch(self, key: str) -> bool:
        """Mark an entry as recently used. Return True if the entry exists."""
        try:
            os.utime(self._path(key))
        except OSError:
            return False
        return True

    def get(self, key: str) -> dict[str, Array] | None:
        """Return an entry's arrays, or None if the entry is missing or damaged."""
        with suppress(OSError):
            content = self._path(key).read_bytes()
            body, checksum = content[:-_CHECKSUM_BYTES], content[-_CHECKSUM_BYTES:]
            if checksum == _checksum(key, body):
                return safetensors.numpy.load(body)
        return None

    def put(self, key: str, arrays: dict[str, Array]) -> None:
        """Store an entry. A failure to write, such as a full disk, is ignored."""
        content = safetensors.numpy.save(arrays)
        with suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            with replacing(self._path(key), durable=False) as file:
                file.writelines([content, _checksum(key, content)])
        if zlib.crc32(key.encode()) % _TRIM_EVERY == 0:
            self.trim()

    def trim(self) -> None:
        """Delete the least recently used entries until the rest fit. Other files are left alone."""
        with suppress(OSError):
            entries = [(path.stat(), path) for path in self.folder.glob(f"*{_SUFFIX}")]
            excess = sum(status.st_size for status, _ in entries) - self.max_bytes
            for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime_ns):
                if excess <= 0:
                    break
                path.unlink(missing_ok=True)
                excess -= status.st_size

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}{_SUFFIX}"


def _checksum(key: str, content: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)
