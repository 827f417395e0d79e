"""What the three task estimators share: scikit-learn's conventions around a trained model."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError, TrackError
from sparsetone.models.base import Analysis, Model
from sparsetone.models.files import PathLike, reused_model, reused_name, save_model
from sparsetone.models.registry import find_method
from sparsetone.pipeline.analysis import analyse_all, as_tracks, name_of
from sparsetone.pipeline.training import Material, Recipe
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
        method = find_method(self.task, self.method).configure(self.settings or {})
        recipe = Recipe.of(
            method, self._reused(), reused_name(self.reuse, self.task), self.settings or ()
        )
        material = Material.prepare(
            examples, [recipe], Workers(self.n_jobs), tracks=tracks, whole=self.whole
        )
        self.failures_ = material.failures
        if material.failures:
            named = "; ".join(f"{name}: {why}" for name, why in list(material.failures.items())[:5])
            warnings.warn(f"{len(material.failures)} tracks were left out ({named})", stacklevel=3)
        for note in material.label_notes:
            warnings.warn(note, stacklevel=3)
        seed = self.random_state
        self.model_ = material.train(
            recipe, seed if isinstance(seed, int) else check_random_state(seed).randint(2**31)
        )
        return self

    def _reused(self) -> Model | None:
        if isinstance(self.reuse, TaskEstimator):
            check_is_fitted(self.reuse)
            return self.reuse.model_
        return reused_model(self.reuse, self.task)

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
