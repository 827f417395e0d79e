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
    """Predicts tags, and distances between tracks. Samples are paths, or ``(samples, rate)``.

    Parameters
    ----------
    method : "multiscale", "coupled" or "linear", default="multiscale"
        ``coupled`` is Lin, Cheng and Wu's method, and ``linear`` a baseline. Neither predicts tags.
    {parameters}

    Attributes
    ----------
    facets_ : tuple of str
        The values that ``facet`` can take: ``all``, and each facet of the training tags.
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
            Each track's artist. The inner cross-validation keeps an artist's tracks in one fold.
        tag_names : sequence of str, default=None
            The name of each column, if ``y`` holds rows of weights and is not a data frame.
        """
        tracks = nonempty_tracks(X)
        examples = self._examples(tracks, groups)
        names = getattr(y, "columns", None) if tag_names is None else tag_names
        labels = [None] * len(tracks) if y is None else one_each("y", y, tracks)
        for example, label in zip(examples, labels, strict=True):
            if isinstance(label, Iterable) and not isinstance(label, str):
                with as_input_error(f"y for {example.path}"):
                    example.tags = _read_tags(label, names)
            elif label is not None:
                example.genre = str(label)
        return self._fit(tracks, examples)

    @property
    def facets_(self) -> tuple[str, ...]:
        """The values that ``facet`` can take: ``all``, and each facet of the training tags."""
        return self.model_.facets

    @property
    def tag_names_(self) -> Array:
        """Each ``facet:tag``, in the order of the columns of ``predict_tags``."""
        return np.array(self.model_.tag_names, str)

    def predict_tags(self, X: Iterable[Track]) -> Array:
        """Return, for each track in ``X``, a weight from 0 to 1 for each of ``tag_names_``."""
        check_is_fitted(self)
        if not isinstance(self.model_, MultiscaleSimilarity) or not self.model_.tag_names:
            raise InputError("only a multiscale model that was trained on tags predicts them")
        rows = [list((analysis.tags or {}).values()) for analysis in self._analyse_or_raise(X)]
        return np.reshape(rows, (len(rows), len(self.tag_names_)))

    def transform(self, X: Iterable[Track]) -> Array:
        """Return, for each track in ``X``, the vector that its distances are computed from."""
        return np.array([analysis.similarity_vector for analysis in self._analyse_or_raise(X)])

    def distances(
        self, X: Iterable[Track], facet: str | None = None, *, to: Iterable[Track] | None = None
    ) -> Array:
        """Return the distances among the tracks of ``X``, or from them to the tracks of ``to``.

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
        tracks, facet = self._check_arguments(X, facet)
        if to is None:
            check_matrix_size(len(tracks))
            return full_matrix(self.model_, self.transform(tracks), facet, self.n_jobs)
        others = nonempty_tracks(to)
        # The limit is that of a square matrix with the same number of entries.
        check_matrix_size(math.isqrt(len(tracks) * len(others)))
        queries, collection = np.split(self.transform([*tracks, *others]), [len(tracks)])
        return cross_matrix(self.model_, queries, collection, facet, self.n_jobs)

    def neighbours(
        self, X: Iterable[Track], k: int = 10, facet: str | None = None
    ) -> tuple[Array, Array]:
        """Return the indices and distances of each track's ``k`` nearest neighbours in ``X``.

        It does not build the full matrix, so it suits large collections.
        """
        tracks, facet = self._check_arguments(X, facet)
        check_neighbour_count(len(tracks), k)
        return nearest(self.model_, self.transform(tracks), k, facet, self.n_jobs)

    def _check_arguments(self, X: Iterable[Track], facet: str | None) -> tuple[list[Track], str]:
        """Return the tracks as a list, and the facet's normalised name."""
        check_is_fitted(self)
        tracks = nonempty_tracks(X)
        if not isinstance(facet, str | None):
            raise InputError("facet must be a name; give a second set of tracks as to=")
        return tracks, self.model_.check_facet(facet)


def _read_tags(label: Any, names: Sequence[str] | None) -> dict[str, float]:
    """Convert a list of tag names, a mapping, or a row of weights to weights by ``facet:tag``."""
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
