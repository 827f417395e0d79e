"""What the three tasks' scoring shares: its shape, and intervals that resample artists."""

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

_RESAMPLES, _AT_ONCE = 1000, 50


@dataclass
class Scoring(ABC):
    """Holds the labels of all tracks, which models never see beyond their training fold.

    ``artists`` numbers each track's artist; without it, each track is its own.
    """

    baseline_method: ClassVar[Method | None] = None  # A method that every evaluation includes

    examples: list[Example]
    folds: list[Fold]
    artists: Array | None = None

    @abstractmethod
    def answer(self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None) -> Any:
        """What is kept of a model's output on one fold's test tracks."""

    @abstractmethod
    def score(self, method: str, answers: list[Any]) -> Result:
        """Score the answers of all folds together."""

    def baselines(self) -> dict[str, list[Any]]:
        """Answers for each fold that ignore the audio, by name."""
        return {}

    def notes(self) -> list[str]:
        """What cannot be measured on this data."""
        return []

    @property
    def tested(self) -> Array:
        """The test tracks of all folds, end to end."""
        return np.concatenate([fold.test for fold in self.folds])

    def bootstrap(self, tracks: Array, statistic: Callable[[Array], Array]) -> Score:
        """A score of some tracks, with an interval from resampling their artists.

        ``statistic`` takes rows of weights, one for each track. Every method and score meets the
        same resamples, so the differences between them are paired.
        """
        if not len(tracks):
            return Score(None)
        with np.errstate(divide="ignore", invalid="ignore"):
            [value] = statistic(np.ones((1, len(tracks))))
            return Score.of(value, np.concatenate(list(map(statistic, self._resample(tracks)))))

    def total(self, tracks: Array, sums: Array, statistic: Callable[[Array], Array]) -> Score:
        """The score of a statistic of column totals. ``sums`` has a row for each track."""
        return self.bootstrap(tracks, lambda weights: statistic(weights @ sums))

    def mean(self, tracks: Array, values: Array) -> Score:
        """The mean of a value for each track, leaving out those that have none."""
        kept = np.isfinite(values)
        return self.bootstrap(tracks[kept], lambda w: w @ values[kept] / w.sum(axis=1))

    def prediction_rows(self, answers: dict[int, dict[str, Any]]) -> list[dict[str, Any]]:
        """Each answer, by track, behind its track's path, artist and fold."""
        folds = {track: number for number, f in enumerate(self.folds, 1) for track in f.test}
        return [
            {
                "path": self.examples[t].path,
                "artist": self.examples[t].artist,
                "fold": folds[t],
                **row,
            }
            for t, row in sorted(answers.items())
        ]

    def _resample(self, tracks: Array) -> Iterator[Array]:
        artists = np.arange(len(self.examples)) if self.artists is None else self.artists
        drawn, rng = np.unique(artists[self.tested]), np.random.default_rng(0)
        places = np.searchsorted(drawn, artists[tracks])
        for _ in range(_RESAMPLES // _AT_ONCE):
            counts = rng.multinomial(len(drawn), np.full(len(drawn), 1 / len(drawn)), _AT_ONCE)
            yield counts[:, places].astype(float)


def finite(value: float) -> float | None:
    """A float, or None for what is not a number."""
    return float(value) if np.isfinite(value) else None


def auc(positive: Array, scores: Array, weights: Array) -> Array:
    """The area under the ROC curve, for each row of weights on the tracks. Ties count a half."""
    order = np.argsort(scores)
    starts = np.unique(scores[order], return_index=True)[1]
    hits, misses = (
        np.add.reduceat((weights * own)[:, order], starts, axis=1) for own in (positive, ~positive)
    )
    area: Array = (hits * (misses.cumsum(axis=1) - misses / 2)).sum(axis=1)
    return area / (hits.sum(axis=1) * misses.sum(axis=1))  # type: ignore[no-any-return]


def pair_sums(reference: Array, predicted: Array) -> Array:
    """The sums along the last axis that :func:`rmse`, :func:`r2` and :func:`correlation` read."""
    x, y = np.asarray(reference, float), np.asarray(predicted, float)
    return np.stack(
        [part.sum(axis=-1) for part in (np.ones_like(x), x, y, x * x, y * y, x * y)], axis=-1
    )


def rmse(totals: Array) -> Array:
    """Thesis eq. 36."""
    n, _, _, xx, yy, xy = np.moveaxis(totals, -1, 0)
    return np.sqrt(np.maximum(xx + yy - 2 * xy, 0) / n)  # type: ignore[no-any-return]


def r2(totals: Array) -> Array:
    """The share of the reference's variance that the predictions explain."""
    n, x, _, xx, _, _ = np.moveaxis(totals, -1, 0)
    return 1 - rmse(totals) ** 2 / _variance(n, x, xx)  # type: ignore[no-any-return]


def correlation(totals: Array) -> Array:
    """Pearson's r."""
    n, x, y, xx, yy, xy = np.moveaxis(totals, -1, 0)
    return (xy / n - x * y / n**2) / np.sqrt(_variance(n, x, xx) * _variance(n, y, yy))  # type: ignore[no-any-return]


def _variance(n: Array, total: Array, squares: Array) -> Array:
    variance = squares / n - (total / n) ** 2
    return np.where(variance > 1e-12, variance, np.nan)
