"""Similarity as a scikit-learn estimator."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import Array
from sparsetone.audio.recording import Track
from sparsetone.errors import InputError, as_input_error
from sparsetone.estimators.base import (
    TrackEstimator,
    is_list_of_names,
    nonempty_tracks,
    one_each,
)
from sparsetone.models.distances import (
    check_matrix_size,
    check_neighbour_count,
    cross_matrix,
    full_matrix,
    nearest,
)
from sparsetone.models.similarity import DistanceModel, MultiscaleSimilarity
from sparsetone.tasks import Task
from sparsetone.text import normalize_name


class SimilarityModel(TrackEstimator):
    """Gives distances between tracks, and their tags. Samples are paths, or ``(samples, rate)``.

    Parameters
    ----------
    method : "multiscale", "coupled" or "linear", default="multiscale"
        ``coupled`` is Lin, Cheng and Wu's, and ``linear`` its baseline. They predict no tags.
    {parameters}

    Attributes
    ----------
    facets_ : tuple of str
        What distances can be asked for by: ``all``, and each facet of the training tags.
    tag_names_ : ndarray of str
        Each ``facet:tag``, in the order of the columns of ``predict_tags``.
    {attributes}

    Examples
    --------
    >>> model, music = st.load("starter:similarity"), sorted(Path("Music").iterdir())
    >>> model.distances(["song.mp3"], to=music).shape
    (1, 8)
    >>> model.predict_tags(music).shape == (8, len(model.tag_names_))
    True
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

        Parameters
        ----------
        X : iterable of paths or (samples, rate)
        y : iterable, default=None
            For each track: a genre, a list of tag names, a mapping from ``"facet:tag"`` to a weight
            in [0, 1], or a row of such weights.
        groups : iterable, default=None
            Each track's artist, which inner folds keep whole.
        tag_names : sequence of str, default=None
            The columns of those rows, unless ``y`` is a data frame.
        """
        tracks = nonempty_tracks(X)
        examples = self._examples(tracks, groups)
        names = getattr(y, "columns", None) if tag_names is None else tag_names
        for example, label in zip(
            examples, [] if y is None else one_each("y", y, tracks), strict=False
        ):
            if isinstance(label, Iterable) and not isinstance(label, str):
                with as_input_error(f"y for {example.path}"):
                    example.tags = _tags(label, names)
            elif label is not None:
                example.genre = str(label)
        return self._fit(tracks, examples)

    @property
    def facets_(self) -> tuple[str, ...]:
        """What distances can be asked for by: ``all``, and each facet of the training tags."""
        return self.model_.facets

    @property
    def tag_names_(self) -> Array:
        """Each ``facet:tag``, in the order of the columns of ``predict_tags``."""
        return np.array(self.model_.tag_names, str)

    def predict_tags(self, X: Iterable[Track]) -> Array:
        """For each track in ``X``, a weight from 0 to 1 for each of ``tag_names_``."""
        check_is_fitted(self)
        if not isinstance(self.model_, MultiscaleSimilarity) or not self.model_.tag_names:
            raise InputError("only a multiscale model that was trained on tags predicts them")
        rows = [list((answer.tags or {}).values()) for answer in self._answers(X)]
        return np.reshape(rows, (len(rows), len(self.tag_names_)))

    def transform(self, X: Iterable[Track]) -> Array:
        """For each track in ``X``, the vector that its distances are computed from."""
        return np.array([answer.similarity_vector for answer in self._answers(X)])

    def distances(
        self, X: Iterable[Track], facet: str | None = None, *, to: Iterable[Track] | None = None
    ) -> Array:
        """The distances among some tracks, or from them to others.

        Parameters
        ----------
        X : iterable of paths or (samples, rate)
        facet : str, default=None
            One of ``facets_``; None means ``all``.
        to : iterable of paths or (samples, rate), default=None
            The tracks of the columns. None means ``X`` again, with a zero diagonal.

        Returns
        -------
        distances : float32 ndarray of shape (len(X), len(to))
        """
        tracks, name = self._checked(X, facet)
        if to is None:
            check_matrix_size(len(tracks))
            return full_matrix(self.model_, self.transform(tracks), name, self.n_jobs)
        others = self._checked(to, facet)[0]
        check_matrix_size(math.isqrt(len(tracks) * len(others)))
        queries, collection = np.split(self.transform([*tracks, *others]), [len(tracks)])
        return cross_matrix(self.model_, queries, collection, name, self.n_jobs)

    def neighbours(
        self, X: Iterable[Track], k: int = 10, facet: str | None = None
    ) -> tuple[Array, Array]:
        """The indices and distances of each track's ``k`` nearest others, with no full matrix."""
        tracks, name = self._checked(X, facet)
        check_neighbour_count(len(tracks), k)
        return nearest(self.model_, self.transform(tracks), k, name, self.n_jobs)

    def _checked(self, X: Iterable[Track], facet: str | None) -> tuple[list[Track], str]:
        check_is_fitted(self)
        tracks = nonempty_tracks(X)
        if not isinstance(facet, str | None):
            raise InputError("facet must be a name; give a second set of tracks as to=")
        return tracks, self.model_.check_facet(facet)


def _tags(label: Any, names: Sequence[str] | None) -> dict[str, float]:
    if is_list_of_names(label):
        label = dict.fromkeys(label, 1.0)
    elif not isinstance(label, Mapping):
        names = [str(column) for column in range(len(label))] if names is None else names
        if len(names) != len(label):
            raise InputError(f"y has {len(label)} columns for {len(names)} tag names")
        label = dict(zip(names, label, strict=True))
    tags = {}
    for key, weight in label.items():
        name = str(key)
        if not name.strip():
            raise InputError("y has a tag with an empty name")
        if not isinstance(weight, Real | np.bool_) or not 0 <= float(weight) <= 1:
            raise InputError("tag weights must be from 0 to 1")
        tags[normalize_name(name if ":" in name else f"tag:{name}")] = float(weight)
    return tags
