"""Local contrast normalisation of a spectrogram (equation 20 of O'Brien's thesis)."""

import functools

import numpy as np

from sparsetone.arrays import Array, spans

_RADIUS_SIGMAS = 4  # The Gaussian is cut off this many standard deviations from its centre.
_CHUNK_FRAMES = 256


def normalise_contrast(
    spectra: Array, *, mean_sigma: float = 120, deviation_sigma: float = 20
) -> Array:
    """Subtract the local mean and divide by the local standard deviation, both Gaussian-weighted.

    Each sigma applies to both axes: it counts frames in time and bins in frequency. The divisor is
    at least a thousandth of its own mean, so that an empty region is not amplified into noise.
    """
    residual = spectra - gaussian_blur(spectra, mean_sigma)
    deviation = np.sqrt(gaussian_blur(np.square(residual), deviation_sigma))
    normalised: Array = residual / np.maximum(deviation, 1e-3 * deviation.mean() + 1e-12)
    return normalised


def gaussian_blur(image: Array, sigma: float) -> Array:
    """Blur an image along both axes. The weights sum to one at the borders too."""
    return _blur_first_axis(_blur_first_axis(image.T, sigma).T, sigma)


def _blur_first_axis(image: Array, sigma: float) -> Array:
    """Blur with one matrix product for each chunk of rows, so the time is linear in the length."""
    radius = int(_RADIUS_SIGMAS * sigma)
    blurred = np.empty(image.shape, np.float32)
    for chunk in spans(len(image), _CHUNK_FRAMES):
        # The input is the chunk with a margin on each side, except where the image ends.
        margin_start = chunk.start - radius
        start = max(0, margin_start)
        stop = min(len(image), chunk.stop + radius)
        columns = slice(start - margin_start, stop - margin_start)
        weights = _chunk_weights(sigma)[: chunk.stop - chunk.start, columns]
        blurred[chunk] = weights @ image[start:stop] / weights.sum(axis=1, keepdims=True)
    return blurred


@functools.lru_cache(maxsize=4)
def _chunk_weights(sigma: float) -> Array:
    """Return the Gaussian weights for one chunk, shape (chunk, margin + chunk + margin)."""
    radius = int(_RADIUS_SIGMAS * sigma)
    distances = np.arange(_CHUNK_FRAMES)[:, None] - np.arange(-radius, _CHUNK_FRAMES + radius)
    weights = np.where(np.abs(distances) <= radius, np.exp(-0.5 * (distances / sigma) ** 2), 0)
    return weights.astype(np.float32)
