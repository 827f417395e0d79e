"""Scoring emotion: errors pooled over all rated blocks (thesis eq. 36 and 37)."""

from itertools import chain
from typing import Any

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.datasets.examples import Example
from sparsetone.evaluation.metrics import N_PAIR_SUMS, correlation, finite, pair_sums, r2, rmse
from sparsetone.evaluation.records import Fold, Result
from sparsetone.evaluation.scoring import Scoring
from sparsetone.models.base import Model
from sparsetone.models.emotion import labels_at
from sparsetone.papers.obrien_2015_emotion import Mean
from sparsetone.pipeline.analysis import Analysis

Answer = list[Array]
"""For each track, rows of time, rated valence and arousal, and predicted valence and arousal."""

AXES = ("valence", "arousal")
COLUMNS = (*AXES, *(f"predicted_{axis}" for axis in AXES))
_RATED = slice(1, 3)  # The columns of an answer's rows
_PREDICTED = slice(3, 5)
_MAX_CURVES = 6  # The number of timelines that a report draws


class EmotionScoring(Scoring):
    """Compares predicted valence and arousal with the ratings."""

    baseline_method = Mean()

    def answer(
        self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None
    ) -> Answer:
        return [
            _rated_rows(self.examples[track], analysis)
            for track, analysis in zip(fold.test, analyses, strict=True)
        ]

    def score(self, method: str, answers: list[Answer]) -> Result:
        rows_by_track = {
            track: rows
            for track, rows in zip(self.tested, chain(*answers), strict=True)
            if len(rows)
        }
        tracks = np.array(list(rows_by_track), int)
        track_rows = rows_by_track.values()

        distance_sums = np.array([(_distances(rows).sum(), len(rows)) for rows in track_rows])
        scores = {"mean_distance": self.total(tracks, distance_sums, _mean_from_sum_and_count)}
        track_sums = [pair_sums(rows[:, _RATED].T, rows[:, _PREDICTED].T) for rows in track_rows]
        sums = np.reshape(track_sums, (-1, len(AXES), N_PAIR_SUMS))
        for name, statistic in [("rmse", rmse), ("r2", r2), ("correlation", correlation)]:
            for index, axis in enumerate(AXES):
                scores[f"{axis}_{name}"] = self.total(tracks, sums[:, index], statistic)

        track_means = {
            track: dict(zip(COLUMNS, rows[:, 1:].mean(axis=0).tolist(), strict=True))
            for track, rows in rows_by_track.items()
        }
        return Result(
            method,
            scores,
            folds=[_mean_distance(answer) for answer in answers],
            predictions=self.prediction_rows(track_means),
            baseline=method == Mean.name,
            details={"curves": self._example_curves(rows_by_track)},
        )

    def _example_curves(self, rows_by_track: dict[int, Array]) -> list[dict[str, Any]]:
        """Return the timelines of a few tracks, spread evenly over those with timed labels."""
        timed_tracks = [track for track, rows in rows_by_track.items() if len(rows) > 1]
        step = max(len(timed_tracks) // _MAX_CURVES, 1)
        return [
            {"path": self.examples[track].path, "rows": rows_by_track[track].round(4).tolist()}
            for track in timed_tracks[::step][:_MAX_CURVES]
        ]


def _rated_rows(example: Example, analysis: Analysis) -> Array:
    """Return a row for each rated block, or one row if the track is rated as a whole."""
    assert analysis.timeline is not None
    if not example.timeline:
        rating = example.emotion or ()
        return np.array([[0, *rating, analysis.valence, analysis.arousal]], float)
    times = analysis.timeline[:, 0]
    ratings = labels_at(example, times)
    rows = np.column_stack([times, ratings, analysis.timeline[:, 1:]])
    rated_rows: Array = rows[~np.isnan(ratings[:, 0])]
    return rated_rows


def _distances(rows: Array) -> Array:
    """Return the Euclidean distance between the rating and the prediction in each row."""
    return row_norms(rows[:, _RATED] - rows[:, _PREDICTED])


def _mean_distance(answer: Answer) -> float | None:
    rows = np.concatenate(answer)
    return finite(_distances(rows).mean()) if len(rows) else None


def _mean_from_sum_and_count(totals: Array) -> Array:
    return totals[..., 0] / totals[..., 1]
