"""The base class of similarity models, and the default method, which compares sound and tags.

The default model's vector for a track has these parts, in order:

1. The sound: the embedding's first principal components, as a unit vector.
2. The hub factor, which is one number. See :meth:`Landmarks.adjust`.
3. The predicted weight of each tag.
4. With ``link="logit"``, the whitened log-odds of the tags, as a unit vector.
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
from sparsetone.models.base import Model, ModelTask
from sparsetone.models.multiscale import EmbeddingModel, HeadMethod
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.tasks import Task
from sparsetone.text import normalize_name

# To whiten, each component is divided by its variance to a power. 0.5 would whiten fully.
_SOUND_AXES = 128
_SOUND_WHITENING_POWER = 0.12
_TAG_AXES = 48
_TAG_WHITENING_POWER = 0.3
_TAG_VARIANCE_FLOOR = 1e-3  # This share of the mean variance is added to each variance.

_MAX_LANDMARKS = 2048
_MIN_LANDMARKS = 60  # With fewer landmarks, sounds are not adjusted.
_FULL_WEIGHT_RANK = 7  # A sound's nearest landmarks, up to this rank, have equal weights.
_ZERO_WEIGHT_RANK = 30  # The weights then fall, and reach zero at this rank.
_SPREAD_SAMPLE_SIZE = 256  # The typical spread is measured on this many landmarks.
_RELATIVE_SPREAD_LIMITS = (0.25, 4)

_SOUND_SHARE = 0.35  # The sound's share of the overall distance. The tags have the rest.
_SOUND_SHARE_WITH_LOGITS = 0.2
_MIN_TAG_WEIGHT = 5e-4  # Weights are kept this far from 0 and 1, so that log-odds are finite.
_SCALE_LIMITS = (0.25, 4)
_SCALE_WITHOUT_TAGS = 0.5  # A cosine distance is at most 2.

Comparer = Callable[[Array, slice], Array]
"""Returns the distances from query vectors to the vectors in a slice of a collection."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceModel(Model):
    """A model whose distance estimates one minus the similarity of two tracks' tags."""

    task: ClassVar[ModelTask] = Task.similarity
    tag_names: tuple[str, ...]

    @property
    def facets(self) -> tuple[str, ...]:
        """``all``, followed by each facet of the tags, such as ``genre`` or ``mood``."""
        return facets_of(self.tag_names)

    def check_facet(self, facet: str | None) -> str:
        """Return a facet's normalised name, or raise an error if the model lacks that facet."""
        name = normalize_name(facet or ALL)
        if name not in self.facets:
            raise InputError(f"the model has no facet {facet!r}; it has: {', '.join(self.facets)}")
        return name

    @abstractmethod
    def comparer(self, collection: Array, facet: str) -> Comparer:
        """Return a function that computes distances to the vectors of ``collection``.

        The distances are symmetric. They can be negative, since clipping would create ties.
        """

    def facts(self) -> dict[str, str]:
        return {"facets": ", ".join(self.facets), "tags": str(len(self.tag_names))}


