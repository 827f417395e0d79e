"""Detecting note onsets by spectral flux, and counting the intervals between them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array
from sparsetone.audio.spectra import decibels, magnitudes

HOP_SECONDS = 0.01
LOWEST_BPM, HIGHEST_BPM = 20, 1000
_PEAK_RADIUS = 3  # A peak is the highest value within this many frames on each side.
_MEAN_RADIUS = 10  # The local mean covers this many frames on each side.
# A peak must exceed the local mean by both of these margins.
_MARGIN_DEVIATIONS = 0.5
_MARGIN_DB = 0.3


def onset_times(samples: Array, *, rate: int) -> Array:
    """Return the times at which notes begin, in seconds.

    These are the peaks of the spectral flux, which is the mean rise in level between two frames.
    """
    spectra = magnitudes(samples, window_length=512, hop_length=rate * HOP_SECONDS)
    levels = decibels(np.square(spectra), range_db=30)
    flux = np.maximum(np.diff(levels, axis=0, prepend=levels[:1]), 0).mean(axis=1)

    is_local_maximum = _centred_windows(flux, _PEAK_RADIUS).argmax(axis=1) == _PEAK_RADIUS
    local_mean = _centred_windows(flux, _MEAN_RADIUS).mean(axis=1)
    margin = max(_MARGIN_DEVIATIONS * flux.std(), _MARGIN_DB)
    peaks = np.flatnonzero(is_local_maximum & (flux > local_mean + margin))
    # Whole frames are too coarse for bins of 1 BPM. So each onset is moved to the centre of mass
    # of the flux in its own frame and the two neighbouring frames.
    windows = _centred_windows(flux, 1)[peaks]
    shifts = (windows[:, 2] - windows[:, 0]) / windows.sum(axis=1)
    times: Array = (peaks + shifts) * HOP_SECONDS
    return times


def _centred_windows(values: Array, radius: int) -> Array:
    """Return a row for each value, which holds the value and ``radius`` neighbours on each side."""
    return sliding_window_view(np.pad(values, radius, "edge"), 2 * radius + 1)


def interval_counts(times: Array) -> Array:
    """Count the intervals between consecutive onsets, in one bin for each BPM from 20 to 1000."""
    bpms = np.round(60 / np.diff(times)).astype(int)
    in_range = bpms[(bpms >= LOWEST_BPM) & (bpms <= HIGHEST_BPM)]
    return np.bincount(in_range - LOWEST_BPM, minlength=HIGHEST_BPM - LOWEST_BPM + 1)
