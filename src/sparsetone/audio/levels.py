"""Measuring the level of a track in short blocks, and finding its silent parts."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array, spans
from sparsetone.audio.decode import RATE
from sparsetone.audio.spectra import magnitudes

BLOCK_SECONDS = 0.5
"""The length of a block: the time step for detecting silence and for predicting emotion."""
BLOCK_LENGTH = round(BLOCK_SECONDS * RATE)
GAP_BLOCKS = 10
"""A silence of at least this many blocks is a gap. A shorter silence is part of the music."""
EDGE_SAMPLES = 256
"""If a signal has a constant (DC) offset, resampling adds a click of this length at each end."""

_REFERENCE_BLOCKS = 20  # Levels in dB are relative to the mean of this many loudest blocks.
_SILENCE_DB = -50
_HISS_DB = -35  # A sound below this level is hiss if it is also steady.
_STEADY_RANGE_DB = 1.5  # The level of a steady sound varies by no more than this.

# RMS levels, where full scale is 1
_DIGITAL_SILENCE_RMS = 1e-9
_MAX_DITHER_RMS = 2e-4
_MAX_UNSTEADY_DITHER_RMS = 2e-5

_LEVEL_WINDOW_SECONDS = 31
_SMOOTHING_SECONDS = 10
_AUDIBLE_POWER_RATIO = 1e-5  # A frame is audible if it has this fraction of the local mean power.


def block_powers(samples: Array) -> Array:
    """Return the variance of each block in a few seconds of samples.

    The result is all zeros if the samples contain only dither.
    """
    if len(samples) < BLOCK_LENGTH:  # Such a track is refused later as too short.
        return np.zeros(1)
    inner = samples[EDGE_SAMPLES:-EDGE_SAMPLES]
    is_mostly_offset = 2 * inner.mean() ** 2 > np.mean(np.square(inner))
    if is_mostly_offset:  # Remove the clicks at the ends.
        samples = np.pad(inner, EDGE_SAMPLES, "edge")
    powers = np.array([_variance(samples[span]) for span in spans(len(samples), BLOCK_LENGTH)])
    if _is_dither(samples, float(np.sqrt(powers.max()))):
        return np.zeros_like(powers)
    return powers


def _variance(block: Array) -> float:
    centred = block - np.float32(block.mean(dtype=np.float64))
    return float(centred @ centred / len(centred))


def _is_dither(samples: Array, rms: float) -> bool:
    """Return True if the samples are dither or silence. ``rms`` is that of their loudest block.

    Very quiet music has much more bass than treble, or a spectrum that changes. Dither has neither.
    """
    if not _DIGITAL_SILENCE_RMS < rms < _MAX_DITHER_RMS:
        return rms <= _DIGITAL_SILENCE_RMS
    normalised = (samples - samples.mean()) / np.float32(rms)
    powers = np.square(magnitudes(normalised, window_length=512, hop_length=512))
    spectrum = powers.mean(axis=0)
    bass = spectrum[1:24].mean()  # Up to 1 kHz
    treble = spectrum[24:248].reshape(-1, 16).mean(axis=1).max()  # The strongest band above that
    if _has_steady_spectrum(powers):
        return bool(bass < 16 * treble)
    # A lossy codec turns the quietest dither into scattered tones, which are not steady.
    return bool(rms < _MAX_UNSTEADY_DITHER_RMS and bass < 2 * treble)


def _has_steady_spectrum(powers: Array) -> bool:
    """Return True if a power spectrogram, shape (n_frames, 256), changes little over time."""
    # Average over cells of 10 frames and 4 bins, up to 8 kHz, to reduce the random variation.
    cells = powers[: len(powers) // 10 * 10, :192].reshape(-1, 10, 48, 4).mean(axis=(1, 3))
    return bool(len(cells) > 3 and cells.std(axis=0).sum() < 0.35 * cells.mean(axis=0).sum())


def reference_power(powers: Array) -> float:
    """Return the mean power of the loudest ten seconds, given the power of each block."""
    loudest = np.sort(powers[powers > 0])[-_REFERENCE_BLOCKS:]
    return float(loudest.mean()) if len(loudest) else 0.0


def steady_blocks(powers: Array) -> Array:
    """Return a mask of the blocks in any run of ``GAP_BLOCKS`` blocks of nearly constant level."""
    if len(powers) < GAP_BLOCKS:
        return np.zeros(len(powers), bool)
    windows = sliding_window_view(powers, GAP_BLOCKS)
    steady_windows = windows.max(axis=1) <= 10 ** (_STEADY_RANGE_DB / 10) * windows.min(axis=1)
    return np.convolve(steady_windows, np.ones(GAP_BLOCKS)) > 0


def silent_blocks(powers: Array, reference: float) -> Array:
    """Return a mask of the blocks that are silent, or that contain only quiet hiss."""
    hiss = steady_blocks(powers) & (powers < reference * 10 ** (_HISS_DB / 10))
    silent: Array = hiss | (powers <= reference * 10 ** (_SILENCE_DB / 10))
    return silent


def audible_runs(powers: Array, length: int) -> list[slice]:
    """Return the spans of samples between the gaps of a track that has ``length`` samples.

    Each span starts at the start of a block, and lasts at least one second.
    """
    audible = np.flatnonzero(~silent_blocks(powers, reference_power(powers)))
    if not len(audible):
        return []
    after_gaps = np.flatnonzero(np.diff(audible) > GAP_BLOCKS) + 1
    runs = []
    for blocks in np.split(audible, after_gaps):
        first_block, stop_block = int(blocks[0]), int(blocks[-1]) + 1
        # A silence at the start or the end of the track is kept if it is shorter than a gap.
        start = first_block * BLOCK_LENGTH if first_block >= GAP_BLOCKS else 0
        stop = stop_block * BLOCK_LENGTH if len(powers) - stop_block >= GAP_BLOCKS else length
        # Extend a short run to one second: forwards, or backwards at the end of the track.
        stop = min(max(stop, start + RATE), length)
        latest_start = (stop - RATE) // BLOCK_LENGTH * BLOCK_LENGTH
        runs.append(slice(max(0, min(start, latest_start)), stop))
    return runs


def moving_mean(rows: Array, row_seconds: float, seconds: float = _LEVEL_WINDOW_SECONDS) -> Array:
    """Return, for each row, the mean of the rows in a window of ``seconds`` around it.

    Near the ends, the window is shifted inwards and keeps its full length. If all the rows fit in
    one window, the result is a single row: their overall mean.
    """
    width = round(seconds / row_seconds)
    if len(rows) <= width:
        return np.asarray(rows.mean(axis=0, keepdims=True))
    sums = np.zeros((len(rows) + 1, *rows.shape[1:]))
    np.cumsum(rows, axis=0, out=sums[1:])
    means = ((sums[width:] - sums[:-width]) / width).astype(rows.dtype)
    return means[np.clip(np.arange(len(rows)) - width // 2, 0, len(means) - 1)]


def local_power(powers: Array, frame_seconds: float) -> Array:
    """Return the mean power of the audible frames around each frame, as a column to divide by.

    The value depends only on about 20 s of audio on each side, so it does not jump where one
    segment ends and the next begins. It is smoothed, so it rises slowly before a loud passage.
    """
    audible = powers >= _AUDIBLE_POWER_RATIO * moving_mean(powers, frame_seconds)
    audible_fraction = moving_mean(audible.astype(np.float32), frame_seconds)
    means = moving_mean(powers * audible, frame_seconds) / np.maximum(audible_fraction, 1e-9) + 1e-6
    return np.exp(moving_mean(np.log(means), frame_seconds, _SMOOTHING_SECONDS))[:, None]
