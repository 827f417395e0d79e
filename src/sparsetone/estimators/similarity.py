"""Similarity as a scikit-learn estimator."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import Array
from sparsetone.audio.recording import Track
from sparsetone.errors import InputError
from sparsetone.estimators.base import TaskEstimator, one_each
from sparsetone.models.distances import check_matrix_size, full_matrix, nearest
from sparsetone.models.similarity import DistanceModel
from sparsetone.pipeline.tracks import as_tracks
from sparsetone.tasks import Task
from sparsetone.text import normalize_name


class SimilarityModel(TaskEstimator):
    """Gives distances between tracks, by ``multiscale``, ``coupled`` or ``linear``.

    See :class:`~sparsetone.estimators.base.TaskEstimator` for the parameters.
    """

    task = Task.similarity
    model_: DistanceModel

    def fit(
        self,
        X: Iterable[Track],
        y: Any = None,
        groups: Iterable[Any] | None = None,
        tag_names: Sequence[str] | None = None,
    ) -> Self:
        """Learn from tracks, and from their tags if there are any.

        ``y`` has for each track a genre, a mapping from ``"facet:tag"`` to a weight in [0, 1], or
        a row of weights whose columns are ``tag_names`` or a data frame's own.
        """
        tracks = as_tracks(X)
        examples = self._examples(tracks, groups)
        names = getattr(y, "columns", None) if tag_names is None else tag_names
        for example, label in zip(
            examples, [] if y is None else one_each("y", y, tracks), strict=False
        ):
            if isinstance(label, Mapping) or np.ndim(label):
                example.tags = _tags(label, names)
            elif label is not None:
                example.genre = str(label)
        return self._fit(tracks, examples)

    @property
    def facets_(self) -> tuple[str, ...]:
        """What distances can be asked for by: ``all``, and each facet of the training tags."""
        return self.model_.facets

    def transform(self, X: Iterable[Track]) -> Array:
        """Each track's description: all that a distance is computed from."""
        return np.array([answer.similarity_vector for answer in self._answers(X)])

    def distances(self, X: Iterable[Track], facet: str | None = None) -> Array:
        """The symmetric matrix of distances, shape (n_tracks, n_tracks), with a zero diagonal."""
        tracks, name = self._checked(X, facet)
        check_matrix_size(len(tracks))
        return full_matrix(self.model_, self.transform(tracks), name, self.n_jobs)

    def neighbours(
        self, X: Iterable[Track], k: int = 10, facet: str | None = None
    ) -> tuple[Array, Array]:
        """The indices and distances of each track's ``k`` nearest others, with no full matrix."""
        tracks, name = self._checked(X, facet)
        return nearest(self.model_, self.transform(tracks), k, name, self.n_jobs)

    def _checked(self, X: Iterable[Track], facet: str | None) -> tuple[list[Track], str]:
        check_is_fitted(self)
        tracks = as_tracks(X)
        if not tracks:
            raise InputError("no tracks were given")
        return tracks, self.model_.check_facet(facet)


def _tags(label: Any, names: Sequence[str] | None) -> dict[str, float]:
    if not isinstance(label, Mapping):
        names = [str(column) for column in range(len(label))] if names is None else names
        if len(names) != len(label):
            raise InputError(f"y has {len(label)} columns for {len(names)} tag names")
        label = dict(zip(names, label, strict=True))
    if not all(0 <= weight <= 1 for weight in label.values()):
        raise InputError("tag weights must be from 0 to 1")
    return {
        normalize_name(name if ":" in name else f"tag:{name}"): float(w)
        for name, w in label.items()
    }
