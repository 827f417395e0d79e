"""The base class of genre models, and the default genre method: calibrated ridge regression."""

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
from sparsetone.models.base import Model, ModelTask
from sparsetone.models.multiscale import EmbeddingModel, KernelHeadMethod
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import AtomChoice
from sparsetone.sparse.profiles import Profiles
from sparsetone.tasks import Task

MAX_CLASSES = 1000
NOT_MUSIC = "this does not sound like music"
_NOT_MUSIC_THRESHOLD = 0.5
# For audio that is not music, the genre probabilities are mixed with equal ones in these shares.
_NOT_MUSIC_PREDICTED_SHARE = 0.1
_NOT_MUSIC_UNIFORM_SHARE = 0.9

# With more features than tracks, ridge regression fits every row whatever the row's weight, and
# small classes get low scores on new tracks. To correct this, a class's targets are divided by
# the class's relative size to this power.
_CLASS_SIZE_POWER = 0.35


@dataclass(frozen=True, eq=False, kw_only=True)
class GenreModel(Model):
    """A model that gives each of its ``classes`` a probability."""

    task: ClassVar[ModelTask] = Task.genre
    classes: tuple[str, ...]

    def ranked(self, probabilities: Array) -> Analysis:
        """Return an analysis that lists the genres from most to least probable."""
        order = np.argsort(-probabilities, kind="stable")
        named = {self.classes[i]: float(probabilities[i]) for i in order}
        return Analysis(genre=self.classes[order[0]], genre_probabilities=named)

    def atoms_behind(self, segments: list[SegmentFeatures], genre: str) -> list[AtomChoice]:
        """Return the atoms that raise a genre's score most for one track.

        An atom counts only as far as the track uses it more than the training tracks did.
        """
        return []

    def facts(self) -> dict[str, str]:
        sizes = self.info["data"]["genres"]
        return {"classes": ", ".join(f"{name} ({sizes.get(name, 0)})" for name in self.classes)}


def number_classes(
    examples: list[Example], *, weighted: bool = False
) -> tuple[tuple[str, ...], Array]:
    """Return the sorted class names, and the class index of each example's strongest genre.

    With ``weighted``, a genre is a class even if it is never an example's strongest.
    """
    names = {str(example.genre) for example in examples}
    if weighted:
        for example in examples:
            names.update(example.genre_weights)
    classes = sorted(names)
    if len(classes) < 2:
        raise InputError(f"training needs two or more genres, but every track is {classes[0]!r}")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{len(classes):,} genres are more than the limit of {MAX_CLASSES:,}")
    index_of = {name: index for index, name in enumerate(classes)}
    return tuple(classes), np.array([index_of[str(example.genre)] for example in examples])


def class_shares(examples: list[Example], classes: tuple[str, ...]) -> Array:
    """Return each example's weight for each class, in rows that sum to one."""
    rows = [example.genre_weights or {str(example.genre): 1} for example in examples]
    weights = np.array([[row.get(name, 0) for name in classes] for row in rows], float)
    return weights / weights.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleGenre(GenreModel, EmbeddingModel):
    """The default genre model: a head on the track's embedding, followed by a softmax."""

    head: Linear
    temperature: float
    deviations: Array  # The standard deviation of each column of the training embeddings
    profiles: Array  # Mean activation of each atom in each class's training tracks
    kernel: GaussianKernel | None = None
    not_music: Linear | None = None  # Gives two logits: for music, and for other sounds

    def aggregate(self, parts: list[Array]) -> Analysis:
        embedding = mean_embedding(parts)
        probabilities = softmax(apply_head(self.head, self.kernel, embedding) / self.temperature)
        if self.not_music is None:
            return self.ranked(probabilities)
        _, not_music_probability = softmax(self.not_music(embedding))
        if not_music_probability <= _NOT_MUSIC_THRESHOLD:
            return self.ranked(probabilities) | Analysis(is_music=True)
        uniform = _NOT_MUSIC_UNIFORM_SHARE / len(self.classes)
        flattened = _NOT_MUSIC_PREDICTED_SHARE * probabilities + uniform
        return self.ranked(flattened) | Analysis(is_music=False, note=NOT_MUSIC)

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        atoms_by_class = self.embedder.top_atoms(self.head, self.deviations)
        return dict(zip(self.classes, atoms_by_class, strict=True))

    def atoms_behind(self, segments: list[SegmentFeatures], genre: str) -> list[AtomChoice]:
        embedding = self.embedder.embed_track(segments)
        output = self.classes.index(genre)
        gradient = self.head.weights[:, output].astype(np.float32)
        if self.kernel:
            gradient = gradient + self.kernel.gradient(embedding, output)

        # For each atom: the share of its embedding values that exceeds the training tracks' mean
        usual_activations = self.profiles.mean(axis=0, dtype=float)
        activations = np.maximum(_activations(self.embedder, embedding), 1e-12)
        excess_shares = (1 - np.sqrt(usual_activations / activations)).clip(0)

        effects = []
        for contributions in self.embedder.by_view(gradient * embedding):
            n_atoms = contributions.shape[2]
            view_shares, excess_shares = np.split(excess_shares, [n_atoms])
            effects.append((contributions * view_shares).ravel())
        return self.embedder.strongest_atoms(np.concatenate(effects))

    def class_profiles(self) -> Profiles:
        return Profiles(np.array(self.classes), self.profiles.astype(float))


