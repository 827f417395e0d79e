"""Learning the embedder from a sample of patches. It uses no labels."""

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.embedding.embedder import Embedder, ViewCoder, Whitener
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.embedding.views import VIEWS
from sparsetone.pipeline.features import SegmentFeatures
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.sparse.dictionary import Dictionary
from sparsetone.threads import thread_map

_PATCHES = 24_000
_TRACKS = 400
_COMPONENTS = 64
_WHITENING = 0.22  # The power of the variances to divide by; 0.5 would whiten fully.


def sample_patches(
    train_set: TrainSet, front_end: Spectrograms, rng: np.random.Generator
) -> tuple[list[Array], Array]:
    """For each view, patches drawn evenly from a sample of tracks, and the track of each."""

    def draw(
        _: int, segments: list[SegmentFeatures], share: float, rng: np.random.Generator
    ) -> list[Array]:
        some, drawn = [segments[i] for i in rng.permutation(len(segments))[:6]], []
        for view in VIEWS:
            patches = np.concatenate([view.audible_patches(own, front_end)[0] for own in some])
            times, positions = (rng.integers(size, size=int(share)) for size in patches.shape[:2])
            drawn.append(patches[times, positions])
        return drawn

    return train_set.sample(front_end, draw, _PATCHES, train_set.choose(_TRACKS, rng), rng)


def fit_whitener(patches: Array) -> Whitener:
    """Keep the leading components, scaled so that the mean patch has unit energy."""
    mean = patches.mean(axis=0)
    centred = patches - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(patches))
    variances, axes = variances[-_COMPONENTS:], axes[:, -_COMPONENTS:]
    axes = axes / (np.maximum(variances, 0) + 1e-4 * variances.mean() + 1e-12) ** _WHITENING
    axes /= max(float(np.sqrt(np.mean(row_norms(centred @ axes.astype(np.float32)) ** 2))), 0.01)
    return Whitener(mean, axes.astype(np.float16))


def learn_embedder(
    train_set: TrainSet,
    front_end: Spectrograms,
    alpha: float,
    max_iter: int,
    rng: np.random.Generator,
) -> Embedder:
    """Learn a whitener and a dictionary for each view. Both are stored in half precision."""
    from sparsetone.sparse.learner import Schedule, learn_dictionary
    from sparsetone.sparse.problems import Lasso

    samples, generators = sample_patches(train_set, front_end, rng)[0], rng.spawn(len(VIEWS))

    def learn(index: int) -> ViewCoder:
        view, whitener = VIEWS[index], fit_whitener(samples[index])
        rows = whitener(samples[index])
        learner = learn_dictionary(
            rows, view.n_atoms, Lasso(alpha), Schedule(max_iter), generators[index], 1
        )
        dictionary = Dictionary(learner.atoms.astype(np.float16), alpha, np.array(learner.history))
        silence = np.zeros((view.average, front_end[view.source].bank.shape[1]), np.float32)
        n_positions = view.patches(silence, 1).shape[1]
        return ViewCoder(view, n_positions, whitener, dictionary)

    return Embedder(front_end, tuple(thread_map(learn, range(len(VIEWS)), train_set.n_jobs)))