@dataclass(frozen=True, eq=False)
class Landmarks:
    """The sound vectors of training tracks. They show where music is dense."""

    sounds: Array
    pull: float  # How far a sound is moved toward its nearest landmarks

    def adjust(self, sounds: Array) -> Array:
        """Move each sound toward its nearest landmarks, and append its hub factor.

        A hub is a track that is near to very many others, because it lies along the directions in
        which music varies most. A hub's similarities to the landmarks have a large standard
        deviation, or spread. The hub factor grows with the spread, and multiplies the distances.
        """
        landmarks = self._float32_sounds
        sounds = unit_rows(sounds)
        if len(landmarks) < _MIN_LANDMARKS:
            return np.column_stack([sounds, np.ones(len(sounds), np.float32)])
        similarities = sounds @ landmarks.T
        descending = -np.sort(-similarities, axis=1)
        # The weights fall smoothly to zero, so a small change in a sound has only a small effect.
        floor = descending[:, [_ZERO_WEIGHT_RANK]]
        ceiling = descending[:, [_FULL_WEIGHT_RANK]]
        weights = np.clip(similarities, floor, ceiling) - floor
        weights /= weights.sum(axis=1, keepdims=True) + np.float32(1e-9)
        moved = unit_rows(sounds + np.float32(self.pull) * (weights @ landmarks))
        relative_spreads = similarities.std(axis=1) / self._typical_spread
        hub_factors = np.sqrt(np.clip(relative_spreads, *_RELATIVE_SPREAD_LIMITS))
        return np.column_stack([moved, hub_factors])

    @cached_property
    def _float32_sounds(self) -> Array:
        return self.sounds.astype(np.float32)

    @cached_property
    def _typical_spread(self) -> np.float32:
        similarities = self._float32_sounds[:_SPREAD_SAMPLE_SIZE] @ self._float32_sounds.T
        spread: np.float32 = similarities.std(axis=1).mean() + np.float32(1e-9)
        return spread


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleSimilarity(DistanceModel, EmbeddingModel):
    """The default similarity model. It mixes the cosine distances of sounds and of tags."""

    sound: Linear  # Maps an embedding to its sound
    landmarks: Landmarks
    tagger: Linear  # Maps an embedding to a score for each tag
    tag_means: Array
    scales: Array  # For each facet, the factor that best fits distances to 1 - tag similarity
    tag_space: Linear | None = None  # If set, the tagger's scores are log-odds; this whitens them.

    def aggregate(self, parts: list[Array]) -> Analysis:
        embedding = mean_embedding(parts)[None]
        [vector] = self.vectors(self.sound(embedding).astype(np.float32), self.tagger(embedding))
        tags = dict(zip(self.tag_names, vector[self._tag_columns].tolist(), strict=True))
        return Analysis(similarity_vector=vector, tags=tags or None)

    def vectors(self, sounds: Array, scores: Array) -> Array:
        """Return the tracks' vectors, from their sounds and the tagger's scores."""
        if self.tag_space is None:
            tag_parts = [np.clip(scores, 0, 1)]
        else:
            weights = 0.5 + 0.5 * np.tanh(scores / 2)  # The logistic function, without overflow
            tag_parts = [weights, unit_rows(self.tag_space(scores))]
        return np.hstack([self.landmarks.adjust(sounds), *tag_parts], dtype=np.float32)

    def tag_projection(self) -> Linear | None:
        if self.tag_space is None:
            return None
        weights = self.tagger.weights.astype(np.float32) @ self.tag_space.weights
        return Linear(weights.astype(np.float16), self.tag_space(self.tagger.intercept))

    def comparer(self, collection: Array, facet: str) -> Comparer:
        hub_column = self._hub_column
        facet_tags = columns_of(self.tag_names, facet)
        scale = float(self.scales[self.facets.index(facet)])
        sound_share = self._sound_share(facet)

        def tag_directions(vectors: Array) -> Array:
            """Return the unit vectors by which the tracks' tags are compared."""
            if facet == ALL and self.tag_space is not None:
                return vectors[:, self._tag_columns.stop :]
            # Half of the mean is subtracted, because a tag that every track has says little.
            weights = vectors[:, self._tag_columns][:, facet_tags]
            return unit_rows(weights - self.tag_means[facet_tags] / 2)

        sounds = np.ascontiguousarray(collection[:, :hub_column])
        hub_factors = collection[:, hub_column].copy()
        tags = tag_directions(collection)

        def compare(queries: Array, span: slice) -> Array:
            distances: Array = 1 - tag_directions(queries) @ tags[span].T
            distances *= np.float32(scale * (1 - sound_share))
            if sound_share:
                query_factors = queries[:, hub_column] * np.float32(scale * sound_share)
                pair_factors = np.outer(query_factors, hub_factors[span])
                distances += pair_factors * (1 - queries[:, :hub_column] @ sounds[span].T)
            return distances

        return compare

    def _sound_share(self, facet: str) -> float:
        """Return the share of a facet's distance that comes from the sound."""
        if facet != ALL:
            return 0.0
        if self.tag_space is not None:
            return _SOUND_SHARE_WITH_LOGITS
        return _SOUND_SHARE if self.tag_names else 1.0

    @property
    def _hub_column(self) -> int:
        """The column of a vector that holds the hub factor. The sound comes before it."""
        return int(self.landmarks.sounds.shape[1])

    @property
    def _tag_columns(self) -> slice:
        """The columns of a vector that hold the predicted tag weights."""
        start = self._hub_column + 1
        return slice(start, start + len(self.tag_names))


