"""The public :func:`evaluate`, which checks its arguments and runs the cross-validation."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Literal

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
from sparsetone.evaluation.cross_validation import cross_validate
from sparsetone.evaluation.records import Evaluation
from sparsetone.learn.seeds import check_seed
from sparsetone.models.files import PathLike, as_model, reused_model
from sparsetone.models.registry import configure_methods
from sparsetone.pipeline.tracks import read_dataset
from sparsetone.tasks import TASKS, Task
from sparsetone.workers import Progress, Workers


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
    """Score methods or a trained model on the same held-out tracks, together with a baseline.

    Parameters
    ----------
    task : "genre", "emotion" or "similarity"
    data : path or iterable of paths
        Class folders, label files or published collections. Several are combined.
    methods : str or iterable of str, default=None
        The methods to cross-validate. None means ``multiscale``, unless there is a ``model``.
    settings : dict, default=None
        Each setting goes to the methods that have it.
    model : "starter", path or fitted estimator, default=None
        A trained model, which is scored without training. If there are no ``methods``, it is scored
        on the data's test rows, or else on all tracks.
    reuse : "starter", path or fitted estimator, default=None
        The methods that can take this model's dictionaries do so.
    folds : int, default=5
        The number of folds. It is ignored if the data has a ``split`` column.
    split_by : "artist" or "track", default="artist"
        ``artist`` keeps an artist's tracks in one fold. Copies of a recording always stay together.
    protocol : "held-out" or "thesis-table-2", default="held-out"
        ``thesis-table-2`` learns the dictionaries on the test tracks too, as in O'Brien's Table 2.
    from_tags : bool, default=False
        Take genres and artists from the audio files' own tags.
    whole : bool, default=False
        Read all of each track, and not excerpts of long ones.
    random_state : int, default=0
        The seed for the folds and the training.
    n_jobs : int, default=None
        None means all cores.
    scheduler : str, default=None
        The address of a Dask cluster to run on.
    progress : callable, default=None
        Shows progress. It takes a label and a total, and returns a context manager. That yields a
        function which is called once for each finished step.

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
    task = Task(task)
    check_choice("split_by", split_by, ("artist", "track"))
    check_choice("protocol", protocol, ("held-out", "thesis-table-2"))
    from_tags = check_flag("from_tags", from_tags)
    whole = check_flag("whole", whole)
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
    trained = None if model is None else as_model(model, task)
    reused = reused_model(reuse)
    if trained and trained.task != task:
        raise InputError(f"the model is one for {trained.task}, and cannot be scored on {task}")
    names = [] if methods is None else _as_list("methods", methods)
    if not names and not trained:
        names = ["multiscale"]
    configured = configure_methods(task, names, settings, reused if names else None)
    if not names and (settings or reused):
        raise InputError("settings and reuse apply only to methods, not to a model: name a method")
    workers = Workers(n_jobs, scheduler, progress)
    evaluation = cross_validate(
        task,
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
    options = {
        "folds": folds,
        "split-by": split_by,
        "protocol": protocol,
        "seed": random_state,
        "from-tags": from_tags,
        "whole": whole,
    }
    models = {"model": model, "reuse": reuse}
    evaluation.command = as_command(task, sources, names, settings or {}, models, options)
    return evaluation


def _as_list(name: str, values: Any) -> list[Any]:
    """Return an iterable as a list. A single name or path gives a list of one."""
    if isinstance(values, str | os.PathLike):
        return [values]
    with as_input_error(name):
        return list(values)
