"""The steps that all three multiscale methods take before their own read-out."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array
from sparsetone.embedding.augmentation import degraded_copy
from sparsetone.embedding.embedder import MultiscaleCoder, track_description
from sparsetone.embedding.learning import learn_coder
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.embedding.subspace import Subspace, reduce
from sparsetone.errors import InputError
from sparsetone.models.base import Clip, FrontEnd, Model
from sparsetone.models.method import Method, Training


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleModel(Model):
    """A model that reads multiscale descriptions. Models with equal coders share the work."""

    front_end: Spectrograms
    coder: MultiscaleCoder


@dataclass(frozen=True)
class Rows:
    """Training rows: coordinates in a subspace, their labels, and the track of each."""

    front_end: Spectrograms
    coder: MultiscaleCoder
    subspace: Subspace
    coordinates: Array
    labels: Array
    tracks: Array
    original: Array  # False for the rows of a degraded copy


Describer = Callable[[MultiscaleCoder, Spectrograms, int, list[Clip]], tuple[Array, Array]]
"""Gives a track's training rows: descriptions, and any labels that differ from row to row."""


def one_row(
    coder: MultiscaleCoder, front_end: Spectrograms, _: int, clips: list[Clip]
) -> tuple[Array, Array]:
    """The :data:`Describer` for labels that hold for a whole track."""
    described = track_description([coder.describe(clip, front_end) for clip in clips])
    return described[None], np.empty((1, 0))


@dataclass(frozen=True)
class MultiscaleMethod(Method):
    """``degraded`` is the share of tracks that are also learned from in a worse copy."""

    name = "multiscale"
    dictionary_settings = ("alpha", "max_iter")

    alpha: float = 0.15
    max_iter: int = 50
    degraded: float = 0.33

    def front_end(self) -> FrontEnd:
        return Spectrograms.design()

    def can_reuse(self, model: Model) -> bool:
        return isinstance(model, MultiscaleModel)

    def learn_coder(self, data: Training, front_end: Spectrograms) -> MultiscaleCoder:
        if isinstance(data.reuse, MultiscaleModel):
            return data.reuse.coder
        return learn_coder(data, front_end, self.alpha, self.max_iter)

    def rows(
        self, data: Training, describe: Describer = one_row, classes: Array | None = None
    ) -> Rows:
        """Learn the coder, and describe every track in one pass."""
        front_end = data.front_end
        assert isinstance(front_end, Spectrograms)
        coder, seed = self.learn_coder(data, front_end), int(data.rng.integers(2**31))
        order, turns = _take_turns(len(data.corpus), classes, data.rng)
        copied = np.floor((turns + 1) * self.degraded) > np.floor(turns * self.degraded)

        def describe_versions(index: int, clips: list[Clip]) -> list[tuple[Array, Array]]:
            versions = [clips]
            if copied[index]:
                rng = np.random.default_rng([seed, index])
                versions.append(degraded_copy(clips, front_end, rng))
            return [describe(coder, front_end, index, version) for version in versions]

        labels, tracks, original = [], [], []

        def descriptions() -> Iterator[Array]:
            stream = data.corpus.stream(front_end, describe_versions, "Coding", order)
            for index, versions in zip(order, stream, strict=True):
                for number, (described, own) in enumerate(versions):
                    labels.append(own)
                    tracks.extend([index] * len(own))
                    original.extend([number == 0] * len(own))
                    yield described
            if not tracks:
                raise InputError("no label's time lies within its track")

        subspace, coordinates = reduce(descriptions(), coder)
        columns = np.concatenate(labels), np.array(tracks), np.array(original)
        return Rows(front_end, coder, subspace, coordinates, *columns)


def _take_turns(count: int, classes: Array | None, rng: np.random.Generator) -> tuple[Array, Array]:
    """A random order in which the classes take turns, and each track's turn within its class.

    The first rows then span all classes, and every class gets its share of degraded copies.
    """
    order, turns = rng.permutation(count), np.empty(count, int)
    classes = np.zeros(count) if classes is None else classes
    for label in np.unique(classes):
        members = order[classes[order] == label]
        turns[members] = np.arange(len(members))
    return order[np.argsort(turns[order], kind="stable")], turns
