"""Scoring genre: accuracy, balanced accuracy, macro F1, calibration and confusion."""

from collections import Counter
from itertools import chain

import numpy as np

from sparsetone.arrays import Array
from sparsetone.evaluation.records import Fold, Result
from sparsetone.evaluation.scoring import Scoring
from sparsetone.models.base import Model
from sparsetone.pipeline.analysis import Analysis
from sparsetone.text import genre_key

Answer = list[tuple[str, float]]
"""For each track, the chosen genre and its probability."""


class GenreScoring(Scoring):
    def answer(
        self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None
    ) -> Answer:
        """A model that was trained elsewhere may spell a genre otherwise than the labels do."""
        spellings = {genre_key(name): name for name in {str(e.genre) for e in self.examples}}
        best = [next(iter((found.genre_probabilities or {}).items())) for found in analyses]
        return [(spellings.get(genre_key(name), name), share) for name, share in best]

    def baselines(self) -> dict[str, list[Answer]]:
        answers = []
        for fold in self.folds:
            genre, count = Counter(self._genres(fold.train).tolist()).most_common(1)[0]
            answers.append([(genre, count / len(fold.train))] * len(fold.test))
        return {"majority": answers}

    def score(self, method: str, answers: list[Answer]) -> Result:
        tested, truth = self.tested, self._genres(self.tested)
        chosen, confidence = map(np.array, zip(*chain(*answers), strict=True))
        classes = np.union1d(self._genres(np.arange(len(self.examples))), chosen)
        right, members, named = (
            chosen == truth,
            truth[:, None] == classes,
            chosen[:, None] == classes,
        )
        counts = np.hstack([members & named, members, named]).astype(np.float32)
        ends = np.cumsum([len(fold.test) for fold in self.folds])[:-1]
        rows = zip(
            tested.tolist(), truth.tolist(), chosen.tolist(), confidence.tolist(), strict=True
        )
        return Result(
            method,
            {
                "accuracy": self.mean(tested, right * 1.0),
                "balanced_accuracy": self.total(tested, counts, _mean_recall),
                "macro_f1": self.total(tested, counts, _macro_f1),
                "mean_confidence": self.mean(tested, confidence),
            },
            [float(part.mean()) for part in np.split(right, ends)],
            self.prediction_rows(
                {t: {"genre": g, "predicted_genre": p, "probability": c} for t, g, p, c in rows}
            ),
            details={
                "classes": classes.tolist(),
                "confusion": (members.T.astype(int) @ named).tolist(),
            },
        )

    def notes(self) -> list[str]:
        unseen = [
            set(self._genres(fold.test)) - set(self._genres(fold.train)) for fold in self.folds
        ]
        notes = [
            f"{genre} cannot be measured: held out, it has no training tracks and counts as wrong"
            for genre in sorted(set().union(*unseen))
        ]
        untested = {str(example.genre) for example in self.examples} - set(
            self._genres(self.tested)
        )
        return notes + [
            f"{genre} cannot be measured: it has no test tracks" for genre in sorted(untested)
        ]

    def _genres(self, tracks: Array) -> Array:
        return np.array([self.examples[track].genre for track in tracks])


def _mean_recall(totals: Array) -> Array:
    hits, sizes, _ = np.split(totals, 3, axis=-1)
    return np.nanmean(hits / sizes, axis=-1)  # type: ignore[no-any-return]


def _macro_f1(totals: Array) -> Array:
    hits, sizes, guesses = np.split(totals, 3, axis=-1)
    return np.nanmean(2 * hits / (sizes + guesses), axis=-1)  # type: ignore[no-any-return]
