"""Scoring similarity among one fold's test tracks, so that both tracks of a pair are held out."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.datasets.examples import Example
from sparsetone.datasets.tags import ALL, Tags, columns_of
from sparsetone.evaluation.records import Fold, Result, Score
from sparsetone.evaluation.scoring import Scoring, auc, correlation, finite, pair_sums, rmse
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

    tracks: Array
    nearest: Array  # The track nearest to each, or -1
    spearman: Array
    precisions: Array  # (n_queries, 20): at each rank, among other artists' tracks
    occurrences: Array  # How often the track is among another's five nearest
    facets: dict[str, Array] = field(default_factory=dict)  # Sums over the query's pairs
    tags: list[dict[str, float]] = field(default_factory=list)  # If the model predicts any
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

        answer = self.judge(distances, fold.test[kept])
        answer.tags = [analyses[i].tags or {} for i in kept]
        return answer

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
            answers[-1].tags = [dict.fromkeys(self._tags.names, 0.5)] * len(tracks)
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
            tracks=tracks,
            nearest=tracks[nearest[:, 0]] if len(tracks) > 1 else np.array([-1]),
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
            answer.facets[facet] = np.zeros((len(tracks), 6))
            answer.facets[facet][rated] = pair_sums(wanted, np.clip(given, 0, 1))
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
        tracks, nearest, spearman, precisions, occurrences = (
            np.concatenate([getattr(answer, name) for answer in answers])
            for name in ("tracks", "nearest", "spearman", "precisions", "occurrences")
        )
        tags = [own for answer in answers for own in answer.tags or [{}] * len(answer.tracks)]
        scores = {"spearman": self.mean(tracks, spearman)}
        scores |= {f"precision_at_{k}": self.mean(tracks, precisions[:, k - 1]) for k in RANKS}
        scores["tag_auc"], each_auc = self._score_tags(tracks, tags)
        for facet in self._tags.facets if self._tags.names else ():
            sums = np.concatenate(
                [a.facets.get(facet, np.zeros((len(a.tracks), 6))) for a in answers]
            )
            scores[f"{facet}_rmse"] = self.total(tracks, sums, rmse)
            scores[f"{facet}_correlation"] = self.total(tracks, sums, correlation)
        scores["never_retrieved"] = self.mean(tracks, (occurrences == 0) * 1.0)
        scores["hubs"] = self.mean(tracks, (occurrences >= 15) * 1.0)
        scores["largest_hub"] = Score(int(occurrences.max()))
        rows = {
            track: {"nearest": self.examples[other].path if other >= 0 else None}
            | {f"predicted_{name}": weight for name, weight in own.items()}
            for track, other, own in zip(tracks, nearest, tags, strict=True)
        }
        return Result(
            method,
            scores,
            [_mean(answer.spearman) for answer in answers],
            self.prediction_rows(rows),
            details={
                "precision_by_rank": [_mean(column) for column in precisions.T],
                "examples": [one for answer in answers for one in answer.examples][:_EXAMPLES],
                "auc_by_tag": each_auc,
            },
        )

    def _score_tags(
        self, tracks: Array, predicted: list[dict[str, float]]
    ) -> tuple[Score, dict[str, float]]:
        """The mean AUC of the predicted tags, and each one's. A weight of a half is a yes."""
        curves = {}
        for column, name in enumerate(self._tags.names):
            rated = self._tags.known[tracks, column] & [name in own for own in predicted]
            positive = self._tags.weights[tracks[rated], column] >= 0.5
            if positive.any() and not positive.all():
                values = np.array([predicted[i][name] for i in np.flatnonzero(rated)])
                curves[name] = rated, partial(auc, positive, values)

        def areas(weights: Array) -> Array:
            return np.array([area(weights[:, rated]) for rated, area in curves.values()])

        def mean_area(weights: Array) -> Array:
            found = areas(weights)
            return np.nansum(found, axis=0) / np.isfinite(found).sum(axis=0)  # type: ignore[no-any-return]

        each = dict(zip(curves, areas(np.ones((1, len(tracks)))).ravel().tolist(), strict=True))
        return self.bootstrap(tracks if curves else tracks[:0], mean_area), each

    def notes(self) -> list[str]:
        notes = []
        if not self._tags.names:
            notes.append("there are no tags or genres, so only hubs can be measured")
        elif not any(map(genre_of, self.examples)):
            notes.append("there are no genres, so precision cannot be measured")
        if self._tags.names and (bare := int((~self._tags.known.any(axis=1)).sum())):
            notes.append(f"{bare} of {len(self.examples)} tracks have no tags, and are only ranked")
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
