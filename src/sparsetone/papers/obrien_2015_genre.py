"""O'Brien's genre systems (chapter 4): code spectra, pool, classify each window, and vote."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from sparsetone.arrays import Array, smallest, unit_rows
from sparsetone.audio.contrast import normalise_contrast
from sparsetone.audio.decode import RATE
from sparsetone.audio.pooling import Pooling, pool
from sparsetone.audio.resampling import resample
from sparsetone.audio.spectra import constant_q, magnitudes
from sparsetone.learn.calibration import softmax
from sparsetone.learn.linear import Linear
from sparsetone.models.base import Method, Model
from sparsetone.models.genre import GenreModel, number_classes
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import Features, FrontEnd, Picture, SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import TOP_ATOMS, AtomChoice, Atoms, Dictionary
from sparsetone.sparse.profiles import Profiles
from sparsetone.threads import count_jobs, thread_map

_DICTIONARY_FRAMES = 50_000
_SVM_WINDOWS = 60_000
_MAX_SVM_THREADS = 3  # liblinear copies the rows for each fit, so each thread costs memory.
_CQT_LOWEST_HZ = 32.703  # The note C1
_CQT_BINS_PER_OCTAVE = 24
_TIE_BREAK_VOTES = 0.5  # Less than one vote, so that it can only break ties


@dataclass(frozen=True, eq=False)
class Spectra(FrontEnd):
    """Computes magnitude spectra of unit norm, and then normalises their local contrast."""

    spectrum: Literal["dft", "cqt"] = "dft"
    normalise: bool = True
    rate: int = 10_000
    window_length: int = 1024
    hop_length: int = 512

    def plain(self, samples: Array) -> Array:
        """Return the spectra before contrast normalisation."""
        resampled = resample(samples, RATE, self.rate)
        if self.spectrum == "cqt":
            return unit_rows(constant_q(resampled, rate=self.rate, hop_length=self.hop_length))
        return unit_rows(
            magnitudes(resampled, window_length=self.window_length, hop_length=self.hop_length)
        )

    def frequencies_hz(self, n_bins: int) -> Array:
        """Return the frequency of each bin of a spectrum."""
        bins = np.arange(n_bins)
        if self.spectrum == "cqt":
            return _CQT_LOWEST_HZ * 2 ** (bins / _CQT_BINS_PER_OCTAVE)
        return bins * self.rate / self.window_length

    def pictures(self, samples: Array) -> list[Picture]:
        spectra = self.plain(samples)
        hertz = self.frequencies_hz(spectra.shape[1])
        pictures = [Picture("Spectrogram", spectra, "frequency (Hz)", hertz)]
        if self.normalise:
            title = "After local contrast normalisation"
            pictures.append(Picture(title, self(samples)["frames"], "frequency (Hz)", hertz))
        return pictures

    def __call__(self, samples: Array) -> Features:
        spectra = self.plain(samples)
        if self.normalise:
            spectra = normalise_contrast(spectra)
        return {"frames": spectra.astype(np.float16)}


@dataclass(frozen=True, eq=False)
class Windows:
    """Pools frames in half-overlapping windows, which the thesis calls texture windows."""

    length: int  # In frames
    how: Pooling
    first: bool  # If True, the spectra are pooled and then coded. If False, the codes are pooled.

    def inputs(self, segment: SegmentFeatures) -> Array:
        """Return the rows that the dictionary codes."""
        frames = segment["frames"]
        return self._pool(frames) if self.first else frames

    def __call__(self, segment: SegmentFeatures, dictionary: Dictionary) -> Array:
        """Return the absolute codes, with one row for each window."""
        activations = np.abs(dictionary(self.inputs(segment)))
        return activations if self.first else self._pool(activations)

    def _pool(self, frames: Array) -> Array:
        return pool(frames, length=self.length, hop=max(self.length // 2, 1), how=self.how)


@dataclass(frozen=True, eq=False, kw_only=True)
class VotingModel(GenreModel):
    """Classifies each window with a linear SVM, and lets the windows vote.

    The probabilities are shares of the vote, and are not calibrated.
    """

    front_end: Spectra
    windows: Windows
    dictionary: Dictionary
    second_layer: Dictionary | None
    svm: Linear
    profiles: Array  # Mean activation of each atom in each class's training tracks

    @property
    def atom_classes(self) -> Array | None:
        """The class of each atom of the last dictionary, or None if it is not label-consistent."""
        numbers = (self.second_layer or self.dictionary).atom_classes
        return None if numbers is None else np.array(self.classes)[numbers]

    def activations(self, segment: SegmentFeatures) -> Array:
        """Return the SVM's input, with one row for each window."""
        rows = self.windows(segment, self.dictionary)
        return rows if self.second_layer is None else self.second_layer(unit_rows(rows))

    def predict_segment(self, segment: SegmentFeatures) -> Array:
        return self.svm(self.activations(segment))

    def aggregate(self, parts: list[Array]) -> Analysis:
        scores = np.concatenate(parts)
        votes = np.bincount(scores.argmax(axis=1), minlength=len(self.classes))
        tie_break = _TIE_BREAK_VOTES * softmax(scores.mean(axis=0))
        return self.ranked((votes + tie_break) / (len(scores) + _TIE_BREAK_VOTES))

    def atoms(self) -> list[Atoms]:
        first, second = self.dictionary, self.second_layer
        axes = {"frequency (Hz)": self.front_end.frequencies_hz(first.atoms.shape[1])}
        about = "Each atom is a short-time spectrum."
        layers = [Atoms("spectra", about, first.atoms, axes, first.history)]
        if second:
            about = "Each atom is drawn as a weighted sum of the magnitudes of first-layer atoms."
            spectra = second.atoms @ np.abs(first.atoms)
            layers.append(Atoms("second layer", about, spectra, axes, second.history))
        return layers

    def top_atoms(self) -> dict[str, list[AtomChoice]]:
        effects = self.svm.weights.T * self.profiles.mean(axis=0)
        return dict(zip(self.classes, map(self._strongest_atoms, effects), strict=True))

    def atoms_behind(self, segments: list[SegmentFeatures], genre: str) -> list[AtomChoice]:
        track_activations = np.concatenate(list(map(self.activations, segments))).mean(axis=0)
        excess = np.maximum(track_activations - self.profiles.mean(axis=0), 0)
        return self._strongest_atoms(self.svm.weights[:, self.classes.index(genre)] * excess)

    def _strongest_atoms(self, effects: Array) -> list[AtomChoice]:
        """Return the atoms of the last dictionary that have the largest effects, largest first."""
        layer = 0 if self.second_layer is None else 1
        atoms = smallest(-effects, TOP_ATOMS).tolist()
        return [AtomChoice(layer, atom, float(effects[atom])) for atom in atoms]

    def class_profiles(self) -> Profiles:
        return Profiles(np.array(self.classes), self.profiles.astype(float), self.atom_classes)

    def codes(self, segment: SegmentFeatures) -> tuple[str, Array]:
        return "spectra", self.dictionary(self.windows.inputs(segment))


