"""Scoring similarity among one fold's test tracks, so that both tracks of a pair are held out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.datasets.tags import ALL, Tags, columns_of
from sparsetone.evaluation.folds import Fold
from sparsetone.evaluation.metrics import (
    bootstrap,
    correlation,
    finite,
    mean_score,
    pair_sums,
    rmse,
)
from sparsetone.evaluation.records import Result, Score
from sparsetone.evaluation.scoring import Scoring
from sparsetone.models.base import Model
from sparsetone.models.distances import full_matrix
from sparsetone.models.similarity import DistanceModel
from sparsetone.pipeline.analysis import Analysis
from sparsetone.text import lead_artist, normalize_name

RANKS = (5, 10, 20)
MAX_TEST_TRACKS = 2000  # Of a fold, whose pairs are all scored
_EXAMPLES = 6


@dataclass
class Answer:
    """One fold's values for each query, from which all scores follow."""

    spearman: Array
    precisions: Array  # (n_queries, 20): at each rank, among other artists' tracks
    occurrences: Array  # How often the track is among another's five nearest
    facets: dict[str, Array] = field(default_factory=dict)  # Sums over the query's pairs
    examples: list[dict[str, Any]] = field(default_factory=list)


class SimilarityScoring(Scoring):
    def answer(
        self, model: Model, analyses: list[Analysis], fold: Fold, n_jobs: int | None
    ) -> Answer:
        assert isinstance(model, DistanceModel)
        kept = _spread(len(analyses))
        vectors = np.array([analyses[i].similarity_vector for i in kept])

        def distances(facet: str) -> Array | None:
            return (
                full_matrix(model, vectors, facet, n_jobs, clip=False)
                if facet in model.facets
                else None
            )

        return self.judge(distances, fold.test[kept])

    def baselines(self) -> dict[str, list[Answer]]:
        """Random ranking, with distances just around the training tracks' mean."""
        rng, answers = np.random.default_rng(0), []
        for one in self.folds:
            tracks = one.test[_spread(len(one.test))]
            noise = np.triu(rng.uniform(-1e-4, 1e-4, (len(tracks),) * 2))

            def distances(facet: str, train: Array = one.train, noise: Array = noise) -> Array:
                centre = self._tags.unit(facet)[train].mean(axis=0)
                return 1 - centre @ centre + noise + noise.T  # type: ignore[no-any-return]

            answers.append(self.judge(distances, tracks))
        return {"random": answers}

    def judge(self, distances: Callable[[str], Array | None], tracks: Array) -> Answer:
        """Compare distances among some tracks, for each facet that has any, with their labels."""
        from scipy.stats import rankdata

        overall, others = np.asarray(distances(ALL)), ~np.eye(len(tracks), dtype=bool)
        examples = [self.examples[track] for track in tracks]
        nearest = np.argsort(np.where(others, overall, np.inf), axis=1)[
            :, : min(5, len(tracks) - 1)
        ]
        answer = Answer(
            spearman=np.full(len(tracks), np.nan),
            precisions=genre_precisions(overall, examples),
            occurrences=np.bincount(nearest.ravel(), minlength=len(tracks)),
        )
        for facet in self._tags.facets if self._tags.names else ():
            rated = self._tags.known[tracks][:, columns_of(self._tags.names, facet)].any(axis=1)
            found = overall if facet == ALL else distances(facet)
            if found is None or rated.sum() < 2:
                continue
            units, pairs = self._tags.unit(facet)[tracks[rated]], np.ix_(rated, rated)
            wanted, given = (
                m[others[pairs]].reshape(len(units), -1)
                for m in (units @ units.T, 1 - found[pairs])
            )
            answer.facets[facet] = pair_sums(wanted, np.clip(given, 0, 1))
            if facet == ALL:
                ranks = rankdata(wanted.round(6), axis=1), rankdata(given, axis=1)
                answer.spearman[rated] = correlation(pair_sums(*ranks))
        for query in np.linspace(0, len(tracks) - 1, 2).astype(int):
            listed = [
                {**_brief(examples[i]), "distance": max(float(overall[query, i]), 0)}
                for i in nearest[query]
            ]
            answer.examples.append({**_brief(examples[query]), "neighbours": listed})
        return answer

    def score(self, method: str, answers: list[Answer]) -> Result:
        precisions = np.concatenate([answer.precisions for answer in answers])
        occurrences = np.concatenate([answer.occurrences for answer in answers])
        scores = {"spearman": mean_score(np.concatenate([answer.spearman for answer in answers]))}
        scores |= {f"precision_at_{rank}": mean_score(precisions[:, rank - 1]) for rank in RANKS}
        for facet in self._tags.facets if self._tags.names else ():
            sums = np.concatenate(
                [answer.facets.get(facet, np.empty((0, 6))) for answer in answers]
            )
            scores[f"{facet}_rmse"] = bootstrap(sums, rmse)
            scores[f"{facet}_correlation"] = bootstrap(sums, correlation)
        scores["never_retrieved"] = mean_score((occurrences == 0) * 1.0)
        scores["hubs"] = mean_score((occurrences >= 15) * 1.0)
        scores["largest_hub"] = Score(int(occurrences.max()))
        return Result(
            method,
            scores,
            folds=[_mean(answer.spearman) for answer in answers],
            details={
                "precision_by_rank": [_mean(column) for column in precisions.T],
                "examples": [example for answer in answers for example in answer.examples][
                    :_EXAMPLES
                ],
            },
        )

    def notes(self) -> list[str]:
        notes = []
        if not self._tags.names:
            notes.append("there are no tags or genres, so only hubs can be measured")
        elif not any(map(genre_of, self.examples)):
            notes.append("there are no genres, so precision cannot be measured")
        if min(len(one.test) for one in self.folds) <= max(RANKS):
            notes.append("a fold has few tracks, so precision at high ranks may not be measurable")
        if max(len(one.test) for one in self.folds) > MAX_TEST_TRACKS:
            notes.append(f"pairs are scored among {MAX_TEST_TRACKS:,} of each fold's test tracks")
        return notes

    @cached_property
    def _tags(self) -> Tags:
        return Tags.of(self.examples)


