"""What a task's scoring looks like. The three that follow it are built alike."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from sparsetone.datasets.examples import Example
from sparsetone.evaluation.folds import Fold
from sparsetone.evaluation.records import Result
from sparsetone.models.base import Method, Model
from sparsetone.pipeline.analysis import Analysis


@dataclass
class Scoring(ABC):
    """Holds the labels of all tracks, which models never see beyond their training fold."""

    baseline_method: ClassVar[Method | None] = None  # A method that every evaluation includes

    examples: list[Example]
    folds: list[Fold]

    @abstractmethod
    def answer(self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None) -> Any:
        """What is kept of a model's output on one fold's test tracks."""

    @abstractmethod
    def score(self, method: str, answers: list[Any]) -> Result:
        """Score the answers of all folds together."""

    def baselines(self) -> dict[str, list[Any]]:
        """Answers for each fold that ignore the audio, by name."""
        return {}

    def notes(self) -> list[str]:
        """What cannot be measured on this data."""
        return []