@dataclass(frozen=True)
class Multiscale(HeadMethod):
    """The default similarity method. It works with or without tags.

    ``pull`` is how far each track is moved toward its nearest training tracks. ``link="logit"``
    predicts the log-odds of the tags, which suits the soft labels of a neural network.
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
        sound_scales = rows.subspace.variances[:_SOUND_AXES] ** -_SOUND_WHITENING_POWER
        landmark_rows = np.flatnonzero(rows.original)[:_MAX_LANDMARKS]
        coordinates = rows.coordinates[landmark_rows, : len(sound_scales)]
        sounds = unit_rows(coordinates * sound_scales.astype(np.float32))

        uses_log_odds = self.link == "logit" and len(tags.names) > 0
        targets = _as_log_odds(tags) if uses_log_odds else tags
        tagger, held_out = _fit_tagger(rows, targets, train_set, rng)
        landmark_scores = held_out[landmark_rows]
        model = MultiscaleSimilarity(
            embedder=embedder,
            tag_names=tags.names,
            sound=rows.subspace.scaled_projection(sound_scales),
            landmarks=Landmarks(sounds.astype(np.float16), self.pull),
            tagger=rows.subspace.lift(tagger),
            tag_space=_fit_tag_whitening(landmark_scores) if uses_log_odds else None,
            tag_means=(tags.weights.sum(axis=0) / tags.known.sum(axis=0)).astype(np.float32),
            scales=np.ones(len(tags.facets)),
        )
        if not tags.names:
            return replace(model, scales=np.full(len(tags.facets), _SCALE_WITHOUT_TAGS))
        vectors = model.vectors(sounds, landmark_scores)
        tracks = rows.tracks[landmark_rows]
        scales = [_fit_scale(model, vectors, tags, tracks, facet) for facet in tags.facets]
        return replace(model, scales=np.array(scales))


def _as_log_odds(tags: Tags) -> Tags:
    weights = tags.weights.clip(_MIN_TAG_WEIGHT, 1 - _MIN_TAG_WEIGHT)
    return replace(tags, weights=np.log(weights / (1 - weights)))


def _fit_tagger(
    rows: Embeddings, tags: Tags, train_set: TrainSet, rng: np.random.Generator
) -> tuple[Linear, Array]:
    """Fit each tag on the tracks rated for it. Return the tagger and its held-out predictions."""
    n_tags = len(tags.names)
    weights = np.zeros((rows.coordinates.shape[1], n_tags))
    intercept = np.zeros(n_tags)
    held_out = np.zeros((len(rows.tracks), n_tags))
    for columns in _group_by_rated_tracks(tags):
        is_rated = tags.known[rows.tracks, columns[0]]
        tracks = rows.tracks[is_rated]
        # A mask would copy the coordinates, which may be too large for memory.
        X = rows.coordinates if is_rated.all() else rows.coordinates[is_rated]
        Y = tags.weights[np.ix_(tracks, columns)]
        fit = fit_ridge(X, Y, train_set.groups[tracks], rng, train_set.n_jobs)
        weights[:, columns] = fit.linear.weights
        intercept[columns] = fit.linear.intercept
        # Unrated rows were not trained on, so the final fit predicts them. Rated rows get the
        # predictions of the inner folds.
        held_out[:, columns] = (
            rows.coordinates @ fit.linear.weights.astype(np.float32) + fit.linear.intercept
        )
        held_out[np.ix_(is_rated, columns)] = fit.held_out
    return Linear(weights, intercept), held_out


def _group_by_rated_tracks(tags: Tags) -> list[list[int]]:
    """Group the columns of tags that were rated on the same tracks. One fit serves a group."""
    groups: dict[bytes, list[int]] = {}
    for column, is_rated in enumerate(tags.known.T):
        groups.setdefault(is_rated.tobytes(), []).append(column)
    return list(groups.values())


def _fit_tag_whitening(scores: Array) -> Linear:
    """Return the map to partly whitened principal components with a mean squared length of one."""
    mean = scores.mean(axis=0)
    variances, axes = np.linalg.eigh((scores - mean).T @ (scores - mean) / len(scores))
    variances = variances[-_TAG_AXES:] + _TAG_VARIANCE_FLOOR * variances.mean() + 1e-9
    whitened_variance = np.sum(variances ** (1 - 2 * _TAG_WHITENING_POWER))
    scales = variances**-_TAG_WHITENING_POWER / np.sqrt(whitened_variance)
    weights = (axes[:, -_TAG_AXES:] * scales).astype(np.float32)
    return Linear(weights, -mean @ weights)


def _fit_scale(
    model: MultiscaleSimilarity, vectors: Array, tags: Tags, tracks: Array, facet: str
) -> float:
    """Return the least-squares factor from the model's distances to the true tag distances."""
    is_rated = tags.known[tracks][:, columns_of(tags.names, facet)].all(axis=1)
    unit_tags = tags.unit(facet)[tracks[is_rated]]
    true_distances = 1 - unit_tags @ unit_tags.T
    rated_vectors = vectors[is_rated]
    compare = model.comparer(rated_vectors, facet)
    distances = compare(rated_vectors, slice(None))
    sum_of_squares = float(np.sum(distances**2))
    if sum_of_squares == 0:
        return 1.0
    scale = float(np.sum(distances * true_distances)) / sum_of_squares
    return float(np.clip(scale, *_SCALE_LIMITS))
