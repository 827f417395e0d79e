"""Emotion as a scikit-learn regressor."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin

from sparsetone.arrays import Array
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.audio.recording import Track
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError, as_input_error
from sparsetone.estimators.base import (
    TrackEstimator,
    nonempty_tracks,
    one_each,
)
from sparsetone.learn.scoring import RegressorMixin
from sparsetone.tasks import Task


class EmotionRegressor(MultiOutputMixin, RegressorMixin, TrackEstimator):  # type: ignore[misc]
    """Predicts a track's valence and arousal. Samples are paths, or ``(samples, rate)``.

    Parameters
    ----------
    method : "multiscale", "sc", "ssc", "mfcc", "chroma" or "mean", default="multiscale"
        ``sc`` and ``ssc`` are O'Brien's methods. ``mfcc``, ``chroma`` and ``mean`` are baselines.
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
            Each track's artist. The inner cross-validation keeps an artist's tracks in one fold.
        """
        tracks = nonempty_tracks(X)
        examples = self._examples(tracks, groups)
        for example, label in zip(examples, one_each("y", y, tracks), strict=True):
            _set_label(example, label)
        return self._fit(tracks, examples)

    def predict(self, X: Iterable[Track]) -> Array:
        """Return each track's valence and arousal, with shape (n_tracks, 2)."""
        rows = [(analysis.valence, analysis.arousal) for analysis in self._analyse_or_raise(X)]
        return np.array(rows).reshape(-1, 2)

    def predict_timeline(self, X: Iterable[Track]) -> list[Array]:
        """Return, for each track, a row of ``(time, valence, arousal)`` for every 500 ms."""
        analyses = self._analyse_or_raise(X, timeline=True)
        return [np.asarray(analysis.timeline) for analysis in analyses]


def _set_label(example: Example, label: Any) -> None:
    """Check one track's label, and store it as the example's emotion or timeline."""
    name = f"y for {example.path}"
    with as_input_error(name):
        values = np.asarray(label, float)
    is_single_label = values.shape == (2,)
    is_timeline = values.ndim == 2 and len(values) > 0 and values.shape[1] in (2, 3)
    if not is_single_label and not is_timeline:
        raise InputError(f"{name} has shape {values.shape}, not (2,), (n, 2) or (n, 3)")
    ratings = values[..., -2:]
    if not np.isfinite(values).all() or (np.abs(ratings) > 1).any():
        raise InputError(f"{name} must have valence and arousal from -1 to 1")
    if is_single_label:
        example.emotion = ratings[0], ratings[1]
        return
    has_times = values.shape[1] == 3
    times = values[:, 0] if has_times else BLOCK_SECONDS * np.arange(1, len(values) + 1)
    example.timeline = {
        time: (valence, arousal) for time, (valence, arousal) in zip(times, ratings, strict=True)
    }