@dataclass(frozen=True)
class Multiscale(KernelHeadMethod):
    """The default genre method. It calibrates the probabilities on the ridge's inner folds."""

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
        ridge = partial(_fit_ridge, rows, shares, train_set, rng)
        head, kernel, fit = fit_head(rows, ridge, kernel=self.kernel)
        temperature, _ = _calibrate(rows, shares, fit.held_out, fit.folds)
        return MultiscaleGenre(
            info={"chosen": {"ridge": fit.penalty}},
            classes=classes,
            embedder=embedder,
            head=head,
            kernel=kernel,
            temperature=temperature,
            deviations=rows.subspace.deviations.astype(np.float16),
            profiles=_mean_activations_by_class(rows, shares).astype(np.float16),
        )


def _with_activations(
    embedder: Embedder, _: Example, segments: list[SegmentFeatures]
) -> tuple[Array, Array]:
    """Return a track's one training row: its embedding, and its activations as extra values."""
    embedding = embedder.embed_track(segments)
    return embedding[None], _activations(embedder, embedding).astype(np.float16)[None]


def _activations(embedder: Embedder, embedding: Array) -> Array:
    """Return how much a track uses each atom, summed over band positions and signs."""
    mean_codes_by_view = embedder.by_view(np.square(embedding))
    return np.concatenate([mean_codes.sum(axis=(0, 1)) for mean_codes in mean_codes_by_view])


def _mean_activations_by_class(rows: Embeddings, shares: Array) -> Array:
    row_shares = shares[rows.tracks]
    means: Array = row_shares.T @ rows.extras / row_shares.sum(axis=0)[:, None]
    return means


def _fit_ridge(
    rows: Embeddings, shares: Array, train_set: TrainSet, rng: np.random.Generator, X: Array
) -> RidgeFit:
    """Fit class-balanced ridge regression, choosing the penalty with the lowest log loss."""
    targets = shares[rows.tracks]
    class_sizes = shares.sum(axis=0)

    def log_loss(held_out: Array, folds: Array) -> float:
        _, loss = _calibrate(rows, shares, held_out, folds)
        return loss

    return fit_ridge(
        X,
        targets * (class_sizes / class_sizes.mean()) ** -_CLASS_SIZE_POWER,
        train_set.groups[rows.tracks],
        rng,
        train_set.n_jobs,
        weights=targets @ (1 / targets.sum(axis=0)),
        classes=targets.argmax(axis=1),
        loss=log_loss,
    )


def _calibrate(
    rows: Embeddings, shares: Array, held_out: Array, folds: Array
) -> tuple[float, float]:
    """Return the best temperature and its log loss. Augmented copies are left out."""
    original = rows.original
    return fit_temperature(held_out[original], shares[rows.tracks[original]], folds[original])
