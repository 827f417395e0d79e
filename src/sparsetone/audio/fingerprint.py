"""Telling copies of one recording from other music, across codecs, rates, gains and lead-ins.

The acoustic fingerprint follows Haitsma and Kalker (2002). Each frame gives a word of 32 bits,
which say whether the difference between two neighbouring bands grew or shrank. Copies have some
words exactly in common, which finds them and their offset; the share of all their bits that then
differ decides.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.decode import RATE

_DECIMATION = 8
_WINDOW, _HOP, _LAG = 1024, 128, 4  # In decimated samples, the same, and frames: 372, 46, 186 ms
_BAND_EDGES = np.round(np.geomspace(110, 1300, 34) * _WINDOW * _DECIMATION / RATE).astype(int)
_MAX_BIT_ERRORS = 0.22  # Copies have about 0.05, and other music 0.5.
_PARTNERS = 4  # Of many tracks with one word, each is compared with this many others.
_WORDS_AT_ONCE = 4_000_000


def fingerprint(parts: Iterable[tuple[int, Array]]) -> Array:
    """From stretches of a track and their first samples' positions: rows of frame and word."""
    rows = [np.empty((0, 2), np.uint32)]
    for start, samples in parts:
        first = -(-start // (_HOP * _DECIMATION))
        words = _words(samples[first * _HOP * _DECIMATION - start :])
        telling = np.flatnonzero(np.abs(np.bitwise_count(words) - 16.0) <= 12)  # Silence is all 0.
        rows.append(np.column_stack([first + telling, words[telling]]).astype(np.uint32))
    return np.concatenate(rows)


def _words(samples: Array) -> Array:
    import scipy.fft

    groups = samples[: len(samples) // _DECIMATION * _DECIMATION].reshape(-1, _DECIMATION)
    if len(groups) <= _WINDOW + _LAG * _HOP:
        return np.empty(0, np.uint32)
    ramp = np.arange(0.5, _DECIMATION, dtype=np.float32)
    wave = groups[:-1] @ ramp + groups[1:] @ ramp[::-1].copy()  # A triangular low-pass filter
    wave -= wave.mean()
    frames = np.lib.stride_tricks.sliding_window_view(wave, _WINDOW)[::_HOP]
    spectra = scipy.fft.rfft(frames * np.hanning(_WINDOW).astype(np.float32))
    powers = np.square(spectra.real) + np.square(spectra.imag)
    bands = np.sqrt(np.add.reduceat(powers, _BAND_EDGES, axis=1)[:, :-1])
    slopes = np.diff(bands, axis=1)
    # The threshold keeps the rounding of an unchanging sound from setting bits.
    grew = slopes[_LAG:] - slopes[:-_LAG] > 1e-4 * bands.mean()
    return np.packbits(grew, axis=1).view("<u4")[:, 0]


def same_recording(first: Array, second: Array) -> bool:
    """Whether two fingerprints come from one recording."""
    return any(find_copies([first, second]))


def find_copies(fingerprints: Sequence[Array]) -> Iterator[tuple[int, int]]:
    """Pairs of tracks that hold one recording: enough of them to connect all its copies."""
    votes = Counter[tuple[int, int, int]]()
    passes = sum(map(len, fingerprints)) // _WORDS_AT_ONCE + 1
    rows = np.concatenate([np.empty((0, 2), np.uint32), *fingerprints])
    ends = np.cumsum([len(own) for own in fingerprints])
    for share in range(passes):
        for here, there in _common_words(rows[:, 1], np.flatnonzero(rows[:, 1] % passes == share)):
            first, second = np.searchsorted(ends, [here, there], "right")
            offsets = rows[there, 0].astype(np.int64) - rows[here, 0]
            votes.update(map(tuple, np.c_[first, second, offsets][first != second].tolist()))
    tries = Counter[tuple[int, int]]()
    for (one, other, offset), _ in votes.most_common():
        if tries[one, other] < 8:
            tries[one, other] += 1
            if _agree(fingerprints[one], fingerprints[other], offset):
                tries[one, other] = 8
                yield one, other


def _common_words(words: Array, places: Array) -> Iterator[tuple[Array, Array]]:
    """Pairs of places with equal words, less those whose surroundings show it to be chance."""
    order = places[np.argsort(words[places], kind="stable")]
    ordered = words[order]
    for step in range(1, _PARTNERS + 1):
        equal = np.flatnonzero(ordered[step:] == ordered[:-step])
        here, there = order[equal], order[equal + step]
        errors = [
            np.bitwise_count(
                words.take(here + at, mode="clip") ^ words.take(there + at, mode="clip")
            )
            for at in (-8, -6, 6, 8)
        ]
        alike = np.minimum(errors[0] + errors[1], errors[2] + errors[3]) < 64 * _MAX_BIT_ERRORS
        yield here[alike], there[alike]


def _agree(first: Array, second: Array, offset: int) -> bool:
    """Whether the bits agree when the second track is ``offset`` frames late."""
    one, other = first[:, 0].astype(np.int64) + offset, second[:, 0].astype(np.int64)
    _, here, there = np.intersect1d(one, other, assume_unique=True, return_indices=True)
    overlap = min(one[-1], other[-1]) - max(one[0], other[0])
    # Two songs may share a sample, or a medley its ending; a copy shares most of the shorter.
    if overlap < 0.5 * min(np.ptp(one), np.ptp(other)) or len(here) < min(len(one), len(other)) / 8:
        return False
    return bool(np.bitwise_count(first[here, 1] ^ second[there, 1]).mean() < 32 * _MAX_BIT_ERRORS)
