"""Packets to mono samples at the one rate that all analysis starts from."""

import itertools
import re
from collections.abc import Iterable, Iterator
from functools import partial

import av
import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.container import Container, Packet
from sparsetone.audio.resampling import resample_chunks, run_resampler
from sparsetone.errors import TrackError

RATE = 22_050
_CHUNK_SAMPLES = 1 << 17
_WARM_UP_SECONDS = 0.2
_SPEAKER_LAYOUT = re.compile(r"mono|stereo|quad|[2-7]\.[01](\(|$)|[12] channels$")
_SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def decode(container: Container) -> Iterator[Array]:
    """Yield the whole track as consecutive chunks of mono float32 at ``RATE``."""
    return _convert(_frames(container, container.packets()))


def decode_span(container: Container, start_seconds: float, seconds: float) -> Array:
    """Seek to one span of the track and decode only that."""
    first, last = start_seconds - _WARM_UP_SECONDS, start_seconds + seconds
    container.seek(max(0, first))
    packets, end = [], last
    for packet in container.packets():
        if (time := container.time_of(packet)) is not None and time >= last:
            end = time
            break
        if time is None or time > first - 1:  # In a long file a seek may land minutes early.
            packets.append(packet)
    if not packets:
        return np.empty(0, np.float32)
    samples = np.concatenate([np.empty(0, np.float32), *_convert(_frames(container, packets, 8))])
    # A decoder drops or garbles its first packets after a seek, so count from the end.
    return samples[: max(len(samples) - round((end - last) * RATE), 0)][-round(seconds * RATE) :]


def to_mono(channels: Array) -> Array:
    """Average channels, shape (n_channels, n_samples), without letting a stereo pair cancel."""
    if not np.isfinite(channels).all():
        raise TrackError("the audio holds NaN or infinite samples")
    if len(channels) != 2:
        mono: Array = channels.mean(axis=0)
        return mono
    left, right = channels[:, ::31]
    opposed = (left - right).var() > 4 * (left + right).var()
    mixed: Array = channels[0] - channels[1] if opposed else channels[0] + channels[1]
    mixed /= 2
    return mixed


def _frames(
    container: Container, packets: Iterable[Packet], forgiven: int = 0
) -> Iterator[av.AudioFrame]:
    """Decode packet by packet, so that a bad one costs only itself.

    Neither the first ``forgiven`` packets nor the short tags that end an MP3 count as damage.
    """
    for index, packet in enumerate(packets):
        try:
            yield from container.stream.decode(packet)
        except av.FFmpegError:
            is_tag = any(mark in bytes(packet)[:256] for mark in (b"TAG", b"LYRICS"))
            container.damaged |= index >= forgiven and not is_tag


def _convert(frames: Iterable[av.AudioFrame]) -> Iterator[Array]:
    """Each run of frames in one format gets its own converters: joined files change mid-stream."""
    for (rate, layout, _), run in itertools.groupby(
        frames, lambda frame: (frame.sample_rate, frame.layout.name, frame.format.name)
    ):
        unpack = _stereo if _SPEAKER_LAYOUT.match(layout) else partial(map, _channels)
        yield from resample_chunks(map(to_mono, unpack(run)), rate, RATE)


def _stereo(frames: Iterable[av.AudioFrame]) -> Iterator[Array]:
    # FFmpeg's default downmix is 3 dB too loud.
    mixer = av.AudioResampler("fltp", "stereo", options={"rematrix_maxval": "1"})
    return run_resampler(mixer, _gathered(frames))


def _channels(frame: av.AudioFrame) -> Array:
    """The channels of a layout that FFmpeg cannot mix down, as floats of full scale one."""
    count, dtype = frame.layout.nb_channels, np.dtype(_SAMPLE_TYPES[frame.format.packed.name])
    if frame.format.is_planar:
        # An ambisonic stream's first channel is all of its sound; the rest are directions.
        # PyAV gives at most eight planes safely.
        planes = frame.planes[:1] if "ambisonic" in frame.layout.name else frame.planes[:8]
        rows = np.array([np.frombuffer(bytes(plane), dtype, frame.samples) for plane in planes])
    else:
        packed = np.frombuffer(bytes(frame.planes[0]), dtype, frame.samples * count)
        rows = packed.reshape(-1, count).T
    channels: Array = rows.astype(np.float32)
    return channels if dtype.kind == "f" else channels / np.float32(2 ** (8 * dtype.itemsize - 1))


def _gathered(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Join short frames into long ones, since every call from Python has a fixed cost."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= _CHUNK_SAMPLES and (chunk := queue.read()):
            yield chunk
    if queue.samples and (rest := queue.read()):
        yield rest
