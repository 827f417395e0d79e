"""What the estimators over whole tracks share: scikit-learn's conventions around a model."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError, TrackError
from sparsetone.learn.seeds import Seed, make_rng
from sparsetone.models.base import Model
from sparsetone.models.files import PathLike, reused_model, save_model
from sparsetone.models.registry import configure_methods
from sparsetone.pipeline.analysis import Analysis, analyse_all
from sparsetone.pipeline.features import FrontEnd
from sparsetone.pipeline.tracks import as_tracks, name_of
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers

_SHARED_DOCS = {
    "{parameters}": """settings : dict, default=None
        Any of the method's settings, by name. A grid reaches each as ``settings__name``.
    reuse : "starter", path or fitted estimator, default=None
        Take that model's dictionaries, and learn only the rest. Scores are flattered on music
        that the other model has heard.
    whole : bool, default=False
        Read all of a track that is longer than a minute, and not just excerpts.
    random_state : int, RandomState or Generator, default=None
        An int decides every bit of the model, on any number of threads.
    n_jobs : int, default=None
        Processes for decoding and threads for the rest; None means all cores.""",
    "{attributes}": """model_ : Model
        The trained arrays. Its ``info`` holds the settings and a summary of the data.
    failures_ : dict of str to str
        The tracks that ``fit`` could not read and left out, each with its reason.""",
}


class TrackEstimator(BaseEstimator):  # type: ignore[misc]
    """Samples are whole tracks: paths, or ``(samples, rate)``."""

    task: ClassVar[str]

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for mark, text in _SHARED_DOCS.items():
            if cls.__doc__ and mark in cls.__doc__:
                # Python 3.13 strips a docstring's indentation, and earlier versions keep it.
                indent = cls.__doc__.partition(mark)[0].rpartition("\n")[2]
                cls.__doc__ = cls.__doc__.replace(mark, text.replace("\n    ", f"\n{indent}"))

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
    def around(cls, model: Model) -> Self:
        """A fitted estimator for a model that was trained elsewhere."""
        estimator = cls(settings=model.info["settings"])
        estimator.method, estimator.model_, estimator.failures_ = model.method, model, {}
        return estimator

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name and, if ``deep``, each given setting as ``settings__name``."""
        settings = self.settings or {} if deep else {}
        return {**super().get_params(False), **{f"settings__{k}": v for k, v in settings.items()}}

    def set_params(self, **params: Any) -> Self:
        """Set parameters, and any of the method's settings as ``settings__name``."""
        own = {key: params.pop(key) for key in list(params) if key.startswith("settings__")}
        super().set_params(**params)
        if own:
            given = {key.removeprefix("settings__"): value for key, value in own.items()}
            self.settings = {**(self.settings or {}), **given}
        return self

    def __sklearn_clone__(self) -> Self:
        """A model given as ``reuse`` is data, and stays fitted."""
        copy: Self = super().__sklearn_clone__()
        copy.reuse = self.reuse
        return copy

    def analyze(self, tracks: Iterable[Track]) -> list[Analysis]:
        """All that the model finds in each track.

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
            Any old file there stays whole until the new one is complete.
        """
        check_is_fitted(self)
        save_model(self.model_, path)

    def _examples(self, tracks: list[Track], groups: Iterable[Any] | None = None) -> list[Example]:
        artists = [None] * len(tracks) if groups is None else one_each("groups", groups, tracks)
        return [
            Example(name_of(track, index), None if artist is None else str(artist))
            for index, (track, artist) in enumerate(zip(tracks, artists, strict=True))
        ]

    def _fit(self, tracks: list[Track], examples: list[Example]) -> Self:
        reuse = reused_model(self.reuse)
        [method] = configure_methods(self.task, [self.method], self.settings or {}, reuse)
        train_set = self._read(tracks, examples, reuse.front_end if reuse else method.front_end())
        self.failures_ = train_set.failures
        if self.failures_:
            named = "; ".join(f"{name}: {why}" for name, why in list(self.failures_.items())[:5])
            warnings.warn(f"{len(self.failures_)} tracks were left out ({named})", stacklevel=3)
        for note in train_set.label_notes:
            warnings.warn(note, stacklevel=3)
        seed = self.random_state  # An int means what it means to --seed.
        self.model_ = method.fit(
            train_set, seed if isinstance(seed, int) else make_rng(seed), reuse
        )
        return self

    def _read(self, tracks: list[Track], examples: list[Example], front_end: FrontEnd) -> TrainSet:
        return TrainSet.read(
            examples, [front_end], Workers(self.n_jobs), tracks=tracks, whole=self.whole
        )

    def _analyses(self, tracks: Iterable[Track], timeline: bool = False) -> list[Analysis]:
        check_is_fitted(self)
        models, workers = [self.model_], Workers(self.n_jobs)
        return list(
            analyse_all(models, as_tracks(tracks), workers, whole=self.whole, timeline=timeline)
        )

    def _answers(self, tracks: Iterable[Track], *, timeline: bool = False) -> list[Analysis]:
        """Analyses for an array, which has no place for a failure."""
        analyses = self._analyses(tracks, timeline)
        for index, analysis in enumerate(analyses):
            if analysis.error:
                raise TrackError(f"{analysis.path or f'track {index}'}: {analysis.error}")
        return analyses


def one_each(name: str, values: Iterable[Any], tracks: Sequence[Track]) -> list[Any]:
    """Check that there is one value for each track."""
    listed = list(values.to_numpy() if hasattr(values, "to_numpy") else values)
    if len(listed) != len(tracks):
        raise InputError(f"{name} has {len(listed)} entries for {len(tracks)} tracks")
    return listed
