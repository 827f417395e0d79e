"""Caching the features of tracks, so that all folds, methods and runs decode a file only once.

A track has one cache entry with its summary (length, fingerprint and note), under a hash of its
content. It has one more entry for each front end, with the features of all of its segments.
"""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from sparsetone import __version__
from sparsetone.arrays import Array
from sparsetone.audio.file import open_file
from sparsetone.audio.recording import Recording, Track
from sparsetone.errors import TrackError
from sparsetone.pipeline.features import Features, FrontEnd, SegmentFeatures
from sparsetone.pipeline.tracks import anchored, over_tracks, warm_up_track
from sparsetone.storage.cache import FeatureCache
from sparsetone.threads import thread_map
from sparsetone.workers import Workers


@dataclass(frozen=True)
class CachedTrack:
    """A readable track, whose features are normally in the cache."""

    track: Track
    whole: bool
    cache: FeatureCache
    key: str
    seconds: float
    fingerprint: Array
    note: str | None

    @classmethod
    def from_summary(
        cls, track: Track, whole: bool, cache: FeatureCache, key: str, summary: Features
    ) -> Self:
        """Build the track from the cache entry that :func:`_summarise` made."""
        seconds = float(summary["seconds"][0])
        note = summary["note"].tobytes().decode() or None
        return cls(anchored(track), whole, cache, key, seconds, summary["fingerprint"], note)

    def features(self, front_end: FrontEnd) -> list[SegmentFeatures]:
        """Return each segment's features. If the cache has lost them, compute them again."""
        entry_key = _features_key(self.key, front_end)
        entry = self.cache.get(entry_key)
        if entry is None:
            [entry] = _extract(Recording(self.track, whole=self.whole), [front_end])
            self.cache.put(entry_key, entry)
        return _unpack_segments(entry)


class _FileVersion(NamedTuple):
    path: Path
    size: int
    modified_ns: int


class _Filled(NamedTuple):
    """What a worker returns after it has put a track into the cache."""

    key: str
    summary: Features
    entries: dict[str, Features]  # Only from a cluster, whose machines may have another cache


def cache_tracks(
    tracks: Sequence[Track], front_ends: Sequence[FrontEnd], workers: Workers, *, whole: bool
) -> list[CachedTrack | str]:
    """Compute the features that the cache lacks.

    Return a ``CachedTrack`` for each track, or an error message if the track cannot be read.
    """
    cache = FeatureCache.default()
    distinct_front_ends = list({front_end.key: front_end for front_end in front_ends}.values())

    file_keys: dict[_FileVersion, str] = {}  # For the files that the cache lacks

    def look_up(track: Track) -> CachedTrack | None:
        try:
            version = _version_of(track)
            key = _content_key(track, whole)
        except (TrackError, TypeError, ValueError):
            return None  # The worker will report this error.
        entry_keys = [key, *(_features_key(key, front_end) for front_end in distinct_front_ends)]
        if all(map(cache.touch, entry_keys)) and (summary := cache.get(key)):
            return CachedTrack.from_summary(track, whole, cache, key, summary)
        if version:
            file_keys[version] = key
        return None

    # The look-up runs on threads, so that no worker process starts if everything is cached.
    hits = thread_map(look_up, tracks, workers.n_jobs)
    results: dict[int, CachedTrack | str] = {index: hit for index, hit in enumerate(hits) if hit}
    missing = [index for index in range(len(tracks)) if index not in results]
    outcomes = over_tracks(
        partial(_fill, cache, distinct_front_ends, whole, bool(workers.scheduler), file_keys),
        [tracks[index] for index in missing],
        workers,
        "Reading",
        len(tracks),
        warm_up=partial(_warm_up, distinct_front_ends),
    )
    for outcome in outcomes:
        index = missing[outcome.index]
        if outcome.value is None:
            results[index] = str(outcome.error)
            continue
        key, summary, entries = outcome.value
        for entry_key, entry in entries.items():
            if not cache.touch(entry_key):
                cache.put(entry_key, entry)
        results[index] = CachedTrack.from_summary(tracks[index], whole, cache, key, summary)
    cache.trim()
    return [results[index] for index in range(len(tracks))]


