"""How loud a track is from block to block, and where it holds sound at all."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array, spans
from sparsetone.audio.decode import RATE
from sparsetone.audio.spectra import magnitudes

BLOCK_SECONDS = 0.5
"""The time step of silence, and of emotion."""
BLOCK_LENGTH = round(BLOCK_SECONDS * RATE)
GAP_BLOCKS = 10
"""Silence that lasts this long is a gap. Anything shorter is a rest in the music."""

_LOUDEST_BLOCKS = 20  # What the other levels are relative to
_GAP_DB = -50
_HISS_DB, _HISS_RANGE_DB = -35, 1.5  # A sound this faint is a gap too, if it is this steady.
_LEVEL_SECONDS, _GLIDE_SECONDS = 31, 10


def block_powers(samples: Array) -> Array:
    """The variance of each block of a few seconds of samples; all zero if they are only dither."""
    if len(samples) < BLOCK_LENGTH:  # Such a track is too short in any case.
        return np.zeros(1)
    # Resampling makes a click at each end of a constant offset.
    if 2 * samples[256:-256].mean() ** 2 > np.mean(np.square(samples[256:-256])):
        samples = np.pad(samples[256:-256], 256, "edge")
    blocks = (samples[span] for span in spans(len(samples), BLOCK_LENGTH))
    centred = (block - np.float32(block.mean(dtype=np.float64)) for block in blocks)
    powers = np.array([block @ block / len(block) for block in centred], float)
    return 0 * powers if _is_dither(samples, float(np.sqrt(powers.max()))) else powers


def _is_dither(samples: Array, level: float) -> bool:
    """Faint music still has more bass than treble, or a changing spectrum. Dither has neither."""
    if not 1e-9 < level < 2e-4:
        return level <= 1e-9
    wave = (samples - samples.mean()) / np.float32(level)
    powers = np.square(magnitudes(wave, window_length=512, hop_length=512))
    spectrum = powers.mean(axis=0)
    bass, treble = spectrum[1:24].mean(), spectrum[24:248].reshape(-1, 16).mean(axis=1).max()
    cells = powers[: len(powers) // 10 * 10, :192].reshape(-1, 10, 48, 4).mean(axis=(1, 3))
    steady = len(cells) > 3 and cells.std(axis=0).sum() < 0.35 * cells.mean(axis=0).sum()
    # A codec turns the faintest dither into stray tones, which are not steady.
    return bool(bass < 16 * treble if steady else level < 2e-5 and bass < 2 * treble)


def reference_power(powers: Array) -> float:
    """The mean power of a track's loudest ten seconds."""
    loudest = np.sort(powers[powers > 0])[-_LOUDEST_BLOCKS:]
    return float(loudest.mean()) if len(loudest) else 0.0


def steady_blocks(powers: Array) -> Array:
    """Which blocks lie in a stretch, as long as a gap, whose level hardly moves."""
    if len(powers) < GAP_BLOCKS:
        return np.zeros(len(powers), bool)
    windows = sliding_window_view(powers, GAP_BLOCKS)
    starts = windows.max(axis=1) <= 10 ** (_HISS_RANGE_DB / 10) * windows.min(axis=1)
    return np.convolve(starts, np.ones(GAP_BLOCKS)) > 0


def silent_blocks(powers: Array, reference: float) -> Array:
    """Which blocks hold nothing, next to nothing, or faint hiss."""
    hiss = steady_blocks(powers) & (powers < reference * 10 ** (_HISS_DB / 10))
    silent: Array = hiss | (powers <= reference * 10 ** (_GAP_DB / 10))
    return silent


def audible_runs(powers: Array, length: int) -> list[slice]:
    """The spans of a track's samples that lie between its gaps. Each lasts a second or more."""
    sounding = np.flatnonzero(~silent_blocks(powers, reference_power(powers)))
    runs = []
    for run in filter(len, np.split(sounding, np.flatnonzero(np.diff(sounding) > GAP_BLOCKS) + 1)):
        start = int(run[0]) * BLOCK_LENGTH if run[0] >= GAP_BLOCKS else 0
        stop = int(run[-1] + 1) * BLOCK_LENGTH if len(powers) - run[-1] > GAP_BLOCKS else length
        stop = min(max(stop, start + RATE), length)
        runs.append(slice(max(0, min(start, (stop - RATE) // BLOCK_LENGTH * BLOCK_LENGTH)), stop))
    return runs


def moving_mean(rows: Array, row_seconds: float, seconds: float = _LEVEL_SECONDS) -> Array:
    """For each row, the mean over a window around it, which stops at the ends and is never cut.

    A clip that fits in the window thus gets its overall mean, in a single row.
    """
    width = round(seconds / row_seconds)
    if len(rows) <= width:
        return np.asarray(rows.mean(axis=0, keepdims=True))
    sums = np.zeros((len(rows) + 1, *rows.shape[1:]))
    np.cumsum(rows, axis=0, out=sums[1:])
    means = ((sums[width:] - sums[:-width]) / width).astype(rows.dtype)
    return means[np.clip(np.arange(len(rows)) - width // 2, 0, len(means) - 1)]


def local_power(powers: Array, frame_seconds: float) -> Array:
    """The mean power of the audible frames around each frame, as a column to divide by.

    It depends on 20 s either side and on nothing else, so a track has no seams, and it glides
    where a loud passage comes into reach.
    """
    audible = powers >= 1e-5 * moving_mean(powers, frame_seconds)
    shares = moving_mean(audible.astype(np.float32), frame_seconds)
    means = moving_mean(powers * audible, frame_seconds) / np.maximum(shares, 1e-9) + 1e-6
    return np.exp(moving_mean(np.log(means), frame_seconds, _GLIDE_SECONDS))[:, None]
