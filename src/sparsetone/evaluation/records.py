"""The results of an evaluation as plain data, from which tables, JSON and reports are made."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Score:
    """A value with its 95% interval over tracks. None means that it cannot be measured."""

    value: float | None
    low: float | None = None
    high: float | None = None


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
