"""Lin, Cheng and Wu's method: ten measures between two tracks predict how alike their tags are."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array, row_norms, spans
from sparsetone.audio.decode import RATE
from sparsetone.audio.onsets import HIGHEST_BPM, LOWEST_BPM, interval_counts, onset_times
from sparsetone.datasets.tags import Tags
from sparsetone.errors import InputError
from sparsetone.learn.linear import Linear, Scaler
from sparsetone.learn.seeds import draw_seed
from sparsetone.models.base import Method, Model
from sparsetone.models.similarity import Comparer, DistanceModel
from sparsetone.papers.mfcc import Cepstrum
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import Features, FrontEnd, Picture, SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import Atoms, Dictionary
from sparsetone.threads import count_physical_cores

_TEMPO_BINS = HIGHEST_BPM - LOWEST_BPM + 1
_CODEBOOK_FRAMES = 50_000
_MAX_TRACKS = 2000  # Training pairs are drawn from at most this many tracks.
_PAIRS_PER_BATCH = 8192
_MEASURES = [
    f"{histogram} {measure}"
    for histogram in ("words", "onsets")
    for measure in ("harmonic", "Euclidean", "Manhattan", "intersection", "cosine")
]


@dataclass(frozen=True, eq=False)
class FramesAndOnsets(FrontEnd):
    """Computes MFCCs with their first and second differences, and counts inter-onset intervals."""

    cepstrum: Cepstrum

    def __call__(self, samples: Array) -> Features:
        return {
            "frames": np.hstack(self.cepstrum(samples)).astype(np.float16),
            "intervals": interval_counts(onset_times(samples, rate=RATE)).astype(np.float32),
        }

    def pictures(self, samples: Array) -> list[Picture]:
        return [self.cepstrum.picture(samples)]


@dataclass(frozen=True, eq=False)
class Codebook:
    """The k-means centroids of standardised MFCC frames. The paper calls a centroid a word."""

    scaler: Scaler
    words: Array

    def count(self, segment: SegmentFeatures) -> Array:
        """Return how many frames are nearest to each word, followed by the interval counts."""
        # The word with the largest closeness has the smallest Euclidean distance.
        closeness = self.scaler(segment["frames"]) @ self.words.T
        closeness -= 0.5 * row_norms(self.words) ** 2
        counts = np.bincount(closeness.argmax(axis=1), minlength=len(self.words))
        return np.concatenate([counts, segment["intervals"]])


def _histograms(counts: list[Array]) -> Array:
    """Return a track's word histogram followed by its interval histogram, each summing to one.

    If the track has no onsets, the interval histogram is all zeros.
    """
    parts = np.split(np.sum(counts, axis=0), [-_TEMPO_BINS])
    return np.concatenate([part / max(part.sum(), 1) for part in parts], dtype=np.float32)


def measurer(collection: Array) -> Callable[[Array, slice], Array]:
    """Return a function that compares query histograms with a slice of the collection.

    Its result has the ten measures of each pair, with shape (n_queries, slice length, 10).
    """
    from sparsetone.sparse.kernels.histograms import N_MEASURES, Histograms

    parts = [slice(None, -_TEMPO_BINS), slice(-_TEMPO_BINS, None)]
    prepared = [Histograms(collection[:, part]) for part in parts]

    def measure(queries: Array, span: slice) -> Array:
        out = np.empty((len(queries), span.stop - span.start, 2 * N_MEASURES))
        for index, (histograms, part) in enumerate(zip(prepared, parts, strict=True)):
            histograms.measure(queries[:, part], span, out, index * N_MEASURES)
        return out

    return measure


@dataclass(frozen=True, eq=False, kw_only=True)
class PairModel(DistanceModel):
    """Predicts the similarity of two tracks, for each facet, from their ten measures.

    ``head`` takes the sparse codes of the measures or, with no dictionary, the measures themselves.
    """

    front_end: FramesAndOnsets
    codebook: Codebook
    dictionary: Dictionary | None
    head: Linear

    @property
    def analysis_uses_solver(self) -> bool:
        return False  # The dictionary is used only when tracks are compared.

    def predict_segment(self, segment: SegmentFeatures) -> Array:
        return self.codebook.count(segment)

    def aggregate(self, parts: list[Array]) -> Analysis:
        return Analysis(similarity_vector=_histograms(parts))

    def atoms(self) -> list[Atoms]:
        if self.dictionary is None:
            return []
        about = "Typical patterns of the ten measures between two tracks."
        axes = {"value of the measure": np.array(_MEASURES)}
        history_axes = "round", "squared error of similarity"
        dictionary = self.dictionary
        return [Atoms("measures", about, dictionary.atoms, axes, dictionary.history, history_axes)]

    def comparer(self, collection: Array, facet: str) -> Comparer:
        measure = measurer(collection)
        column = self.facets.index(facet)
        weights = self.head.weights[:, column].copy()
        intercept = self.head.intercept[column]

        def compare(queries: Array, span: slice) -> Array:
            measures = measure(queries, span)
            pairs = measures.reshape(-1, measures.shape[2])
            similarities = np.empty(len(pairs))
            for batch in spans(len(pairs), _PAIRS_PER_BATCH):
                rows = pairs[batch] if self.dictionary is None else self.dictionary(pairs[batch])
                similarities[batch] = rows @ weights + intercept
            return (1 - similarities).astype(np.float32).reshape(measures.shape[:2])

        return compare


@dataclass(frozen=True)
class LeastSquares(Method):
    """The baseline: linear regression from the ten measures to the similarity of the tags."""

    name = "linear"
    model = PairModel

    n_words: int = 1000
    max_pairs: int = 40_000

    def front_end(self) -> FramesAndOnsets:
        return FramesAndOnsets(Cepstrum.design(window_length=512, n_bands=40, count=13))

    def train(
        self, train_set: TrainSet, rng: np.random.Generator, reuse: Model | None
    ) -> PairModel:
        front_end = self.front_end()
        tags = Tags.of(train_set.examples)
        tagged = np.flatnonzero(tags.known.any(axis=1))
        if len(tagged) < 2:
            raise InputError(f"{self.name} needs tags or genres for two or more tracks")
        chosen = np.sort(rng.permutation(tagged)[:_MAX_TRACKS])
        codebook = self._learn_codebook(train_set, rng)

        def histograms(_: int, segments: list[SegmentFeatures]) -> Array:
            return _histograms([codebook.count(segment) for segment in segments])

        vectors = np.array(list(train_set.map(front_end, histograms, "Counting", chosen)))
        left, right = np.triu_indices(len(chosen), 1)
        pairs = np.sort(rng.permutation(len(left))[: self.max_pairs])
        left, right = left[pairs], right[pairs]
        measure = measurer(vectors)
        measures = measure(vectors, slice(0, len(chosen)))[left, right]
        # The target of a pair, for each facet, is the cosine similarity of the two tracks' tags.
        tags_by_facet = [tags.unit(facet)[chosen] for facet in tags.facets]
        targets = np.column_stack([(rows @ rows.T)[left, right] for rows in tags_by_facet])
        dictionary, head = self._fit(measures, targets.astype(np.float64), rng, train_set.n_jobs)
        return PairModel(
            front_end=front_end,
            tag_names=tags.names,
            codebook=codebook,
            dictionary=dictionary,
            head=head,
        )

    def _learn_codebook(self, train_set: TrainSet, rng: np.random.Generator) -> Codebook:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        frames, _ = train_set.sample_rows(
            self.front_end(), lambda segment: segment["frames"], _CODEBOOK_FRAMES, rng
        )
        scaler = Scaler.fit(frames)
        seed = draw_seed(rng)
        n_words = min(self.n_words, len(np.unique(frames, axis=0)))
        count_physical_cores()  # Otherwise scikit-learn counts them, and may print a traceback.
        # With several threads, k-means adds its sums in a varying order, so results would vary.
        with threadpool_limits(1, "openmp"):
            k_means = KMeans(n_words, init="random", n_init=1, max_iter=20, random_state=seed)
            return Codebook(scaler, k_means.fit(scaler(frames)).cluster_centers_)

    def _fit(
        self, measures: Array, targets: Array, rng: np.random.Generator, n_jobs: int | None
    ) -> tuple[Dictionary | None, Linear]:
        """Fit the map from measures to targets. Return the dictionary, if any, and the head."""
        centre = measures.mean(axis=0)
        # Manhattan distance and intersection are collinear except for rounding errors.
        # rcond keeps the regression from fitting those errors.
        weights = np.linalg.lstsq(measures - centre, targets - targets.mean(axis=0), rcond=1e-4)[0]
        return None, Linear(weights, targets.mean(axis=0) - centre @ weights)


@dataclass(frozen=True)
class Coupled(LeastSquares):
    """The paper's method: one dictionary for measures and one for targets, with shared codes."""

    name = "coupled"

    n_components: int = 64
    alpha: float = 0.01
    max_iter: int = 10
    refit: bool = True

    def _fit(
        self, measures: Array, targets: Array, rng: np.random.Generator, n_jobs: int | None
    ) -> tuple[Dictionary | None, Linear]:
        from sparsetone.sparse.coupled import CoupledDictionary

        estimator = CoupledDictionary(
            self.n_components,
            self.alpha,
            max_iter=self.max_iter,
            refit=self.refit,
            random_state=rng,
            n_jobs=n_jobs,
        ).fit(measures, targets)
        head = Linear(estimator.target_components_, np.zeros(targets.shape[1]))
        return Dictionary.of(estimator), head


METHODS = Coupled, LeastSquares
