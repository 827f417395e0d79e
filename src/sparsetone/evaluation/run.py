"""Cross-validation: every method on the same folds, with everything fitted inside the fold."""

import dataclasses
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from typing import Any, Literal

from sparsetone.datasets.examples import Dataset
from sparsetone.errors import (
    InputError,
    as_input_error,
    check_choice,
    check_flag,
    check_jobs,
    check_path,
    short_repr,
)
from sparsetone.evaluation.command import as_command
from sparsetone.evaluation.emotion import EmotionScoring
from sparsetone.evaluation.folds import make_split, whole_split
from sparsetone.evaluation.genre import GenreScoring
from sparsetone.evaluation.records import Evaluation, Result
from sparsetone.evaluation.scoring import Scoring
from sparsetone.evaluation.similarity import SimilarityScoring
from sparsetone.learn.seeds import check_seed
from sparsetone.models.base import Method, Model
from sparsetone.models.files import PathLike, as_model, reused_model
from sparsetone.models.registry import configure_methods
from sparsetone.pipeline.features import FrontEnd
from sparsetone.pipeline.tracks import read_dataset
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.tasks import TASKS, Task
from sparsetone.threads import single_blas_thread
from sparsetone.workers import Progress, Workers, in_order

_SCORINGS: dict[str, type[Scoring]] = {
    Task.genre: GenreScoring,
    Task.emotion: EmotionScoring,
    Task.similarity: SimilarityScoring,
}


