"""Telling copies of one recording apart from other music, across codecs, rates and gains."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array, unit_rows
from sparsetone.audio.decode import RATE

SAME_RECORDING = 0.9
"""The correlation of signatures above which they come from one recording."""

_SNIPPETS, _LENGTH, _STEP = 4, 384, 8
_MAX_SHIFT = 160  # 58 ms: the delay of an encoder that does not declare it


def signature(samples: Array) -> Array:
    """A few short stretches of the low-passed waveform near the start, as 1,536 int8 values."""
    span = _LENGTH * _STEP
    starts = np.linspace(0.1 * RATE, (min(round(len(samples) / RATE), 7) - 0.6) * RATE, _SNIPPETS)
    snippets = samples[starts.astype(int)[:, None] + np.arange(span + _STEP)]
    wave = sliding_window_view(snippets, 2 * _STEP, axis=1)[:, ::_STEP].mean(axis=2)
    wave -= np.median(wave, axis=1, keepdims=True)
    # The root keeps one loud instant from deciding alone.
    wave = np.sign(wave) * np.sqrt(np.abs(wave))
    scaled: Array = np.round(wave.ravel() * 127 / (np.abs(wave).max() + 1e-9)).astype(np.int8)
    return scaled


def same_recording(first: Array, second: Array) -> bool:
    """Whether two signatures match at some small shift in time."""

    def shifted_match(a: Array, b: Array) -> float:
        kept = _LENGTH - _MAX_SHIFT
        shifts = sliding_window_view(a.reshape(_SNIPPETS, -1), kept, axis=1).swapaxes(0, 1)
        fixed = b.reshape(_SNIPPETS, -1)[:, :kept].ravel().astype(np.float32)
        rows = shifts.reshape(len(shifts), -1).astype(np.float32)
        return float(np.abs(unit_rows(rows) @ unit_rows(fixed)).max())

    return max(shifted_match(first, second), shifted_match(second, first)) > SAME_RECORDING
