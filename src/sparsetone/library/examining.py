"""What a scan's workers do with one track. They compute only what the library lacks."""

import os
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from sparsetone.arrays import Array
from sparsetone.audio.container import content_hash, open_link
from sparsetone.audio.file import find_links, open_file
from sparsetone.audio.recording import Segment
from sparsetone.audio.sources import Part
from sparsetone.audio.tags import FileTags, read_file_tags
from sparsetone.errors import TrackError
from sparsetone.library.cue import WHOLE_FILE
from sparsetone.library.fields import Field
from sparsetone.library.inventory import KnownAudio
from sparsetone.library.stamps import Marks, Stamp, hash_bytes
from sparsetone.models.base import Model
from sparsetone.pipeline.analysis import Analysis, analyse

_REMEMBERED_RESULTS = 64


@dataclass(frozen=True)
class Job:
    """What every worker of a scan needs. Each worker has its own copy."""

    models: list[Model]
    measured_fields: list[Field]
    known: KnownAudio
    whole: bool
    # The worker's latest results by content hash, so that it does not analyse copies again
    recent: dict[str, "Examined"] = field(default_factory=dict)


@dataclass(frozen=True)
class Examined:
    """What was found in a track. The parts that the library already has are None."""

    content_hash: str
    tags: FileTags
    analysis: Analysis | None = None
    whole: bool = False
    fingerprint: Array | None = None
    measures: dict[str, Any] | None = None


def examine(job: Job, stamp: Stamp) -> Examined:
    """Read one track. A fault of the file is returned, and a fault of the machine is raised."""
    tags, audio_hash = FileTags(), stamp.content_hash
    track: str | Part = stamp.path
    if stamp.cue and stamp.part != WHOLE_FILE:
        track = Part(stamp.path, stamp.cue.start, stamp.cue.stop)
    try:
        audio_hash = audio_hash or _hash_track(track, stamp.marks)
        tags = _read_tags(stamp)
        state = job.known[audio_hash]
        if state.settled and state.measured:
            return Examined(audio_hash, tags)
        if audio_hash not in job.recent:
            if len(job.recent) == _REMEMBERED_RESULTS:
                del job.recent[next(iter(job.recent))]
            job.recent[audio_hash] = _examine_audio(job, track, audio_hash)
        return replace(job.recent[audio_hash], tags=tags)
    except TrackError as error:
        if error.transient:
            raise
        audio_hash = audio_hash or _hash_unreadable_file(stamp.path)
        failure = None if job.known[audio_hash].settled else Analysis(error=str(error))
        return Examined(audio_hash, tags, failure)


def _examine_audio(job: Job, track: str | Part, audio_hash: str) -> Examined:
    """Decode a track once, for its measured fields and, if they are needed, for the models."""
    state = job.known[audio_hash]
    segment_values: dict[Field, list[Any]] = {measured: [] for measured in job.measured_fields}

    def measure(segment: Segment) -> None:
        for measured, values in segment_values.items():
            if measured.measure and (value := measured.measure(segment)) is not None:
                values.append(value)

    whole = job.whole or state.whole
    analysis = analyse([] if state.settled else job.models, track, whole=whole, on_segment=measure)
    measures = {
        measured.name: measured.combine(values) if values else None
        for measured, values in segment_values.items()
    }
    new_analysis = None if state.settled else replace(analysis, timeline=None)
    return Examined(audio_hash, FileTags(), new_analysis, whole, analysis.fingerprint, measures)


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
