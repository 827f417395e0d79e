"""Tracks whose features are in the cache, so that folds, methods and runs decode only once."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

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
    """One readable track. Features that the cache has lost are simply computed again."""

    track: Track
    whole: bool
    cache: FeatureCache
    key: str
    seconds: float
    fingerprint: Array
    note: str | None

    def features(self, front_end: FrontEnd) -> list[SegmentFeatures]:
        key = f"{self.key}-{front_end.key}"
        if (stored := self.cache.get(key)) is None:
            [stored] = _extract(Recording(self.track, whole=self.whole), [front_end])
            self.cache.put(key, stored)
        segments = [
            SegmentFeatures(t[0], t[1], {}, (t[2], t[3])) for t in stored.pop("times").tolist()
        ]
        for name, array in stored.items():
            number, _, feature = name.partition("/")
            segments[int(number)].features[feature] = array
        return segments


def cache_tracks(
    tracks: Sequence[Track], front_ends: Sequence[FrontEnd], workers: Workers, *, whole: bool
) -> list[CachedTrack | str]:
    """Decode whatever the cache lacks. A track that cannot be read gives its error instead."""
    cache, wanted = FeatureCache.default(), {front_end.key: front_end for front_end in front_ends}

    def cached(track: Track, key: str, summary: Features) -> CachedTrack:
        seconds, note = float(summary["seconds"][0]), summary["note"].tobytes().decode() or None
        return CachedTrack(
            anchored(track), whole, cache, key, seconds, summary["fingerprint"], note
        )

    def look_up(track: Track) -> CachedTrack | str:
        with suppress(
            TrackError, TypeError, ValueError
        ):  # A worker will meet it again, and word it.
            key = _content_key(track, whole)
            names = [key, *(f"{key}-{name}" for name in wanted)]
            if all(map(cache.touch, names)) and (summary := cache.get(key)):
                return cached(track, key, summary)
        return ""

    found = thread_map(look_up, tracks, workers.n_jobs)  # A full cache then starts no worker.
    due = [index for index, known in enumerate(found) if not known]
    work = partial(_fill, cache, wanted, whole, bool(workers.scheduler))
    unread, warm_up = [tracks[index] for index in due], partial(_warm_up, list(wanted.values()))
    for outcome in over_tracks(work, unread, workers, "Reading", len(tracks), warm_up=warm_up):
        index = due[outcome.index]
        if outcome.value is None:
            found[index] = str(outcome.error)
            continue
        key, summary, sent = outcome.value
        for name, arrays in sent.items():
            if not cache.touch(name):
                cache.put(name, arrays)
        found[index] = cached(tracks[index], key, summary)
    cache.trim()
    return found


def _warm_up(front_ends: list[FrontEnd]) -> None:
    """Import and compile what the front ends need. Some use librosa, which has its own kernels."""
    _extract(Recording(warm_up_track(), whole=False), front_ends)


def _fill(
    cache: FeatureCache, front_ends: dict[str, FrontEnd], whole: bool, remote: bool, track: Track
) -> tuple[str, Features, dict[str, Features]]:
    """A track's key and summary and, from another machine, its cache entries."""
    key = _content_key(track, whole)
    wanted = {f"{key}-{name}": front_end for name, front_end in front_ends.items()}
    entries = {name: arrays for name in [key, *wanted] if (arrays := cache.get(name))}
    if len(entries) <= len(wanted):
        recording, missing = Recording(track, whole=whole), sorted(set(wanted) - set(entries))
        entries |= zip(missing, _extract(recording, [wanted[n] for n in missing]), strict=True)
        entries[key] = {
            "seconds": np.array([recording.seconds]),
            "fingerprint": recording.fingerprint,
            "note": np.frombuffer((recording.note or "").encode(), np.uint8),
        }
        for name in [*missing, key]:
            cache.put(name, entries[name])
    return key, entries[key], entries if remote else {}


def _extract(recording: Recording, front_ends: list[FrontEnd]) -> list[Features]:
    """For each front end, the features of every segment under the names ``number/feature``."""
    results: list[list[SegmentFeatures]] = [[] for _ in front_ends]
    for segment in recording:
        for front_end, parts in zip(front_ends, results, strict=True):
            parts += front_end.extract(segment)
    return [
        {
            f"{number}/{name}": np.ascontiguousarray(array)
            for number, part in enumerate(parts)
            for name, array in part.features.items()
        }
        | {"times": np.array([(part.start_seconds, part.seconds, *part.margins) for part in parts])}
        for parts in results
    ]


def _content_key(track: Track, whole: bool) -> str:
    digest = hashlib.sha256(f"{__version__} {whole}".encode())
    if isinstance(track, tuple):
        samples = np.ascontiguousarray(track[0])
        digest.update(f"{samples.dtype} {samples.shape} {track[1]}".encode())
        digest.update(samples.data)
    else:
        with open_file(track) as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:32]
