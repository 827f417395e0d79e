"""What the three task estimators share: scikit-learn's conventions around a trained model."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError, TrackError
from sparsetone.learn.seeds import make_rng
from sparsetone.models.base import Model
from sparsetone.models.files import PathLike, as_model, save_model
from sparsetone.models.registry import configure_methods
from sparsetone.pipeline.analysis import Analysis, analyse_all
from sparsetone.pipeline.tracks import as_tracks, name_of
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers


class TaskEstimator(BaseEstimator):  # type: ignore[misc]
    """Samples are whole tracks: paths, or ``(samples, rate)``.

    Parameters
    ----------
    method : str
        One of the task's methods.
    settings : dict
        Any of the method's settings, by name.
    reuse : "starter", a path or a fitted estimator
        Take that model's dictionaries, and learn only the read-out. Never score such a model on
        music that the other has heard.
    whole : bool
        Read all of a track that is longer than a minute, and not just excerpts.
    n_jobs : int
        Processes for decoding and threads for the rest; None means all cores.

    Attributes
    ----------
    failures_ : dict
        The tracks that ``fit`` could not read and left out, each with its reason.
    """

    task: ClassVar[str]

    def __init__(
        self,
        method: str = "multiscale",
        *,
        settings: Mapping[str, Any] | None = None,
        reuse: "PathLike | TaskEstimator | None" = None,
        whole: bool = False,
        random_state: int | np.random.RandomState | None = None,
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
        estimator = cls(model.method, settings=model.info["settings"])
        estimator.model_ = model
        return estimator

    def analyze(self, tracks: Iterable[Track]) -> list[Analysis]:
        """All that the model finds in each track. One that fails has ``error`` set."""
        return self._analyses(tracks)

    def save(self, path: PathLike) -> None:
        """Write the model as one safetensors file, which :func:`sparsetone.load` reads."""
        check_is_fitted(self)
        save_model(self.model_, path)

    def _examples(self, tracks: list[Track], groups: Iterable[Any] | None) -> list[Example]:
        artists = [None] * len(tracks) if groups is None else one_each("groups", groups, tracks)
        return [
            Example(name_of(track, index), None if artist is None else str(artist))
            for index, (track, artist) in enumerate(zip(tracks, artists, strict=True))
        ]

    def _fit(self, tracks: list[Track], examples: list[Example]) -> Self:
        reuse = None if self.reuse is None else as_model(self.reuse, self.task)
        [method] = configure_methods(self.task, [self.method], self.settings or {}, reuse)
        front_end = reuse.front_end if reuse else method.front_end()
        train_set = TrainSet.read(
            examples, [front_end], Workers(self.n_jobs), tracks=tracks, whole=self.whole
        )
        self.failures_ = train_set.failures
        if train_set.failures:
            named = "; ".join(
                f"{name}: {why}" for name, why in list(train_set.failures.items())[:5]
            )
            warnings.warn(f"{len(train_set.failures)} tracks were left out ({named})", stacklevel=3)
        for note in train_set.label_notes:
            warnings.warn(note, stacklevel=3)
        seed = self.random_state
        self.model_ = method.fit(
            train_set, seed if isinstance(seed, int) else make_rng(seed), reuse
        )
        return self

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
