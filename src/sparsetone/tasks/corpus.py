"""Training tracks with their features in the cache, so that folds and methods decode only once."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from sparsetone import __version__
from sparsetone.arrays import Array, spans, unit_rows
from sparsetone.audio.container import open_audio
from sparsetone.audio.recording import Recording, Track
from sparsetone.audio.signature import SAME_RECORDING, signature
from sparsetone.storage.cache import FeatureCache
from sparsetone.tasks.analysis import anchored, over_tracks
from sparsetone.tasks.model import Analysis, Clip, Features, FrontEnd, Model, Value
from sparsetone.threads import Threads
from sparsetone.workers import Workers

_TRIM_EVERY = 256


@dataclass(frozen=True, eq=False)
class _Signature(FrontEnd):
    def __call__(self, samples: Array) -> Features:
        return {"wave": signature(samples)}


@dataclass(frozen=True)
class Entry:
    """One readable track."""

    track: Track
    whole: bool
    key: str
    signature: Array
    note: str | None


@dataclass(frozen=True)
class Corpus:
    """Readable tracks. Features that the cache has lost are simply computed again."""

    entries: list[Entry]
    cache: FeatureCache
    workers: Workers

    def __len__(self) -> int:
        return len(self.entries)

    def subset(self, indices: Array) -> "Corpus":
        return replace(self, entries=[self.entries[index] for index in indices])

    def clips(self, index: int, front_end: FrontEnd) -> list[Clip]:
        """A track's segments, as one front end gives them."""
        entry = self.entries[index]
        stored = self.cache.get(_features_key(entry.key, front_end))
        stored = stored or _extract(Recording(entry.track, whole=entry.whole), [front_end])[0]
        clips = [Clip(start, seconds, {}) for start, seconds in stored.pop("times").tolist()]
        for name, array in stored.items():
            number, _, feature = name.partition("/")
            clips[int(number)].features[feature] = array
        return clips

    def stream(
        self,
        front_end: FrontEnd,
        work: Callable[[int, list[Clip]], Value],
        label: str,
        indices: Sequence[int] | Array | None = None,
    ) -> Iterator[Value]:
        """Yield ``work(index, clips)`` for each track in order, computed on threads."""
        chosen = range(len(self)) if indices is None else indices
        with (
            Threads(self.workers.n_jobs) as threads,
            self.workers.bar(label, len(chosen)) as advance,
        ):
            for value in threads.stream(lambda i: work(i, self.clips(i, front_end)), chosen):
                advance()
                yield value

    def choose(self, most: int, rng: np.random.Generator, classes: Array | None = None) -> Array:
        """About ``most`` tracks at random, among them one of each class."""
        order = rng.permutation(len(self))
        firsts = (
            order[:0] if classes is None else order[np.unique(classes[order], return_index=True)[1]]
        )
        return np.union1d(order[:most], firsts)

    def sample(
        self,
        front_end: FrontEnd,
        rows_of: Callable[[Clip], Array],
        count: int,
        rng: np.random.Generator,
        classes: Array | None = None,
    ) -> tuple[Array, Array]:
        """At most about ``count`` float32 rows, drawn evenly over tracks, and the track of each."""
        chosen = self.choose(count // 4, rng, classes)
        share, seed = -(-count // len(chosen)), int(rng.integers(2**31))

        def draw(index: int, clips: list[Clip]) -> Array:
            rows = np.concatenate([rows_of(clip) for clip in clips])
            picks = np.random.default_rng([seed, index]).permutation(len(rows))[:share]
            return rows[np.sort(picks)].astype(np.float32)

        parts = list(self.stream(front_end, draw, "Sampling", chosen))
        return np.concatenate(parts), np.repeat(chosen, [len(part) for part in parts])

    def analyse(self, model: Model) -> list[Analysis]:
        """A model's answer for each track."""

        def conclude(_: int, clips: list[Clip]) -> Analysis:
            analysis = Analysis()
            model.conclude([model.listen(clip) for clip in clips], analysis)
            return analysis

        return list(self.stream(model.front_end, conclude, "Predicting"))

    def same_audio(self) -> Iterator[tuple[int, int]]:
        """Pairs of tracks that hold one recording, whatever their names and codecs."""
        signatures = unit_rows(np.array([entry.signature for entry in self.entries], np.float32))
        first_with_key: dict[str, int] = {}
        for index, entry in enumerate(self.entries):
            yield index, first_with_key.setdefault(entry.key, index)
        for block in spans(len(self), 512):
            alike = np.abs(signatures[block] @ signatures[: block.stop].T) > SAME_RECORDING
            for row in np.flatnonzero(alike.any(axis=1)):
                yield block.start + int(row), int(alike[row].argmax())


def gather(
    tracks: Sequence[Track], front_ends: Sequence[FrontEnd], workers: Workers, *, whole: bool
) -> tuple[Corpus, dict[int, str]]:
    """Decode whatever the cache lacks. Return the readable tracks, and the others' errors."""
    cache = FeatureCache.default()
    distinct = {front_end.key: front_end for front_end in front_ends}
    work = partial(_prepare, cache, list(distinct.values()), whole)
    entries, failures = {}, {}
    for done, outcome in enumerate(over_tracks(work, tracks, workers, "Reading"), 1):
        if outcome.value is None:
            failures[outcome.index] = str(outcome.error)
        else:
            entries[outcome.index] = Entry(anchored(tracks[outcome.index]), whole, *outcome.value)
        if done % _TRIM_EVERY == 0 or done == len(tracks):
            cache.trim()
    corpus = Corpus([entries[index] for index in sorted(entries)], cache, workers)
    return corpus, dict(sorted(failures.items()))


def _prepare(
    cache: FeatureCache, front_ends: list[FrontEnd], whole: bool, track: Track
) -> tuple[str, Array, str | None]:
    key = _content_key(track, whole)
    missing = [
        front_end for front_end in front_ends if not cache.touch(_features_key(key, front_end))
    ]
    summary = cache.get(key) if cache.touch(key) else None
    if missing or summary is None:
        recording = Recording(track, whole=whole)
        signatures, *features = _extract(recording, [_Signature(), *missing])
        for front_end, arrays in zip(missing, features, strict=True):
            cache.put(_features_key(key, front_end), arrays)
        note = np.frombuffer((recording.note or "").encode(), np.uint8)
        summary = {"signature": signatures["0/wave"], "note": note}
        cache.put(key, summary)
    return key, summary["signature"], summary["note"].tobytes().decode() or None


def _extract(recording: Recording, front_ends: list[FrontEnd]) -> list[Features]:
    """For each front end, the features of every segment under the names ``number/feature``."""
    times, results = [], [Features() for _ in front_ends]
    for number, segment in enumerate(recording):
        times.append((segment.start_seconds, segment.seconds))
        for front_end, arrays in zip(front_ends, results, strict=True):
            for name, array in front_end(segment.samples).items():
                arrays[f"{number}/{name}"] = np.ascontiguousarray(array)
    return [{**arrays, "times": np.array(times)} for arrays in results]


def _features_key(content_key: str, front_end: FrontEnd) -> str:
    return f"{content_key}-{front_end.key}"


def _content_key(track: Track, whole: bool) -> str:
    digest = hashlib.sha256(f"{__version__} {whole}".encode())
    if isinstance(track, tuple):
        samples = np.ascontiguousarray(track[0])
        digest.update(f"{samples.dtype} {samples.shape} {track[1]}".encode())
        digest.update(samples.data)
    else:
        # Opening it as audio first refuses pipes and the like, which hashing would wait on.
        with open_audio(track), Path(track).open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:32]
