"""Similarity from multiscale descriptions: how two tracks sound and, given tags, what they suggest.

A track's stored description is its sound as a unit vector, its hub factor, and its predicted tags.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparsetone.arrays import Array, unit_rows
from sparsetone.datasets.tags import ALL, Tags, columns_of
from sparsetone.embedding.embedder import track_description
from sparsetone.learn.linear import Linear
from sparsetone.learn.ridge import fit_ridge
from sparsetone.models.base import Analysis, Clip
from sparsetone.models.method import Training
from sparsetone.models.multiscale import MultiscaleMethod, MultiscaleModel, Rows
from sparsetone.models.similarity_base import Comparer, DistanceModel
from sparsetone.threads import single_blas_thread

_DIMENSIONS = 128
_WHITENING = 0.12
_LANDMARKS = 2048
_NEIGHBOURS = 15
_SOUND_SHARE = 0.35  # Of the overall distance, in a model with tags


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
class MultiscaleSimilarity(MultiscaleModel, DistanceModel):
    sound: Linear
    landmarks: Landmarks
    tagger: Linear
    tag_means: Array
    scales: Array  # For each facet: what brings distances nearest to one minus tag similarity

    def listen(self, clip: Clip) -> Array:
        return self.coder.describe(clip, self.front_end)

    def conclude(self, heard: list[Array], analysis: Analysis) -> None:
        described = track_description(heard)[None]
        sound, tags = (
            self.sound(described).astype(np.float32),
            np.clip(self.tagger(described)[0], 0, 1),
        )
        analysis.description = np.concatenate(
            [self.landmarks.place(sound)[0], tags], dtype=np.float32
        )
        if self.tag_names:
            analysis.tags = dict(zip(self.tag_names, tags.tolist(), strict=True))

    def comparer(self, collection: Array, facet: str) -> Comparer:
        width, columns = self.landmarks.sounds.shape[1], columns_of(self.tag_names, facet)
        scale = float(self.scales[self.facets.index(facet)])
        sound_share = 0.0 if facet != ALL else _SOUND_SHARE if self.tag_names else 1.0

        def directions(described: Array) -> Array:
            # Half the mean is taken off, since what every track has tells little.
            return unit_rows(described[:, width + 1 :][:, columns] - self.tag_means[columns] / 2)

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
class Multiscale(MultiscaleMethod):
    """``pull`` is how far each track is drawn toward the training tracks nearest to it."""

    model = MultiscaleSimilarity

    pull: float = 0.7
    use_tags: bool = True

    def train(self, data: Training) -> MultiscaleSimilarity:
        rows, tags = self.rows(data), Tags.of(data.examples if self.use_tags else [])
        scales = rows.subspace.variances[:_DIMENSIONS] ** -_WHITENING
        some = np.flatnonzero(rows.original)[:_LANDMARKS]
        sounds = unit_rows(rows.coordinates[some, : len(scales)] * scales.astype(np.float32))
        tagger, held_out = _fit_tagger(rows, tags, data)
        model = MultiscaleSimilarity(
            front_end=rows.front_end,
            coder=rows.coder,
            tag_names=tags.names,
            sound=rows.subspace.lift(Linear(np.diag(scales), np.zeros(len(scales)))),
            landmarks=Landmarks(sounds.astype(np.float16), self.pull),
            tagger=rows.subspace.lift(tagger),
            tag_means=(tags.weights.sum(axis=0) / tags.known.sum(axis=0)).astype(np.float32),
            scales=np.full(len(tags.facets), 1.0 if tags.names else 0.5),
        )
        with single_blas_thread():
            described = np.hstack(
                [model.landmarks.place(sounds), np.clip(held_out[some], 0, 1)], dtype=np.float32
            )
            for place, facet in enumerate(tags.facets if tags.names else ()):
                model.scales[place] = _fit_scale(model, described, tags, rows.tracks[some], facet)
        return model


def _fit_tagger(rows: Rows, tags: Tags, data: Training) -> tuple[Linear, Array]:
    """Regress each tag on the tracks that were rated for it. Also return held-out predictions."""
    tagger = Linear(
        np.zeros((rows.coordinates.shape[1], len(tags.names))), np.zeros(len(tags.names))
    )
    held_out = np.zeros((len(rows.tracks), len(tags.names)))
    patterns = [known.tobytes() for known in tags.known.T]
    for pattern in dict.fromkeys(patterns):
        columns = np.flatnonzero([own == pattern for own in patterns])
        rated = tags.known[rows.tracks, columns[0]]
        tracks, coordinates = (
            rows.tracks[rated],
            rows.coordinates[slice(None) if rated.all() else rated],
        )
        fit = fit_ridge(
            coordinates,
            tags.weights[np.ix_(tracks, columns)],
            data.groups[tracks],
            data.rng,
            data.n_jobs,
        )
        tagger.weights[:, columns], tagger.intercept[columns] = (
            fit.linear.weights,
            fit.linear.intercept,
        )
        held_out[np.ix_(rated, columns)] = fit.held_out
    return tagger, held_out


def _fit_scale(
    model: MultiscaleSimilarity, described: Array, tags: Tags, tracks: Array, facet: str
) -> float:
    rated = tags.known[tracks][:, columns_of(tags.names, facet)].all(axis=1)
    units, own = tags.unit(facet)[tracks[rated]], described[rated]
    distances = model.comparer(own, facet)(own, slice(None))
    wanted, found = float(np.sum(distances * (1 - units @ units.T))), float(np.sum(distances**2))
    return float(np.clip(wanted / found, 0.25, 4)) if found else 1.0
