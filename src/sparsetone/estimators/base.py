"""The base class of the track estimators, which gives a model scikit-learn's interface."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import dense
from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example
from sparsetone.errors import (
    InputError,
    TrackError,
    as_input_error,
    check_flag,
    check_jobs,
    short_repr,
)
from sparsetone.learn.seeds import Seed, check_seed, make_rng
from sparsetone.models.base import Model, ModelTask
from sparsetone.models.files import PathLike, reused_model, save_model
from sparsetone.models.registry import configure_methods
from sparsetone.pipeline.analysis import Analysis, analyse_all
from sparsetone.pipeline.features import FrontEnd
from sparsetone.pipeline.tracks import as_tracks, name_of
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers

_SETTING_PREFIX = "settings__"
_MAX_FAILURES_IN_WARNING = 5

# Each key is a placeholder in the docstrings of the subclasses, and is replaced by its text.
_SHARED_DOCS = {
    "{parameters}": """settings : dict, default=None
        Any of the method's settings, by name. A grid search can set each as ``settings__name``.
    reuse : "starter", path or fitted estimator, default=None
        Take that model's dictionaries, and learn only the rest. Scores will be too high on music
        that the reused model was trained on.
    whole : bool, default=False
        Read all of a track that is longer than a minute, and not just excerpts.
    random_state : int, RandomState or Generator, default=None
        The same int gives exactly the same model, with any number of threads.
    n_jobs : int, default=None
        Processes for decoding and threads for the rest; None means all cores.""",
    "{attributes}": """model_ : Model
        The trained arrays. Its ``info`` holds the settings and a summary of the data.
    failures_ : dict of str to str
        The tracks that ``fit`` could not read and left out, each with its reason.""",
}


class TrackEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator whose samples are whole tracks: paths, or ``(samples, rate)``."""

    task: ClassVar[ModelTask]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for placeholder, text in _SHARED_DOCS.items():
            if cls.__doc__ and placeholder in cls.__doc__:
                # Python 3.13 strips a docstring's indentation, and earlier versions keep it.
                text_before, _, _ = cls.__doc__.partition(placeholder)
                _, _, indent = text_before.rpartition("\n")
                indented_text = text.replace("\n    ", f"\n{indent}")
                cls.__doc__ = cls.__doc__.replace(placeholder, indented_text)

    def __init__(
        self,
        method: str = "multiscale",
        *,
        settings: Mapping[str, Any] | None = None,
        reuse: "PathLike | TrackEstimator | None" = None,
        whole: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.settings = settings
        self.reuse = reuse
        self.whole = whole
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """Wrap a trained model in a fitted estimator."""
        estimator = cls(settings=model.info["settings"])
        estimator.method = model.method
        estimator.model_ = model
        estimator.failures_ = {}
        return estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. With ``deep``, add each of ``settings`` as ``settings__name``."""
        params: dict[str, Any] = super().get_params(deep=False)
        if deep and isinstance(self.settings, Mapping):
            for name, value in self.settings.items():
                params[f"{_SETTING_PREFIX}{name}"] = value
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters, and any of the method's settings as ``settings__name``."""
        new_settings = {}
        for name in list(params):
            if name.startswith(_SETTING_PREFIX):
                new_settings[name.removeprefix(_SETTING_PREFIX)] = params.pop(name)
        with as_input_error("a parameter"):
            super().set_params(**params)
        if new_settings:
            self.settings = {**(self.settings or {}), **new_settings}
        return self

    def __sklearn_clone__(self) -> Self:
        """Clone the estimator but share ``reuse``, which would otherwise lose its fitted model."""
        copy: Self = super().__sklearn_clone__()
        copy.reuse = self.reuse
        return copy

    def analyze(self, tracks: Iterable[Track]) -> list[Analysis]:
        """Return all of the model's results for each track.

        Parameters
        ----------
        tracks : iterable of paths or (samples, rate)

        Returns
        -------
        analyses : list of Analysis
            One for each track. A track that fails has ``error`` set, and raises nothing.
        """
        return self._analyses(tracks)

    def save(self, path: PathLike) -> None:
        """Write the model as one safetensors file, which :func:`sparsetone.load` reads.

        Parameters
        ----------
        path : str or path-like
            An existing file is not changed until the new one is complete.
        """
        check_is_fitted(self)
        save_model(self.model_, path)

    def _examples(self, tracks: list[Track], groups: Iterable[Any] | None = None) -> list[Example]:
        """Return an example for each track, with its group as the artist and no label yet."""
        artists = [None] * len(tracks) if groups is None else one_each("groups", groups, tracks)
        return [
            Example(name_of(track, index), None if artist is None else str(artist))
            for index, (track, artist) in enumerate(zip(tracks, artists, strict=True))
        ]

    def _fit(self, tracks: list[Track], examples: list[Example]) -> Self:
        reuse = reused_model(self.reuse)
        [method] = configure_methods(self.task, [self.method], self.settings, reuse)
        seed = self._seed()
        front_end = reuse.front_end if reuse else method.front_end()
        train_set = self._read(tracks, examples, front_end)
        self.failures_ = train_set.failures
        if self.failures_:
            errors = [f"{name}: {error}" for name, error in self.failures_.items()]
            first_errors = "; ".join(errors[:_MAX_FAILURES_IN_WARNING])
            warnings.warn(f"{len(errors)} tracks were left out ({first_errors})", stacklevel=3)
        for note in train_set.label_notes:
            warnings.warn(note, stacklevel=3)
        self.model_ = method.fit(train_set, seed, reuse)
        return self

    def _seed(self) -> int | np.random.Generator:
        """Return the seed for training. An int is passed on unchanged, as ``--seed`` is."""
        if isinstance(self.random_state, int):
            return check_seed(self.random_state)
        return make_rng(self.random_state)

    def _workers(self) -> Workers:
        """Check the parameters that say how tracks are read, and return the workers for that."""
        check_flag("whole", self.whole)
        check_jobs(self.n_jobs)
        return Workers(self.n_jobs)

    def _read(self, tracks: list[Track], examples: list[Example], front_end: FrontEnd) -> TrainSet:
        return TrainSet.read(
            examples, [front_end], self._workers(), tracks=tracks, whole=self.whole
        )

    def _analyses(self, tracks: Iterable[Track], timeline: bool = False) -> list[Analysis]:
        check_is_fitted(self)
        workers = self._workers()
        analyses = analyse_all(
            [self.model_], checked_tracks(tracks), workers, whole=self.whole, timeline=timeline
        )
        return list(analyses)

    def _analyse_or_raise(
        self, tracks: Iterable[Track], *, timeline: bool = False
    ) -> list[Analysis]:
        """Analyse the tracks, and raise ``TrackError`` if any of them fails."""
        analyses = self._analyses(tracks, timeline)
        for index, analysis in enumerate(analyses):
            if analysis.error:
                name = analysis.path or f"track {index}"
                raise TrackError(f"{name}: {analysis.error}")
        return analyses


def checked_tracks(tracks: Iterable[Track]) -> list[Track]:
    """Return the tracks as a list, or raise ``InputError`` if they are not tracks."""
    with as_input_error("the list of tracks"):
        return as_tracks(tracks)


def nonempty_tracks(tracks: Iterable[Track]) -> list[Track]:
    """Like :func:`checked_tracks`, but also refuse an empty list."""
    listed = checked_tracks(tracks)
    if not listed:
        raise InputError("no tracks were given")
    return listed


def is_list_of_names(label: Any) -> bool:
    """Return True if a track's label is a list, tuple, set or array that holds only text."""
    is_vector = isinstance(label, np.ndarray) and label.ndim == 1
    if not is_vector and not isinstance(label, list | tuple | set | frozenset):
        return False
    return all(isinstance(name, str) for name in label)


def one_each(name: str, values: Iterable[Any], tracks: Sequence[Track]) -> list[Any]:
    """Return the values as a list, after checking that there is one for each track."""
    if isinstance(values, str | bytes | Mapping):
        raise InputError(f"{name} must list one value for each track, not {short_repr(values)}")
    with as_input_error(name):
        is_table = hasattr(values, "to_numpy") or hasattr(values, "toarray")
        listed = list(dense(values) if is_table else values)
    if len(listed) != len(tracks):
        raise InputError(f"{name} has {len(listed)} entries for {len(tracks)} tracks")
    return listed
