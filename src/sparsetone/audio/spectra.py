"""Short-time spectra, and the filter banks and cepstral coefficients computed from them."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array, spans

_SAMPLES_PER_BATCH = 1 << 17  # The frames of one batch of FFTs fit in the processor's cache.
_BANDS_PER_GROUP = 16
_A4_NOTE, _A4_HZ = 69, 440  # The tuning note as a MIDI number, and its frequency


def magnitudes(
    samples: Array, *, window_length: int, hop_length: float, fft_length: int | None = None
) -> Array:
    """Return Hann-windowed magnitude spectra, shape (n_frames, fft_length // 2).

    The Nyquist bin is left out. Frame ``i`` is centred on sample ``round(i * hop_length)``, so the
    rounding errors of a fractional hop do not add up.
    """
    fft_length = fft_length or window_length
    batches = _stft_batches(samples, window_length, hop_length, fft_length)
    return np.concatenate([np.abs(batch[:, :-1]) for batch in batches])


def band_powers(samples: Array, bank: Array, *, window_length: int, hop_length: float) -> Array:
    """Return the power in each band of a filter bank, shape (n_frames, n_bands).

    ``bank`` has the shape (n_bins, n_bands). The frames are the same as in :func:`magnitudes`.
    """
    # Neighbouring filters use only a few bins, so each group is multiplied by just those bins.
    groups = []
    for bands in spans(bank.shape[1], _BANDS_PER_GROUP):
        used_bins = np.flatnonzero(bank[:, bands].any(axis=1))
        bins = slice(used_bins[0], used_bins[-1] + 1)
        groups.append((bins, bank[bins, bands].astype(np.float32)))
    powers = []
    for batch in _stft_batches(samples, window_length, hop_length, window_length):
        # In this view of complex numbers, the real and imaginary parts alternate.
        squares = np.square(batch[:, : len(bank)].view(np.float32))
        bin_powers = squares[:, ::2] + squares[:, 1::2]
        powers.append(np.hstack([bin_powers[:, bins] @ filters for bins, filters in groups]))
    return np.concatenate(powers)


def _stft_batches(
    samples: Array, window_length: int, hop_length: float, fft_length: int
) -> Iterator[Array]:
    """Yield the complex spectra of the frames, one batch of frames at a time."""
    import scipy.fft

    window = np.hanning(window_length + 1)[:-1].astype(np.float32)
    padded = np.pad(samples.astype(np.float32, copy=False), window_length // 2, "reflect")
    frames = sliding_window_view(padded, window_length)
    starts = np.round(np.arange(0, len(samples) - 0.5, hop_length)).astype(np.intp)
    for batch in spans(len(starts), _SAMPLES_PER_BATCH // fft_length):
        windowed = frames[starts[batch]]
        windowed *= window
        yield scipy.fft.rfft(windowed, fft_length)


def constant_q(samples: Array, *, rate: int, hop_length: int) -> Array:
    """Return constant-Q magnitudes, shape (n_frames, 168): seven octaves from C1, 24 bands each."""
    import librosa

    # The filters of the lowest bands are long, so the input is padded to at least four seconds.
    padded = np.pad(samples, (0, max(0, 4 * rate - len(samples))))
    bands = librosa.cqt(padded, sr=rate, hop_length=hop_length, n_bins=168, bins_per_octave=24)
    n_frames = math.ceil(len(samples) / hop_length)
    spectra: Array = np.abs(bands).T[:n_frames]
    return spectra


def mel_bank(*, rate: int, fft_length: int, n_bands: int, low_hz: float, high_hz: float) -> Array:
    """Return mel filters, shape (n_bins, n_bands), up to the last bin that a filter uses."""
    from librosa.filters import mel

    filters = mel(sr=rate, n_fft=fft_length, n_mels=n_bands, fmin=low_hz, fmax=high_hz)
    return _drop_unused_bins(filters[:, :-1].T)


def pitch_bank(*, rate: int, fft_length: int, notes: Array) -> Array:
    """Return triangular filters centred on evenly spaced MIDI notes, shape (n_bins, n_notes).

    At low pitches the FFT bins are further apart than the notes, and the filters are wider.
    """
    bin_hz = rate / fft_length
    centres_hz = _A4_HZ * 2 ** ((notes - _A4_NOTE) / 12)
    frequencies_hz = np.maximum(np.arange(fft_length // 2) * bin_hz, 1)
    bin_notes = _A4_NOTE + 12 * np.log2(frequencies_hz / _A4_HZ)
    widths = np.maximum(notes[1] - notes[0], 12 * np.log2(1 + bin_hz / centres_hz))
    return _drop_unused_bins(np.maximum(0, 1 - np.abs(bin_notes[:, None] - notes) / widths))


def _drop_unused_bins(bank: Array) -> Array:
    """Return a filter bank as float32, without the highest bins that no filter uses."""
    last_used_bin = np.flatnonzero(bank.any(axis=1))[-1]
    return np.ascontiguousarray(bank[: last_used_bin + 1], np.float32)


def chroma_bank(*, rate: int, fft_length: int) -> Array:
    """Return filters for the twelve pitch classes, shape (n_bins, 12)."""
    from librosa.filters import chroma

    return np.ascontiguousarray(chroma(sr=rate, n_fft=fft_length)[:, :-1].T)


def decibels(powers: Array, *, range_db: float, mean: Array | None = None) -> Array:
    """Convert powers to dB, with a soft floor that is ``range_db`` below ``mean``.

    By default, ``mean`` is the mean of all the powers.
    """
    reference = max(float(powers.mean()), 1e-20) if mean is None else mean
    levels: Array = 10 * np.log10(powers + np.float32(reference * 10 ** (-range_db / 10)))
    return levels


def mfcc(mel_powers: Array, count: int, mean: Array | None = None) -> Array:
    """Return the first ``count`` MFCCs of each frame, from levels with a range of 70 dB."""
    import scipy.fft

    levels = decibels(mel_powers, range_db=70, mean=mean)
    return np.ascontiguousarray(scipy.fft.dct(levels, norm="ortho")[:, :count])


def differences(frames: Array, *, reach: int = 4) -> Array:
    """Return delta features: each column's least-squares slope over ``reach`` frames each side."""
    offsets = np.arange(-reach, reach + 1, dtype=frames.dtype)
    padded = np.pad(frames, ((reach, reach), (0, 0)), "edge")
    slopes: Array = sliding_window_view(padded, len(offsets), axis=0) @ offsets
    return slopes / float(offsets @ offsets)
