"""The usual baseline: statistics of MFCCs over the track, and an SVM with a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.audio.spectra import differences
from sparsetone.learn.linear import Linear, Scaler
from sparsetone.learn.splits import assign_folds
from sparsetone.models.base import Clip, Features, FrontEnd
from sparsetone.models.genre_base import GenreModel, calibrate, number_classes, softmax
from sparsetone.models.method import Method, Training
from sparsetone.papers.cepstrum import Cepstrum
from sparsetone.threads import thread_map


@dataclass(frozen=True, eq=False)
class CepstralStatistics(FrontEnd):
    """The mean and deviation of each coefficient, and the deviations of its two differences."""

    cepstrum: Cepstrum

    def __call__(self, samples: Array) -> Features:
        frames = self.cepstrum(samples)
        first = differences(frames)
        deviations = [part.std(axis=0) for part in (frames, first, differences(first))]
        return {"statistics": np.concatenate([frames.mean(axis=0), *deviations])[None]}


def _weighted(clip: Clip) -> Array:
    """A segment's statistics, followed by its length."""
    return np.append(clip.features["statistics"], np.float32(clip.seconds))[None]


def _mean_statistics(rows: Array) -> Array:
    return np.average(rows[:, :-1], axis=0, weights=rows[:, -1])


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """One SVM for each class against the rest, over their joint support vectors."""

    vectors: Array
    linear: Linear

    @classmethod
    def fit(cls, rows: Array, labels: Array, n_classes: int, C: float) -> "KernelMachine":
        from sklearn.svm import SVC

        weights, intercept = np.zeros((len(rows), n_classes)), np.zeros(n_classes)
        for index in range(n_classes):
            members = labels == index
            if members.all() or not members.any():
                intercept[index] = 1 if members.any() else -1
                continue
            svm = SVC(C=C, gamma=1 / rows.shape[1], class_weight="balanced").fit(rows, members)
            weights[svm.support_, index], intercept[index] = svm.dual_coef_[0], svm.intercept_[0]
        used = weights.any(axis=1)
        return cls(rows[used], Linear(weights[used], intercept))

    def __call__(self, rows: Array) -> Array:
        squares = row_norms(rows)[:, None] ** 2 + row_norms(self.vectors) ** 2
        return self.linear(np.exp((2 * rows @ self.vectors.T - squares) / rows.shape[1]))


@dataclass(frozen=True, eq=False, kw_only=True)
class MfccModel(GenreModel):
    front_end: CepstralStatistics
    scaler: Scaler
    machine: KernelMachine
    sharpness: float

    def listen(self, clip: Clip) -> Array:
        return _weighted(clip)

    def probabilities(self, heard: Array) -> Array:
        scores = self.machine(self.scaler(_mean_statistics(heard)[None]))
        return softmax(self.sharpness * scores[0])


@dataclass(frozen=True)
class Mfcc(Method):
    name = "mfcc"
    model = MfccModel

    n_mfcc: int = 20
    C: float = 10.0

    def front_end(self) -> FrontEnd:
        return CepstralStatistics(Cepstrum.design(1024, 128, self.n_mfcc))

    def train(self, data: Training) -> MfccModel:
        assert isinstance(data.front_end, CepstralStatistics)
        classes, labels = number_classes(data.examples)

        def statistics(_: int, clips: list[Clip]) -> Array:
            return _mean_statistics(np.concatenate(list(map(_weighted, clips))))

        rows = np.array(list(data.corpus.stream(data.front_end, statistics, "Describing")))
        scaler = Scaler.fit(rows)
        rows, folds = scaler(rows), assign_folds(data.groups, 4, data.rng, labels)

        def fit_without(fold: int) -> KernelMachine:
            return KernelMachine.fit(
                rows[folds != fold], labels[folds != fold], len(classes), self.C
            )

        final, *inner = thread_map(fit_without, range(-1, folds.max() + 1), data.n_jobs)
        held_out = np.empty((len(rows), len(classes)))
        for fold, machine in enumerate(inner):
            held_out[folds == fold] = machine(rows[folds == fold])
        return MfccModel(
            front_end=data.front_end,
            classes=classes,
            scaler=scaler,
            machine=final,
            sharpness=calibrate(held_out, labels, folds)[0],
        )
