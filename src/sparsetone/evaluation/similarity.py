"""Scoring similarity. Pairs are taken within a fold's test set, so both tracks are held out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.datasets.tags import ALL, Tags, columns_of
from sparsetone.evaluation.metrics import N_PAIR_SUMS, auc, correlation, finite, pair_sums, rmse
from sparsetone.evaluation.records import Fold, Result, Score
from sparsetone.evaluation.scoring import Scoring
from sparsetone.models.base import Model
from sparsetone.models.distances import full_matrix
from sparsetone.models.similarity import DistanceModel
from sparsetone.pipeline.analysis import Analysis
from sparsetone.text import lead_artist, normalize_name

RANKS = (5, 10, 20)  # Precision is reported at these ranks.
MAX_TEST_TRACKS = 2000  # All pairs of test tracks are scored, so a larger fold is sampled down.
_N_NEIGHBOURS = 5
_HUB_OCCURRENCES = 15  # A hub is among the neighbours of at least this many tracks.
_POSITIVE_TAG_WEIGHT = 0.5  # For the AUC, a track has a tag if the weight is at least this.
_BASELINE_NOISE = 1e-4
_EXAMPLES_PER_FOLD = 2
_MAX_EXAMPLES = 6
_NO_TRACK = -1


@dataclass
class Answer:
    """One fold's results. Every test track is a query, and each array has a row for each."""

    tracks: Array
    nearest: Array  # The index of the nearest track, or _NO_TRACK
    spearman: Array
    precisions: Array  # (n_queries, 20): at each rank, among other artists' tracks
    occurrences: Array  # How often the track is among another track's five nearest
    facets: dict[str, Array] = field(default_factory=dict)  # pair_sums over each query's pairs
    tags: list[dict[str, float]] = field(default_factory=list)  # Predicted tags, if there are any
    examples: list[dict[str, Any]] = field(default_factory=list)  # Queries to show in a report


