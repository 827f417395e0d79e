"""Genre from multiscale descriptions: class-balanced ridge regression, then calibration."""

from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array
from sparsetone.embedding.embedder import MultiscaleCoder, track_description
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.learn.linear import Linear
from sparsetone.learn.ridge import fit_ridge
from sparsetone.models.base import Clip
from sparsetone.models.genre_base import GenreModel, calibrate, number_classes, softmax
from sparsetone.models.method import Training
from sparsetone.models.multiscale import MultiscaleMethod, MultiscaleModel, one_row
from sparsetone.sparse.profiles import Profiles

# With more values than tracks every row is fitted whatever its weight, and a class's scores on
# new tracks shrink with its size. Its targets are raised by this power of its rarity to make up.
_RARITY = 0.35


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiscaleGenre(MultiscaleModel, GenreModel):
    readout: Linear
    deviations: Array  # Of each column of the training descriptions
    sharpness: float
    profiles: Array  # Mean activation of each atom in each class's training tracks

    def listen(self, clip: Clip) -> Array:
        return self.coder.describe(clip, self.front_end)[None]

    def probabilities(self, heard: Array) -> Array:
        return softmax(self.sharpness * self.readout(track_description(heard)))


@dataclass(frozen=True)
class Multiscale(MultiscaleMethod):
    model = MultiscaleGenre

    def train(self, data: Training) -> MultiscaleGenre:
        classes, track_labels = number_classes(data.examples)
        activations: dict[int, Array] = {}

        def describe(
            coder: MultiscaleCoder, front_end: Spectrograms, index: int, clips: list[Clip]
        ) -> tuple[Array, Array]:
            described, nothing = one_row(coder, front_end, index, clips)
            activations.setdefault(index, coder.by_atom(np.square(described[0])).astype(np.float16))
            return described, nothing

        rows = self.rows(data, describe, track_labels)
        labels, sizes = track_labels[rows.tracks], np.bincount(track_labels)

        def calibrated(held_out: Array, folds: Array) -> tuple[float, float]:
            return calibrate(held_out[rows.original], labels[rows.original], folds[rows.original])

        fit = fit_ridge(
            rows.coordinates,
            np.diag((sizes / sizes.mean()) ** -_RARITY)[labels],
            data.groups[rows.tracks],
            data.rng,
            data.n_jobs,
            weights=1 / np.bincount(labels)[labels],
            classes=labels,
            loss=lambda held_out, folds: calibrated(held_out, folds)[1],
        )
        by_track = np.array([activations[index] for index in range(len(track_labels))])
        return MultiscaleGenre(
            front_end=rows.front_end,
            coder=rows.coder,
            info={"chosen": {"ridge": fit.penalty}},
            classes=classes,
            readout=rows.subspace.lift(fit.linear),
            deviations=rows.subspace.deviations.astype(np.float16),
            sharpness=calibrated(fit.held_out, fit.folds)[0],
            profiles=Profiles.of(by_track, track_labels).activations,
        )
