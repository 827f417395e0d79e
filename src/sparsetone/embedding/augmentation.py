"""Data augmentation: a head that trains on degraded copies learns to ignore audio quality."""

from dataclasses import replace

import numpy as np

from sparsetone.arrays import Array
from sparsetone.embedding.spectrograms import Spectrogram, Spectrograms
from sparsetone.pipeline.features import SegmentFeatures

_CUTOFFS_HZ = (3_800, 5_300, 7_500)  # The highest frequencies in 8, 11 and 16 kHz files
_EQUALISER_TERMS = 4  # The random equaliser's curve is a sum of this many cosines.
_EQUALISER_DB = 3.0  # The standard deviation of each cosine's amplitude
_EQUALISER_LOW_HZ = 50
_EQUALISER_HIGH_HZ = 11_000
_NOISY_SHARE = 0.3  # The other copies get a low-pass filter.
_NOISE_DB = (-30, -5)  # Relative to the music, as in 8-bit or very quiet 16-bit audio


def augment(
    segments: list[SegmentFeatures], front_end: Spectrograms, rng: np.random.Generator
) -> list[SegmentFeatures]:
    """Return a degraded copy of a track's features.

    The copy goes through a random equaliser, and then gets either noise or a low-pass filter.
    """
    amplitudes_db = rng.normal(0, _EQUALISER_DB, _EQUALISER_TERMS)
    adds_noise = rng.random() < _NOISY_SHARE
    cutoff_hz = rng.choice(_CUTOFFS_HZ)
    noise_db = rng.uniform(*_NOISE_DB)

    def degrade(spectrogram: Spectrogram, levels: Array) -> Array:
        powers = spectrogram.expand(levels) * _equaliser_gains(spectrogram, amplitudes_db)
        if adds_noise:
            powers += _white_noise(spectrogram, powers, noise_db, rng)
        else:
            powers[:, spectrogram.centres_hz > cutoff_hz] = 0
        return spectrogram.compress(powers.astype(np.float32))

    copies = []
    for segment in segments:
        features = {
            name: degrade(front_end[name], levels)
            for name, levels in sorted(segment.features.items())
        }
        copies.append(replace(segment, features=features))
    return copies


def _equaliser_gains(spectrogram: Spectrogram, amplitudes_db: Array) -> Array:
    """Return each band's power gain. The curve is a sum of cosines over log frequency."""
    log_range = np.log(_EQUALISER_HIGH_HZ / _EQUALISER_LOW_HZ)
    positions = np.log(spectrogram.centres_hz / _EQUALISER_LOW_HZ) / log_range
    cosines = np.cos(np.pi * np.outer(positions, np.arange(1, _EQUALISER_TERMS + 1)))
    gains: Array = 10 ** (cosines @ amplitudes_db / 10)
    return gains


def _white_noise(
    spectrogram: Spectrogram, powers: Array, noise_db: float, rng: np.random.Generator
) -> Array:
    """Return the band powers of white noise whose level is ``noise_db`` relative to ``powers``."""
    filters = spectrogram.filters
    widths = filters.sum(axis=0)
    # The noise power in a band is a sum over independent FFT bins, so it has a gamma distribution.
    n_bins = np.maximum(widths**2 / np.square(filters).sum(axis=0) / 2, 1)
    fluctuations = rng.gamma(n_bins, 1 / n_bins, powers.shape)
    total_power = 10 ** (noise_db / 10) * (powers.mean(axis=0) / filters.max(axis=0)).sum()
    power_per_bin = total_power * 2 / spectrogram.window_length
    noise: Array = fluctuations * widths * power_per_bin
    return noise
