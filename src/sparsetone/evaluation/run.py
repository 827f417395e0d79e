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
from sparsetone.pipeline.training import Material, Recipe
from sparsetone.threads import single_blas_thread
from sparsetone.workers import Workers, in_order

_SCORINGS: dict[str, type[Scoring]] = {
    "genre": GenreScoring,
    "emotion": EmotionScoring,
    "similarity": SimilarityScoring,
}


def evaluate(
    task: str,
    dataset: Dataset,
    recipes: Sequence[Recipe],
    workers: Workers,
    *,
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
    if baseline and all(recipe.method.name != baseline.name for recipe in recipes):
        recipes = [*recipes, Recipe.of(baseline)]

    started = time.perf_counter()
    material = Material.prepare(
        dataset.examples, recipes, workers, whole=whole, by_artist=by_artist
    )
    reading_seconds = time.perf_counter() - started
    split = make_split(material, n_folds, seed, by_artist=by_artist)
    scoring = _SCORINGS[task](material.examples, split.folds)
    if dictionary_on_all_tracks:
        recipes = [Recipe.of(recipe.method, material.train(recipe, seed)) for recipe in recipes]

    results = []
    for recipe in recipes:
        started = time.perf_counter()
        answers, chosen = zip(*_run_folds(material, scoring, recipe, seed, workers), strict=True)
        result = scoring.score(recipe.method.name, list(answers))
        result.settings, result.seconds = (
            dataclasses.asdict(recipe.method),
            time.perf_counter() - started,
        )
        result.details["chosen"] = list(chosen)
        results.append(result)
    for name, guesses in scoring.baselines().items():
        results.append(replace(scoring.score(name, guesses), baseline=True))

    leaks = [
        f"{recipe.method.name} reuses dictionaries that may have heard the test tracks"
        for recipe in recipes
        if recipe.reuse
    ]
    return Evaluation(
        task=task,
        sources=list(dict.fromkeys(example.source for example in material.examples)),
        split=split.description,
        seed=seed,
        n_tracks=len(material.examples),
        n_tested=sum(len(fold.test) for fold in split.folds),
        results=results,
        notes=[
            *dataset.notes,
            *(f"{path}: {why}" for path, why in dataset.failures.items()),
            *material.notes,
            *split.notes,
            *scoring.notes(),
            *leaks,
        ],
        n_failed=len(material.failures) + len(dataset.failures),
        reading_seconds=reading_seconds,
    )


def _run_folds(
    material: Material, scoring: Scoring, recipe: Recipe, seed: int, workers: Workers
) -> Iterator[Any]:
    """On one machine the folds take turns at all the cores; a cluster runs them side by side."""
    inner = Workers(1 if workers.scheduler else workers.n_jobs)
    quiet = replace(material, corpus=replace(material.corpus, workers=inner))
    work, label = partial(_run_fold, quiet, scoring, recipe, seed), f"Folds of {recipe.method.name}"
    outer = replace(workers, n_jobs=1)
    for outcome in in_order(outer.run(work, range(len(scoring.folds)), label, isolate=False)):
        if outcome.error:
            raise InputError(f"{recipe.method.name}, fold {outcome.index + 1}: {outcome.error}")
        yield outcome.value


def _run_fold(
    material: Material, scoring: Scoring, recipe: Recipe, seed: int, number: int
) -> tuple[Any, Any]:
    fold = scoring.folds[number]
    model = material.subset(fold.train).train(recipe, seed)
    analyses = material.corpus.subset(fold.test).analyse(model)
    with single_blas_thread():
        answer = scoring.answer(model, analyses, fold, material.corpus.workers.n_jobs)
    return answer, model.info.get("chosen", {})
