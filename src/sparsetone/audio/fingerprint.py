"""Recognising copies of one recording, even with another codec, rate, gain or start time.

The acoustic fingerprint follows Haitsma and Kalker (2002). Each frame gives a word of 32 bits.
Each bit says whether the difference between two neighbouring frequency bands has increased.

Copies have some words exactly in common. Those words give the candidate pairs of tracks, and the
time offset between the two. A pair is accepted if few bits differ at that offset.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.decode import RATE

_DECIMATION = 8  # The sample rate is divided by this.
_WINDOW = 1024  # In decimated samples: 372 ms
_HOP = 128  # In decimated samples: 46 ms
_LAG_FRAMES = 4  # Each frame is compared with the one this much earlier: 186 ms
_WORD_BITS = 32
# The FFT bins at the edges of 33 bands from 110 to 1300 Hz
_BAND_EDGES = np.round(np.geomspace(110, 1300, 34) * _WINDOW * _DECIMATION / RATE).astype(int)
_MIN_ONES, _MAX_ONES = 4, 28  # Other words say little. For example, silence gives only zeros.

_MAX_BIT_ERROR_RATE = 0.22  # The rate is about 0.05 for copies, and 0.5 for different music.
_MAX_PARTNERS = 4  # If a word occurs many times, each occurrence is paired with this many others.
_MAX_OFFSETS = 8  # The number of time offsets that are tried for one pair of tracks
_WORDS_AT_ONCE = 4_000_000  # This limits the memory that sorting the words needs.


def fingerprint(parts: Iterable[tuple[int, Array]]) -> Array:
    """Return a track's fingerprint, shape (n_words, 2). Each row is a frame number and its word.

    Each of ``parts`` is a pair: the position of an excerpt in the track, in samples, and the
    excerpt's samples.
    """
    hop_samples = _HOP * _DECIMATION
    rows = [np.empty((0, 2), np.uint32)]
    for start, samples in parts:
        first_frame = -(-start // hop_samples)  # Rounded up
        words = _words(samples[first_frame * hop_samples - start :])
        ones = np.bitwise_count(words)
        useful = np.flatnonzero((ones >= _MIN_ONES) & (ones <= _MAX_ONES))
        rows.append(np.column_stack([first_frame + useful, words[useful]]).astype(np.uint32))
    return np.concatenate(rows)


def _words(samples: Array) -> Array:
    """Return the 32-bit word of each frame."""
    import scipy.fft

    groups = samples[: len(samples) // _DECIMATION * _DECIMATION].reshape(-1, _DECIMATION)
    if len(groups) <= _WINDOW + _LAG_FRAMES * _HOP:
        return np.empty(0, np.uint32)
    # Decimate with a triangular low-pass filter, which covers two groups of samples.
    ramp = np.arange(0.5, _DECIMATION, dtype=np.float32)
    decimated = groups[:-1] @ ramp + groups[1:] @ ramp[::-1].copy()
    decimated -= decimated.mean()
    frames = np.lib.stride_tricks.sliding_window_view(decimated, _WINDOW)[::_HOP]
    spectra = scipy.fft.rfft(frames * np.hanning(_WINDOW).astype(np.float32))
    powers = np.square(spectra.real) + np.square(spectra.imag)
    bands = np.sqrt(np.add.reduceat(powers, _BAND_EDGES, axis=1)[:, :-1])
    differences = np.diff(bands, axis=1)
    # Without this threshold, rounding errors would set random bits for a constant sound.
    increased = differences[_LAG_FRAMES:] - differences[:-_LAG_FRAMES] > 1e-4 * bands.mean()
    return np.packbits(increased, axis=1).view("<u4")[:, 0]


def same_recording(first: Array, second: Array) -> bool:
    """Return True if two fingerprints come from the same recording."""
    return any(find_copies([first, second]))


def find_copies(fingerprints: Sequence[Array]) -> Iterator[tuple[int, int]]:
    """Yield pairs of indices of fingerprints that come from the same recording.

    If a recording has many copies, not every pair is yielded, but enough to connect all of them.
    """
    offsets_tried = Counter[tuple[int, int]]()
    matched_pairs = set()
    for (first, second, offset), _ in _count_shared_words(fingerprints).most_common():
        pair = first, second
        if pair in matched_pairs or offsets_tried[pair] >= _MAX_OFFSETS:
            continue
        offsets_tried[pair] += 1
        if _match_at_offset(fingerprints[first], fingerprints[second], offset):
            matched_pairs.add(pair)
            yield pair


def _count_shared_words(fingerprints: Sequence[Array]) -> Counter[tuple[int, int, int]]:
    """Count the equal words for each (first track, second track, offset in frames)."""
    frames, words = np.concatenate([np.empty((0, 2), np.uint32), *fingerprints]).T
    track_ends = np.cumsum([len(rows) for rows in fingerprints])
    counts = Counter[tuple[int, int, int]]()
    batch_count = len(words) // _WORDS_AT_ONCE + 1
    for batch in range(batch_count):
        # Equal words have the same remainder, so they are always in the same batch.
        batch_rows = np.flatnonzero(words % batch_count == batch)
        for first_rows, second_rows in _pair_equal_words(words, batch_rows):
            first, second = np.searchsorted(track_ends, [first_rows, second_rows], "right")
            offsets = frames[second_rows].astype(np.int64) - frames[first_rows]
            matches = np.column_stack([first, second, offsets])[first != second]
            counts.update(map(tuple, matches.tolist()))
    return counts


def _pair_equal_words(words: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
    """Yield pairs of index arrays, taken from ``rows``, at which the words are equal.

    Two words can be equal by chance. So a pair is kept only if the words shortly before it, or
    the words shortly after it, are similar too.
    """
    sorted_rows = rows[np.argsort(words[rows], kind="stable")]
    sorted_words = words[sorted_rows]
    for step in range(1, _MAX_PARTNERS + 1):
        equal = np.flatnonzero(sorted_words[step:] == sorted_words[:-step])
        first, second = sorted_rows[equal], sorted_rows[equal + step]
        errors_before = sum(_bit_errors(words, first + shift, second + shift) for shift in (-8, -6))
        errors_after = sum(_bit_errors(words, first + shift, second + shift) for shift in (6, 8))
        similar = np.minimum(errors_before, errors_after) < 2 * _WORD_BITS * _MAX_BIT_ERROR_RATE
        yield first[similar], second[similar]


def _bit_errors(words: Array, first_rows: Array, second_rows: Array) -> Array:
    """Count the bits that differ in each pair of words. Indices out of range are clipped."""
    errors: Array = np.bitwise_count(
        words.take(first_rows, mode="clip") ^ words.take(second_rows, mode="clip")
    )
    return errors


def _match_at_offset(first: Array, second: Array, offset: int) -> bool:
    """Return True if two fingerprints match when the second is ``offset`` frames late."""
    first_frames = first[:, 0].astype(np.int64) + offset
    second_frames = second[:, 0].astype(np.int64)
    # Two different songs may share a sample, and a medley may share its ending with a song.
    # Copies must overlap for at least half of the shorter track.
    overlap = min(first_frames[-1], second_frames[-1]) - max(first_frames[0], second_frames[0])
    if overlap < 0.5 * min(np.ptp(first_frames), np.ptp(second_frames)):
        return False
    common_frames, first_rows, second_rows = np.intersect1d(
        first_frames, second_frames, assume_unique=True, return_indices=True
    )
    if len(common_frames) < min(len(first), len(second)) / 8:  # Too few words to compare
        return False
    bit_errors = np.bitwise_count(first[first_rows, 1] ^ second[second_rows, 1])
    return bool(bit_errors.mean() < _WORD_BITS * _MAX_BIT_ERROR_RATE)
