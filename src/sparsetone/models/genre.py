"""Genre: what all its models share, and the default head, which is calibrated ridge regression."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.embedding.embedder import Embedder, mean_embedding
from sparsetone.embedding.embeddings import Embeddings, embed
from sparsetone.errors import InputError
from sparsetone.learn.calibration import fit_temperature, softmax
from sparsetone.learn.linear import Linear
from sparsetone.learn.ridge import RidgeFit, fit_ridge
from sparsetone.models.base import Model
from sparsetone.models.multiscale import EmbeddingModel, HeadMethod
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import AtomChoice
from sparsetone.sparse.profiles import Profiles
from sparsetone.tasks import Task

MAX_CLASSES = 1000

# With more values than tracks every row is fitted whatever its weight, and a class's scores on
# new tracks shrink with its size. Its targets are raised by this power of its rarity to make up.
_RARITY = 0.35


@dataclass(frozen=True, eq=False, kw_only=True)
class GenreModel(Model):
    """A model that gives each of its ``classes`` a probability."""

    task: ClassVar[str] = Task.genre
    classes: tuple[str, ...]

    def ranked(self, probabilities: Array) -> Analysis:
        order = np.argsort(-probabilities, kind="stable")
        named = {self.classes[i]: float(probabilities[i]) for i in order}
        return Analysis(genre=self.classes[order[0]], genre_probabilities=named)

    def facts(self) -> dict[str, str]:
        sizes = self.info["data"]["genres"]
        return {"classes": ", ".join(f"{name} ({sizes[name]})" for name in self.classes)}


def number_classes(examples: list[Example]) -> tuple[tuple[str, ...], Array]:
    """The class names in order, and each example's place among them."""
    classes = sorted({str(example.genre) for example in examples})
    if len(classes) < 2:
        raise InputError(f"training needs two or more genres, but every track is {classes[0]!r}")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{len(classes):,} genres are more than the limit of {MAX_CLASSES:,}")
    places = {name: place for place, name in enumerate(classes)}
    return tuple(classes), np.array([places[str(example.genre)] for example in examples])


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleGenre(GenreModel, EmbeddingModel):
    head: Linear
    temperature: float
    deviations: Array  # Of each column of the training embeddings
    profiles: Array  # Mean activation of each atom in each class's training tracks

    def aggregate(self, parts: list[Array]) -> Analysis:
        return self.ranked(softmax(self.head(mean_embedding(parts)) / self.temperature))

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        effects = self.head.weights.T.astype(np.float32) * self.deviations
        return dict(zip(self.classes, map(self.embedder.top_atoms, effects), strict=True))

    def class_profiles(self) -> Profiles:
        return Profiles(np.array(self.classes), self.profiles.astype(float))


@dataclass(frozen=True)
class Multiscale(HeadMethod):
    model = MultiscaleGenre

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> MultiscaleGenre:
        classes, labels = number_classes(train_set.examples)
        embedder = self.embedder(train_set, rng, reuse)
        rows = embed(
            embedder,
            train_set,
            rng,
            augmented_share=self.degraded,
            rows_of=_with_activations,
            classes=labels,
        )
        fit, temperature = _fit_head(rows, labels, train_set, rng)
        return MultiscaleGenre(
            info={"chosen": {"ridge": fit.penalty}},
            classes=classes,
            embedder=embedder,
            head=rows.subspace.lift(fit.linear),
            temperature=temperature,
            deviations=rows.subspace.deviations.astype(np.float16),
            profiles=Profiles.of(
                rows.extras[rows.original], labels[rows.tracks[rows.original]]
            ).activations,
        )


def _with_activations(
    embedder: Embedder, _: Example, segments: list[SegmentFeatures]
) -> tuple[Array, Array]:
    """A track's embedding, and how much it uses each atom."""
    embedding = embedder.embed_track(segments)
    activations = [own.sum(axis=(0, 1)) for own in embedder.by_view(np.square(embedding))]
    return embedding[None], np.concatenate(activations, dtype=np.float16)[None]


def _fit_head(
    rows: Embeddings, track_labels: Array, train_set: TrainSet, rng: np.random.Generator
) -> tuple[RidgeFit, float]:
    """Class-balanced ridge regression, with the penalty and temperature of least log loss."""
    labels, sizes = track_labels[rows.tracks], np.bincount(track_labels)

    def calibrate(held_out: Array, folds: Array) -> tuple[float, float]:
        return fit_temperature(held_out[rows.original], labels[rows.original], folds[rows.original])

    fit = fit_ridge(
        rows.coordinates,
        np.diag((sizes / sizes.mean()) ** -_RARITY)[labels],
        train_set.groups[rows.tracks],
        rng,
        train_set.n_jobs,
        weights=1 / np.bincount(labels)[labels],
        classes=labels,
        loss=lambda held_out, folds: calibrate(held_out, folds)[1],
    )
    return fit, calibrate(fit.held_out, fit.folds)[0]
