"""The track embedding as a scikit-learn transformer."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sparsetone.arrays import Array
from sparsetone.audio.recording import Track
from sparsetone.errors import TrackError
from sparsetone.estimators.base import (
    TrackEstimator,
    checked_tracks,
    nonempty_tracks,
)
from sparsetone.learn.seeds import Seed
from sparsetone.models.files import PathLike, reused_model
from sparsetone.models.multiscale import EmbeddingModel
from sparsetone.models.registry import configure_methods
from sparsetone.pipeline.analysis import run_models
from sparsetone.pipeline.cached import CachedTrack, cache_tracks
from sparsetone.pipeline.tracks import name_of
from sparsetone.sparse.dictionary import Atoms
from sparsetone.threads import thread_map


class TrackEmbedder(TransformerMixin, TrackEstimator):  # type: ignore[misc]
    """Turns each track into one vector of pooled sparse codes, without labels.

    This is the embedding that the default genre, emotion and similarity models read. Features go
    through the cache, so a cross-validation decodes each file once. Its settings are ``alpha`` and
    ``max_iter``.

    Parameters
    ----------
    {parameters}

    Attributes
    ----------
    atoms_ : dict of str to Atoms
        The atoms of each view, as images with labelled axes.
    {attributes}

    Examples
    --------
    >>> embedder = st.TrackEmbedder(reuse="starter")
    >>> embedder.fit_transform(["song.mp3"]).shape
    (1, 13568)
    >>> embedder.get_feature_names_out()[0]
    'harmony_band0_pos_atom0'
    """

    task = EmbeddingModel.task
    model_: EmbeddingModel

    def __init__(
        self,
        *,
        settings: Mapping[str, Any] | None = None,
        reuse: PathLike | TrackEstimator | None = None,
        whole: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            settings=settings, reuse=reuse, whole=whole, random_state=random_state, n_jobs=n_jobs
        )

    def fit(self, X: Iterable[Track], y: object = None) -> Self:
        """Learn the dictionaries. With ``reuse`` there is nothing to learn, and no track is read.

        Parameters
        ----------
        X : iterable of paths or (samples, rate)
        y : ignored
        """
        if self.reuse is None:
            tracks = nonempty_tracks(X)
            return self._fit(tracks, self._examples(tracks))
        reuse = reused_model(self.reuse)
        [method] = configure_methods(self.task, [self.method], self.settings, reuse)
        assert isinstance(reuse, EmbeddingModel)
        info = method.describe(reuse.info["data"], reuse)
        self.model_ = EmbeddingModel(embedder=reuse.embedder, info=info)
        self.failures_ = {}
        return self

    def transform(self, X: Iterable[Track]) -> Array:
        """Return each track's embedding. A track that cannot be read raises ``TrackError``.

        Parameters
        ----------
        X : iterable of paths or (samples, rate)

        Returns
        -------
        embeddings : float32 ndarray of shape (n_tracks, n_values)
        """
        check_is_fitted(self)
        model = self.model_
        tracks = checked_tracks(X)
        results = cache_tracks(tracks, [model.front_end], self._workers(), whole=self.whole)
        readable = []
        for index, result in enumerate(results):
            if isinstance(result, str):
                raise TrackError(f"{name_of(tracks[index], index)}: {result}")
            readable.append(result)

        def embed(track: CachedTrack) -> Array | None:
            return run_models([model], [lambda _: track.features(model.front_end)]).embedding

        rows = np.array(thread_map(embed, readable, self.n_jobs), np.float32)
        return rows.reshape(len(tracks), model.embedder.n_values)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return a name for each column, made of its view, band position, sign and atom.

        Parameters
        ----------
        input_features : ignored
        """
        check_is_fitted(self)
        return np.array(self.model_.embedder.feature_names(), object)

    @property
    def atoms_(self) -> dict[str, Atoms]:
        """The atoms of each view, as images with labelled axes."""
        return {atoms.name: atoms for atoms in self.model_.atoms()}
