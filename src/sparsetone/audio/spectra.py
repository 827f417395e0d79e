"""Short-time spectra, and the filter banks and cepstra built on them."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsetone.arrays import Array, spans


def magnitudes(
    samples: Array, *, window_length: int, hop_length: float, fft_length: int | None = None
) -> Array:
    """Hann-windowed magnitude spectra, shape (n_frames, fft_length // 2), without the Nyquist bin.

    Frame ``i`` is centred on sample ``round(i * hop_length)``, so a fractional hop never drifts.
    """
    fft_length = fft_length or window_length
    blocks = _transforms(samples, window_length, hop_length, fft_length)
    return np.concatenate([np.abs(block[:, :-1]) for block in blocks])


def band_powers(samples: Array, bank: Array, *, window_length: int, hop_length: float) -> Array:
    """The power in each band of a filter bank, for the frames of :func:`magnitudes`."""
    groups = []
    for bands in spans(bank.shape[1], 16):  # Neighbouring filters read only a few of the bins.
        used = np.flatnonzero(bank[:, bands].any(axis=1))
        bins = slice(used[0], used[-1] + 1)
        groups.append((bins, bank[bins, bands].astype(np.float32)))
    powers = []
    for block in _transforms(samples, window_length, hop_length, window_length):
        parts = np.square(block[:, : len(bank)].view(np.float32))
        squares = parts[:, ::2] + parts[:, 1::2]
        powers.append(np.hstack([squares[:, bins] @ filters for bins, filters in groups]))
    return np.concatenate(powers)


def _transforms(
    samples: Array, window_length: int, hop_length: float, fft_length: int
) -> Iterator[Array]:
    """Complex spectra, in blocks of frames that are small enough to stay in the cache."""
    import scipy.fft

    window = np.hanning(window_length + 1)[:-1].astype(np.float32)
    padded = np.pad(samples.astype(np.float32, copy=False), window_length // 2, "reflect")
    frames = sliding_window_view(padded, window_length)
    starts = np.round(np.arange(0, len(samples) - 0.5, hop_length)).astype(np.intp)
    for block in spans(len(starts), (1 << 17) // fft_length):
        windowed = frames[starts[block]]
        windowed *= window
        yield scipy.fft.rfft(windowed, fft_length)


def constant_q(samples: Array, *, rate: int, hop_length: int) -> Array:
    """Constant-Q magnitudes, shape (n_frames, 168): seven octaves from C1, 24 bands each."""
    import librosa

    padded = np.pad(samples, (0, max(0, 4 * rate - len(samples))))  # The lowest filters are long.
    bands = librosa.cqt(padded, sr=rate, hop_length=hop_length, n_bins=168, bins_per_octave=24)
    spectra: Array = np.abs(bands).T[: -(-len(samples) // hop_length)]
    return spectra


def mel_bank(*, rate: int, fft_length: int, n_bands: int, low_hz: float, high_hz: float) -> Array:
    """Mel filters, shape (n_bins, n_bands), cut off after the last bin that they use."""
    from librosa.filters import mel

    return _trimmed(
        mel(sr=rate, n_fft=fft_length, n_mels=n_bands, fmin=low_hz, fmax=high_hz)[:, :-1].T
    )


def pitch_bank(*, rate: int, fft_length: int, notes: Array) -> Array:
    """Triangular filters on evenly spaced MIDI notes, widened where the bins are farther apart."""
    bin_hz, centres_hz = rate / fft_length, 440 * 2 ** ((notes - 69) / 12)
    bin_notes = 69 + 12 * np.log2(np.maximum(np.arange(fft_length // 2) * bin_hz, 1) / 440)
    widths = np.maximum(notes[1] - notes[0], 12 * np.log2(1 + bin_hz / centres_hz))
    return _trimmed(np.maximum(0, 1 - np.abs(bin_notes[:, None] - notes) / widths))


def _trimmed(bank: Array) -> Array:
    return np.ascontiguousarray(bank[: np.flatnonzero(bank.any(axis=1))[-1] + 1], np.float32)


def chroma_bank(*, rate: int, fft_length: int) -> Array:
    """Filters for the twelve pitch classes, shape (n_bins, 12)."""
    from librosa.filters import chroma

    return np.ascontiguousarray(chroma(sr=rate, n_fft=fft_length)[:, :-1].T)


def decibels(powers: Array, *, range_db: float, mean: Array | None = None) -> Array:
    """Powers in dB, with a soft floor ``range_db`` below their mean or a given one."""
    reference = max(float(powers.mean()), 1e-20) if mean is None else mean
    levels: Array = 10 * np.log10(powers + np.float32(reference * 10 ** (-range_db / 10)))
    return levels


def mfcc(mel_powers: Array, count: int, mean: Array | None = None) -> Array:
    """The first ``count`` cepstral coefficients of each frame, with 70 dB of range."""
    import scipy.fft

    levels = decibels(mel_powers, range_db=70, mean=mean)
    return np.ascontiguousarray(scipy.fft.dct(levels, norm="ortho")[:, :count])


def differences(frames: Array, *, reach: int = 4) -> Array:
    """The least-squares slope of each column over ``reach`` frames either side."""
    offsets = np.arange(-reach, reach + 1, dtype=frames.dtype)
    padded = np.pad(frames, ((reach, reach), (0, 0)), "edge")
    slopes: Array = sliding_window_view(padded, len(offsets), axis=0) @ offsets
    return slopes / float(offsets @ offsets)
