"""What a scan's workers do with one file: no more than the library lacks."""

import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from sparsetone.arrays import Array
from sparsetone.audio.container import content_hash
from sparsetone.audio.sources import Part
from sparsetone.audio.tags import read_tags
from sparsetone.errors import TrackError
from sparsetone.library.paths import file_of
from sparsetone.library.store import KnownAudio, Stamp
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


def examine(models: list[Model], known: KnownAudio, whole: bool, stamp: Stamp) -> Examined:
    """Faults of the file become its analysis; those of the machine are raised."""
    tags: dict[str, str] = {}
    path, cue, identity = file_of(stamp.path), stamp.cue, None
    track = path if cue is None else Part(path, cue.start or 0, cue.stop)
    try:
        if cue is None:
            identity, tags = content_hash(path), read_tags(path)
        else:
            identity = hash_bytes(
                f"{_hash_once(path, stamp.marks)} {cue.start} {cue.stop}".encode()
            )
            tags = read_tags(path) | {"title": f"Track {cue.number}"} | cue.tags
        settled, was_whole, lacks_fingerprint = known[identity]
        if not settled:
            whole = whole or was_whole
            return Examined(identity, tags, analyse(models, track, whole=whole), whole)
        found = analyse([], track, whole=False).fingerprint if lacks_fingerprint else None
        return Examined(identity, tags, fingerprint=found)
    except TrackError as error:
        if error.transient:
            raise
        identity = identity or hash_bytes(_head(path))
        return Examined(identity, tags, None if known[identity][0] else Analysis(error=str(error)))


@lru_cache(maxsize=4)
def _hash_once(path: str, marks: tuple[int, ...]) -> str:
    """For the tracks of one file, which come one after another."""
    return content_hash(path)


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _head(path: str) -> bytes:
    """What identifies a file that is not audio."""
    if not Path(path).is_file():
        return os.fsencode(path)
    with Path(path).open("rb") as file:
        return file.read(1 << 20) + str(Path(path).stat().st_size).encode()
