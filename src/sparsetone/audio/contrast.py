"""Local contrast normalisation of a spectrogram (thesis eq. 20)."""

import functools

import numpy as np

from sparsetone.arrays import Array, spans

_REACH_SIGMAS = 4
_CHUNK_FRAMES = 256


def normalise_contrast(
    spectra: Array, *, mean_sigma: float = 120, deviation_sigma: float = 20
) -> Array:
    """Subtract the local mean and divide by the local deviation, both Gaussian-weighted.

    The sigmas are in frames and bins alike. The divisor is floored at a thousandth of its mean,
    so that an empty region is not blown up into noise.
    """
    residual = spectra - gaussian_blur(spectra, mean_sigma)
    deviation = np.sqrt(gaussian_blur(np.square(residual), deviation_sigma))
    normalised: Array = residual / np.maximum(deviation, 1e-3 * deviation.mean() + 1e-12)
    return normalised


def gaussian_blur(image: Array, sigma: float) -> Array:
    """Blur along both axes, with the weights renormalised at the borders."""
    return _blur_rows(_blur_rows(image.T, sigma).T, sigma)


def _blur_rows(image: Array, sigma: float) -> Array:
    """One matrix product for each overlapping chunk, so time grows linearly with length."""
    reach = int(_REACH_SIGMAS * sigma)
    blurred = np.empty(image.shape, np.float32)
    for chunk in spans(len(image), _CHUNK_FRAMES):
        first, last = max(0, chunk.start - reach), min(len(image), chunk.stop + reach)
        offset = chunk.start - reach
        weights = _band(sigma)[: chunk.stop - chunk.start, first - offset : last - offset]
        blurred[chunk] = weights @ image[first:last] / weights.sum(axis=1, keepdims=True)
    return blurred


@functools.lru_cache(maxsize=4)
def _band(sigma: float) -> Array:
    """Weights from a chunk with its margins (columns) to the chunk (rows)."""
    reach = int(_REACH_SIGMAS * sigma)
    gaps = np.arange(_CHUNK_FRAMES)[:, None] - np.arange(-reach, _CHUNK_FRAMES + reach)
    weights = np.where(np.abs(gaps) <= reach, np.exp(-0.5 * (gaps / sigma) ** 2), 0)
    return weights.astype(np.float32)
