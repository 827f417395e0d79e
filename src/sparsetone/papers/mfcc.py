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

_CALIBRATION_FOLDS = 4
_NO_FOLD = -1


@dataclass(frozen=True, eq=False)
class Cepstrum:
    """Computes ``count`` MFCCs for half-overlapping frames at 22,050 Hz, with a stored mel bank."""

    window_length: int
    count: int
    bank: Array

    @classmethod
    def design(cls, window_length: int, n_bands: int, count: int) -> "Cepstrum":
        """Build a cepstrum with a new mel filter bank of ``n_bands`` bands."""
        bank = mel_bank(
            rate=RATE, fft_length=window_length, n_bands=n_bands, low_hz=0, high_hz=RATE / 2
        )
        return cls(window_length, count, bank)

    def __call__(self, samples: Array) -> tuple[Array, Array, Array]:
        """Return the coefficients, (n_frames, count), and their first and second differences."""
        length = self.window_length
        powers = band_powers(samples, self.bank, window_length=length, hop_length=length // 2)
        frames = mfcc(powers, self.count)
        deltas = differences(frames)
        return frames, deltas, differences(deltas)

    def picture(self, samples: Array) -> Picture:
        """Return the coefficients as a picture for a track's report."""
        frames, _, _ = self(samples)
        return Picture(
            "MFCCs minus their means",
            frames - frames.mean(axis=0),
            "coefficient",
            np.arange(self.count),
        )


@dataclass(frozen=True, eq=False)
class CepstralStatistics(FrontEnd):
    """Computes each MFCC's mean, and the standard deviations of it and of its two differences."""

    cepstrum: Cepstrum

    def __call__(self, samples: Array) -> Features:
        frames, deltas, second_deltas = self.cepstrum(samples)
        deviations = [values.std(axis=0) for values in (frames, deltas, second_deltas)]
        return {"statistics": np.concatenate([frames.mean(axis=0), *deviations])}

    def pictures(self, samples: Array) -> list[Picture]:
        return [self.cepstrum.picture(samples)]


def _statistics_and_seconds(segment: SegmentFeatures) -> Array:
    """Return a segment's statistics, followed by its length in seconds."""
    return np.append(segment["statistics"], np.float32(segment.seconds))


def _mean_statistics(parts: list[Array]) -> Array:
    """Return the mean of the segments' statistics, weighted by the segments' lengths."""
    rows = np.array(parts)
    return np.average(rows[:, :-1], axis=0, weights=rows[:, -1])


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """One-vs-rest SVMs with a Gaussian kernel. ``vectors`` holds the support vectors of all."""

    vectors: Array
    linear: Linear

    @classmethod
    def fit(cls, rows: Array, labels: Array, n_classes: int, C: float) -> "KernelMachine":
        from sklearn.svm import SVC

        weights = np.zeros((len(rows), n_classes))
        intercept = np.zeros(n_classes)
        for index in range(n_classes):
            members = labels == index
            if members.all() or not members.any():  # An SVM needs rows on both sides.
                intercept[index] = 1 if members.any() else -1
                continue
            svm = SVC(C=C, gamma=1 / rows.shape[1], class_weight="balanced").fit(rows, members)
            weights[svm.support_, index] = svm.dual_coef_[0]
            intercept[index] = svm.intercept_[0]
        is_support = weights.any(axis=1)
        return cls(rows[is_support], Linear(weights[is_support], intercept))

    def __call__(self, rows: Array) -> Array:
        """Return each row's decision value for each class."""
        squared_norms = row_norms(rows)[:, None] ** 2 + row_norms(self.vectors) ** 2
        return self.linear(np.exp((2 * rows @ self.vectors.T - squared_norms) / rows.shape[1]))


@dataclass(frozen=True, eq=False, kw_only=True)
class MfccModel(GenreModel):
    """Classifies a track by its MFCC statistics. ``temperature`` calibrates the probabilities."""

    front_end: CepstralStatistics
    scaler: Scaler
    machine: KernelMachine
    temperature: float

    @property
    def analysis_uses_solver(self) -> bool:
        return False

    def predict_segment(self, segment: SegmentFeatures) -> Array:
        return _statistics_and_seconds(segment)

    def aggregate(self, parts: list[Array]) -> Analysis:
        [scores] = self.machine(self.scaler(_mean_statistics(parts)[None]))
        return self.ranked(softmax(scores / self.temperature))


@dataclass(frozen=True)
class Mfcc(Method):
    """Trains the SVMs, and calibrates their probabilities on inner folds."""

    name = "mfcc"
    model = MfccModel

    n_mfcc: int = 20
    C: float = 10.0

    def front_end(self) -> CepstralStatistics:
        return CepstralStatistics(
            Cepstrum.design(window_length=1024, n_bands=128, count=self.n_mfcc)
        )

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> MfccModel:
        front_end = self.front_end()
        classes, labels = number_classes(train_set.examples)

        def statistics(_: int, segments: list[SegmentFeatures]) -> Array:
            return _mean_statistics(list(map(_statistics_and_seconds, segments)))

        rows = np.array(list(train_set.map(front_end, statistics, "Summarising")))
        scaler = Scaler.fit(rows)
        rows = scaler(rows)
        folds = assign_folds(train_set.groups, _CALIBRATION_FOLDS, rng, labels)

        def fit_without(fold: int) -> KernelMachine:
            kept = folds != fold
            return KernelMachine.fit(rows[kept], labels[kept], len(classes), self.C)

        left_out = [_NO_FOLD, *range(folds.max() + 1)]
        final_machine, *fold_machines = thread_map(fit_without, left_out, train_set.n_jobs)
        held_out = np.empty((len(rows), len(classes)))
        for fold, machine in enumerate(fold_machines):
            held_out[folds == fold] = machine(rows[folds == fold])
        temperature, _ = fit_temperature(held_out, np.eye(len(classes))[labels], folds)
        return MfccModel(
            front_end=front_end,
            classes=classes,
            scaler=scaler,
            machine=final_machine,
            temperature=temperature,
        )
