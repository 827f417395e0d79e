"""What a scan's workers do with one track. They compute only what the library lacks."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from sparsetone.arrays import Array
from sparsetone.audio.container import content_hash, open_link
from sparsetone.audio.file import find_links, open_file
from sparsetone.audio.sources import Part
from sparsetone.audio.tags import FileTags, read_file_tags
from sparsetone.errors import TrackError
from sparsetone.library.cue import WHOLE_FILE
from sparsetone.library.stamps import Marks, Stamp, hash_bytes
from sparsetone.library.store import KnownAudio
from sparsetone.models.base import Model
from sparsetone.pipeline.analysis import Analysis, analyse

_REMEMBERED_ANALYSES = 64


@dataclass(frozen=True)
class Examined:
    """What was found in a track. There is no analysis if the library has it already."""

    content_hash: str
    tags: FileTags
    analysis: Analysis | None = None
    whole: bool = False
    fingerprint: Array | None = None  # For known audio that had none


def examine(
    models: list[Model], known: KnownAudio, whole: bool, recent: dict[str, Analysis], stamp: Stamp
) -> Examined:
    """Read one track. A fault of the file is returned, and a fault of the machine is raised.

    ``recent`` holds this worker's latest analyses, so that it does not analyse copies again.
    """
    tags, audio_hash = FileTags(), stamp.content_hash
    track: str | Part = stamp.path
    if stamp.cue and stamp.part != WHOLE_FILE:
        track = Part(stamp.path, stamp.cue.start, stamp.cue.stop)
    try:
        audio_hash = audio_hash or _hash_track(track, stamp.marks)
        tags = _read_tags(stamp)
        state = known[audio_hash]
        if not state.settled:
            whole = whole or state.whole
            if audio_hash not in recent:
                if len(recent) == _REMEMBERED_ANALYSES:
                    del recent[next(iter(recent))]
                recent[audio_hash] = replace(analyse(models, track, whole=whole), timeline=None)
            return Examined(audio_hash, tags, recent[audio_hash], whole)
        if state.lacks_fingerprint:
            fingerprint = analyse([], track, whole=False).fingerprint
            return Examined(audio_hash, tags, fingerprint=fingerprint)
        return Examined(audio_hash, tags)
    except TrackError as error:
        if error.transient:
            raise
        audio_hash = audio_hash or _hash_unreadable_file(stamp.path)
        failure = None if known[audio_hash].settled else Analysis(error=str(error))
        return Examined(audio_hash, tags, failure)


def measure_seconds(path: str) -> float:
    """The length of the audio that a CUE sheet can cut."""
    with open_file(path) as file, open_link(find_links(file)[0]) as container:
        return container.measure_seconds()


def _read_tags(stamp: Stamp) -> FileTags:
    """A sheet's tags win for the tracks that it cuts. For a whole file, they only fill gaps."""
    file_tags = read_file_tags(stamp.path)
    if stamp.cue is None:
        return file_tags
    if stamp.part == WHOLE_FILE:
        return stamp.cue.tags | file_tags
    return file_tags | stamp.cue.tags


def _hash_track(track: str | Part, marks: Marks) -> str:
    if isinstance(track, str):
        return content_hash(track)
    return hash_bytes(f"{_hash_file_once(track.path, marks)} {track.start} {track.stop}".encode())


@lru_cache(maxsize=4)
def _hash_file_once(path: str, marks: Marks) -> str:
    """The tracks of one file come one after another, so a small cache is enough."""
    return content_hash(path)


def _hash_unreadable_file(path: str) -> str:
    """A file that is not audio is identified by its first bytes and its size."""
    if not Path(path).is_file():
        return hash_bytes(os.fsencode(path))
    with Path(path).open("rb") as file:
        return hash_bytes(file.read(1 << 20) + str(Path(path).stat().st_size).encode())
