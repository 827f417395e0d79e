"""The results of an evaluation as plain data, from which tables, JSON and reports are made."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsetone.arrays import Array


@dataclass(frozen=True)
class Score:
    """A value with its 95% bootstrap interval over artists.

    Subtracting two scores of one evaluation gives their paired difference.

    Attributes
    ----------
    value : float
        None if it cannot be measured.
    low, high : float
        The ends of the interval, or None.
    resamples : ndarray
        The value in each resample.

    Examples
    --------
    >>> print(st.Score(0.8, 0.75, 0.85))
    0.800 (0.750 to 0.850)
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    resamples: Array | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, value: float, resamples: Array) -> "Score":
        """A value with the percentile interval of its resamples."""
        spread = resamples[np.isfinite(resamples)]
        if not np.isfinite(value) or not len(spread):
            return cls(float(value) if np.isfinite(value) else None)
        low, high = np.percentile(spread, [2.5, 97.5]).tolist()
        return cls(float(value), low, high, resamples)

    def __sub__(self, other: "Score") -> "Score":
        if self.value is None or other.value is None:
            return Score(None)
        if self.resamples is None or other.resamples is None:
            return Score(self.value - other.value)
        return Score.of(self.value - other.value, self.resamples - other.resamples)

    def __str__(self) -> str:
        if self.value is None:
            return "n/a"
        if self.low is None:
            return f"{self.value:g}"
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Fold:
    """One split of an evaluation's tracks.

    Attributes
    ----------
    train, test : ndarray of int
        Places in :attr:`Evaluation.paths`.

    Examples
    --------
    >>> result = st.evaluate("genre", "labels.csv", methods=["mfcc"], folds=2)
    >>> set(result.folds[0].train) & set(result.folds[0].test)
    set()
    """

    train: Array
    test: Array


@dataclass
class Result:
    """One method's, model's or baseline's part of an evaluation.

    Attributes
    ----------
    method : str
        Its name.
    scores : dict of str to Score
        Over all held-out tracks. The first is the task's main score.
    folds : list of float
        The main score in each fold.
    predictions : list of dict
        Each tested track's ``path``, ``artist``, ``fold``, label and out-of-fold answer.
    baseline : bool
        Whether it ignores the audio.
    settings : dict
        The method's settings.
    seconds : float
        The time that its folds took.
    details : dict
        What the report draws, such as ``confusion``, ``auc_by_tag`` or ``chosen``.

    Examples
    --------
    >>> results = st.evaluate("genre", "labels.csv", methods=["mfcc"], folds=2).results
    >>> [result.title for result in results]
    ['mfcc', 'majority (baseline)']
    """

    method: str
    scores: dict[str, Score]
    folds: list[float | None]
    predictions: list[dict[str, Any]] = field(default_factory=list, repr=False)
    baseline: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    details: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def title(self) -> str:
        """Its name, marked if it is a baseline."""
        return f"{self.method} (baseline)" if self.baseline else self.method


@dataclass
class Evaluation:
    """Several methods on the same folds, with all that is needed to repeat the run.

    Attributes
    ----------
    scores : dict of str to dict of str to Score
        By method, then by the score's name.
    differences : dict of str to dict of str to Score
        For each method after the first, the first one's scores less its own, paired.
    predictions : list of dict
        The rows of ``--predictions``, ready for ``pandas.DataFrame``.
    task : str
    sources : list of str
        The data, as it was given.
    split : str
        How the folds were made, in words.
    seed : int
    paths : list of str
        The tracks that could be read.
    folds : list of Fold
    results : list of Result
        The methods and models in order, then the baselines.
    notes : list of str
        What was left out, or cannot be measured.
    n_failed : int
        How many tracks could not be read.
    reading_seconds : float
    command : str
        What repeats it in a shell; None if it was given a fitted estimator.
    verdict : str
        Which method won on the main score, by how much, and whether beyond noise.

    Examples
    --------
    >>> result = st.evaluate("genre", "labels.csv", methods=["mfcc"], folds=2)
    >>> result.differences["majority"]["accuracy"].low > 0
    True
    """

    task: str
    sources: list[str]
    split: str
    seed: int
    paths: list[str] = field(repr=False)
    folds: list[Fold] = field(repr=False)
    results: list[Result]
    notes: list[str]
    n_failed: int
    reading_seconds: float
    command: str | None = None

    @property
    def scores(self) -> dict[str, dict[str, Score]]:
        """By method, then by the score's name."""
        return {result.method: result.scores for result in self.results}

    @property
    def differences(self) -> dict[str, dict[str, Score]]:
        """For each method after the first, the first one's scores less its own."""
        first, *others = self.results
        return {
            other.method: {name: first.scores[name] - own for name, own in other.scores.items()}
            for other in others
        }

    @property
    def predictions(self) -> list[dict[str, Any]]:
        """A row for each tested track and each method that is not a baseline."""
        return [
            {"method": result.method, **row}
            for result in self.results
            for row in ([] if result.baseline else result.predictions)
        ]

    @property
    def verdict(self) -> str:
        """The winner on the main score, against the runner-up."""
        main = next(iter(self.results[0].scores))
        sign = 1 if main == "mean_distance" else -1
        scored = [own for own in self.results if own.scores[main].value is not None]
        if len(scored) < 2:
            return f"No method can be named the winner: {spoken(main)} cannot be measured here."
        ranked = sorted(scored, key=lambda own: sign * (own.scores[main].value or 0))
        (winner, best), (second, next_) = ((own.title, own.scores[main]) for own in ranked[:2])
        gap = best - next_ if sign < 0 else next_ - best
        if not gap.value:
            return f"{winner} and {second} tie, at {best.value:.3f} in {spoken(main)}."
        noise = "with too few tracks to tell it from noise"
        if gap.low is not None and gap.low != gap.high:
            side = "beyond" if gap.low > 0 else "within"
            noise = f"which is {side} noise (95% interval {gap.low:.3f} to {gap.high:.3f})"
        return (
            f"{winner} won on {spoken(main)}, with {best.value:.3f} against {next_.value:.3f} for "
            f"{second}: a lead of {gap.value:.3f}, {noise}."
        )

    @property
    def summary(self) -> str:
        """The run in a sentence."""
        return (
            f"{len(self.paths):,} tracks, {self.split}, seed {self.seed}. Read in "
            f"{self.reading_seconds:.0f} s. Ranges are 95% intervals over artists."
        )

    def table(self) -> list[list[str]]:
        """Every score as text, under a header with a column for each method."""
        results, (main, *others) = self.results, self.results[0].scores
        rows = [["", *(result.title for result in results)]]
        rows += [
            [spoken(name), *(str(own.scores[name]) for own in results)] for name in [main, *others]
        ]
        gaps = (str(own[main]) for own in self.differences.values())
        rows.append([f"{spoken(main)}: {results[0].method} less this", "", *gaps])
        for number, values in enumerate(zip(*(result.folds for result in results), strict=True), 1):
            cells = ("n/a" if value is None else f"{value:.3f}" for value in values)
            rows.append([f"{spoken(main)}, fold {number}", *cells])
        return [*rows, ["seconds", *(f"{result.seconds:.1f}" for result in results)]]


def spoken(name: str) -> str:
    """A score's name as a table shows it."""
    words = {"rmse": "RMSE", "r2": "R²", "spearman": "Spearman", "f1": "F1", "auc": "AUC"}
    return " ".join(words.get(word, word) for word in name.split("_"))
