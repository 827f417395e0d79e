"""Emotion as a scikit-learn regressor."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from sparsetone.arrays import Array
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.audio.recording import Track
from sparsetone.errors import InputError, as_input_error
from sparsetone.estimators.base import (
    TrackEstimator,
    nonempty_tracks,
    one_each,
)
from sparsetone.learn.scoring import RegressorMixin
from sparsetone.tasks import Task


class EmotionRegressor(MultiOutputMixin, RegressorMixin, TrackEstimator):  # type: ignore[misc]
    """Follows a track's valence and arousal. Samples are paths, or ``(samples, rate)``.

    Parameters
    ----------
    method : "multiscale", "sc", "ssc", "mfcc", "chroma" or "mean", default="multiscale"
        ``sc`` and ``ssc`` are O'Brien's, and the last three his baselines.
    {parameters}

    Attributes
    ----------
    {attributes}

    Examples
    --------
    >>> [timeline] = st.load("starter:emotion").predict_timeline(["song.mp3"])
    >>> timeline[:3, 0].tolist()
    [0.5, 1.0, 1.5]
    """

    task = Task.emotion

    def fit(
        self, X: Iterable[Track], y: Iterable[Any], groups: Iterable[Any] | None = None
    ) -> Self:
        """Learn from labels between -1 and 1.

        Parameters
        ----------
        X : iterable of paths or (samples, rate)
        y : iterable of array-like
            For each track: ``(valence, arousal)``; or rows of ``(time, valence, arousal)`` for the
            blocks that end at those times; or rows of ``(valence, arousal)`` for each 500 ms.
        groups : iterable, default=None
            Each track's artist, which inner folds keep whole.
        """
        tracks = nonempty_tracks(X)
        examples = self._examples(tracks, groups)
        for example, label in zip(examples, one_each("y", y, tracks), strict=True):
            with as_input_error(f"y for {example.path}"):
                values = np.asarray(label, float)
            if values.shape != (2,) and (values.shape[1:] not in [(2,), (3,)] or not len(values)):
                raise InputError(
                    f"y for {example.path} has shape {values.shape}, not (2,), (n, 2) or (n, 3)"
                )
            if not (np.isfinite(values).all() and (np.abs(values[..., -2:]) <= 1).all()):
                raise InputError(f"y for {example.path} must have valence and arousal from -1 to 1")
            if values.ndim == 1:
                example.emotion = values[0], values[1]
            else:
                times = (
                    values[:, 0]
                    if values.shape[1] == 3
                    else BLOCK_SECONDS * np.arange(1, len(values) + 1)
                )
                example.timeline = {
                    time: (row[-2], row[-1]) for time, row in zip(times, values, strict=True)
                }
        return self._fit(tracks, examples)

    def predict(self, X: Iterable[Track]) -> Array:
        """Each track's valence and arousal, shape (n_tracks, 2)."""
        return np.array([(answer.valence, answer.arousal) for answer in self._answers(X)]).reshape(
            -1, 2
        )

    def predict_timeline(self, X: Iterable[Track]) -> list[Array]:
        """For each track, rows of ``(time, valence, arousal)`` for every 500 ms of all of it."""
        return [np.asarray(answer.timeline) for answer in self._answers(X, timeline=True)]
