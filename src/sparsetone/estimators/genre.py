"""Genre as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from sparsetone.arrays import Array
from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError, check_number
from sparsetone.estimators.base import TrackEstimator, one_each
from sparsetone.models.genre import GenreModel
from sparsetone.papers.obrien_2015_genre import VotingModel
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.tracks import as_tracks
from sparsetone.sparse.profiles import Profiles
from sparsetone.tasks import Task


class GenreClassifier(ClassifierMixin, TrackEstimator):  # type: ignore[misc]
    """Names a track's genre, or any other class. Samples are paths, or ``(samples, rate)``.

    Parameters
    ----------
    method : "multiscale", "sc", "dsc", "two-layer" or "mfcc", default="multiscale"
        The second to fourth are O'Brien's, and the last is the usual baseline.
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
        y : iterable of str or numbers, iterable of dict, or data frame
            A label for each track, or a weight for each of its genres. Only ``multiscale`` learns
            from the weights; the others take the strongest.
        groups : iterable, default=None
            Each track's artist. Without them, probabilities are too sure about new artists.
        """
        tracks = as_tracks(X)
        examples, table = self._examples(tracks, groups), getattr(y, "shape", ())[1:] > (1,)
        given = one_each(
            "y", y.to_dict("records") if table and hasattr(y, "to_dict") else y, tracks
        )
        labels = list(map(_read_label, examples, given))
        if any(label is None or label != label or not str(label).strip() for label in labels):
            raise InputError("y has an empty label")
        for example, label in zip(examples, labels, strict=True):
            example.genre = str(label)
        self._fit(tracks, examples)
        if not any(isinstance(label, str) for label in labels):
            numbers = {str(label): label for label in labels}
            values = [numbers[name] for name in self.model_.classes]
            self.model_ = replace(self.model_, info={**self.model_.info, "class_values": values})
        return self

    @property
    def classes_(self) -> Array:
        """The labels in sorted order, which is that of the columns of ``predict_proba``."""
        return np.sort(self._labels)

    def predict_proba(self, X: Iterable[Track]) -> Array:
        """The probabilities for each track in ``X``, shape (n_tracks, n_classes)."""
        answers = self._answers(X)
        names = [self.model_.classes[place] for place in np.argsort(self._labels)]
        rows = [[(answer.genre_probabilities or {})[name] for name in names] for answer in answers]
        return np.array(rows).reshape(len(rows), len(names))

    def predict(self, X: Iterable[Track]) -> Array:
        """The likeliest label of each track."""
        best = self.predict_proba(X).argmax(axis=1)
        labels: Array = self.classes_[best]
        return labels

    def activation_profiles(self, X: Iterable[Track], y: Iterable[Any]) -> Profiles:
        """How much each class of some tracks uses each atom (thesis Figures 7 and 8)."""
        if not isinstance(self.model_, VotingModel):
            raise InputError("activation profiles need the method sc, dsc or two-layer")
        tracks = as_tracks(X)
        model, examples = self.model_, self._examples(tracks)
        for example, label in zip(examples, one_each("y", y, tracks), strict=True):
            example.genre = str(label)
        readable = self._read(tracks, examples, model.front_end)

        def mean_activation(_: int, segments: list[SegmentFeatures]) -> Array:
            return np.asarray(
                np.abs(np.concatenate(list(map(model.activations, segments)))).mean(axis=0)
            )

        rows = np.array(list(readable.map(model.front_end, mean_activation, "Coding")))
        return Profiles.of(rows, np.array([e.genre for e in readable.examples]), model.atom_classes)

    @property
    def _labels(self) -> Array:
        return np.array(self.model_.info.get("class_values", self.model_.classes))


def _read_label(example: Example, label: Any) -> Any:
    """One label, or the strongest of some weighted genres."""
    if not isinstance(label, Mapping):
        if np.size(label) != 1:
            raise InputError("y needs names for its columns: give mappings, or a data frame")
        return np.asarray(label).item()
    weights = {str(name).removeprefix("genre:"): weight for name, weight in label.items()}
    example.weigh_genres({name: check_number("a weight", w) for name, w in weights.items()})
    return example.genre
