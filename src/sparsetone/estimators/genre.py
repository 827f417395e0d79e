"""Genre as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import Array
from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError, as_input_error, check_number, short_repr
from sparsetone.estimators.base import (
    TrackEstimator,
    is_list_of_names,
    nonempty_tracks,
    one_each,
)
from sparsetone.learn.scoring import ClassifierMixin
from sparsetone.models.genre import GenreModel
from sparsetone.papers.obrien_2015_genre import VotingModel
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.sparse.profiles import Profiles
from sparsetone.tasks import Task


class GenreClassifier(ClassifierMixin, TrackEstimator):
    """Predicts a track's genre, or any other class. Samples are paths, or ``(samples, rate)``.

    Parameters
    ----------
    method : "multiscale", "sc", "dsc", "two-layer" or "mfcc", default="multiscale"
        ``sc``, ``dsc`` and ``two-layer`` are O'Brien's methods. ``mfcc`` is the usual baseline.
    {parameters}

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, exactly as they were given.
    {attributes}

    Examples
    --------
    >>> paths = sorted(Path("my-genres").glob("*/*"))
    >>> model = st.GenreClassifier(reuse="starter").fit(paths, [p.parent.name for p in paths])
    >>> model.predict(["song.mp3"]).tolist()
    ['folk']
    """

    task = Task.genre
    model_: GenreModel

    def fit(
        self, X: Iterable[Track], y: Iterable[Any], groups: Iterable[Any] | None = None
    ) -> Self:
        """Learn from a label for each track.

        Parameters
        ----------
        X : iterable of paths or (samples, rate)
        y : iterable of str or numbers, iterable of lists or dicts, or data frame
            For each track: a label, a list of genres that count equally, or a weight for each of
            its genres. Only ``multiscale`` learns from several; the others take the strongest.
        groups : iterable, default=None
            Each track's artist. Without groups, the model is overconfident on new artists.
        """
        tracks = nonempty_tracks(X)
        examples = self._examples(tracks, groups)
        has_several_columns = getattr(y, "shape", ())[1:] > (1,)
        if has_several_columns and hasattr(y, "to_dict"):
            y = y.to_dict("records")
        labels = list(map(_read_label, examples, one_each("y", y, tracks)))
        if any(map(_is_empty, labels)):
            raise InputError("y has an empty label")
        for example, label in zip(examples, labels, strict=True):
            example.genre = str(label)
        self._fit(tracks, examples)
        if not any(isinstance(label, str) for label in labels):
            # A model's classes are text. Store the numbers too, so that predict returns numbers.
            numbers = {str(label): label for label in labels}
            values = [numbers[name] for name in self.model_.classes]
            self.model_ = replace(self.model_, info={**self.model_.info, "class_values": values})
        return self

    @property
    def classes_(self) -> Array:
        """The sorted labels. The columns of ``predict_proba`` are in this order."""
        return np.sort(self._labels)

    def predict_proba(self, X: Iterable[Track]) -> Array:
        """Return the probabilities for each track in ``X``, with shape (n_tracks, n_classes)."""
        analyses = self._analyse_or_raise(X)
        names = [self.model_.classes[index] for index in np.argsort(self._labels)]
        rows = []
        for analysis in analyses:
            assert analysis.genre_probabilities is not None
            rows.append([analysis.genre_probabilities[name] for name in names])
        return np.array(rows).reshape(len(rows), len(names))

    def predict(self, X: Iterable[Track]) -> Array:
        """Return the most probable label of each track."""
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def activation_profiles(self, X: Iterable[Track], y: Iterable[Any]) -> Profiles:
        """Return how much the tracks of each class use each atom (thesis Figures 7 and 8)."""
        check_is_fitted(self)
        if not isinstance(self.model_, VotingModel):
            raise InputError("activation profiles need the method sc, dsc or two-layer")
        tracks = nonempty_tracks(X)
        model = self.model_
        examples = self._examples(tracks)
        for example, label in zip(examples, one_each("y", y, tracks), strict=True):
            example.genre = str(label)
        readable = self._read(tracks, examples, model.front_end)

        def mean_activation(_: int, segments: list[SegmentFeatures]) -> Array:
            activations = np.concatenate([model.activations(segment) for segment in segments])
            return np.asarray(np.abs(activations).mean(axis=0))

        rows = np.array(list(readable.map(model.front_end, mean_activation, "Coding")))
        genres = np.array([example.genre for example in readable.examples])
        return Profiles.of(rows, genres, model.atom_classes)

    @property
    def _labels(self) -> Array:
        """The labels as the user passed them, in the order of the model's classes."""
        return np.array(self.model_.info.get("class_values", self.model_.classes))


def _is_empty(label: Any) -> bool:
    is_nan = label != label
    return label is None or is_nan or not str(label).strip()


def _read_label(example: Example, label: Any) -> Any:
    """Return a track's label. For several genres, store their weights and return the strongest."""
    if is_list_of_names(label) and len(label) == 1:
        return str(*label)
    if is_list_of_names(label):
        label = dict.fromkeys(label, 1.0)
    if not isinstance(label, Mapping):
        with as_input_error("y"):
            values = np.asarray(label)
        if values.size != 1:
            raise InputError("y needs names for its columns: give mappings, or a data frame")
        if not isinstance(values.item(), str | Real | None):
            raise InputError(f"a label in y must be text or a number, not {short_repr(label)}")
        return values.item()
    weights = {str(name).removeprefix("genre:"): weight for name, weight in label.items()}
    example.weigh_genres(
        {name: check_number("a weight", weight) for name, weight in weights.items()}
    )
    return example.genre
