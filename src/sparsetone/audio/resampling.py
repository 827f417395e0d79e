"""Changing the sample rate, with FFmpeg's filter. For common rates BLAS applies it faster."""

import gc
import itertools
import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

import av
import numpy as np
from av.filter import Graph

from sparsetone.arrays import Array

_FILTER_SIZE = 128  # FFmpeg's default lets aliasing through at -19 dB; this holds it to -103 dB.
_MOST_OUTPUTS = 256  # In the period of two rates, past which the matrices are mostly zeros


def resample(samples: Array, rate: int, new_rate: int) -> Array:
    """Change the rate of mono float32 samples."""
    return np.concatenate([samples[:0], *resample_chunks([samples], rate, new_rate)])


def resample_chunks(chunks: Iterable[Array], rate: int, new_rate: int) -> Iterator[Array]:
    """Change the rate of a stream of mono float32 chunks."""
    if rate == new_rate:
        return iter(chunks)
    common = (
        new_rate < rate <= 9 * new_rate and new_rate // math.gcd(rate, new_rate) <= _MOST_OUTPUTS
    )
    return (_by_matrices if common else _by_ffmpeg)(filter(len, chunks), rate, new_rate)


def _by_ffmpeg(chunks: Iterable[Array], rate: int, new_rate: int) -> Iterator[Array]:
    options = {"filter_size": str(_FILTER_SIZE)}
    resampler = av.AudioResampler("flt", "mono", new_rate, options=options)

    def as_frame(chunk: Array) -> av.AudioFrame:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(chunk)[None], "flt", "mono")
        frame.sample_rate = rate
        return frame

    return (part[0] for part in run_resampler(resampler, map(as_frame, chunks)))


def _by_matrices(chunks: Iterable[Array], rate: int, new_rate: int) -> Iterator[Array]:
    """Each period of output is a sum of products with the few periods of input around it."""
    matrices, lead = _polyphase(rate, new_rate)
    count, inputs, outputs = matrices.shape
    held, taken, given = np.empty(0, np.float32), 0, 0
    for chunk in itertools.chain(chunks, [None]):
        if chunk is not None:  # Like FFmpeg, reflect the signal at both ends.
            held = np.concatenate([held, chunk]) if taken else np.pad(chunk, (lead, 0), "reflect")
            taken += len(chunk)
        elif taken:
            held = np.pad(held, (0, count * inputs), "symmetric")
        rows = held[: len(held) // inputs * inputs].reshape(-1, inputs)
        if (periods := len(rows) - count + 1) > 0:
            found = rows[:periods] @ matrices[0]
            for step in range(1, count):
                found += rows[step : step + periods] @ matrices[step]
            yield found.ravel()[: math.ceil(taken * outputs / inputs - 0.5) - given]
            held, given = held[periods * inputs :], given + found.size


@lru_cache(maxsize=8)
def _polyphase(rate: int, new_rate: int) -> tuple[Array, int]:
    """FFmpeg's responses to an impulse at each place in a period; how far ahead they begin."""
    divisor, lead = math.gcd(rate, new_rate), math.ceil(0.52 * _FILTER_SIZE * rate / new_rate)
    times = -(-lead // (rate // divisor))
    inputs, outputs = times * rate // divisor, times * new_rate // divisor
    count = -(-2 * lead // inputs) + 1
    places = np.arange(count * inputs) - lead  # From the start of the period that they reach
    gap = count + 1
    impulses = np.zeros((inputs + 2, gap * inputs), np.float32)
    impulses[1 + np.arange(inputs), np.arange(inputs)] = 1
    responses = np.concatenate(list(_by_ffmpeg([impulses.ravel()], rate, new_rate)))
    periods = responses[: (inputs + 1) * gap * outputs + outputs * count].reshape(-1, outputs)
    matrices = periods[(1 + places % inputs) * gap - places // inputs]
    return matrices.reshape(count, inputs, outputs), lead


def run_resampler(resampler: av.AudioResampler, frames: Iterable[av.AudioFrame]) -> Iterator[Array]:
    """Pass frames through a resampler, and then free it."""
    for frame in itertools.chain(frames, [None]):
        yield from (resampled.to_ndarray() for resampled in resampler.resample(frame))
    # Its graph lists its filters, which point back to it. That cycle holds megabytes but looks
    # small to Python, which would let hundreds pile up; PyAV has no way to close it.
    graphs = [part for part in gc.get_referents(resampler) if isinstance(part, Graph)]
    for listing in gc.get_referents(*graphs):
        if isinstance(listing, dict | list):
            listing.clear()
