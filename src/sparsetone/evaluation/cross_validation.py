"""Cross-validation: every method gets the same folds, and is fitted only on the training part."""

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from sparsetone.datasets.examples import Dataset
from sparsetone.errors import InputError
from sparsetone.evaluation.emotion import EmotionScoring
from sparsetone.evaluation.folds import make_split, split_for_trained_model
from sparsetone.evaluation.genre import GenreScoring
from sparsetone.evaluation.records import Evaluation, Result
from sparsetone.evaluation.scoring import Scoring
from sparsetone.evaluation.similarity import SimilarityScoring
from sparsetone.models.base import Method, Model
from sparsetone.pipeline.features import FrontEnd
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.tasks import Task
from sparsetone.threads import single_blas_thread
from sparsetone.workers import Workers, in_order

_SCORINGS: dict[Task, type[Scoring]] = {
    Task.genre: GenreScoring,
    Task.emotion: EmotionScoring,
    Task.similarity: SimilarityScoring,
}


@dataclass(frozen=True)
class _TrainedModel:
    """A model that is scored as it is."""

    model: Model

    @property
    def name(self) -> str:
        return self.model.origin.name if self.model.origin else "model"

    @property
    def front_end(self) -> FrontEnd:
        return self.model.front_end

    @property
    def settings(self) -> dict[str, Any]:
        return {}

    def fit(self, train_set: TrainSet, seed: int) -> Model:
        return self.model

    def with_dictionaries_from(self, train_set: TrainSet, seed: int) -> "_TrainedModel":
        return self

    def leakage_notes(self) -> list[str]:
        return [f"{self.name} may have been trained on the test tracks"]


@dataclass(frozen=True)
class _MethodToTrain:
    """A method that is trained in each fold, and the model whose dictionaries it reuses, if any."""

    method: Method
    reuse: Model | None = None

    @classmethod
    def of(cls, method: Method, reuse: Model | None) -> "_MethodToTrain":
        """Keep ``reuse`` only if the method can take its dictionaries."""
        if reuse and method.can_reuse(reuse):
            return cls(method, reuse)
        return cls(method)

    @property
    def name(self) -> str:
        return self.method.name

    @property
    def front_end(self) -> FrontEnd:
        return self.reuse.front_end if self.reuse else self.method.front_end()

    @property
    def settings(self) -> dict[str, Any]:
        return dataclasses.asdict(self.method)

    def fit(self, train_set: TrainSet, seed: int) -> Model:
        return self.method.fit(train_set, seed, self.reuse)

    def with_dictionaries_from(self, train_set: TrainSet, seed: int) -> "_MethodToTrain":
        """Train once on ``train_set``, and reuse that model's dictionaries in every fold."""
        return self.of(self.method, self.fit(train_set, seed))

    def leakage_notes(self) -> list[str]:
        if self.reuse is None:
            return []
        return [f"{self.name} reuses dictionaries that may have been trained on the test tracks"]


_Candidate = _TrainedModel | _MethodToTrain


class _FoldResult(NamedTuple):
    answer: Any  # What Scoring.answer returned
    chosen_settings: dict[str, Any]  # The values that training tuned, such as the ridge penalty


def cross_validate(
    task: Task,
    dataset: Dataset,
    methods: Sequence[Method],
    workers: Workers,
    *,
    model: Model | None = None,
    reuse: Model | None = None,
    n_folds: int = 5,
    seed: int = 0,
    by_artist: bool = True,
    whole: bool = False,
    dictionary_on_all_tracks: bool = False,
) -> Evaluation:
    """Do the work of :func:`sparsetone.evaluate`, for a loaded dataset and configured methods."""
    candidates = _list_candidates(task, methods, model, reuse)

    started = time.perf_counter()
    front_ends = [candidate.front_end for candidate in candidates]
    train_set = TrainSet.read(
        dataset.examples, front_ends, workers, whole=whole, by_artist=by_artist
    )
    reading_seconds = time.perf_counter() - started

    if methods:
        split = make_split(train_set, n_folds, seed, by_artist=by_artist)
    else:
        split = split_for_trained_model(train_set)
    scoring = _SCORINGS[task](train_set.examples, split.folds, train_set.artists)
    if dictionary_on_all_tracks:
        candidates = [candidate.with_dictionaries_from(train_set, seed) for candidate in candidates]

    results = [_score(candidate, train_set, scoring, seed) for candidate in candidates]
    for name, answers in scoring.baselines().items():
        results.append(replace(scoring.score(name, answers), baseline=True))

    failures = [f"{path}: {error}" for path, error in dataset.failures.items()]
    notes = [*dataset.notes, *failures, *train_set.notes, *split.notes, *scoring.notes()]
    for candidate in candidates:
        notes += candidate.leakage_notes()
    return Evaluation(
        task=str(task),
        sources=list(dict.fromkeys(example.source for example in train_set.examples)),
        split=split.description,
        seed=seed,
        paths=[example.path for example in train_set.examples],
        folds=split.folds,
        results=results,
        notes=notes,
        n_failed=len(train_set.failures) + len(failures),
        reading_seconds=reading_seconds,
    )


def _list_candidates(
    task: Task, methods: Sequence[Method], model: Model | None, reuse: Model | None
) -> list[_Candidate]:
    """List what is scored: the trained model, the methods, and the task's baseline method."""
    candidates: list[_Candidate] = []
    if model:
        candidates.append(_TrainedModel(model))
    candidates += [_MethodToTrain.of(method, reuse) for method in methods]
    baseline = _SCORINGS[task].baseline_method
    if baseline and all(method.name != baseline.name for method in methods):
        candidates.append(_MethodToTrain(baseline))
    return candidates


def _score(candidate: _Candidate, train_set: TrainSet, scoring: Scoring, seed: int) -> Result:
    """Train and test a candidate on every fold, and score its predictions.

    On one machine, the folds run one after another, and each uses all cores. On a cluster, the
    folds run in parallel, and each uses one core.
    """
    started = time.perf_counter()
    workers = train_set.workers
    fold_workers = Workers(1 if workers.scheduler else workers.n_jobs)  # These show no progress.
    work = partial(_run_fold, candidate, replace(train_set, workers=fold_workers), scoring, seed)
    outcomes = replace(workers, n_jobs=1).run(
        work, range(len(scoring.folds)), f"Folds of {candidate.name}", isolate=False
    )
    fold_results = []
    for outcome in in_order(outcomes):
        if outcome.value is None:
            raise InputError(f"{candidate.name}, fold {outcome.index + 1}: {outcome.error}")
        fold_results.append(outcome.value)
    result = scoring.score(candidate.name, [fold.answer for fold in fold_results])
    result.settings = candidate.settings
    result.details["chosen"] = [fold.chosen_settings for fold in fold_results]
    result.seconds = time.perf_counter() - started
    return result


def _run_fold(
    candidate: _Candidate, train_set: TrainSet, scoring: Scoring, seed: int, fold_index: int
) -> _FoldResult:
    fold = scoring.folds[fold_index]
    model = candidate.fit(train_set.subset(fold.train), seed)
    analyses = train_set.subset(fold.test).predict(model)
    with single_blas_thread():
        answer = scoring.answer(model, analyses, fold, train_set.n_jobs)
    return _FoldResult(answer, model.info.get("chosen", {}))
