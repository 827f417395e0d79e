"""Features on disk, by content and settings. Losing the cache costs time and nothing else."""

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
_TRIM_EVERY = 512  # Entries, on average, whichever processes write them


@dataclass(frozen=True)
class FeatureCache:
    """A folder of entries, of which the least recently used go once it passes ``max_bytes``."""

    folder: Path
    max_bytes: float

    @classmethod
    def default(cls) -> "FeatureCache":
        """The cache that ``SPARSETONE_CACHE`` and ``SPARSETONE_CACHE_GB`` describe."""
        folder = os.environ.get("SPARSETONE_CACHE") or platformdirs.user_cache_dir("sparsetone")
        size = os.environ.get("SPARSETONE_CACHE_GB", "10")
        try:
            return cls(Path(folder).absolute(), float(size) * 1e9)
        except ValueError:
            raise InputError(f"SPARSETONE_CACHE_GB must be a number, not {size!r}") from None

    def touch(self, key: str) -> bool:
        """Mark an entry as just used, and say whether it is there."""
        try:
            os.utime(self._path(key))
        except OSError:
            return False
        return True

    def get(self, key: str) -> dict[str, Array] | None:
        """An entry's arrays, or None if it is missing or damaged."""
        with suppress(OSError):
            content = self._path(key).read_bytes()
            if content[-4:] == _checksum(key, body := content[:-4]):
                return safetensors.numpy.load(body)
        return None

    def put(self, key: str, arrays: dict[str, Array]) -> None:
        """Store an entry, if the disk allows."""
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
    return zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4)
