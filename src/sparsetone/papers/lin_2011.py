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
_MAX_TRACKS = 2000
_PAIRS_AT_ONCE = 8192
_MEASURES = [
    f"{histogram} {measure}"
    for histogram in ("words", "onsets")
    for measure in ("harmonic", "Euclidean", "Manhattan", "intersection", "cosine")
]


@dataclass(frozen=True, eq=False)
class FramesAndOnsets(FrontEnd):
    """MFCCs with their two differences, and counts of the intervals between onsets."""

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
    """K-means words for standardised frames."""

    scaler: Scaler
    words: Array

    def count(self, segment: SegmentFeatures) -> Array:
        """How often each word is the nearest, followed by the interval counts."""
        closeness = self.scaler(segment["frames"]) @ self.words.T
        closeness -= 0.5 * row_norms(self.words) ** 2
        counts = np.bincount(closeness.argmax(axis=1), minlength=len(self.words))
        return np.concatenate([counts, segment["intervals"]])


def _histograms(counts: list[Array]) -> Array:
    """Both histograms of a track, end to end. With no onsets, the second is all zeros."""
    parts = np.split(np.sum(counts, axis=0), [-_TEMPO_BINS])
    return np.concatenate([part / max(part.sum(), 1) for part in parts], dtype=np.float32)


def measurer(collection: Array) -> Callable[[Array, slice], Array]:
    """A function from histograms and a span of the collection to each pair's ten measures."""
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
    """``head`` gives a similarity for each facet, from the measures or from their codes."""

    front_end: FramesAndOnsets
    codebook: Codebook
    dictionary: Dictionary | None
    head: Linear

    def predict_segment(self, segment: SegmentFeatures) -> Array:
        return self.codebook.count(segment)

    def aggregate(self, parts: list[Array]) -> Analysis:
        return Analysis(similarity_vector=_histograms(parts))

    def atoms(self) -> list[Atoms]:
        if self.dictionary is None:
            return []
        about = "Typical patterns of the ten measures between two tracks."
        axes, steps = (
            {"value of the measure": np.array(_MEASURES)},
            ("round", "squared error of similarity"),
        )
        return [
            Atoms("measures", about, self.dictionary.atoms, axes, self.dictionary.history, steps)
        ]

    def comparer(self, collection: Array, facet: str) -> Comparer:
        measure, column = measurer(collection), self.facets.index(facet)
        weights, intercept = self.head.weights[:, column].copy(), self.head.intercept[column]

        def compare(queries: Array, span: slice) -> Array:
            measures = measure(queries, span)
            pairs = measures.reshape(-1, measures.shape[2])
            similarities = np.empty(len(pairs))
            for some in spans(len(pairs), _PAIRS_AT_ONCE):
                rows = pairs[some] if self.dictionary is None else self.dictionary(pairs[some])
                similarities[some] = rows @ weights + intercept
            return (1 - similarities).astype(np.float32).reshape(measures.shape[:2])

        return compare


@dataclass(frozen=True)
class LeastSquares(Method):
    """The baseline: a linear map from the same ten measures."""

    name = "linear"
    model = PairModel

    n_words: int = 1000
    max_pairs: int = 40_000

    def front_end(self) -> FramesAndOnsets:
        return FramesAndOnsets(Cepstrum.design(512, 40, 13))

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
        some = np.sort(rng.permutation(len(left))[: self.max_pairs])
        left, right = left[some], right[some]
        measures = measurer(vectors)(vectors, slice(0, len(chosen)))[left, right]
        units = [tags.unit(facet)[chosen] for facet in tags.facets]
        targets = np.column_stack([(unit @ unit.T)[left, right] for unit in units])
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
        scaler, seed = Scaler.fit(frames), draw_seed(rng)
        count = min(self.n_words, len(np.unique(frames, axis=0)))
        count_physical_cores()
        with threadpool_limits(1, "openmp"):  # Its threads would add up their sums in any order.
            means = KMeans(count, init="random", n_init=1, max_iter=20, random_state=seed)
            return Codebook(scaler, means.fit(scaler(frames)).cluster_centers_)

    def _fit(
        self, measures: Array, targets: Array, rng: np.random.Generator, n_jobs: int | None
    ) -> tuple[Dictionary | None, Linear]:
        centre = measures.mean(axis=0)
        # Manhattan distance and intersection nearly sum to one; the cut-off drops their rounding.
        weights = np.linalg.lstsq(measures - centre, targets - targets.mean(axis=0), rcond=1e-4)[0]
        return None, Linear(weights, targets.mean(axis=0) - centre @ weights)


@dataclass(frozen=True)
class Coupled(LeastSquares):
    """The paper's two dictionaries with shared codes."""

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
        return Dictionary.of(estimator), Linear(
            estimator.target_components_, np.zeros(targets.shape[1])
        )


METHODS = Coupled, LeastSquares