def genre_precisions(distances: Array, examples: list[Example]) -> Array:
    """The share of each query's nearest 1 to 20 that have its genre, with its artist removed."""
    genres = np.array([genre_of(example) for example in examples])
    artists = np.array([lead_artist(e.artist) or f"\0{i}." for i, e in enumerate(examples)])
    allowed = (artists[:, None] != artists) & (genres != "")
    order = np.argsort(np.where(allowed, distances, np.inf), axis=1)[:, : max(RANKS)]
    ranks = np.arange(1, max(RANKS) + 1)
    hits = np.pad(genres[order] == genres[:, None], ((0, 0), (0, len(ranks) - order.shape[1])))
    measurable = (ranks <= allowed.sum(axis=1)[:, None]) & (genres != "")[:, None]
    return np.where(measurable, hits.cumsum(axis=1) / ranks, np.nan)


def genre_of(example: Example) -> str:
    """The genre label, or else the strongest tag of the facet ``genre``."""
    tags = {
        name: weight
        for name, weight in example.tags.items()
        if name.startswith("genre:") and weight
    }
    return normalize_name(
        example.genre or max(tags, key=tags.__getitem__, default="").removeprefix("genre:")
    )


def _brief(example: Example) -> dict[str, Any]:
    return {"path": example.path, "artist": example.artist, "genre": genre_of(example)}


def _spread(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, MAX_TEST_TRACKS)).round().astype(int)


def _mean(values: Array) -> float | None:
    kept = values[np.isfinite(values)]
    return finite(kept.mean()) if len(kept) else None
