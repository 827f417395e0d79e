"""The base class of each task's scoring, with bootstrap intervals that resample artists."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.evaluation.records import Fold, Result, Score
from sparsetone.models.base import Method, Model
from sparsetone.pipeline.analysis import Analysis

_N_RESAMPLES = 1000
_RESAMPLES_PER_BATCH = 50


@dataclass
class Scoring(ABC):
    """Scores predictions against the labels of all tracks. Models see only their training labels.

    ``artists`` has the number of each track's artist. If it is None, every track counts as a
    different artist.
    """

    baseline_method: ClassVar[Method | None] = None  # A method that every evaluation includes

    examples: list[Example]
    folds: list[Fold]
    artists: Array | None = None

    @abstractmethod
    def answer(self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None) -> Any:
        """Reduce a model's output on one fold's test tracks to what :meth:`score` needs."""

    @abstractmethod
    def score(self, method: str, answers: list[Any]) -> Result:
        """Score the answers of all folds together."""

    def baselines(self) -> dict[str, list[Any]]:
        """Return each baseline's answer for each fold, by name. Baselines ignore the audio."""
        return {}

    def notes(self) -> list[str]:
        """Return messages about what cannot be measured on this data."""
        return []

    @property
    def tested(self) -> Array:
        """The indices of the test tracks of all folds, in fold order."""
        return np.concatenate([fold.test for fold in self.folds])

    def bootstrap(self, tracks: Array, statistic: Callable[[Array], Array]) -> Score:
        """Return a statistic of ``tracks``, with an interval from resampling their artists.

        ``statistic`` takes weights of shape (n_resamples, n_tracks), and returns a value for each
        row. All methods and scores use the same resamples, so their differences are paired.
        """
        if not len(tracks):
            return Score(None)
        with np.errstate(divide="ignore", invalid="ignore"):
            [value] = statistic(np.ones((1, len(tracks))))
            batches = [statistic(weights) for weights in self._resampled_weights(tracks)]
            return Score.of(value, np.concatenate(batches))

    def total(self, tracks: Array, sums: Array, statistic: Callable[[Array], Array]) -> Score:
        """Return a statistic of the column totals of ``sums``, which has a row for each track."""
        return self.bootstrap(tracks, lambda weights: statistic(weights @ sums))

    def mean(self, tracks: Array, values: Array) -> Score:
        """Return the mean of one value for each track. Tracks whose value is NaN are left out."""
        kept = np.isfinite(values)

        def weighted_mean(weights: Array) -> Array:
            means: Array = weights @ values[kept] / weights.sum(axis=1)
            return means

        return self.bootstrap(tracks[kept], weighted_mean)

    def prediction_rows(self, predictions: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
        """Return a row for each track: its path, artist and fold, followed by its prediction."""
        fold_of_track = {}
        for number, fold in enumerate(self.folds, 1):
            fold_of_track.update(dict.fromkeys(fold.test, number))
        return [
            {
                "path": self.examples[track].path,
                "artist": self.examples[track].artist,
                "fold": fold_of_track[track],
                **prediction,
            }
            for track, prediction in sorted(predictions.items())
        ]

    def _resampled_weights(self, tracks: Array) -> Iterator[Array]:
        """Yield batches of weights. A track's weight is how often its artist was drawn."""
        artists = np.arange(len(self.examples)) if self.artists is None else self.artists
        tested_artists = np.unique(artists[self.tested])
        n_artists = len(tested_artists)
        artist_of_track = np.searchsorted(tested_artists, artists[tracks])
        rng = np.random.default_rng(0)
        for _ in range(_N_RESAMPLES // _RESAMPLES_PER_BATCH):
            probabilities = np.full(n_artists, 1 / n_artists)
            counts = rng.multinomial(n_artists, probabilities, _RESAMPLES_PER_BATCH)
            yield counts[:, artist_of_track].astype(float)
