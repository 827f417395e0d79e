"""The training set: the tracks, labels and groups that a method learns from."""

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
    Analysis,
    Predictor,
    analyse,
    delays_for_timeline,
    run_models,
)
from sparsetone.pipeline.cached import CachedTrack, cache_tracks
from sparsetone.pipeline.features import FrontEnd, SegmentFeatures, Value, count_blocks
from sparsetone.text import lead_artist
from sparsetone.threads import Threads
from sparsetone.workers import Workers

_MIN_ROWS_PER_TRACK = 4  # sample_rows reads only as many tracks as can each give this many rows.

Draw = Callable[[int, list[SegmentFeatures], float, np.random.Generator], Sequence[Array]]
"""Draws rows from one track, and returns one or more arrays of those rows.

It takes the track's index, the track's features, the number of rows to draw, and a generator.
"""


@dataclass(frozen=True)
class TrainSet:
    """The readable tracks with their labels. ``failures`` has the error of each other track.

    ``recordings`` and ``groups`` hold a number for each track. Copies of one recording have the
    same number in both. By default, the tracks of one artist also have the same group. Folds never
    split a group.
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
        """Decode each track once, and cache its features for all of the front ends.

        If ``tracks`` is set, those tracks are read in place of the examples' paths.
        """
        whole = whole or any(example.timeline for example in examples)
        if not tracks:
            tracks = [example.path for example in examples]
        results = cache_tracks(tracks, front_ends, workers, whole=whole)
        readable, readable_examples, failures = [], [], {}
        for example, result in zip(examples, results, strict=True):
            if isinstance(result, str):
                failures[example.path] = result
            else:
                readable.append(result)
                readable_examples.append(example)
        if not readable:
            message = f"none of the {len(examples)} tracks could be read"
            if failures:
                path, error = next(iter(failures.items()))
                message += f": {path}: {error}"
            raise InputError(message)
        copies = find_copies([track.fingerprint for track in readable])
        recordings = link_groups([[track.key for track in readable]], copies)
        train_set = cls(readable, readable_examples, recordings, recordings, failures, workers)
        train_set._check_label_times()
        return replace(train_set, groups=train_set.artists) if by_artist else train_set

    def __len__(self) -> int:
        return len(self.tracks)

    @property
    def n_jobs(self) -> int | None:
        return self.workers.n_jobs

    @property
    def artists(self) -> Array:
        """The number of each track's artist. Artists who share a recording count as one."""
        names = [lead_artist(example.artist) for example in self.examples]
        return link_groups([names, self.recordings.tolist()])

    def subset(self, indices: Array) -> Self:
        """Return a training set with only the tracks at ``indices``."""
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

        def work_on_track(index: int) -> Value:
            return work(index, self.tracks[index].features(front_end))

        with Threads(self.n_jobs) as threads, self.workers.bar(label, len(chosen)) as advance:
            for value in threads.stream(work_on_track, chosen):
                advance()
                yield value
        self.tracks[0].cache.trim()

    def choose(self, count: int, rng: np.random.Generator, classes: Array | None = None) -> Array:
        """Return the sorted indices of ``count`` random tracks, plus one of each missing class."""
        shuffled = rng.permutation(len(self))
        if classes is None:
            return np.sort(shuffled[:count])
        _, first_of_each_class = np.unique(classes[shuffled], return_index=True)
        return np.union1d(shuffled[:count], shuffled[first_of_each_class])

    def sample(
        self, front_end: FrontEnd, draw: Draw, count: int, chosen: Array, rng: np.random.Generator
    ) -> tuple[list[Array], Array]:
        """Draw about ``count`` rows in all, asking each of the ``chosen`` tracks for equally many.

        Return the arrays of ``draw``, joined over the tracks, and the track index of each row.
        """
        rows_per_track = count / len(chosen)
        rng_of = rng_for_each(rng)

        def draw_from_track(index: int, segments: list[SegmentFeatures]) -> Sequence[Array]:
            return draw(index, segments, rows_per_track, rng_of(index))

        draws = list(self.map(front_end, draw_from_track, "Sampling", chosen))
        row_tracks = np.repeat(chosen, [len(arrays[0]) for arrays in draws])
        return [np.concatenate(arrays) for arrays in zip(*draws, strict=True)], row_tracks

    def sample_rows(
        self,
        front_end: FrontEnd,
        rows_of: Callable[[SegmentFeatures], Array],
        count: int,
        rng: np.random.Generator,
        classes: Array | None = None,
    ) -> tuple[Array, Array]:
        """Return about ``count`` random float32 rows, and the track index of each row.

        No row is drawn twice, and every class in ``classes`` gives at least one track.
        """

        def draw(
            _: int, segments: list[SegmentFeatures], n_rows: float, rng: np.random.Generator
        ) -> list[Array]:
            rows = np.concatenate(list(map(rows_of, segments)), dtype=np.float32)
            indices = rng.permutation(len(rows))[: int(np.ceil(n_rows))]
            return [rows[np.sort(indices)]]

        chosen = self.choose(count // _MIN_ROWS_PER_TRACK, rng, classes)
        [rows], row_tracks = self.sample(front_end, draw, count, chosen, rng)
        return rows, row_tracks

    def predict(self, model: Predictor) -> list[Analysis]:
        """Return the model's predictions for each track, exactly as a user would get them."""

        def predict_track(index: int, segments: list[SegmentFeatures]) -> Analysis:
            track = self.tracks[index]
            if self.examples[index].timeline and delays_for_timeline(model, track.seconds):
                # The cache has no features for the delayed copies, so the track is decoded again.
                return analyse([model], track.track, whole=True, timeline=True)
            return run_models([model], [lambda _: segments])

        return list(self.map(model.front_end, predict_track, "Predicting"))

    def summary(self) -> dict[str, Any]:
        """Describe the data for a model's ``info``. Models get shared, so no path is included."""
        artists = {lead_artist(example.artist) for example in self.examples} - {None}
        genre_counts = Counter(example.genre for example in self.examples if example.genre)
        sources = [Path(example.source).name for example in self.examples if example.source]
        return {
            "tracks": len(self),
            "artists": len(artists),
            "genres": dict(sorted(genre_counts.items())),
            "sources": list(dict.fromkeys(sources)),
        }

    @property
    def notes(self) -> list[str]:
        """Messages for the user about tracks and labels that were damaged or left out."""
        pairs = zip(self.examples, self.tracks, strict=True)
        notes = [f"{example.path}: {track.note}" for example, track in pairs if track.note]
        notes += [f"{path}: left out: {error}" for path, error in self.failures.items()]
        return notes + self.label_notes

    @property
    def label_notes(self) -> list[str]:
        """Messages for the user about labels that were left out."""
        n_late = self._count_late_labels()
        if n_late == 0:
            return []
        return [f"{n_late:,} timed labels lie past the end of their track and are left out"]

    def _count_late_labels(self) -> int:
        """Count the timed labels whose time is after the end of their track."""
        return sum(
            round(time / BLOCK_SECONDS) > count_blocks(track.seconds)
            for example, track in zip(self.examples, self.tracks, strict=True)
            for time in example.timeline
        )

    def _check_label_times(self) -> None:
        """Raise an error if most labels are too late, which suggests times in milliseconds."""
        n_late = self._count_late_labels()
        n_labels = sum(len(example.timeline) for example in self.examples)
        if n_late <= n_labels / 2:
            return
        if n_late == n_labels:
            cause = "no label's time lies within its track"
        else:
            cause = f"{n_late:,} of {n_labels:,} labels lie past the end of their track"
        raise InputError(f"{cause}; times are in seconds")