class SimilarityScoring(Scoring):
    """Compares the distances between tracks with their tags and genres."""

    def answer(
        self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None
    ) -> Answer:
        assert isinstance(model, DistanceModel)
        kept = _sample_evenly(len(analyses))
        vectors = np.array([analyses[index].similarity_vector for index in kept])

        def distances(facet: str) -> Array | None:
            if facet not in model.facets:
                return None
            return full_matrix(model, vectors, facet, n_jobs, clip=False)

        answer = self.judge(distances, fold.test[kept])
        answer.tags = [analyses[index].tags or {} for index in kept]
        return answer

    def baselines(self) -> dict[str, list[Answer]]:
        """Rank tracks at random. Each distance is the mean training distance plus noise."""
        rng = np.random.default_rng(0)
        return {"random": [self._random_answer(fold, rng) for fold in self.folds]}

    def _random_answer(self, fold: Fold, rng: np.random.Generator) -> Answer:
        tracks = fold.test[_sample_evenly(len(fold.test))]
        noise = np.triu(rng.uniform(-_BASELINE_NOISE, _BASELINE_NOISE, (len(tracks), len(tracks))))

        def distances(facet: str) -> Array:
            mean_tags = self._tags.unit(facet)[fold.train].mean(axis=0)
            mean_distance = 1 - mean_tags @ mean_tags
            return mean_distance + noise + noise.T  # type: ignore[no-any-return]

        answer = self.judge(distances, tracks)
        answer.tags = [dict.fromkeys(self._tags.names, 0.5)] * len(tracks)
        return answer

    def judge(self, distances: Callable[[str], Array | None], tracks: Array) -> Answer:
        """Compare the distances among ``tracks`` with the tracks' labels.

        ``distances`` returns a facet's distance matrix, or None if the model lacks that facet.
        """
        overall = np.asarray(distances(ALL))
        examples = [self.examples[track] for track in tracks]
        neighbours = _nearest_neighbours(overall)
        answer = Answer(
            tracks=tracks,
            nearest=tracks[neighbours[:, 0]] if len(tracks) > 1 else np.array([_NO_TRACK]),
            spearman=np.full(len(tracks), np.nan),
            precisions=genre_precisions(overall, examples),
            occurrences=np.bincount(neighbours.ravel(), minlength=len(tracks)),
            examples=_example_queries(examples, overall, neighbours),
        )
        for facet in self._facets:
            is_rated = self._tags.known[tracks][:, columns_of(self._tags.names, facet)].any(axis=1)
            matrix = overall if facet == ALL else distances(facet)
            if matrix is None or is_rated.sum() < 2:
                continue
            unit_tags = self._tags.unit(facet)[tracks[is_rated]]
            reference = _without_diagonal(unit_tags @ unit_tags.T)
            predicted = _without_diagonal(1 - matrix[np.ix_(is_rated, is_rated)])
            answer.facets[facet] = np.zeros((len(tracks), N_PAIR_SUMS))
            answer.facets[facet][is_rated] = pair_sums(reference, np.clip(predicted, 0, 1))
            if facet == ALL:
                answer.spearman[is_rated] = _spearman_by_row(reference, predicted)
        return answer

    def score(self, method: str, answers: list[Answer]) -> Result:
        tracks = np.concatenate([answer.tracks for answer in answers])
        nearest = np.concatenate([answer.nearest for answer in answers])
        spearman = np.concatenate([answer.spearman for answer in answers])
        precisions = np.concatenate([answer.precisions for answer in answers])
        occurrences = np.concatenate([answer.occurrences for answer in answers])
        predicted_tags: list[dict[str, float]] = []
        examples = []
        for answer in answers:
            predicted_tags += answer.tags or [{} for _ in answer.tracks]
            examples += answer.examples

        scores = {"spearman": self.mean(tracks, spearman)}
        for rank in RANKS:
            scores[f"precision_at_{rank}"] = self.mean(tracks, precisions[:, rank - 1])
        scores["tag_auc"], auc_by_tag = self._score_tags(tracks, predicted_tags)
        for facet in self._facets:
            sums = np.concatenate([_facet_sums(answer, facet) for answer in answers])
            scores[f"{facet}_rmse"] = self.total(tracks, sums, rmse)
            scores[f"{facet}_correlation"] = self.total(tracks, sums, correlation)
        scores["never_retrieved"] = self.mean(tracks, (occurrences == 0).astype(float))
        scores["hubs"] = self.mean(tracks, (occurrences >= _HUB_OCCURRENCES).astype(float))
        scores["largest_hub"] = Score(int(occurrences.max()))

        rows = {}
        for track, neighbour, tags in zip(tracks, nearest, predicted_tags, strict=True):
            nearest_path = None if neighbour == _NO_TRACK else self.examples[neighbour].path
            tag_columns = {f"predicted_{name}": weight for name, weight in tags.items()}
            rows[track] = {"nearest": nearest_path, **tag_columns}
        return Result(
            method,
            scores,
            folds=[_finite_mean(answer.spearman) for answer in answers],
            predictions=self.prediction_rows(rows),
            details={
                "precision_by_rank": [_finite_mean(column) for column in precisions.T],
                "examples": examples[:_MAX_EXAMPLES],
                "auc_by_tag": auc_by_tag,
            },
        )

    def _score_tags(
        self, tracks: Array, predicted: list[dict[str, float]]
    ) -> tuple[Score, dict[str, float]]:
        """Return the mean AUC of the predicted tags, and the AUC of each tag."""
        # For each tag that can be measured: a mask of its rated tracks, and its AUC function
        measurable = {}
        for column, name in enumerate(self._tags.names):
            is_rated = self._tags.known[tracks, column] & [name in tags for tags in predicted]
            is_positive = self._tags.weights[tracks[is_rated], column] >= _POSITIVE_TAG_WEIGHT
            if is_positive.any() and not is_positive.all():
                values = np.array([predicted[index][name] for index in np.flatnonzero(is_rated)])
                measurable[name] = is_rated, partial(auc, is_positive, values)
        if not measurable:
            return Score(None), {}

        def tag_aucs(weights: Array) -> Array:
            return np.array(
                [tag_auc(weights[:, is_rated]) for is_rated, tag_auc in measurable.values()]
            )

        def mean_auc(weights: Array) -> Array:
            aucs = tag_aucs(weights)
            return np.nansum(aucs, axis=0) / np.isfinite(aucs).sum(axis=0)  # type: ignore[no-any-return]

        unweighted_aucs = tag_aucs(np.ones((1, len(tracks)))).ravel().tolist()
        return self.bootstrap(tracks, mean_auc), dict(zip(measurable, unweighted_aucs, strict=True))

    def notes(self) -> list[str]:
        notes = []
        if not self._tags.names:
            notes.append("there are no tags or genres, so only hubs can be measured")
        elif not any(map(genre_of, self.examples)):
            notes.append("there are no genres, so precision cannot be measured")
        n_untagged = int((~self._tags.known.any(axis=1)).sum())
        if self._tags.names and n_untagged:
            notes.append(
                f"{n_untagged} of {len(self.examples)} tracks have no tags, "
                "so the scores that need tags leave them out"
            )
        fold_sizes = [len(fold.test) for fold in self.folds]
        if min(fold_sizes) <= max(RANKS):
            notes.append("a fold has few tracks, so precision at high ranks may not be measurable")
        if max(fold_sizes) > MAX_TEST_TRACKS:
            notes.append(f"pairs are scored among {MAX_TEST_TRACKS:,} of each fold's test tracks")
        return notes

    @cached_property
    def _tags(self) -> Tags:
        return Tags.of(self.examples)

    @property
    def _facets(self) -> tuple[str, ...]:
        """The facets that can be scored. Without tags there are none, not even ``all``."""
        return self._tags.facets if self._tags.names else ()


