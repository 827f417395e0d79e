"""What a scan's workers do with one file: no more than the library lacks."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from sparsetone.arrays import Array
from sparsetone.audio.container import content_hash
from sparsetone.audio.tags import read_tags
from sparsetone.errors import TrackError
from sparsetone.library.store import KnownAudio
from sparsetone.models.base import Model
from sparsetone.pipeline.analysis import Analysis, analyse


@dataclass(frozen=True)
class Examined:
    """What was found in a file. There is no analysis if the library has it already."""

    content_hash: str
    tags: dict[str, str]
    analysis: Analysis | None = None
    whole: bool = False
    fingerprint: Array | None = None  # For known audio that had none

    @property
    def names(self) -> tuple[str | None, ...]:
        return tuple(map(self.tags.get, ("artist", "album", "title")))


def examine(models: list[Model], known: KnownAudio, whole: bool, path: str) -> Examined:
    """Faults of the file become its analysis; those of the machine are raised."""
    tags: dict[str, str] = {}
    identity = None
    try:
        identity = content_hash(path)
        tags, (settled, was_whole, lacks_fingerprint) = read_tags(path), known[identity]
        if not settled:
            whole = whole or was_whole
            return Examined(identity, tags, analyse(models, path, whole=whole), whole)
        found = analyse([], path, whole=False).fingerprint if lacks_fingerprint else None
        return Examined(identity, tags, fingerprint=found)
    except TrackError as error:
        if error.transient:
            raise
        identity = identity or hash_bytes(_head(path))
        return Examined(identity, tags, None if known[identity][0] else Analysis(error=str(error)))


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _head(path: str) -> bytes:
    """What identifies a file that is not audio."""
    if not Path(path).is_file():
        return os.fsencode(path)
    with Path(path).open("rb") as file:
        return file.read(1 << 20) + str(Path(path).stat().st_size).encode()
