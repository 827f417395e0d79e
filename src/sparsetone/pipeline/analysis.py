"""Running trained models over tracks: one pass over the audio, however many models there are."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, ClassVar, Protocol

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import Recording, Segment, Track
from sparsetone.pipeline.features import FrontEnd, SegmentFeatures
from sparsetone.pipeline.tracks import over_tracks, warm_up_track
from sparsetone.sparse.dictionary import Dictionary
from sparsetone.workers import Workers, in_order

STEADIED_ABOVE_SECONDS = 31
"""The timeline of a longer segment is averaged over a model's ``timeline_delays``."""


@dataclass
class Analysis:
    """What the models found in a track, or why they found nothing.

    A field is None if no model gave it.

    Attributes
    ----------
    path : str
        As it was given; None for samples.
    seconds : float
        The track's length.
    genre : str
        The likeliest genre.
    genre_probabilities : dict of str to float
        Every genre, the likeliest first.
    valence, arousal : float
        From -1 to 1: the means of the timeline.
    timeline : ndarray of shape (n_blocks, 3)
        For each 500 ms that was heard: its end in seconds, its valence and its arousal.
    tags : dict of str to float
        The predicted weight of each ``facet:tag``.
    embedding : ndarray of shape (n_values,)
        The pooled sparse codes, from a :class:`TrackEmbedder`.
    similarity_vector : ndarray
        All that a similarity model compares.
    fingerprint : ndarray
        The acoustic fingerprint, which copies of one recording share.
    note : str
        A caution, such as that the file is damaged or does not sound like music.
    error : str
        Why the track failed.

    Examples
    --------
    >>> [found] = st.load("starter:emotion").analyze(["song.mp3"])
    >>> found.error is None and -1 <= found.valence <= 1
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

    def __or__(self, other: "Analysis") -> "Analysis":
        """The findings of both."""
        found: dict[str, Any] = {
            name: value for name, value in vars(other).items() if value is not None
        }
        found["note"] = "; ".join(filter(None, [self.note, other.note])) or None
        return replace(self, **found)


class Predictor(Protocol):
    """What running a model asks of it."""

    timeline_delays: ClassVar[tuple[int, ...]]

    @property
    def front_end(self) -> FrontEnd: ...

    def predict_segment(self, segment: SegmentFeatures) -> Array: ...

    def aggregate(self, parts: list[Array]) -> Analysis: ...


def run_models(
    models: Sequence[Predictor], segments: Iterable[Callable[[Predictor], list[SegmentFeatures]]]
) -> Analysis:
    """Every answer comes from here. Each of ``segments`` gives a model its own features."""
    parts: list[list[Array]] = [[] for _ in models]
    for features_for in segments:
        for model, own in zip(models, parts, strict=True):
            own += map(model.predict_segment, features_for(model))
        del features_for  # Its features go before the next are made.
    analysis = Analysis()
    for model, own in zip(models, parts, strict=True):
        analysis |= model.aggregate(own)
    return analysis


def analyse(
    models: Sequence[Predictor], track: Track, *, whole: bool, timeline: bool = False
) -> Analysis:
    """Analyse one track, holding only one segment of it at a time.

    ``timeline`` reads all of it, and takes the time to make the emotion of each block steady.
    """
    recording = Recording(track, whole=whole or timeline)
    front_ends = {model.front_end.key: model.front_end for model in models}

    def features_of(segment: Segment) -> Callable[[Predictor], list[SegmentFeatures]]:
        shared = cache(lambda key: front_ends[key].extract(segment))
        steadied = timeline and segment.seconds > STEADIED_ABOVE_SECONDS
        return lambda model: (
            shared(model.front_end.key)
            + [
                features
                for delay in model.timeline_delays * steadied
                for features in model.front_end.extract(segment.delayed(delay))
            ]
        )

    found = run_models(models, map(features_of, recording))
    about = {name: getattr(recording, name) for name in ("seconds", "fingerprint", "note")}
    return found | Analysis(**about)


def warm_up(models: Sequence[Predictor]) -> None:
    """Import and compile what the models need, so that no track's time limit has to cover it."""
    analyse(models, warm_up_track(), whole=False)
    if "sparsetone.sparse.coder" in sys.modules:  # Some models do not use the solver at all.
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
    """Yield an analysis for each track in order. A failed one has ``error`` set."""
    work = partial(analyse, models, whole=whole, timeline=timeline)
    outcomes = over_tracks(work, tracks, workers, "Analysing", warm_up=partial(warm_up, models))
    for outcome in in_order(outcomes):
        track = tracks[outcome.index]
        path = None if isinstance(track, tuple) else os.fspath(track)
        yield replace(outcome.value or Analysis(error=outcome.error), path=path)
