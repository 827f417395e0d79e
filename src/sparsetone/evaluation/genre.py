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
    """Compares the most probable genre of each track with its label."""

    def answer(
        self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None
    ) -> Answer:
        """Return each track's top genre, spelled as in the labels, and its probability."""
        label_of_key = {genre_key(genre): genre for genre in self._all_genres()}
        answer = []
        for analysis in analyses:
            assert analysis.genre is not None
            assert analysis.probability is not None
            genre = label_of_key.get(genre_key(analysis.genre), analysis.genre)
            answer.append((genre, analysis.probability))
        return answer

    def baselines(self) -> dict[str, list[Answer]]:
        """Always predict the most common genre of the fold's training tracks."""
        answers = []
        for fold in self.folds:
            genre, count = Counter(self._genres(fold.train).tolist()).most_common(1)[0]
            answers.append([(genre, count / len(fold.train))] * len(fold.test))
        return {"majority": answers}

    def score(self, method: str, answers: list[Answer]) -> Result:
        tracks = self.tested
        labels = self._genres(tracks)
        predicted = np.array([genre for genre, _ in chain(*answers)])
        probabilities = np.array([probability for _, probability in chain(*answers)])
        is_correct = predicted == labels

        # These masks have a row for each track and a column for each class.
        classes = np.union1d(self._genres(np.arange(len(self.examples))), predicted)
        is_label = labels[:, None] == classes
        is_prediction = predicted[:, None] == classes
        counts = np.hstack([is_label & is_prediction, is_label, is_prediction]).astype(np.float32)
        confusion = is_label.T.astype(int) @ is_prediction

        fold_starts = np.cumsum([len(fold.test) for fold in self.folds])[:-1]
        rows = {}
        for index, track in enumerate(tracks.tolist()):
            rows[track] = {
                "genre": str(labels[index]),
                "predicted_genre": str(predicted[index]),
                "probability": float(probabilities[index]),
            }
        return Result(
            method,
            scores={
                "accuracy": self.mean(tracks, is_correct.astype(float)),
                "balanced_accuracy": self.total(tracks, counts, _mean_recall),
                "macro_f1": self.total(tracks, counts, _macro_f1),
                "mean_confidence": self.mean(tracks, probabilities),
            },
            folds=[float(part.mean()) for part in np.split(is_correct, fold_starts)],
            predictions=self.prediction_rows(rows),
            details={"classes": classes.tolist(), "confusion": confusion.tolist()},
        )

    def notes(self) -> list[str]:
        untrained = set()
        for fold in self.folds:
            untrained |= set(self._genres(fold.test)) - set(self._genres(fold.train))
        untested = self._all_genres() - set(self._genres(self.tested))
        notes = [
            f"{genre} cannot be measured: a fold has no training tracks for it, "
            "so its test tracks there count as wrong"
            for genre in sorted(untrained)
        ]
        notes += [
            f"{genre} cannot be measured: it has no test tracks" for genre in sorted(untested)
        ]
        return notes

    def _genres(self, tracks: Array) -> Array:
        return np.array([self.examples[track].genre for track in tracks])

    def _all_genres(self) -> set[str]:
        return {str(example.genre) for example in self.examples}


def _mean_recall(totals: Array) -> Array:
    """Return the balanced accuracy. ``totals`` counts hits, labels and predictions by class."""
    hits, n_labels, _ = np.split(totals, 3, axis=-1)
    return np.nanmean(hits / n_labels, axis=-1)  # type: ignore[no-any-return]


def _macro_f1(totals: Array) -> Array:
    """Return the mean F1 of the classes, from the same totals as :func:`_mean_recall`."""
    hits, n_labels, n_predictions = np.split(totals, 3, axis=-1)
    return np.nanmean(2 * hits / (n_labels + n_predictions), axis=-1)  # type: ignore[no-any-return]
