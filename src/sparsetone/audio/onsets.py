"""Note onsets by spectral flux, and the histogram of the intervals between them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array
from sparsetone.audio.spectra import decibels, magnitudes

HOP_SECONDS = 0.01
LOWEST_BPM, HIGHEST_BPM = 20, 1000
_PEAK_REACH, _MEAN_REACH = 3, 10  # In frames
_THRESHOLD = 0.5  # In deviations of the flux, above its local mean
_LEAST_FLUX_DB = 0.3


def onset_times(samples: Array, *, rate: int) -> Array:
    """When notes begin, in seconds: the peaks of the mean rise in level from frame to frame."""
    spectra = magnitudes(samples, window_length=512, hop_length=rate * HOP_SECONDS)
    levels = decibels(np.square(spectra), range_db=30)
    flux = np.maximum(np.diff(levels, axis=0, prepend=levels[:1]), 0).mean(axis=1)

    def around(reach: int) -> Array:
        return sliding_window_view(np.pad(flux, reach, "edge"), 2 * reach + 1)

    highest = around(_PEAK_REACH).argmax(axis=1) == _PEAK_REACH
    margin = max(_THRESHOLD * flux.std(), _LEAST_FLUX_DB)
    peaks = np.flatnonzero(highest & (flux > around(_MEAN_REACH).mean(axis=1) + margin))
    # The flux's centre of mass places an onset between frames, which whole BPM bins need.
    near = around(1)[peaks]
    times: Array = (peaks + (near[:, 2] - near[:, 0]) / near.sum(axis=1)) * HOP_SECONDS
    return times


def interval_counts(times: Array) -> Array:
    """How many intervals between neighbouring onsets round to each BPM from 20 to 1000."""
    tempi = np.round(60 / np.diff(times)).astype(int)
    kept = tempi[(tempi >= LOWEST_BPM) & (tempi <= HIGHEST_BPM)]
    return np.bincount(kept - LOWEST_BPM, minlength=HIGHEST_BPM - LOWEST_BPM + 1)