@dataclass(frozen=True)
class SparseCoding(Method):
    """Section 4.2.1: an unsupervised dictionary."""

    name = "sc"
    model = VotingModel
    dictionary_settings: ClassVar[tuple[str, ...]] = (
        "n_components",
        "alpha",
        "pool_first",
        "max_iter",
    )

    n_components: int = 512
    alpha: float = 0.8
    spectrum: Literal["dft", "cqt"] = "dft"
    normalise: bool = True
    pooling: Pooling = "max"
    pool_seconds: float = 1.0
    pool_first: bool = False
    C: float = 60.0
    max_iter: int = 100

    def front_end(self) -> Spectra:
        return Spectra(self.spectrum, self.normalise)

    def can_reuse(self, model: Model) -> bool:
        return isinstance(model, VotingModel) and model.front_end.key == self.front_end().key

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> VotingModel:
        front_end = self.front_end()
        n_jobs = train_set.n_jobs
        classes, labels = number_classes(train_set.examples)
        length = round(self.pool_seconds * front_end.rate / front_end.hop_length)
        windows = Windows(max(length, 1), self.pooling, self.pool_first)

        def sample(rows_of: Callable[[SegmentFeatures], Array], count: int) -> tuple[Array, Array]:
            """Return about ``count`` random rows, and the class of each."""
            rows, row_tracks = train_set.sample_rows(front_end, rows_of, count, rng, labels)
            return rows, labels[row_tracks]

        if isinstance(reuse, VotingModel):
            dictionary = reuse.dictionary
        else:
            frames, frame_labels = sample(windows.inputs, _DICTIONARY_FRAMES)
            dictionary = self._learn(frames, frame_labels, rng, n_jobs)
            del frames  # Free them before the windows are sampled.
        rows, row_labels = sample(lambda segment: windows(segment, dictionary), _SVM_WINDOWS)
        second_layer, rows = self._add_layer(rows, row_labels, rng, n_jobs)
        return VotingModel(
            front_end=front_end,
            classes=classes,
            windows=windows,
            dictionary=dictionary,
            second_layer=second_layer,
            svm=_fit_svm(rows, row_labels, len(classes), self.C, n_jobs),
            profiles=Profiles.of(rows, row_labels).activations,
        )

    def _learn(
        self, frames: Array, labels: Array, rng: np.random.Generator, n_jobs: int | None
    ) -> Dictionary:
        """Learn the first dictionary."""
        from sparsetone.sparse.online import OnlineDictionary

        estimator = OnlineDictionary(self.n_components, self.alpha)
        return self._fit(estimator, frames, labels, rng, n_jobs)

    def _add_layer(
        self, rows: Array, labels: Array, rng: np.random.Generator, n_jobs: int | None
    ) -> tuple[Dictionary | None, Array]:
        """Learn a second dictionary, if the method has one. Return it, and the SVM's input."""
        return None, rows

    def _fit(
        self,
        estimator: Any,
        rows: Array,
        labels: Array,
        rng: np.random.Generator,
        n_jobs: int | None,
    ) -> Dictionary:
        estimator.set_params(max_iter=self.max_iter, random_state=rng, n_jobs=n_jobs)
        return Dictionary.of(estimator.fit(rows, labels))