def genre_precisions(distances: Array, examples: list[Example]) -> Array:
    """Return each query's precision at ranks 1 to 20, or NaN where it cannot be measured.

    A neighbour is correct if it has the query's genre. Tracks by the query's artist, and tracks
    with no genre, are not counted as neighbours.
    """
    genres = np.array([genre_of(example) for example in examples])
    has_genre = genres != ""
    # A track with no artist gets a unique name, which no real artist can have.
    artists = np.array(
        [lead_artist(example.artist) or f"\0{index}." for index, example in enumerate(examples)]
    )
    is_candidate = (artists[:, None] != artists) & has_genre
    ranks = np.arange(1, max(RANKS) + 1)
    neighbours = np.argsort(np.where(is_candidate, distances, np.inf), axis=1)[:, : len(ranks)]
    hits = genres[neighbours] == genres[:, None]
    hits = np.pad(hits, ((0, 0), (0, len(ranks) - hits.shape[1])))
    is_measurable = (ranks <= is_candidate.sum(axis=1)[:, None]) & has_genre[:, None]
    return np.where(is_measurable, hits.cumsum(axis=1) / ranks, np.nan)


def genre_of(example: Example) -> str:
    """Return the genre label, or else the strongest ``genre:`` tag, or else an empty string."""
    if example.genre:
        return normalize_name(example.genre)
    weights = {
        name.removeprefix("genre:"): weight
        for name, weight in example.tags.items()
        if name.startswith("genre:") and weight
    }
    return normalize_name(max(weights, key=lambda name: weights[name], default=""))


def _nearest_neighbours(distances: Array) -> Array:
    """Return the indices of each track's five nearest other tracks, or fewer in a small fold."""
    to_others = np.where(np.eye(len(distances), dtype=bool), np.inf, distances)
    return np.argsort(to_others, axis=1)[:, : min(_N_NEIGHBOURS, len(distances) - 1)]


def _without_diagonal(matrix: Array) -> Array:
    """Remove the diagonal of an (n, n) matrix, which leaves shape (n, n - 1)."""
    return matrix[~np.eye(len(matrix), dtype=bool)].reshape(len(matrix), -1)


def _spearman_by_row(reference: Array, predicted: Array) -> Array:
    from scipy.stats import rankdata

    # Rounding lets equal tag similarities tie, in spite of floating-point error.
    reference_ranks = rankdata(reference.round(6), axis=1)
    return correlation(pair_sums(reference_ranks, rankdata(predicted, axis=1)))


def _facet_sums(answer: Answer, facet: str) -> Array:
    """Return a facet's pair sums, or zeros if the facet was not scored in this fold."""
    return answer.facets.get(facet, np.zeros((len(answer.tracks), N_PAIR_SUMS)))


def _example_queries(
    examples: list[Example], distances: Array, neighbours: Array
) -> list[dict[str, Any]]:
    """Describe a few queries and their nearest neighbours, for the report."""
    queries = []
    for query in np.linspace(0, len(examples) - 1, _EXAMPLES_PER_FOLD).astype(int):
        rows = [
            {**_describe(examples[index]), "distance": max(float(distances[query, index]), 0)}
            for index in neighbours[query]
        ]
        queries.append({**_describe(examples[query]), "neighbours": rows})
    return queries


def _describe(example: Example) -> dict[str, Any]:
    return {"path": example.path, "artist": example.artist, "genre": genre_of(example)}


def _sample_evenly(count: int) -> Array:
    """Return at most ``MAX_TEST_TRACKS`` evenly spaced indices below ``count``."""
    return np.linspace(0, count - 1, min(count, MAX_TEST_TRACKS)).round().astype(int)


def _finite_mean(values: Array) -> float | None:
    kept = values[np.isfinite(values)]
    return finite(kept.mean()) if len(kept) else None
