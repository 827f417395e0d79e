"""Cross-validation: every method on the same folds, with everything fitted inside the fold."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sparsetone.datasets.examples import Dataset
from sparsetone.errors import InputError
from sparsetone.evaluation.emotion import EmotionScoring
from sparsetone.evaluation.folds import make_split
from sparsetone.evaluation.genre import GenreScoring
from sparsetone.evaluation.records import Evaluation
from sparsetone.evaluation.scoring import Scoring
from sparsetone.evaluation.similarity import SimilarityScoring
from sparsetone.models.base import Method, Model
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.tasks import Task
from sparsetone.threads import single_blas_thread
from sparsetone.workers import Workers, in_order

_SCORINGS: dict[str, type[Scoring]] = {
    Task.genre: GenreScoring,
    Task.emotion: EmotionScoring,
    Task.similarity: SimilarityScoring,
}


def evaluate(
    task: str,
    dataset: Dataset,
    methods: Sequence[Method],
    workers: Workers,
    *,
    reuse: Model | None = None,
    n_folds: int = 5,
    seed: int = 0,
    by_artist: bool = True,
    whole: bool = False,
    dictionary_on_all_tracks: bool = False,
) -> Evaluation:
    """Score methods and the task's baseline on held-out tracks.

    ``dictionary_on_all_tracks`` is the protocol of the thesis's Table 2, in which the
    dictionary has heard the test tracks.
    """
    if n_folds < 2:
        raise InputError(f"there must be two or more folds, not {n_folds}")
    baseline = _SCORINGS[task].baseline_method
    if baseline and all(method.name != baseline.name for method in methods):
        methods = [*methods, baseline]
    reused = [reuse if reuse and method.can_reuse(reuse) else None for method in methods]
    front_ends = [
        own.front_end if own else method.front_end()
        for method, own in zip(methods, reused, strict=True)
    ]

    started = time.perf_counter()
    train_set = TrainSet.read(
        dataset.examples, front_ends, workers, whole=whole, by_artist=by_artist
    )
    reading_seconds = time.perf_counter() - started
    split = make_split(train_set, n_folds, seed, by_artist=by_artist)
    scoring = _SCORINGS[task](train_set.examples, split.folds)
    if dictionary_on_all_tracks:
        fitted = [
            method.fit(train_set, seed, own) for method, own in zip(methods, reused, strict=True)
        ]
        reused = [
            own if method.can_reuse(own) else None
            for method, own in zip(methods, fitted, strict=True)
        ]

    results = []
    for method, own in zip(methods, reused, strict=True):
        started = time.perf_counter()
        answers, chosen = zip(
            *_run_folds(train_set, scoring, method, own, seed, workers), strict=True
        )
        result = scoring.score(method.name, list(answers))
        result.settings, result.seconds = (
            dataclasses.asdict(method),
            time.perf_counter() - started,
        )
        result.details["chosen"] = list(chosen)
        results.append(result)
    for name, guesses in scoring.baselines().items():
        results.append(replace(scoring.score(name, guesses), baseline=True))

    leaks = [
        f"{method.name} reuses dictionaries that may have heard the test tracks"
        for method, own in zip(methods, reused, strict=True)
        if own
    ]
    return Evaluation(
        task=task,
        sources=list(dict.fromkeys(example.source for example in train_set.examples)),
        split=split.description,
        seed=seed,
        n_tracks=len(train_set.examples),
        n_tested=sum(len(fold.test) for fold in split.folds),
        results=results,
        notes=[
            *dataset.notes,
            *(f"{path}: {why}" for path, why in dataset.failures.items()),
            *train_set.notes,
            *split.notes,
            *scoring.notes(),
            *leaks,
        ],
        n_failed=len(train_set.failures) + len(dataset.failures),
        reading_seconds=reading_seconds,
    )


def _run_folds(
    train_set: TrainSet,
    scoring: Scoring,
    method: Method,
    reuse: Model | None,
    seed: int,
    workers: Workers,
) -> Iterator[Any]:
    """On one machine the folds take turns at all the cores; a cluster runs them side by side."""
    inner = Workers(1 if workers.scheduler else workers.n_jobs)
    quiet = replace(train_set, workers=inner)
    work, label = partial(_run_fold, quiet, scoring, method, reuse, seed), f"Folds of {method.name}"
    outer = replace(workers, n_jobs=1)
    for outcome in in_order(outer.run(work, range(len(scoring.folds)), label, isolate=False)):
        if outcome.error:
            raise InputError(f"{method.name}, fold {outcome.index + 1}: {outcome.error}")
        yield outcome.value


def _run_fold(
    train_set: TrainSet,
    scoring: Scoring,
    method: Method,
    reuse: Model | None,
    seed: int,
    number: int,
) -> tuple[Any, Any]:
    fold = scoring.folds[number]
    model = method.fit(train_set.subset(fold.train), seed, reuse)
    analyses = train_set.subset(fold.test).predict(model)
    with single_blas_thread():
        answer = scoring.answer(model, analyses, fold, train_set.n_jobs)
    return answer, model.info.get("chosen", {})
