"""Scoring emotion: errors pooled over all rated blocks (thesis eq. 36 and 37)."""

from itertools import chain

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.datasets.examples import Example
from sparsetone.evaluation.folds import Fold
from sparsetone.evaluation.metrics import bootstrap, correlation, finite, pair_sums, r2, rmse
from sparsetone.evaluation.records import Result
from sparsetone.evaluation.scoring import Scoring
from sparsetone.models.base import Model
from sparsetone.models.emotion import labels_at
from sparsetone.papers.obrien_2015_emotion import Mean
from sparsetone.pipeline.analysis import Analysis

Answer = list[Array]
"""For each track, rows of time, rated valence and arousal, and predicted valence and arousal."""

AXES = ("valence", "arousal")
_CURVES = 6


class EmotionScoring(Scoring):
    baseline_method = Mean()

    def answer(
        self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None
    ) -> Answer:
        return [
            _compare(self.examples[track], found)
            for track, found in zip(fold.test, analyses, strict=True)
        ]

    def score(self, method: str, answers: list[Answer]) -> Result:
        tested = np.concatenate([fold.test for fold in self.folds])
        rated = {t: rows for t, rows in zip(tested, chain(*answers), strict=True) if len(rows)}
        by_track = [pair_sums(rows[:, 1:3].T, rows[:, 3:].T) for rows in rated.values()]
        sums = np.reshape(by_track, (-1, len(AXES), 6))
        gaps = np.array([(_distances(rows).sum(), len(rows)) for rows in rated.values()])
        scores = {"mean_distance": bootstrap(gaps, lambda t: t[..., 0] / t[..., 1])}
        for name, statistic in [("rmse", rmse), ("r2", r2), ("correlation", correlation)]:
            scores |= {
                f"{axis}_{name}": bootstrap(sums[:, i], statistic) for i, axis in enumerate(AXES)
            }
        curves = [(track, rows) for track, rows in rated.items() if len(rows) > 1]
        return Result(
            method,
            scores,
            folds=[
                finite(_distances(rows).mean()) if len(rows) else None
                for rows in map(np.concatenate, answers)
            ],
            baseline=method == "mean",
            details={
                "tracks": [
                    {
                        "path": self.examples[track].path,
                        "means": rows[:, 1:].mean(axis=0).round(4).tolist(),
                    }
                    for track, rows in rated.items()
                ],
                "curves": [
                    {"path": self.examples[track].path, "rows": rows.round(4).tolist()}
                    for track, rows in curves[:: max(len(curves) // _CURVES, 1)][:_CURVES]
                ],
            },
        )


def _compare(example: Example, found: Analysis) -> Array:
    """A track that is rated as a whole gives one row."""
    assert found.timeline is not None
    if not example.timeline:
        return np.array([[0, *(example.emotion or ()), found.valence, found.arousal]], float)
    times = found.timeline[:, 0]
    rows = np.column_stack([times, labels_at(example, times), found.timeline[:, 1:]])
    return rows[~np.isnan(rows[:, 1])]  # type: ignore[no-any-return]


def _distances(rows: Array) -> Array:
    return row_norms(rows[:, 1:3] - rows[:, 3:])
