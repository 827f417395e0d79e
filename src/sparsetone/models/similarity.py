"""Similarity: what all its models share, and the default head, which compares sound and tags.

Its vector for a track is the sound as a unit vector, a hub factor, the predicted tags, and perhaps
their whitened log-odds.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from sparsetone.arrays import Array, unit_rows
from sparsetone.datasets.tags import ALL, Tags, columns_of, facets_of
from sparsetone.embedding.embedder import mean_embedding
from sparsetone.embedding.embeddings import Embeddings, embed
from sparsetone.errors import InputError
from sparsetone.learn.linear import Linear
from sparsetone.learn.ridge import fit_ridge
from sparsetone.models.base import Model
from sparsetone.models.multiscale import EmbeddingModel, HeadMethod
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.tasks import Task
from sparsetone.text import normalize_name

_DIMENSIONS = 128
_WHITENING = 0.12
_LANDMARKS = 2048
_NEIGHBOURS = 15
_SOUND_SHARE = 0.35  # Of the overall distance, in a model with tags
_SOUND_SHARE_BESIDE_LOGITS = 0.2
_LEAST_WEIGHT = 5e-4  # Of a tag, so that its log-odds are finite
_TAG_AXES, _TAG_WHITENING = 48, 0.3

Comparer = Callable[[Array, slice], Array]
"""Given some vectors and a span of a collection, returns the distances between the two."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceModel(Model):
    """A model whose distance estimates one minus the similarity of two tracks' tags."""

    task: ClassVar[str] = Task.similarity
    tag_names: tuple[str, ...]

    @property
    def facets(self) -> tuple[str, ...]:
        return facets_of(self.tag_names)

    def check_facet(self, facet: str | None) -> str:
        """The facet that a user's word means."""
        name = normalize_name(facet or ALL)
        if name not in self.facets:
            raise InputError(f"the model has no facet {facet!r}; it has: {', '.join(self.facets)}")
        return name

    @abstractmethod
    def comparer(self, collection: Array, facet: str) -> Comparer:
        """Prepare to compare with a collection's vectors.

        The distances are symmetric, and not yet clipped at zero, so that they rank without ties.
        """

    def facts(self) -> dict[str, str]:
        return {"facets": ", ".join(self.facets), "tags": str(len(self.tag_names))}


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Training tracks' sounds, which tell where music is dense."""

    sounds: Array
    pull: float

    def place(self, sounds: Array) -> Array:
        """Each sound drawn toward its nearest landmarks, and then its hub factor.

        A hub lies along the directions in which music varies most, so it is near to much. Its
        similarities spread widely, and that spread stretches its distances.
        """
        landmarks, typical_spread = self._prepared
        sounds = unit_rows(sounds)
        likeness = sounds @ landmarks.T
        if len(landmarks) < 4 * _NEIGHBOURS:  # Too few to tell anything
            return np.column_stack([sounds, np.ones(len(sounds), np.float32)])
        ranked = -np.sort(-likeness, axis=1)
        # Weights fade to zero, so that a slight change in sound makes a slight change here.
        weights = np.clip(likeness, ranked[:, [2 * _NEIGHBOURS]], ranked[:, [_NEIGHBOURS // 2]])
        weights -= ranked[:, [2 * _NEIGHBOURS]]
        weights /= weights.sum(axis=1, keepdims=True) + np.float32(1e-9)
        placed = unit_rows(sounds + np.float32(self.pull) * (weights @ landmarks))
        factors = np.sqrt(np.clip(likeness.std(axis=1) / typical_spread, 0.25, 4))
        return np.column_stack([placed, factors])

    @cached_property
    def _prepared(self) -> tuple[Array, np.float32]:
        landmarks = self.sounds.astype(np.float32)
        return landmarks, (landmarks[:256] @ landmarks.T).std(axis=1).mean() + np.float32(1e-9)


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleSimilarity(DistanceModel, EmbeddingModel):
    sound: Linear
    landmarks: Landmarks
    tagger: Linear
    tag_means: Array
    scales: Array  # For each facet: what brings distances nearest to one minus tag similarity
    tag_space: Linear | None = None  # With it the tagger gives log-odds, which it whitens.

    def aggregate(self, parts: list[Array]) -> Analysis:
        embedding = mean_embedding(parts)[None]
        [vector] = self.vectors(self.sound(embedding).astype(np.float32), self.tagger(embedding))
        tags = vector[self.landmarks.sounds.shape[1] + 1 :].tolist()
        return Analysis(
            similarity_vector=vector, tags=dict(zip(self.tag_names, tags, strict=False)) or None
        )

    def vectors(self, sounds: Array, scores: Array) -> Array:
        """Tracks' vectors, from their sounds and what the tagger gives."""
        if self.tag_space is None:
            tags = [np.clip(scores, 0, 1)]
        else:
            tags = [0.5 + 0.5 * np.tanh(scores / 2), unit_rows(self.tag_space(scores))]
        return np.hstack([self.landmarks.place(sounds), *tags], dtype=np.float32)

    def tag_projection(self) -> Linear | None:
        if self.tag_space is None:
            return None
        weights = self.tagger.weights.astype(np.float32) @ self.tag_space.weights
        return Linear(weights.astype(np.float16), self.tag_space(self.tagger.intercept))

    def comparer(self, collection: Array, facet: str) -> Comparer:
        width, columns = self.landmarks.sounds.shape[1], columns_of(self.tag_names, facet)
        scale = float(self.scales[self.facets.index(facet)])
        sound_share = 0.0 if facet != ALL else _SOUND_SHARE if self.tag_names else 1.0
        whitened = self.tag_space is not None and facet == ALL
        sound_share, end = (
            _SOUND_SHARE_BESIDE_LOGITS if whitened else sound_share,
            width + 1 + len(columns),
        )

        def directions(vectors: Array) -> Array:
            if whitened:
                return vectors[:, end:]
            # Half the mean is taken off, since what every track has tells little.
            return unit_rows(vectors[:, width + 1 : end][:, columns] - self.tag_means[columns] / 2)

        sounds, factors = np.ascontiguousarray(collection[:, :width]), collection[:, width].copy()
        tags = directions(collection)

        def compare(queries: Array, span: slice) -> Array:
            distances: Array = np.float32(scale * (1 - sound_share)) * (
                1 - directions(queries) @ tags[span].T
            )
            if sound_share:
                stretches = np.outer(
                    queries[:, width] * np.float32(scale * sound_share), factors[span]
                )
                distances += stretches * (1 - queries[:, :width] @ sounds[span].T)
            return distances

        return compare


@dataclass(frozen=True)
class Multiscale(HeadMethod):
    """``pull`` is how far each track is drawn toward the training tracks nearest to it.

    ``link="logit"`` regresses on the tags' log-odds, which suits a network's soft labels.
    """

    model = MultiscaleSimilarity

    pull: float = 0.7
    use_tags: bool = True
    link: Literal["identity", "logit"] = "identity"

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> MultiscaleSimilarity:
        tags = Tags.of(train_set.examples if self.use_tags else [])
        embedder = self.embedder(train_set, rng, reuse)
        rows = embed(embedder, train_set, rng, augmented_share=self.degraded)
        scales = rows.subspace.variances[:_DIMENSIONS] ** -_WHITENING
        some = np.flatnonzero(rows.original)[:_LANDMARKS]
        sounds = unit_rows(rows.coordinates[some, : len(scales)] * scales.astype(np.float32))
        logit, soft = (
            self.link == "logit" and tags.names,
            tags.weights.clip(_LEAST_WEIGHT, 1 - _LEAST_WEIGHT),
        )
        targets = replace(tags, weights=np.log(soft / (1 - soft))) if logit else tags
        tagger, held_out = _fit_tagger(rows, targets, train_set, rng)
        model = MultiscaleSimilarity(
            embedder=embedder,
            tag_names=tags.names,
            sound=rows.subspace.lift(Linear(np.diag(scales), np.zeros(len(scales)))),
            landmarks=Landmarks(sounds.astype(np.float16), self.pull),
            tagger=rows.subspace.lift(tagger),
            tag_space=_whiten(held_out[some]) if logit else None,
            tag_means=(tags.weights.sum(axis=0) / tags.known.sum(axis=0)).astype(np.float32),
            scales=np.full(len(tags.facets), 1.0 if tags.names else 0.5),
        )
        vectors = model.vectors(sounds, held_out[some])
        for place, facet in enumerate(tags.facets if tags.names else ()):
            model.scales[place] = _fit_scale(model, vectors, tags, rows.tracks[some], facet)
        return model


def _fit_tagger(
    rows: Embeddings, tags: Tags, train_set: TrainSet, rng: np.random.Generator
) -> tuple[Linear, Array]:
    """Regress each tag on the tracks that were rated for it. Also return held-out predictions."""
    tagger = Linear(
        np.zeros((rows.coordinates.shape[1], len(tags.names))), np.zeros(len(tags.names))
    )
    held_out = np.zeros((len(rows.tracks), len(tags.names)))
    patterns = [known.tobytes() for known in tags.known.T]
    for pattern in dict.fromkeys(patterns):
        columns = np.flatnonzero([own == pattern for own in patterns])
        rated = tags.known[rows.tracks, columns[0]]
        tracks, X = rows.tracks[rated], rows.coordinates[slice(None) if rated.all() else rated]
        Y = tags.weights[np.ix_(tracks, columns)]
        fit = fit_ridge(X, Y, train_set.groups[tracks], rng, train_set.n_jobs)
        tagger.weights[:, columns] = fit.linear.weights
        tagger.intercept[columns] = fit.linear.intercept
        held_out[:, columns] = (
            rows.coordinates @ fit.linear.weights.astype(np.float32) + fit.linear.intercept
        )
        held_out[np.ix_(rated, columns)] = fit.held_out
    return tagger, held_out


def _whiten(scores: Array) -> Linear:
    """To the partly whitened principal components, with a mean square length of one."""
    mean = scores.mean(axis=0)
    variances, axes = np.linalg.eigh((scores - mean).T @ (scores - mean) / len(scores))
    variances = variances[-_TAG_AXES:] + 1e-3 * variances.mean() + 1e-9
    scales = variances**-_TAG_WHITENING / np.sqrt(np.sum(variances ** (1 - 2 * _TAG_WHITENING)))
    weights = (axes[:, -_TAG_AXES:] * scales).astype(np.float32)
    return Linear(weights, -mean @ weights)


def _fit_scale(
    model: MultiscaleSimilarity, vectors: Array, tags: Tags, tracks: Array, facet: str
) -> float:
    rated = tags.known[tracks][:, columns_of(tags.names, facet)].all(axis=1)
    units, own = tags.unit(facet)[tracks[rated]], vectors[rated]
    distances = model.comparer(own, facet)(own, slice(None))
    wanted, found = float(np.sum(distances * (1 - units @ units.T))), float(np.sum(distances**2))
    return float(np.clip(wanted / found, 0.25, 4)) if found else 1.0
