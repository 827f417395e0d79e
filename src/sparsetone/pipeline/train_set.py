"""Training tracks with their features in the cache, so that folds and methods decode only once."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sparsetone import __version__
from sparsetone.arrays import Array
from sparsetone.audio.file import open_file
from sparsetone.audio.fingerprint import find_copies
from sparsetone.audio.recording import Recording, Track
from sparsetone.models.base import Analysis, Clip, Features, FrontEnd, Model, Value
from sparsetone.pipeline.analysis import anchored, over_tracks
from sparsetone.storage.cache import FeatureCache
from sparsetone.threads import Threads
from sparsetone.workers import Workers


@dataclass(frozen=True)
class Entry:
    """One readable track."""

    track: Track
    whole: bool
    key: str
    seconds: float
    fingerprint: Array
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
        key = _features_key(entry.key, front_end)
        if (stored := self.cache.get(key)) is None:
            [stored] = _extract(Recording(entry.track, whole=entry.whole), [front_end])
            self.cache.put(key, stored)
        clips = [Clip(t[0], t[1], {}, (t[2], t[3])) for t in stored.pop("times").tolist()]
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
        self.cache.trim()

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
        first_with_key: dict[str, int] = {}
        for index, entry in enumerate(self.entries):
            yield index, first_with_key.setdefault(entry.key, index)
        yield from find_copies([entry.fingerprint for entry in self.entries])


def gather(
    tracks: Sequence[Track], front_ends: Sequence[FrontEnd], workers: Workers, *, whole: bool
) -> tuple[Corpus, dict[int, str]]:
    """Decode whatever the cache lacks. Return the readable tracks, and the others' errors."""
    cache = FeatureCache.default()
    distinct = {front_end.key: front_end for front_end in front_ends}
    work = partial(_prepare, cache, list(distinct.values()), whole, bool(workers.scheduler))
    entries, failures = {}, {}
    for outcome in over_tracks(work, tracks, workers, "Reading"):
        if outcome.value is None:
            failures[outcome.index] = str(outcome.error)
            continue
        key, summary, sent = outcome.value
        for name, arrays in sent.items():
            if not cache.touch(name):
                cache.put(name, arrays)
        entries[outcome.index] = Entry(
            anchored(tracks[outcome.index]),
            whole,
            key,
            float(summary["seconds"][0]),
            summary["fingerprint"],
            summary["note"].tobytes().decode() or None,
        )
    cache.trim()
    corpus = Corpus([entries[index] for index in sorted(entries)], cache, workers)
    return corpus, dict(sorted(failures.items()))


def _prepare(
    cache: FeatureCache, front_ends: list[FrontEnd], whole: bool, remote: bool, track: Track
) -> tuple[str, Features, dict[str, Features]]:
    """A track's key and summary and, from another machine, its cache entries."""
    key = _content_key(track, whole)
    wanted = {_features_key(key, front_end): front_end for front_end in front_ends}
    found = {name: cache.get(name) for name in [key, *wanted] if cache.touch(name)}
    entries = {name: arrays for name, arrays in found.items() if arrays is not None}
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
    results: list[list[Clip]] = [[] for _ in front_ends]
    for segment in recording:
        for front_end, clips in zip(front_ends, results, strict=True):
            clips += front_end.clips(segment)
    return [
        {
            f"{number}/{name}": np.ascontiguousarray(array)
            for number, clip in enumerate(clips)
            for name, array in clip.features.items()
        }
        | {"times": np.array([(c.start_seconds, c.seconds, *c.margins) for c in clips])}
        for clips in results
    ]


def _features_key(content_key: str, front_end: FrontEnd) -> str:
    return f"{content_key}-{front_end.key}"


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
