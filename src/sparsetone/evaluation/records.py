"""The results of an evaluation as plain data, from which tables, JSON and reports are made."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsetone.arrays import Array

_INTERVAL_PERCENTILES = [2.5, 97.5]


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
        """Return the value as a score, with the percentile interval of its resamples."""
        if not np.isfinite(value):
            return cls(None)
        finite_resamples = resamples[np.isfinite(resamples)]
        if not len(finite_resamples):
            return cls(float(value))
        low, high = np.percentile(finite_resamples, _INTERVAL_PERCENTILES).tolist()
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
        Indices into :attr:`Evaluation.paths`.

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
    """The scores and predictions of one method, model or baseline in an evaluation.

    Attributes
    ----------
    method : str
        The name of the method, model or baseline.
    scores : dict of str to Score
        The scores over all held-out tracks. The first is the task's main score.
    folds : list of float
        The main score in each fold.
    predictions : list of dict
        Each tested track's ``path``, ``artist``, ``fold``, label and out-of-fold prediction.
    baseline : bool
        True for a baseline, which ignores the audio.
    settings : dict
        The method's settings.
    seconds : float
        The time taken to train and test on all folds.
    details : dict
        Data for the report's charts, such as ``confusion``, ``auc_by_tag`` or ``chosen``.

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
        """The name to show, which marks a baseline as such."""
        return f"{self.method} (baseline)" if self.baseline else self.method


@dataclass
class Evaluation:
    """The results of several methods on the same folds, and what is needed to repeat the run.

    Attributes
    ----------
    scores : dict of str to dict of str to Score
        The scores by method, and then by the score's name.
    differences : dict of str to dict of str to Score
        For each method after the first: the first method's scores minus this method's, paired.
    predictions : list of dict
        The rows of ``--predictions``, ready for ``pandas.DataFrame``.
    task : str
    sources : list of str
        The label files and folders that were read.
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
        The time taken to read the tracks.
    command : str
        The shell command that repeats the evaluation. None if a fitted estimator was passed.
    verdict : str
        Which method won on the main score, by how much, and whether the lead is significant.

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
        """The scores by method, and then by the score's name."""
        return {result.method: result.scores for result in self.results}

    @property
    def differences(self) -> dict[str, dict[str, Score]]:
        """For each method after the first: the first method's scores minus this method's."""
        first, *others = self.results
        differences = {}
        for other in others:
            differences[other.method] = {
                name: first.scores[name] - score for name, score in other.scores.items()
            }
        return differences

    @property
    def predictions(self) -> list[dict[str, Any]]:
        """A row for each tested track and each method that is not a baseline."""
        rows = []
        for result in self.results:
            if not result.baseline:
                rows += [{"method": result.method, **row} for row in result.predictions]
        return rows

    @property
    def verdict(self) -> str:
        """A sentence that compares the best method with the second best, on the main score."""
        main = self._main_score
        measured = [result for result in self.results if result.scores[main].value is not None]
        if len(measured) < 2:
            return (
                f"No method can be named the winner: {score_title(main)} cannot be measured here."
            )
        higher_is_better = main != "mean_distance"
        measured.sort(key=lambda result: result.scores[main].value or 0, reverse=higher_is_better)
        winner, runner_up = measured[:2]
        best, second = winner.scores[main], runner_up.scores[main]
        lead = best - second if higher_is_better else second - best
        if not lead.value:
            return (
                f"{winner.title} and {runner_up.title} tie, "
                f"at {best.value:.3f} in {score_title(main)}."
            )
        return (
            f"{winner.title} won on {score_title(main)}, with {best.value:.3f} against "
            f"{second.value:.3f} for {runner_up.title}: a lead of {lead.value:.3f}, "
            f"{_describe_significance(lead)}."
        )

    @property
    def summary(self) -> str:
        """A short description of the data, the split and the seed."""
        return (
            f"{len(self.paths):,} tracks, {self.split}, seed {self.seed}. Read in "
            f"{self.reading_seconds:.0f} s. Ranges are 95% intervals over artists."
        )

    def table(self) -> list[list[str]]:
        """Return every score as rows of text. The first row is a header that names the methods."""
        first = self.results[0]
        main = self._main_score
        rows = [["", *(result.title for result in self.results)]]
        for name in first.scores:
            rows.append([score_title(name), *(str(result.scores[name]) for result in self.results)])
        differences = [str(scores[main]) for scores in self.differences.values()]
        label = f"{score_title(main)}: difference from {first.method}"
        rows.append([label, "", *differences])
        for index in range(len(first.folds)):
            values = [result.folds[index] for result in self.results]
            cells = ["n/a" if value is None else f"{value:.3f}" for value in values]
            rows.append([f"{score_title(main)}, fold {index + 1}", *cells])
        rows.append(["seconds", *(f"{result.seconds:.1f}" for result in self.results)])
        return rows

    @property
    def _main_score(self) -> str:
        """The name of the task's main score, which is the first."""
        return next(iter(self.results[0].scores))


def _describe_significance(lead: Score) -> str:
    """Return the part of the verdict that says whether the lead's interval excludes zero."""
    if lead.low is None or lead.low == lead.high:
        return "with too few tracks to tell it from noise"
    side = "beyond" if lead.low > 0 else "within"
    return f"which is {side} noise (95% interval {lead.low:.3f} to {lead.high:.3f})"


def score_title(name: str) -> str:
    """Return a score's name as a table shows it: ``macro_f1`` becomes ``macro F1``."""
    words = {"rmse": "RMSE", "r2": "R²", "spearman": "Spearman", "f1": "F1", "auc": "AUC"}
    return " ".join(words.get(word, word) for word in name.split("_"))
