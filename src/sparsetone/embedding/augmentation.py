"""Augmentation: degraded copies of tracks teach a head to ignore how music was stored."""

from dataclasses import replace

import numpy as np

from sparsetone.arrays import Array
from sparsetone.embedding.spectrograms import Spectrograms
from sparsetone.pipeline.features import SegmentFeatures

_CUTOFFS_HZ = (3_800, 5_300, 7_500)  # What 8, 11 and 16 kHz files keep
_COLOURING_DB = 3.0
_NOISY_SHARE = 0.3
_NOISE_DB = (-30, -5)  # Relative to the music; what 8 bits, or very quiet 16, leave


def augment(
    segments: list[SegmentFeatures], front_end: Spectrograms, rng: np.random.Generator
) -> list[SegmentFeatures]:
    """The track through a random tone control, and dulled by a low sample rate or else noisy."""
    colours, noisy = rng.normal(0, _COLOURING_DB, 4), rng.random() < _NOISY_SHARE
    cutoff_hz, noise_db = rng.choice(_CUTOFFS_HZ), rng.uniform(*_NOISE_DB)

    def degrade(name: str, levels: Array) -> Array:
        source = front_end[name]
        height = np.log(source.centres_hz / 50) / np.log(220)
        powers = source.expand(levels) * 10 ** (
            np.cos(np.pi * np.outer(height, [1, 2, 3, 4])) @ colours / 10
        )
        if noisy:
            # White noise's power in a band varies like a sum over the bins that the band spans.
            widths = source.filters.sum(axis=0)
            bins = np.maximum(widths**2 / np.square(source.filters).sum(axis=0) / 2, 1)
            level = 10 ** (noise_db / 10) * (powers.mean(axis=0) / source.filters.max(axis=0)).sum()
            powers += (
                rng.gamma(bins, 1 / bins, powers.shape)
                * widths
                * (level * 2 / source.window_length)
            )
        else:
            powers[:, source.centres_hz > cutoff_hz] = 0
        return source.compress(powers.astype(np.float32))

    return [
        replace(
            segment,
            features={name: degrade(name, x) for name, x in sorted(segment.features.items())},
        )
        for segment in segments
    ]
