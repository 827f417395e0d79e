"""Running trained models over tracks. All models share one pass over the audio."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Protocol

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import Recording, Segment, Track
from sparsetone.pipeline.features import FrontEnd, SegmentFeatures
from sparsetone.pipeline.tracks import over_tracks, warm_up_track
from sparsetone.sparse.dictionary import Dictionary
from sparsetone.workers import Workers, in_order

_DELAYED_COPIES_ABOVE_SECONDS = 31


@dataclass
class Analysis:
    """The models' results for one track, or the error that the track failed with.

    A field is None if no model computes it.

    Attributes
    ----------
    path : str
        The path as it was passed. None if the track was passed as samples.
    seconds : float
        The track's length.
    genre : str
        The most probable genre.
    genre_probabilities : dict of str to float
        The probability of every genre, from highest to lowest.
    valence, arousal : float
        From -1 to 1: the means of the timeline.
    timeline : ndarray of shape (n_blocks, 3)
        A row for each 500 ms block that was analysed: end time in seconds, valence and arousal.
    tags : dict of str to float
        The predicted weight of each ``facet:tag``.
    embedding : ndarray of shape (n_values,)
        The pooled sparse codes, from a :class:`TrackEmbedder`.
    similarity_vector : ndarray
        The vector from which a similarity model computes distances.
    fingerprint : ndarray
        The acoustic fingerprint, which copies of one recording share.
    note : str
        A warning, such as that the file is damaged or does not sound like music.
    error : str
        Why the track failed.
    is_music : bool
        False for speech, noise and the like. None if no model can tell.
    probability : float
        The probability of the most probable genre.

    Examples
    --------
    >>> [analysis] = st.load("starter:emotion").analyze(["song.mp3"])
    >>> analysis.error is None and -1 <= analysis.valence <= 1
    True
    """

    path: str | None = None
    seconds: float | None = None
    genre: str | None = None
    genre_probabilities: dict[str, float] | None = None
    valence: float | None = None
    arousal: float | None = None
    timeline: Array | None = None
    tags: dict[str, float] | None = None
    embedding: Array | None = None
    similarity_vector: Array | None = None
    fingerprint: Array | None = None
    note: str | None = None
    error: str | None = None
    is_music: bool | None = None

    @property
    def probability(self) -> float | None:
        """The probability of the most probable genre."""
        return max((self.genre_probabilities or {}).values(), default=None)

    def __or__(self, other: "Analysis") -> "Analysis":
        """Merge two analyses. Fields set in ``other`` win, except that the notes are joined."""
        changes: dict[str, Any] = {
            name: value for name, value in vars(other).items() if value is not None
        }
        notes = [note for note in (self.note, other.note) if note]
        changes["note"] = "; ".join(notes) if notes else None
        return replace(self, **changes)


class Predictor(Protocol):
    """The part of a model that is needed to run it. ``Model`` documents these members."""

    timeline_delays: ClassVar[tuple[int, ...]]

    @property
    def front_end(self) -> FrontEnd: ...

    @property
    def analysis_uses_solver(self) -> bool: ...

    def predict_segment(self, segment: SegmentFeatures) -> Array: ...

    def aggregate(self, parts: list[Array]) -> Analysis: ...


FeatureSource = Callable[[Predictor], list[SegmentFeatures]]
"""Takes a model, and returns the features that this model needs for one segment of a track."""


def run_models(models: Sequence[Predictor], segments: Iterable[FeatureSource]) -> Analysis:
    """Run models over a track's segments, and combine their results. Every prediction does this."""
    outputs: list[list[Array]] = [[] for _ in models]
    for features_for in segments:
        for model, model_outputs in zip(models, outputs, strict=True):
            model_outputs += map(model.predict_segment, features_for(model))
        del features_for  # Free this segment's features before the next ones are made.
    analysis = Analysis()
    for model, model_outputs in zip(models, outputs, strict=True):
        analysis |= model.aggregate(model_outputs)
    return analysis


def delays_for_timeline(model: Predictor, seconds: float) -> tuple[int, ...]:
    """Return the delays of the copies that a timeline is averaged over. Short audio has none."""
    return model.timeline_delays if seconds > _DELAYED_COPIES_ABOVE_SECONDS else ()


class _SharedFeatures:
    """The features of one segment. Models with the same front end share them."""

    def __init__(self, segment: Segment, timeline: bool) -> None:
        self._segment = segment
        self._timeline = timeline
        self._by_front_end: dict[str, list[SegmentFeatures]] = {}

    def __call__(self, model: Predictor) -> list[SegmentFeatures]:
        front_end = model.front_end
        if front_end.key not in self._by_front_end:
            self._by_front_end[front_end.key] = front_end.extract(self._segment)
        features = list(self._by_front_end[front_end.key])
        if self._timeline:
            for delay in delays_for_timeline(model, self._segment.seconds):
                features += front_end.extract(self._segment.delayed(delay))
        return features


def analyse(
    models: Sequence[Predictor],
    track: Track,
    *,
    whole: bool,
    timeline: bool = False,
    on_segment: Callable[[Segment], None] | None = None,
) -> Analysis:
    """Analyse one track, with only one of its segments in memory at a time.

    With ``timeline``, all of the track is read, and each block's emotion is averaged over delayed
    copies. ``on_segment`` is called with each segment, so that other work needs no second decoding.
    """
    recording = Recording(track, whole=whole or timeline)

    def prepare(segment: Segment) -> FeatureSource:
        if on_segment:
            on_segment(segment)
        return _SharedFeatures(segment, timeline)

    analysis = run_models(models, map(prepare, recording))
    return analysis | Analysis(
        seconds=recording.seconds, fingerprint=recording.fingerprint, note=recording.note
    )


def warm_up(models: Sequence[Predictor]) -> None:
    """Import and compile what the models need, so that no track's time limit has to cover it."""
    analyse(models, warm_up_track(), whole=False)
    if any(model.analysis_uses_solver for model in models):
        # The solver passes rare, hard rows to its float64 kernels, which are compiled separately.
        atoms = np.eye(2, dtype=np.float64)
        Dictionary(atoms, alpha=0.5, history=np.empty(0))(atoms)


def analyse_all(
    models: Sequence[Predictor],
    tracks: Sequence[Track],
    workers: Workers,
    *,
    whole: bool = False,
    timeline: bool = False,
) -> Iterator[Analysis]:
    """Yield an analysis for each track, in order. If a track fails, its ``error`` is set."""
    work = partial(analyse, models, whole=whole, timeline=timeline)
    outcomes = over_tracks(work, tracks, workers, "Analysing", warm_up=partial(warm_up, models))
    for outcome in in_order(outcomes):
        track = tracks[outcome.index]
        path = None if isinstance(track, tuple) else os.fspath(track)
        if outcome.value is None:
            yield Analysis(path=path, error=outcome.error)
        else:
            yield replace(outcome.value, path=path)
