"""Activation profiles of a thesis model on any labelled tracks."""

from collections.abc import Sequence

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import Track
from sparsetone.models.base import Clip
from sparsetone.papers.obrien_2015_genre import VotingModel
from sparsetone.pipeline.train_set import gather
from sparsetone.sparse.profiles import Profiles
from sparsetone.workers import Workers


def track_profiles(
    model: VotingModel,
    tracks: Sequence[Track],
    labels: Sequence[str],
    workers: Workers,
    *,
    whole: bool,
) -> Profiles:
    """The profiles of the model's last dictionary, over those tracks that can be read."""
    corpus, failures = gather(tracks, [model.front_end], workers, whole=whole)

    def mean_activation(_: int, clips: list[Clip]) -> Array:
        rows = np.concatenate([model.activations(clip) for clip in clips])
        return np.abs(rows).mean(axis=0)  # type: ignore[no-any-return]

    rows = np.array(list(corpus.stream(model.front_end, mean_activation, "Coding")))
    return Profiles.of(rows, np.delete(np.array(labels), list(failures)), model.atom_classes)
