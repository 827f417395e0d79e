"""Decoding packets to mono samples at ``RATE``, the sample rate that all analysis starts from."""

import itertools
import re
from collections.abc import Iterable, Iterator

import av
import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.container import Container, Packet
from sparsetone.audio.resampling import resample_chunks, run_resampler
from sparsetone.errors import TrackError

RATE = 22_050
CHUNK_SAMPLES = 1 << 17
"""Audio is mixed down and resampled in chunks of about this many samples."""

# After a seek, a decoder may drop or garble its first packets. So decoding starts a little early,
# and errors in the first packets do not count as damage.
_WARM_UP_SECONDS = 0.2
_WARM_UP_PACKETS = 8

_PHASE_CHECK_STEP = 31  # The check for opposite phase looks at one sample in this many.
_MAX_PLANES = 8  # PyAV cannot safely return more planes (channels) of a frame than this.
# The channel layouts that FFmpeg can mix down to stereo.
_SPEAKER_LAYOUT = re.compile(r"mono|stereo|quad|[2-7]\.[01](\(|$)|[12] channels$")
_NUMPY_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


def decode(container: Container) -> Iterator[Array]:
    """Yield the whole track as consecutive chunks of mono float32 at ``RATE``."""
    return _convert(_frames(container, container.packets()))


def decode_span(container: Container, start_seconds: float, seconds: float) -> Array:
    """Seek to ``start_seconds``, and return the samples of the next ``seconds`` seconds."""
    seek_seconds = start_seconds - _WARM_UP_SECONDS
    stop_seconds = start_seconds + seconds
    container.seek(max(0, seek_seconds))
    packets = []
    packets_end_seconds = stop_seconds
    for packet in container.packets():
        time = container.time_of(packet)
        if time is not None and time >= stop_seconds:
            packets_end_seconds = time
            break
        if time is None or time > seek_seconds - 1:  # In a long file a seek can be minutes early.
            packets.append(packet)
    if not packets:
        return np.empty(0, np.float32)
    chunks = _convert(_frames(container, packets, _WARM_UP_PACKETS))
    samples = np.concatenate([np.empty(0, np.float32), *chunks])
    # The decoder may have dropped the first packets, so the span is measured from the end.
    extra_samples = round((packets_end_seconds - stop_seconds) * RATE)
    samples = samples[: max(len(samples) - extra_samples, 0)]
    return samples[-round(seconds * RATE) :]


def to_mono(channels: Array) -> Array:
    """Return the average of the channels, which have the shape (n_channels, n_samples).

    Two channels in opposite phase would cancel each other, so one of them is inverted first.
    """
    if not np.isfinite(channels).all():
        raise TrackError("the audio contains NaN or infinite samples")
    if len(channels) != 2:
        mono: Array = channels.mean(axis=0)
        return mono
    left, right = channels[:, ::_PHASE_CHECK_STEP]
    opposite_phase = (left - right).var() > 4 * (left + right).var()
    mixed: Array = channels[0] - channels[1] if opposite_phase else channels[0] + channels[1]
    mixed /= 2
    return mixed


def _frames(
    container: Container, packets: Iterable[Packet], warm_up_packets: int = 0
) -> Iterator[av.AudioFrame]:
    """Decode the packets one by one. Skip each bad packet, and mark the container as damaged.

    Errors in the first ``warm_up_packets`` packets are not damage. Neither are errors in the short
    tags at the end of an MP3 file.
    """
    for index, packet in enumerate(packets):
        try:
            yield from container.stream.decode(packet)
        except av.FFmpegError:
            is_tag = any(marker in bytes(packet)[:256] for marker in (b"TAG", b"LYRICS"))
            if index >= warm_up_packets and not is_tag:
                container.damaged = True


def _convert(frames: Iterable[av.AudioFrame]) -> Iterator[Array]:
    """Convert decoded frames to chunks of mono float32 at ``RATE``.

    The format can change in the middle of a stream, where two files were joined. So each run of
    frames with the same format gets a new mixer and a new resampler.
    """
    for (rate, layout, _), run in itertools.groupby(frames, _frame_format):
        yield from resample_chunks(map(to_mono, _to_arrays(run, layout)), rate, RATE)


def _frame_format(frame: av.AudioFrame) -> tuple[int, str, str]:
    return frame.sample_rate, frame.layout.name, frame.format.name


def _to_arrays(frames: Iterable[av.AudioFrame], layout: str) -> Iterator[Array]:
    """Convert frames to arrays of shape (n_channels, n_samples), mixed to stereo if possible."""
    if not _SPEAKER_LAYOUT.match(layout):
        return map(_raw_channels, frames)
    # Without rematrix_maxval, FFmpeg's downmix is 3 dB too loud.
    mixer = av.AudioResampler("fltp", "stereo", options={"rematrix_maxval": "1"})
    return run_resampler(mixer, _join_frames(frames))


def _raw_channels(frame: av.AudioFrame) -> Array:
    """Return the channels of a frame that FFmpeg cannot mix down, as floats with full scale 1."""
    dtype = np.dtype(_NUMPY_TYPES[frame.format.packed.name])
    if frame.format.is_planar:
        # The first channel of an ambisonic stream has all the sound. The others give directions.
        plane_count = 1 if "ambisonic" in frame.layout.name else _MAX_PLANES
        planes = frame.planes[:plane_count]
        rows = np.array([np.frombuffer(bytes(plane), dtype, frame.samples) for plane in planes])
    else:
        channel_count = frame.layout.nb_channels
        interleaved = np.frombuffer(bytes(frame.planes[0]), dtype, frame.samples * channel_count)
        rows = interleaved.reshape(-1, channel_count).T
    channels: Array = rows.astype(np.float32)
    if dtype.kind == "f":
        return channels
    full_scale = np.float32(2 ** (8 * dtype.itemsize - 1))
    return channels / full_scale


def _join_frames(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Join short frames into long ones, because every call from Python has a fixed cost."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None  # The queue would refuse frames whose timestamps have gaps.
        queue.write(frame)
        if queue.samples >= CHUNK_SAMPLES and (chunk := queue.read()):
            yield chunk
    if queue.samples and (last_chunk := queue.read()):
        yield last_chunk
