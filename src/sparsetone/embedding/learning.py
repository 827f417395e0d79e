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

_PATCHES = 24_000  # The number of patches that each view learns from
_MAX_TRACKS = 400
_MAX_SEGMENTS_PER_TRACK = 6
_N_COMPONENTS = 64
_WHITENING_POWER = 0.22  # Components are divided by their variance to this power; 0.5 is full.
_VARIANCE_FLOOR = 1e-4  # This share of the mean variance is added to each variance first.
_MIN_PATCH_NORM = 0.01  # Limits the gain when the patches hardly vary


def sample_patches(
    train_set: TrainSet, front_end: Spectrograms, rng: np.random.Generator
) -> tuple[list[Array], Array]:
    """Return random patches for each view, and the index of the track that each patch is from."""

    def draw(
        _: int, segments: list[SegmentFeatures], n_patches: float, rng: np.random.Generator
    ) -> list[Array]:
        indices = rng.permutation(len(segments))[:_MAX_SEGMENTS_PER_TRACK]
        samples = []
        for view in VIEWS:
            patches = np.concatenate(
                [view.audible_patches(segments[index], front_end)[0] for index in indices]
            )
            times = rng.integers(patches.shape[0], size=int(n_patches))
            positions = rng.integers(patches.shape[1], size=int(n_patches))
            samples.append(patches[times, positions])
        return samples

    tracks = train_set.choose(_MAX_TRACKS, rng)
    return train_set.sample(front_end, draw, _PATCHES, tracks, rng)


def fit_whitener(patches: Array) -> Whitener:
    """Fit PCA whitening, scaled so that the whitened patches have a mean energy of one."""
    mean = patches.mean(axis=0)
    centred = patches - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(patches))
    variances = variances[-_N_COMPONENTS:]
    floored = np.maximum(variances, 0) + _VARIANCE_FLOOR * variances.mean() + 1e-12
    axes = axes[:, -_N_COMPONENTS:] / floored**_WHITENING_POWER
    rms_norm = float(np.sqrt(np.mean(row_norms(centred @ axes.astype(np.float32)) ** 2)))
    axes /= max(rms_norm, _MIN_PATCH_NORM)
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

    samples, _ = sample_patches(train_set, front_end, rng)
    generators = rng.spawn(len(VIEWS))

    def learn(index: int) -> ViewCoder:
        view = VIEWS[index]
        whitener = fit_whitener(samples[index])
        rows = whitener(samples[index])
        learner = learn_dictionary(
            rows, view.n_atoms, Lasso(alpha), Schedule(max_iter), generators[index], 1
        )
        dictionary = Dictionary(learner.atoms.astype(np.float16), alpha, np.array(learner.history))
        # Cut a dummy spectrogram into patches, to count the view's band positions.
        silence = np.zeros((view.average, front_end[view.source].bank.shape[1]), np.float32)
        n_positions = view.patches(silence, 1).shape[1]
        return ViewCoder(view, n_positions, whitener, dictionary)

    return Embedder(front_end, tuple(thread_map(learn, range(len(VIEWS)), train_set.n_jobs)))
