"""Genre: what all its models share, and the default head, which is calibrated ridge regression."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.embedding.embedder import Embedder, mean_embedding
from sparsetone.embedding.embeddings import Embeddings, embed
from sparsetone.embedding.head import GaussianKernel, apply_head, fit_head
from sparsetone.errors import InputError
from sparsetone.learn.calibration import fit_temperature, softmax
from sparsetone.learn.linear import Linear
from sparsetone.learn.ridge import RidgeFit, fit_ridge
from sparsetone.models.base import Model
from sparsetone.models.multiscale import EmbeddingModel, KernelHeadMethod
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import AtomChoice
from sparsetone.sparse.profiles import Profiles
from sparsetone.tasks import Task

MAX_CLASSES = 1000
NOT_MUSIC = "this does not sound like music"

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

    def atoms_behind(self, segments: list[SegmentFeatures], genre: str) -> list[AtomChoice]:
        """The atoms that raise a genre's score most, by being used more than in its training."""
        return []

    def facts(self) -> dict[str, str]:
        sizes = self.info["data"]["genres"]
        return {"classes": ", ".join(f"{name} ({sizes.get(name, 0)})" for name in self.classes)}


def number_classes(
    examples: list[Example], *, weighted: bool = False
) -> tuple[tuple[str, ...], Array]:
    """The class names in order, and the place among them of each example's strongest genre."""
    lesser = {name for example in examples for name in example.genre_weights if weighted}
    classes = sorted({str(example.genre) for example in examples} | lesser)
    if len(classes) < 2:
        raise InputError(f"training needs two or more genres, but every track is {classes[0]!r}")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{len(classes):,} genres are more than the limit of {MAX_CLASSES:,}")
    places = {name: place for place, name in enumerate(classes)}
    return tuple(classes), np.array([places[str(example.genre)] for example in examples])


def class_shares(examples: list[Example], classes: tuple[str, ...]) -> Array:
    """Rows that sum to one: each example's weights for the classes, or else its one genre."""
    rows = [example.genre_weights or {str(example.genre): 1} for example in examples]
    weights = np.array([[row.get(name, 0) for name in classes] for row in rows], float)
    return weights / weights.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleGenre(GenreModel, EmbeddingModel):
    head: Linear
    temperature: float
    deviations: Array  # Of each column of the training embeddings
    profiles: Array  # Mean activation of each atom in each class's training tracks
    kernel: GaussianKernel | None = None
    not_music: Linear | None = None  # The scores of music and of other sounds, for a softmax

    def aggregate(self, parts: list[Array]) -> Analysis:
        embedding = mean_embedding(parts)
        probabilities = softmax(apply_head(self.head, self.kernel, embedding) / self.temperature)
        if self.not_music is None:
            return self.ranked(probabilities)
        if softmax(self.not_music(embedding))[1] <= 0.5:
            return self.ranked(probabilities) | Analysis(is_music=True)
        flattened = 0.1 * probabilities + 0.9 / len(self.classes)  # No genre stands out.
        return self.ranked(flattened) | Analysis(is_music=False, note=NOT_MUSIC)

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        return dict(
            zip(self.classes, self.embedder.top_atoms(self.head, self.deviations), strict=True)
        )

    def atoms_behind(self, segments: list[SegmentFeatures], genre: str) -> list[AtomChoice]:
        embedding, output = self.embedder.embed_track(segments), self.classes.index(genre)
        slopes = self.head.weights[:, output].astype(np.float32)
        slopes = slopes + (self.kernel.slopes(embedding, output) if self.kernel else 0)
        usual = self.profiles.mean(axis=0, dtype=float)
        surplus = 1 - np.sqrt(usual / np.maximum(_activations(self.embedder, embedding), 1e-12))
        views = self.embedder.by_view(slopes * embedding)
        shares = np.split(surplus.clip(0), np.cumsum([own.shape[2] for own in views])[:-1])
        effects = [(own * share).ravel() for own, share in zip(views, shares, strict=True)]
        return self.embedder.weightiest(np.concatenate(effects))

    def class_profiles(self) -> Profiles:
        return Profiles(np.array(self.classes), self.profiles.astype(float))


@dataclass(frozen=True)
class Multiscale(KernelHeadMethod):
    model = MultiscaleGenre

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> MultiscaleGenre:
        classes, labels = number_classes(train_set.examples, weighted=True)
        embedder = self.embedder(train_set, rng, reuse)
        rows = embed(
            embedder,
            train_set,
            rng,
            augmented_share=self.degraded,
            rows_of=_with_activations,
            classes=labels,
            tagger=self.tagger(reuse),
        )
        shares = class_shares(train_set.examples, classes)
        head, kernel, fit = fit_head(
            rows, partial(_fit_ridge, rows, shares, train_set, rng), kernel=self.kernel
        )
        return MultiscaleGenre(
            info={"chosen": {"ridge": fit.penalty}},
            classes=classes,
            embedder=embedder,
            head=head,
            kernel=kernel,
            temperature=_calibrate(rows, shares, fit.held_out, fit.folds)[0],
            deviations=rows.subspace.deviations.astype(np.float16),
            profiles=(
                shares[rows.tracks].T @ rows.extras / shares[rows.tracks].sum(axis=0)[:, None]
            ).astype(np.float16),
        )


def _with_activations(
    embedder: Embedder, _: Example, segments: list[SegmentFeatures]
) -> tuple[Array, Array]:
    """A track's embedding, and how much it uses each atom."""
    embedding = embedder.embed_track(segments)
    return embedding[None], _activations(embedder, embedding).astype(np.float16)[None]


def _activations(embedder: Embedder, embedding: Array) -> Array:
    return np.concatenate([own.sum(axis=(0, 1)) for own in embedder.by_view(np.square(embedding))])


def _fit_ridge(
    rows: Embeddings, shares: Array, train_set: TrainSet, rng: np.random.Generator, X: Array
) -> RidgeFit:
    """Class-balanced ridge regression, with the penalty of least log loss."""
    labels, targets, sizes = shares.argmax(axis=1), shares[rows.tracks], shares.sum(axis=0)
    return fit_ridge(
        X,
        targets * (sizes / sizes.mean()) ** -_RARITY,
        train_set.groups[rows.tracks],
        rng,
        train_set.n_jobs,
        weights=targets @ (1 / targets.sum(axis=0)),
        classes=labels[rows.tracks],
        loss=lambda held_out, folds: _calibrate(rows, shares, held_out, folds)[1],
    )


def _calibrate(
    rows: Embeddings, shares: Array, held_out: Array, folds: Array
) -> tuple[float, float]:
    own = rows.original
    return fit_temperature(held_out[own], shares[rows.tracks[own]], folds[own])
