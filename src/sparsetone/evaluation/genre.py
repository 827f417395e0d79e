"""Scoring genre: accuracy, balanced accuracy, calibration and confusion."""

from collections import Counter

import numpy as np

from sparsetone.arrays import Array
from sparsetone.evaluation.folds import Fold
from sparsetone.evaluation.metrics import bootstrap, mean_score
from sparsetone.evaluation.records import Result
from sparsetone.evaluation.scoring import Scoring
from sparsetone.models.base import Model
from sparsetone.pipeline.analysis import Analysis

Answer = list[tuple[str, float]]
"""For each track, the chosen genre and its probability."""

_MISTAKES = 15


class GenreScoring(Scoring):
    def answer(
        self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None
    ) -> Answer:
        return [
            (str(found.genre), max((found.genre_probabilities or {}).values()))
            for found in analyses
        ]

    def baselines(self) -> dict[str, list[Answer]]:
        answers = []
        for fold in self.folds:
            genre, count = Counter(self._genres(fold.train).tolist()).most_common(1)[0]
            answers.append([(genre, count / len(fold.train))] * len(fold.test))
        return {"majority": answers}

    def score(self, method: str, answers: list[Answer]) -> Result:
        tested = np.concatenate([fold.test for fold in self.folds])
        chosen, confidence = map(
            np.array, zip(*(pair for answer in answers for pair in answer), strict=True)
        )
        truth, classes = (
            self._genres(tested),
            np.unique(self._genres(np.arange(len(self.examples)))),
        )
        right, members = chosen == truth, truth[:, None] == classes
        confusion = members.T.astype(int) @ (chosen[:, None] == classes)
        wrong = np.flatnonzero(~right)[np.argsort(-confidence[~right], kind="stable")][:_MISTAKES]
        ends = np.cumsum([len(fold.test) for fold in self.folds])[:-1]
        return Result(
            method,
            {
                "accuracy": mean_score(right.astype(float)),
                "balanced_accuracy": bootstrap(
                    np.hstack([members & right[:, None], members]) * 1.0, _mean_recall
                ),
                "mean_confidence": mean_score(confidence),
            },
            folds=[float(part.mean()) for part in np.split(right, ends)],
            details={
                "classes": classes.tolist(),
                "confusion": confusion.tolist(),
                "mistakes": [
                    {
                        "path": self.examples[tested[i]].path,
                        "genre": str(truth[i]),
                        "predicted": str(chosen[i]),
                        "probability": float(confidence[i]),
                    }
                    for i in wrong
                ],
            },
        )

    def notes(self) -> list[str]:
        unseen = [
            set(self._genres(fold.test)) - set(self._genres(fold.train)) for fold in self.folds
        ]
        tested = {genre for fold in self.folds for genre in self._genres(fold.test)}
        notes = [
            f"{genre} cannot be measured: held out, it has no training tracks and counts as wrong"
            for genre in sorted(set().union(*unseen))
        ]
        untested = {str(example.genre) for example in self.examples} - tested
        return notes + [
            f"{genre} cannot be measured: it has no test tracks" for genre in sorted(untested)
        ]

    def _genres(self, tracks: Array) -> Array:
        return np.array([self.examples[track].genre for track in tracks])


def _mean_recall(totals: Array) -> Array:
    hits, sizes = np.split(totals, 2, axis=-1)
    return np.nansum(hits / sizes, axis=-1) / (sizes > 0).sum(axis=-1)  # type: ignore[no-any-return]
