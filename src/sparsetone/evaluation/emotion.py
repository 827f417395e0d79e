"""Scoring emotion: errors pooled over all rated blocks (thesis eq. 36 and 37)."""

from itertools import chain

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.datasets.examples import Example
from sparsetone.evaluation.records import Fold, Result
from sparsetone.evaluation.scoring import Scoring, correlation, finite, pair_sums, r2, rmse
from sparsetone.models.base import Model
from sparsetone.models.emotion import labels_at
from sparsetone.papers.obrien_2015_emotion import Mean
from sparsetone.pipeline.analysis import Analysis

Answer = list[Array]
"""For each track, rows of time, rated valence and arousal, and predicted valence and arousal."""

AXES = ("valence", "arousal")
COLUMNS = (*AXES, *(f"predicted_{axis}" for axis in AXES))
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
        rated = {t: rows for t, rows in zip(self.tested, chain(*answers), strict=True) if len(rows)}
        tracks = np.array(list(rated), int)
        by_track = [pair_sums(rows[:, 1:3].T, rows[:, 3:].T) for rows in rated.values()]
        sums = np.reshape(by_track, (-1, len(AXES), 6))
        gaps = np.array([(_distances(rows).sum(), len(rows)) for rows in rated.values()])
        scores = {"mean_distance": self.total(tracks, gaps, lambda t: t[..., 0] / t[..., 1])}
        for name, statistic in [("rmse", rmse), ("r2", r2), ("correlation", correlation)]:
            for place, axis in enumerate(AXES):
                scores[f"{axis}_{name}"] = self.total(tracks, sums[:, place], statistic)
        means = {
            t: dict(zip(COLUMNS, rows[:, 1:].mean(axis=0).tolist(), strict=True))
            for t, rows in rated.items()
        }
        curves = [(track, rows) for track, rows in rated.items() if len(rows) > 1]
        return Result(
            method,
            scores,
            folds=[
                finite(_distances(rows).mean()) if len(rows) else None
                for rows in map(np.concatenate, answers)
            ],
            predictions=self.prediction_rows(means),
            baseline=method == "mean",
            details={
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