@dataclass(frozen=True)
class Discriminative(SparseCoding):
    """Section 4.2.2: a label-consistent dictionary on the frames."""

    name = "dsc"
    dictionary_settings = (*SparseCoding.dictionary_settings, "supervision", "classifier_weight")

    supervision: float = 0.001
    classifier_weight: float = 0.0

    def _learn(
        self, frames: Array, labels: Array, rng: np.random.Generator, n_jobs: int | None
    ) -> Dictionary:
        from sparsetone.sparse.label_consistent import LabelConsistentDictionary

        estimator = LabelConsistentDictionary(
            self.n_components,
            self.alpha,
            supervision=self.supervision,
            classifier_weight=self.classifier_weight,
            readout="joint",  # The SVM classifies the codes, so no classifier is refitted.
        )
        return self._fit(estimator, frames, labels, rng, n_jobs)


@dataclass(frozen=True)
class TwoLayer(SparseCoding):
    """Section 4.2.3: a label-consistent dictionary on the pooled windows, scaled to unit norm."""

    name = "two-layer"
    dictionary_settings = ("n_components", "alpha", "pool_first")

    second_components: int = 512
    second_alpha: float = 0.03
    label_share: float = 0.1

    def _add_layer(
        self, rows: Array, labels: Array, rng: np.random.Generator, n_jobs: int | None
    ) -> tuple[Dictionary | None, Array]:
        from sparsetone.sparse.label_consistent import LabelConsistentDictionary

        estimator = LabelConsistentDictionary(
            self.second_components, self.second_alpha, label_share=self.label_share, readout="joint"
        )
        rows = unit_rows(rows)
        dictionary = self._fit(estimator, rows, labels, rng, n_jobs)
        return dictionary, np.asarray(estimator.transform(rows))


METHODS = SparseCoding, Discriminative, TwoLayer


def _fit_svm(rows: Array, labels: Array, n_classes: int, C: float, n_jobs: int | None) -> Linear:
    """Fit one-vs-rest linear SVMs in parallel, and return them as one linear map."""
    from sklearn.svm import LinearSVC

    rows = rows.astype(np.float64)

    def fit_class(index: int) -> Array:
        svm = LinearSVC(C=C, dual=False, tol=1e-2, random_state=0).fit(rows, labels == index)
        return np.append(svm.coef_[0], svm.intercept_)

    n_threads = min(count_jobs(n_jobs), _MAX_SVM_THREADS)
    parameters = np.array(thread_map(fit_class, range(n_classes), n_threads), np.float32)
    return Linear(parameters[:, :-1].T.copy(), parameters[:, -1].copy())