def evaluate(
    task: str,
    data: PathLike | Iterable[PathLike],
    *,
    methods: str | Iterable[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    model: Any = None,
    reuse: Any = None,
    folds: int = 5,
    split_by: Literal["artist", "track"] = "artist",
    protocol: Literal["held-out", "thesis-table-2"] = "held-out",
    from_tags: bool = False,
    whole: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Score methods, or a trained model, on the same held-out tracks beside a baseline.

    Parameters
    ----------
    task : "genre", "emotion" or "similarity"
    data : path or iterable of paths
        Class folders, label files or published collections, pooled.
    methods : str or iterable of str, default=None
        The methods to cross-validate. None means ``multiscale``, unless there is a ``model``.
    settings : dict, default=None
        Each setting goes to the methods that have it.
    model : "starter", path or fitted estimator, default=None
        A trained model, to score as it is. Alone, it is scored on all tracks, or on the test rows.
    reuse : "starter", path or fitted estimator, default=None
        The methods that can take this model's dictionaries do so.
    folds : int, default=5
        Unless the data has a ``split`` column.
    split_by : "artist" or "track", default="artist"
        What folds keep whole. Copies of one recording are never parted.
    protocol : "held-out" or "thesis-table-2", default="held-out"
        The second lets the dictionaries hear the test tracks, as in O'Brien's Table 2.
    from_tags : bool, default=False
        Take genres and artists from the audio files' own tags.
    whole : bool, default=False
        Read all of each track, and not excerpts of long ones.
    random_state : int, default=0
        Decides the folds and the training.
    n_jobs : int, default=None
        None means all cores.
    scheduler : str, default=None
        The address of a Dask cluster to run on.
    progress : callable, default=None
        Given a label and a total, gives a context manager that yields a function to advance a bar.

    Returns
    -------
    evaluation : Evaluation

    Examples
    --------
    >>> result = st.evaluate("genre", "labels.csv", methods=["mfcc"], folds=2)
    >>> result.scores["mfcc"]["accuracy"].value > result.scores["majority"]["accuracy"].value
    True
    >>> list(result.predictions[0])
    ['method', 'path', 'artist', 'fold', 'genre', 'predicted_genre', 'probability']
    """
    check_choice("task", task, TASKS)
    check_choice("split_by", split_by, ("artist", "track"))
    check_choice("protocol", protocol, ("held-out", "thesis-table-2"))
    from_tags, whole = check_flag("from_tags", from_tags), check_flag("whole", whole)
    random_state = check_seed(random_state)
    check_jobs(n_jobs)
    if not isinstance(folds, Integral) or int(folds) < 2:
        raise InputError(f"there must be two or more folds, not {short_repr(folds)}")
    if not isinstance(scheduler, str | None):
        raise InputError(f"scheduler must be an address, not {short_repr(scheduler)}")
    if progress is not None and not callable(progress):
        raise InputError(f"progress must be a function, not {short_repr(progress)}")
    sources = _as_list("data", data)
    for source in sources:
        check_path("data", source)
    trained, reused = None if model is None else as_model(model, task), reused_model(reuse)
    if trained and trained.task != task:
        raise InputError(f"the model is one for {trained.task}, and cannot be scored on {task}")
    names = [] if methods is None else _as_list("methods", methods)
    if not names and not trained:
        names = ["multiscale"]
    configured = configure_methods(task, names, settings, reused if names else None)
    if not names and (settings or reused):
        raise InputError("a trained model takes no settings and reuses nothing: name a method too")
    workers = Workers(n_jobs, scheduler, progress)
    evaluation = cross_validate(
        str(task),
        read_dataset(sources, task, workers, from_tags=from_tags),
        configured,
        workers,
        model=trained,
        reuse=reused,
        n_folds=folds,
        seed=random_state,
        by_artist=split_by == "artist",
        whole=whole,
        dictionary_on_all_tracks=protocol == "thesis-table-2",
    )
    options = {"folds": folds, "split-by": split_by, "protocol": protocol, "seed": random_state}
    evaluation.command = as_command(
        task,
        sources,
        names,
        settings or {},
        {"model": model, "reuse": reuse},
        options | {"from-tags": from_tags, "whole": whole},
    )
    return evaluation


def _as_list(name: str, values: Any) -> list[Any]:
    """One name or path, or an iterable of them, as a list."""
    if isinstance(values, str | os.PathLike):
        return [values]
    with as_input_error(name):
        return list(values)


@dataclass(frozen=True)
class _Entrant:
    """A method to train in each fold, perhaps on a model's dictionaries; or that model alone."""

    method: Method | None
    model: Model | None

    @property
    def name(self) -> str:
        origin = self.model and self.model.origin
        return self.method.name if self.method else origin.name if origin else "model"

    @property
    def front_end(self) -> FrontEnd:
        if self.model:
            return self.model.front_end
        assert self.method
        return self.method.front_end()

    def fit(self, train_set: TrainSet, seed: int) -> Model:
        if self.method:
            return self.method.fit(train_set, seed, self.model)
        assert self.model
        return self.model

    @classmethod
    def of(cls, method: Method, reuse: Model | None) -> "_Entrant":
        return cls(method, reuse if reuse and method.can_reuse(reuse) else None)


def cross_validate(
    task: str,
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
    """:func:`evaluate`, on labels that are read and methods that are configured."""
    entrants = [_Entrant(None, model)] * bool(model) + [_Entrant.of(m, reuse) for m in methods]
    baseline = _SCORINGS[task].baseline_method
    if baseline and all(method.name != baseline.name for method in methods):
        entrants.append(_Entrant(baseline, None))

    started, front_ends = time.perf_counter(), [entrant.front_end for entrant in entrants]
    train_set = TrainSet.read(
        dataset.examples, front_ends, workers, whole=whole, by_artist=by_artist
    )
    reading_seconds = time.perf_counter() - started
    split = (
        make_split(train_set, n_folds, seed, by_artist=by_artist)
        if methods
        else whole_split(train_set)
    )
    scoring = _SCORINGS[task](train_set.examples, split.folds, train_set.artists)
    if dictionary_on_all_tracks:
        entrants = [
            _Entrant.of(e.method, e.fit(train_set, seed)) if e.method else e for e in entrants
        ]

    results = [_score(entrant, train_set, scoring, seed) for entrant in entrants]
    for name, guesses in scoring.baselines().items():
        results.append(replace(scoring.score(name, guesses), baseline=True))
    leaks = [
        f"{entrant.name}{' reuses dictionaries that' * bool(entrant.method)} may have heard the "
        "test tracks"
        for entrant in entrants
        if entrant.model
    ]
    failures = [f"{path}: {why}" for path, why in dataset.failures.items()]
    return Evaluation(
        task=task,
        sources=list(dict.fromkeys(example.source for example in train_set.examples)),
        split=split.description,
        seed=seed,
        paths=[example.path for example in train_set.examples],
        folds=split.folds,
        results=results,
        notes=[*dataset.notes, *failures, *train_set.notes, *split.notes, *scoring.notes(), *leaks],
        n_failed=len(train_set.failures) + len(failures),
        reading_seconds=reading_seconds,
    )


def _score(entrant: _Entrant, train_set: TrainSet, scoring: Scoring, seed: int) -> Result:
    """On one machine the folds take turns at all the cores; a cluster runs them side by side."""
    started, workers = time.perf_counter(), train_set.workers
    quiet = replace(train_set, workers=Workers(1 if workers.scheduler else workers.n_jobs))
    work, numbers = partial(_run_fold, entrant, quiet, scoring, seed), range(len(scoring.folds))
    answers, chosen = [], []
    outcomes = replace(workers, n_jobs=1).run(
        work, numbers, f"Folds of {entrant.name}", isolate=False
    )
    for outcome in in_order(outcomes):
        if outcome.value is None:
            raise InputError(f"{entrant.name}, fold {outcome.index + 1}: {outcome.error}")
        answers.append(outcome.value[0])
        chosen.append(outcome.value[1])
    result = scoring.score(entrant.name, answers)
    result.settings = dataclasses.asdict(entrant.method) if entrant.method else {}
    result.seconds, result.details["chosen"] = time.perf_counter() - started, chosen
    return result


def _run_fold(
    entrant: _Entrant, train_set: TrainSet, scoring: Scoring, seed: int, number: int
) -> tuple[Any, Any]:
    fold = scoring.folds[number]
    model = entrant.fit(train_set.subset(fold.train), seed)
    analyses = train_set.subset(fold.test).predict(model)
    with single_blas_thread():
        return scoring.answer(model, analyses, fold, train_set.n_jobs), model.info.get("chosen", {})
