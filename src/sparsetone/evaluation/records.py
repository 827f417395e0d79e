"""The results of an evaluation as plain data, from which tables, JSON and reports are made."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Score:
    """A value with its 95% interval over tracks. None means that it cannot be measured."""

    value: float | None
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        if self.value is None:
            return "n/a"
        return (
            f"{self.value:g}"
            if self.low is None
            else f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"
        )


@dataclass
class Result:
    """One method's or baseline's scores, over all held-out tracks and for each fold."""

    method: str
    scores: dict[str, Score]
    folds: list[float | None]  # The first score, in each fold
    baseline: bool = False
    settings: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return f"{self.method} (baseline)" if self.baseline else self.method


@dataclass
class Evaluation:
    """Several methods on the same folds, with all that is needed to repeat the run."""

    task: str
    sources: list[str]
    split: str
    seed: int
    n_tracks: int
    n_tested: int
    results: list[Result]
    notes: list[str]
    n_failed: int
    reading_seconds: float

    @property
    def summary(self) -> str:
        return (
            f"{self.n_tracks:,} tracks, {self.split}, seed {self.seed}. Read in "
            f"{self.reading_seconds:.0f} s. Ranges are 95% intervals over tracks."
        )

    def table(self) -> list[list[str]]:
        """Every score as text, under a header with a column for each method."""
        names, results = list(self.results[0].scores), self.results
        rows = [["", *(result.title for result in results)]]
        rows += [
            [spoken(name), *(str(result.scores[name]) for result in results)] for name in names
        ]
        for number, values in enumerate(zip(*(result.folds for result in results), strict=True), 1):
            cells = ("n/a" if value is None else f"{value:.3f}" for value in values)
            rows.append([f"{spoken(names[0])}, fold {number}", *cells])
        return [*rows, ["seconds", *(f"{result.seconds:.1f}" for result in results)]]


def spoken(name: str) -> str:
    """A score's name as a table shows it."""
    words = {"rmse": "RMSE", "r2": "R²", "spearman": "Spearman"}
    return " ".join(words.get(word, word) for word in name.split("_"))
