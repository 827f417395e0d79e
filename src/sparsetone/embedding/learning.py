"""Learning the coder from a sample of patches. It uses no labels."""

import numpy as np

from sparsetone.arrays import Array, row_norms
from sparsetone.embedding.embedder import MultiscaleCoder, ViewCoder, Whitener, audible_patches
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.embedding.views import VIEWS
from sparsetone.models.base import Clip
from sparsetone.models.method import Training
from sparsetone.sparse.dictionary import Dictionary
from sparsetone.threads import thread_map

_PATCHES = 24_000
_TRACKS = 400
_COMPONENTS = 64
_WHITENING = 0.22  # The power of the variances to divide by; 0.5 would whiten fully.
_TOL = 0.2  # Pooling averages away what exact codes would add.


def sample_patches(data: Training, front_end: Spectrograms) -> tuple[list[Array], Array]:
    """For each view, patches drawn evenly from a sample of tracks, and the track of each."""
    chosen = data.corpus.choose(_TRACKS, data.rng)
    share, seed = _PATCHES // len(chosen), int(data.rng.integers(2**31))

    def draw(index: int, clips: list[Clip]) -> list[Array]:
        rng, drawn = np.random.default_rng([seed, index]), []
        clips = [clips[i] for i in rng.permutation(len(clips))[:6]]
        for view in VIEWS:
            patches = np.concatenate([audible_patches(view, clip, front_end)[0] for clip in clips])
            drawn.append(
                patches[
                    rng.integers(len(patches), size=share),
                    rng.integers(patches.shape[1], size=share),
                ]
            )
        return drawn

    parts = list(data.corpus.stream(front_end, draw, "Sampling", chosen))
    return [np.concatenate(view) for view in zip(*parts, strict=True)], np.repeat(chosen, share)


def fit_whitener(patches: Array) -> Whitener:
    """Keep the leading components, scaled so that the mean patch has unit energy."""
    mean = patches.mean(axis=0)
    centred = patches - mean
    variances, axes = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(patches))
    variances, axes = variances[-_COMPONENTS:], axes[:, -_COMPONENTS:]
    axes = axes / (np.maximum(variances, 0) + 1e-4 * variances.mean() + 1e-12) ** _WHITENING
    axes /= max(float(np.sqrt(np.mean(row_norms(centred @ axes.astype(np.float32)) ** 2))), 0.01)
    return Whitener(mean, axes.astype(np.float16))


def learn_coder(
    data: Training, front_end: Spectrograms, alpha: float, max_iter: int
) -> MultiscaleCoder:
    """Learn a whitener and a dictionary for each view. Both are stored in half precision."""
    from sparsetone.sparse.coder import Lasso
    from sparsetone.sparse.learner import Schedule, learn_dictionary

    samples, generators = sample_patches(data, front_end)[0], data.rng.spawn(len(VIEWS))

    def learn(index: int) -> ViewCoder:
        view, whitener = VIEWS[index], fit_whitener(samples[index])
        rows = whitener(samples[index])
        learner = learn_dictionary(
            rows, view.n_atoms, Lasso(alpha), Schedule(max_iter), generators[index], 1
        )
        dictionary = Dictionary(
            learner.atoms.astype(np.float16), alpha, np.array(learner.history), _TOL
        )
        n_positions = (front_end[view.source].bank.shape[1] - view.bands) // view.band_step + 1
        return ViewCoder(view, n_positions, whitener, dictionary)

    return MultiscaleCoder(tuple(thread_map(learn, range(len(VIEWS)), data.n_jobs)))
