"""What the genre methods share: class numbers, and calibrated probabilities."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError
from sparsetone.models.base import Analysis, Model

MAX_CLASSES = 1000
_UNTESTED_SHARPNESS = 2.0


@dataclass(frozen=True, eq=False, kw_only=True)
class GenreModel(Model):
    """A model that gives each of its ``classes`` a probability."""

    task = "genre"
    classes: tuple[str, ...]

    @abstractmethod
    def probabilities(self, heard: Array) -> Array:
        """From the rows that ``listen`` gave for all of a track's segments."""

    def conclude(self, heard: list[Array], analysis: Analysis) -> None:
        shares = self.probabilities(np.concatenate(heard))
        order = np.argsort(-shares, kind="stable")
        analysis.genre = self.classes[order[0]]
        analysis.genre_probabilities = {self.classes[i]: float(shares[i]) for i in order}


def number_classes(examples: list[Example]) -> tuple[tuple[str, ...], Array]:
    """The class names in order, and each example's place among them."""
    classes = sorted({str(example.genre) for example in examples})
    if len(classes) < 2:
        raise InputError(f"training needs two or more genres, but every track is {classes[0]!r}")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{len(classes):,} genres are more than the limit of {MAX_CLASSES:,}")
    places = {name: place for place, name in enumerate(classes)}
    return tuple(classes), np.array([places[str(example.genre)] for example in examples])


def softmax(scores: Array) -> Array:
    """Probabilities from scores, along the last axis."""
    powers = np.exp(scores - scores.max(axis=-1, keepdims=True), dtype=np.float64)
    shares: Array = powers / powers.sum(axis=-1, keepdims=True)
    return shares


def calibrate(held_out: Array, labels: Array, folds: Array) -> tuple[float, float]:
    """The factor on scores under which held-out tracks' classes are likeliest, and that log loss.

    A track whose class lay wholly in its own fold says nothing about the final model, and is
    skipped. One imagined mistake keeps a perfect record on few tracks from meaning certainty.
    """
    from scipy.optimize import minimize_scalar

    cells = np.zeros((labels.max() + 1, folds.max() + 1), int)
    np.add.at(cells, (labels, folds), 1)
    fair = cells[labels, folds] < cells.sum(axis=1)[labels]
    if not fair.any():
        return _UNTESTED_SHARPNESS, 0.0
    scores, doubt = held_out[fair], 1 / (fair.sum() + 2)
    targets = (1 - doubt) * np.eye(held_out.shape[1])[labels[fair]] + doubt / held_out.shape[1]

    def loss(exponent: float) -> float:
        return -float(np.sum(targets * np.log(softmax(10**exponent * scores) + 1e-300))) / len(
            scores
        )

    best = minimize_scalar(loss, bounds=(-1, 2), method="bounded", options={"xatol": 1e-3})
    return float(10**best.x), float(best.fun)
