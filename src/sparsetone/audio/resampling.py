"""Changing the sample rate with FFmpeg's filter.

For common rates, the same filter is applied as matrix products, because BLAS is faster than
FFmpeg. This works because the filter repeats: each period of ``n_inputs`` input samples gives
``n_outputs`` output samples in the same way. This is known as polyphase filtering.
"""

import gc
import itertools
import math
from collections.abc import Iterable, Iterator
from functools import lru_cache

import av
import numpy as np
from av.filter import Graph

from sparsetone.arrays import Array

_FILTER_SIZE = 128  # Aliasing is at -103 dB with this size, and at -19 dB with FFmpeg's default.
_MAX_RATE_RATIO = 9
_MAX_PERIOD_OUTPUTS = 256  # With a longer period, the matrices would be mostly zeros.


def resample(samples: Array, rate: int, new_rate: int) -> Array:
    """Change the rate of mono float32 samples."""
    return np.concatenate([samples[:0], *resample_chunks([samples], rate, new_rate)])


def resample_chunks(chunks: Iterable[Array], rate: int, new_rate: int) -> Iterator[Array]:
    """Change the rate of a stream of mono float32 chunks."""
    if rate == new_rate:
        return iter(chunks)
    nonempty_chunks = filter(len, chunks)
    period_outputs = new_rate // math.gcd(rate, new_rate)
    if new_rate < rate <= _MAX_RATE_RATIO * new_rate and period_outputs <= _MAX_PERIOD_OUTPUTS:
        return _by_matrices(nonempty_chunks, rate, new_rate)
    return _by_ffmpeg(nonempty_chunks, rate, new_rate)


def _by_ffmpeg(chunks: Iterable[Array], rate: int, new_rate: int) -> Iterator[Array]:
    """Resample with FFmpeg itself, which accepts any rates."""
    options = {"filter_size": str(_FILTER_SIZE)}
    resampler = av.AudioResampler("flt", "mono", new_rate, options=options)

    def as_frame(chunk: Array) -> av.AudioFrame:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(chunk)[None], "flt", "mono")
        frame.sample_rate = rate
        return frame

    return (channels[0] for channels in run_resampler(resampler, map(as_frame, chunks)))


def _by_matrices(chunks: Iterable[Array], rate: int, new_rate: int) -> Iterator[Array]:
    """Resample with matrix products.

    Each period of output depends on a few consecutive periods of input. Each of those is
    multiplied by its own matrix, and the products are added.
    """
    matrices, radius = _polyphase_matrices(rate, new_rate)
    n_matrices, n_inputs, n_outputs = matrices.shape
    pending = np.empty(0, np.float32)  # The input that later output still depends on
    samples_in = samples_out = 0
    for chunk in itertools.chain(chunks, [None]):  # None marks the end.
        # Like FFmpeg, extend the signal at both ends with its mirror image.
        if chunk is not None:
            if samples_in == 0:
                pending = np.pad(chunk, (radius, 0), "reflect")
            else:
                pending = np.concatenate([pending, chunk])
            samples_in += len(chunk)
        elif samples_in:
            pending = np.pad(pending, (0, n_matrices * n_inputs), "symmetric")

        input_periods = pending[: len(pending) // n_inputs * n_inputs].reshape(-1, n_inputs)
        n_periods = len(input_periods) - n_matrices + 1
        if n_periods <= 0:
            continue
        output = input_periods[:n_periods] @ matrices[0]
        for index in range(1, n_matrices):
            output += input_periods[index : index + n_periods] @ matrices[index]
        # The padding at the end gives extra output, which is dropped.
        total_length = math.ceil(samples_in * n_outputs / n_inputs - 0.5)
        yield output.ravel()[: total_length - samples_out]
        samples_out += output.size
        pending = pending[n_periods * n_inputs :]


@lru_cache(maxsize=8)
def _polyphase_matrices(rate: int, new_rate: int) -> tuple[Array, int]:
    """Measure FFmpeg's filter from its response to an impulse at each position in a period.

    Return the matrices, shape (n_matrices, n_inputs, n_outputs), and the filter's radius: the
    number of input samples on each side that an output sample depends on.
    """
    radius = math.ceil(0.52 * _FILTER_SIZE * rate / new_rate)  # A little over half the filter
    # The period is the shortest possible one, repeated until it is at least as long as the radius.
    divisor = math.gcd(rate, new_rate)
    repeats = math.ceil(radius / (rate // divisor))
    n_inputs = repeats * rate // divisor
    n_outputs = repeats * new_rate // divisor
    n_matrices = math.ceil(2 * radius / n_inputs) + 1

    # Row i + 1 has an impulse at position i. The rows are so long that responses do not overlap.
    periods_per_row = n_matrices + 1
    impulses = np.zeros((n_inputs + 2, periods_per_row * n_inputs), np.float32)
    impulses[1 + np.arange(n_inputs), np.arange(n_inputs)] = 1
    responses = np.concatenate(list(_by_ffmpeg([impulses.ravel()], rate, new_rate)))
    n_periods = (n_inputs + 1) * periods_per_row + n_matrices
    response_periods = responses[: n_periods * n_outputs].reshape(-1, n_outputs)

    # Each input sample that affects a period of output lies some whole periods after that
    # period's start, plus a position. Look up the response to an impulse at the same place.
    periods_after, positions = np.divmod(np.arange(n_matrices * n_inputs) - radius, n_inputs)
    matrices = response_periods[(1 + positions) * periods_per_row - periods_after]
    return matrices.reshape(n_matrices, n_inputs, n_outputs), radius


def run_resampler(resampler: av.AudioResampler, frames: Iterable[av.AudioFrame]) -> Iterator[Array]:
    """Pass frames through a resampler and yield the output. Then free the resampler's memory."""
    for frame in itertools.chain(frames, [None]):  # None flushes the resampler.
        yield from (resampled.to_ndarray() for resampled in resampler.resample(frame))
    _break_reference_cycles(resampler)


def _break_reference_cycles(resampler: av.AudioResampler) -> None:
    """Let Python free a used resampler at once. PyAV has no method that closes one.

    The resampler's graph and the graph's filters refer to each other. They hold megabytes in
    FFmpeg but look small to the garbage collector, which would let hundreds of them pile up.
    """
    graphs = [member for member in gc.get_referents(resampler) if isinstance(member, Graph)]
    for member in gc.get_referents(*graphs):
        if isinstance(member, dict | list):
            member.clear()
