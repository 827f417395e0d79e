"""The usual baseline: statistics of MFCCs over the track, and an SVM with a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.audio.decode import RATE
from sparsetone.audio.spectra import band_powers, differences, mel_bank, mfcc
from sparsetone.learn.calibration import fit_temperature, softmax
from sparsetone.learn.linear import Linear, Scaler
from sparsetone.learn.splits import assign_folds
from sparsetone.models.base import Method, Model
from sparsetone.models.genre import GenreModel, number_classes
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import Features, FrontEnd, Picture, SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.threads import thread_map


@dataclass(frozen=True, eq=False)
class Cepstrum:
    """MFCCs of half-overlapping frames at 22,050 Hz, through a stored mel filter bank."""

    window_length: int
    count: int
    bank: Array

    @classmethod
    def design(cls, window_length: int, n_bands: int, count: int) -> "Cepstrum":
        bank = mel_bank(
            rate=RATE, fft_length=window_length, n_bands=n_bands, low_hz=0, high_hz=RATE / 2
        )
        return cls(window_length, count, bank)

    def __call__(self, samples: Array) -> tuple[Array, Array, Array]:
        """The coefficients, (n_frames, count), and their first and second differences."""
        length = self.window_length
        powers = band_powers(samples, self.bank, window_length=length, hop_length=length // 2)
        frames = mfcc(powers, self.count)
        return frames, (first := differences(frames)), differences(first)

    def picture(self, samples: Array) -> Picture:
        frames = self(samples)[0]
        return Picture(
            "MFCCs less their means",
            frames - frames.mean(axis=0),
            "coefficient",
            np.arange(self.count),
        )


@dataclass(frozen=True, eq=False)
class CepstralStatistics(FrontEnd):
    """The mean and deviation of each coefficient, and the deviations of its two differences."""

    cepstrum: Cepstrum

    def __call__(self, samples: Array) -> Features:
        parts = self.cepstrum(samples)
        deviations = [part.std(axis=0) for part in parts]
        return {"statistics": np.concatenate([parts[0].mean(axis=0), *deviations])}

    def pictures(self, samples: Array) -> list[Picture]:
        return [self.cepstrum.picture(samples)]


def _weighted(segment: SegmentFeatures) -> Array:
    """A segment's statistics, followed by its length."""
    return np.append(segment["statistics"], np.float32(segment.seconds))


def _mean_statistics(parts: list[Array]) -> Array:
    rows = np.array(parts)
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
    temperature: float

    def predict_segment(self, segment: SegmentFeatures) -> Array:
        return _weighted(segment)

    def aggregate(self, parts: list[Array]) -> Analysis:
        [scores] = self.machine(self.scaler(_mean_statistics(parts)[None]))
        return self.ranked(softmax(scores / self.temperature))


@dataclass(frozen=True)
class Mfcc(Method):
    name = "mfcc"
    model = MfccModel

    n_mfcc: int = 20
    C: float = 10.0

    def front_end(self) -> CepstralStatistics:
        return CepstralStatistics(Cepstrum.design(1024, 128, self.n_mfcc))

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> MfccModel:
        front_end = self.front_end()
        classes, labels = number_classes(train_set.examples)

        def statistics(_: int, segments: list[SegmentFeatures]) -> Array:
            return _mean_statistics(list(map(_weighted, segments)))

        rows = np.array(list(train_set.map(front_end, statistics, "Summarising")))
        scaler = Scaler.fit(rows)
        rows, folds = scaler(rows), assign_folds(train_set.groups, 4, rng, labels)

        def fit_without(fold: int) -> KernelMachine:
            return KernelMachine.fit(
                rows[folds != fold], labels[folds != fold], len(classes), self.C
            )

        final, *inner = thread_map(fit_without, range(-1, folds.max() + 1), train_set.n_jobs)
        held_out = np.empty((len(rows), len(classes)))
        for fold, machine in enumerate(inner):
            held_out[folds == fold] = machine(rows[folds == fold])
        return MfccModel(
            front_end=front_end,
            classes=classes,
            scaler=scaler,
            machine=final,
            temperature=fit_temperature(held_out, np.eye(len(classes))[labels], folds)[0],
        )