def _version_of(track: Track) -> _FileVersion | None:
    """What tells whether a file has changed. None for samples, or if the file cannot be found."""
    if isinstance(track, tuple):
        return None
    try:
        status = os.stat(track)
    except (OSError, ValueError):
        return None
    return _FileVersion(Path(track).absolute(), status.st_size, status.st_mtime_ns)


def _warm_up(front_ends: list[FrontEnd]) -> None:
    """Import and compile what the front ends need. Some use librosa, which has its own kernels."""
    _extract(Recording(warm_up_track(), whole=False), front_ends)


def _fill(
    cache: FeatureCache,
    front_ends: list[FrontEnd],
    whole: bool,
    remote: bool,
    file_keys: dict[_FileVersion, str],
    track: Track,
) -> _Filled:
    """Compute and store a track's missing cache entries. This runs in a worker.

    ``file_keys`` has the keys that are already known, so an unchanged file is not hashed again.
    """
    version = _version_of(track)
    known_key = file_keys.get(version) if version else None
    key = known_key or _content_key(track, whole)
    front_end_of = {_features_key(key, front_end): front_end for front_end in front_ends}
    entries = {}
    for entry_key in [key, *front_end_of]:
        if entry := cache.get(entry_key):
            entries[entry_key] = entry
    missing_keys = [entry_key for entry_key in sorted(front_end_of) if entry_key not in entries]
    if missing_keys or key not in entries:
        recording = Recording(track, whole=whole)
        features = _extract(recording, [front_end_of[entry_key] for entry_key in missing_keys])
        entries.update(zip(missing_keys, features, strict=True))
        entries[key] = _summarise(recording)
        for entry_key in [*missing_keys, key]:
            cache.put(entry_key, entries[entry_key])
    return _Filled(key, entries[key], entries if remote else {})


def _summarise(recording: Recording) -> Features:
    """Return the summary entry of a recording that has been read to its end."""
    return {
        "seconds": np.array([recording.seconds]),
        "fingerprint": recording.fingerprint,
        "note": np.frombuffer((recording.note or "").encode(), np.uint8),
    }


def _extract(recording: Recording, front_ends: list[FrontEnd]) -> list[Features]:
    """Decode the recording once, and return a cache entry for each front end."""
    segments_by_front_end: list[list[SegmentFeatures]] = [[] for _ in front_ends]
    for segment in recording:
        for front_end, segments in zip(front_ends, segments_by_front_end, strict=True):
            segments += front_end.extract(segment)
    return [_pack_segments(segments) for segments in segments_by_front_end]


def _pack_segments(segments: list[SegmentFeatures]) -> Features:
    """Return a cache entry, with the arrays named ``SEGMENT_NUMBER/FEATURE``, and ``times``."""
    entry = {}
    for number, segment in enumerate(segments):
        for name, array in segment.features.items():
            entry[f"{number}/{name}"] = np.ascontiguousarray(array)
    entry["times"] = np.array(
        [(segment.start_seconds, segment.seconds, *segment.margins) for segment in segments]
    )
    return entry


def _unpack_segments(entry: Features) -> list[SegmentFeatures]:
    """Rebuild the segments from a cache entry that :func:`_pack_segments` made."""
    segments = [
        SegmentFeatures(start_seconds, seconds, {}, (margin_before, margin_after))
        for start_seconds, seconds, margin_before, margin_after in entry["times"].tolist()
    ]
    for array_name, array in entry.items():
        if array_name != "times":
            number, _, feature_name = array_name.partition("/")
            segments[int(number)].features[feature_name] = array
    return segments


def _features_key(content_key: str, front_end: FrontEnd) -> str:
    return f"{content_key}-{front_end.key}"


def _content_key(track: Track, whole: bool) -> str:
    """Return a hash of the track's content, of ``whole``, and of the package's version."""
    digest = hashlib.sha256(f"{__version__} {whole}".encode())
    if isinstance(track, tuple):
        samples, rate = track
        samples = np.ascontiguousarray(samples)
        digest.update(f"{samples.dtype} {samples.shape} {rate}".encode())
        digest.update(samples.data)
    else:
        with open_file(track) as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:32]
