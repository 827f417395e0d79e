"""All that a method may learn from: tracks, their labels and their groups."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.fingerprint import find_copies
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError
from sparsetone.learn.seeds import rng_for_each
from sparsetone.learn.splits import link_groups
from sparsetone.pipeline.analysis import (
    STEADIED_ABOVE_SECONDS,
    Analysis,
    Predictor,
    analyse,
    run_models,
)
from sparsetone.pipeline.cached import CachedTrack, cache_tracks
from sparsetone.pipeline.features import FrontEnd, SegmentFeatures, Value, count_blocks
from sparsetone.text import lead_artist
from sparsetone.threads import Threads
from sparsetone.workers import Workers

Draw = Callable[[int, list[SegmentFeatures], float, np.random.Generator], Sequence[Array]]
"""Given a track's number, its features and its share of a sample, gives rows of some arrays."""


@dataclass(frozen=True)
class TrainSet:
    """Readable tracks with their labels, and what went wrong with the others.

    Copies of one recording share a number in ``recordings``. Those, and unless told otherwise the
    tracks of one artist, share one in ``groups``, which no fold may split.
    """

    tracks: list[CachedTrack]
    examples: list[Example]
    recordings: Array
    groups: Array
    failures: dict[str, str]
    workers: Workers

    @classmethod
    def read(
        cls,
        examples: Sequence[Example],
        front_ends: Sequence[FrontEnd],
        workers: Workers,
        *,
        tracks: Sequence[Track] | None = None,
        whole: bool = False,
        by_artist: bool = True,
    ) -> Self:
        """Decode once for all front ends. ``tracks`` stand in for the examples' paths."""
        whole = whole or any(example.timeline for example in examples)
        found = cache_tracks(tracks or [e.path for e in examples], front_ends, workers, whole=whole)
        pairs = list(zip(examples, found, strict=True))
        failures = {example.path: error for example, error in pairs if isinstance(error, str)}
        kept = [example for example, track in pairs if not isinstance(track, str)]
        if not kept:
            first = "".join(f": {path}: {error}" for path, error in list(failures.items())[:1])
            raise InputError(f"none of the {len(examples)} tracks could be read{first}")
        readable = [track for track in found if not isinstance(track, str)]
        copies = find_copies([track.fingerprint for track in readable])
        recordings = link_groups([[track.key for track in readable]], copies)
        train_set = cls(readable, kept, recordings, recordings, failures, workers)
        train_set._refuse_late_labels()
        return replace(train_set, groups=train_set.artists) if by_artist else train_set

    def __len__(self) -> int:
        return len(self.tracks)

    @property
    def n_jobs(self) -> int | None:
        return self.workers.n_jobs

    @property
    def artists(self) -> Array:
        """A number for each artist. Those who are credited with one recording count as one."""
        names = [lead_artist(example.artist) for example in self.examples]
        return link_groups([names, self.recordings.tolist()])

    def subset(self, indices: Array) -> Self:
        return replace(
            self,
            tracks=[self.tracks[index] for index in indices],
            examples=[self.examples[index] for index in indices],
            recordings=self.recordings[indices],
            groups=self.groups[indices],
        )

    def map(
        self,
        front_end: FrontEnd,
        work: Callable[[int, list[SegmentFeatures]], Value],
        label: str,
        indices: Array | None = None,
    ) -> Iterator[Value]:
        """Yield ``work(index, segments)`` for each track in order, computed on threads."""
        chosen = range(len(self)) if indices is None else indices
        with Threads(self.n_jobs) as threads, self.workers.bar(label, len(chosen)) as advance:
            for value in threads.stream(
                lambda i: work(i, self.tracks[i].features(front_end)), chosen
            ):
                advance()
                yield value
        self.tracks[0].cache.trim()

    def choose(self, most: int, rng: np.random.Generator, classes: Array | None = None) -> Array:
        """About ``most`` tracks at random, among them one of each class."""
        order = rng.permutation(len(self))
        firsts = order[:0] if classes is None else np.unique(classes[order], return_index=True)[1]
        return np.union1d(order[:most], order[firsts])

    def sample(
        self, front_end: FrontEnd, draw: Draw, count: int, chosen: Array, rng: np.random.Generator
    ) -> tuple[list[Array], Array]:
        """About ``count`` rows of each array, drawn evenly from some tracks, and their tracks."""
        share, rng_of = count / len(chosen), rng_for_each(rng)
        parts = list(
            self.map(front_end, lambda i, own: draw(i, own, share, rng_of(i)), "Sampling", chosen)
        )
        owners = np.repeat(chosen, [len(part[0]) for part in parts])
        return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)], owners

    def sample_rows(
        self,
        front_end: FrontEnd,
        rows_of: Callable[[SegmentFeatures], Array],
        count: int,
        rng: np.random.Generator,
        classes: Array | None = None,
    ) -> tuple[Array, Array]:
        """The usual :meth:`sample`: distinct float32 rows at random, from tracks of every class."""

        def draw(
            _: int, segments: list[SegmentFeatures], share: float, rng: np.random.Generator
        ) -> list[Array]:
            rows = np.concatenate(list(map(rows_of, segments)), dtype=np.float32)
            return [rows[np.sort(rng.permutation(len(rows))[: int(np.ceil(share))])]]

        [rows], owners = self.sample(
            front_end, draw, count, self.choose(count // 4, rng, classes), rng
        )
        return rows, owners

    def predict(self, model: Predictor) -> list[Analysis]:
        """A model's answer for each track, exactly as a user would get it."""

        def answer(index: int, segments: list[SegmentFeatures]) -> Analysis:
            track, timed = self.tracks[index], self.examples[index].timeline
            if timed and model.timeline_delays and track.seconds > STEADIED_ABOVE_SECONDS:
                return analyse([model], track.track, whole=True, timeline=True)
            return run_models([model], [lambda _: segments])

        return list(self.map(model.front_end, answer, "Predicting"))

    def summary(self) -> dict[str, Any]:
        """Counts and the sources' own names: a shared model should not give away paths."""
        return {
            "tracks": len(self),
            "artists": len({lead_artist(example.artist) for example in self.examples} - {None}),
            "genres": dict(sorted(Counter(e.genre for e in self.examples if e.genre).items())),
            "sources": list(dict.fromkeys(Path(e.source).name for e in self.examples if e.source)),
        }

    @property
    def notes(self) -> list[str]:
        """What to tell the user about tracks and labels that were damaged or left out."""
        pairs = zip(self.examples, self.tracks, strict=True)
        notes = [f"{example.path}: {track.note}" for example, track in pairs if track.note]
        notes += [f"{path}: left out: {why}" for path, why in self.failures.items()]
        return notes + self.label_notes

    @property
    def label_notes(self) -> list[str]:
        late = self._count_late_labels()
        return [f"{late:,} timed labels lie past the end of their track and are left out"] * (
            late > 0
        )

    def _count_late_labels(self) -> int:
        return sum(
            round(time / BLOCK_SECONDS) > count_blocks(track.seconds)
            for example, track in zip(self.examples, self.tracks, strict=True)
            for time in example.timeline
        )

    def _refuse_late_labels(self) -> None:
        late, total = self._count_late_labels(), sum(len(e.timeline) for e in self.examples)
        if late > total / 2:
            some = f"{late:,} of {total:,} labels lie past the end of their track"
            cause = "no label's time lies within its track" if late == total else some
            raise InputError(f"{cause}; times are in seconds")
