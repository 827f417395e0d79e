"""A track as a stream of short, level-matched segments: the only form in which models hear it.

Because no segment is longer than 45 s, memory does not grow with a track's length, and a model
trained on clips meets a whole song in pieces like those it learned from.
"""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import av
import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.audio.container import open_audio
from sparsetone.audio.decode import RATE, decode, decode_span, resample_chunks, to_mono
from sparsetone.errors import TrackError

Track = str | os.PathLike[str] | tuple[Array, int]
"""A path, or ``(samples, rate)`` with samples in one dimension or with a short channel axis."""

MIN_SECONDS = 1.0
MAX_SECONDS = 12 * 3600
SEGMENT_SECONDS = 30
EXCERPT_COUNT = 6
EXCERPT_SECONDS = 7.5
EXCERPT_ABOVE_SECONDS = 60

_GAP_LEVEL = 10 ** (-50 / 20)
_DITHER_LEVEL = 3e-5


@dataclass(frozen=True)
class Segment:
    """Mono float32 samples at ``RATE``, with zero mean and unit RMS."""

    start_seconds: float
    samples: Array

    @property
    def seconds(self) -> float:
        return len(self.samples) / RATE


class Recording:
    """Iterate to get a track's audible segments; ``seconds`` and ``note`` are then filled in.

    A track of up to a minute is always read whole. A longer one gives a few excerpts spread over
    its length, unless ``whole`` is set.
    """

    def __init__(self, track: Track, *, whole: bool) -> None:
        self.track = track
        self.whole = whole
        self.seconds = 0.0
        self.note: str | None = None

    def __iter__(self) -> Iterator[Segment]:
        # Freeing one large block makes glibc keep, and not return and fault in again, the
        # megabytes that each segment's analysis needs. That is a sixth of the time.
        np.empty(30 << 20, np.uint8)
        track = self.track
        pieces = self._from_array(*track) if isinstance(track, tuple) else self._from_file(track)
        loudest = 0.0
        for start_seconds, samples in pieces:
            if len(samples) < MIN_SECONDS * RATE:
                continue
            samples = samples - np.float32(samples.mean(dtype=np.float64))
            # Leaving out the ends hides the click that resampling makes of a constant offset.
            level = _audible_level(samples[256:-256])
            if level > loudest * _GAP_LEVEL:
                loudest = max(loudest, level)
                yield Segment(start_seconds, samples / np.float32(level))
        if self.seconds < MIN_SECONDS:
            raise TrackError(f"too short: {self.seconds:.2f} s of audio, and 1 s is needed")
        if not loudest:
            raise TrackError("the audio is silent")

    def _from_file(self, path: str | os.PathLike[str]) -> Iterator[tuple[float, Array]]:
        with ExitStack() as stack:
            container, excerpts = stack.enter_context(open_audio(path)), []
            if container.claimed_seconds > (MAX_SECONDS if self.whole else EXCERPT_ABOVE_SECONDS):
                with suppress(av.FFmpegError):
                    self.seconds = container.measure_seconds()
                    _refuse_too_long(self.seconds)
                    starts = [] if self.whole else _excerpt_starts(self.seconds)
                    excerpts = [(at, decode_span(container, at, EXCERPT_SECONDS)) for at in starts]
                if not _usable(excerpts):  # It is shorter than claimed, or cannot seek: start over.
                    container, excerpts = stack.enter_context(open_audio(path)), []
            yield from excerpts or self._consecutive(decode(container))
            container.check_length(self.seconds)
            if container.damaged:
                self.note = "the file is damaged or cut short; what decodes was analysed"

    def _from_array(self, samples: Array, rate: int) -> Iterator[tuple[float, Array]]:
        channels = _as_channels(samples, rate)
        rate = int(rate)
        self.seconds = channels.shape[1] / rate
        _refuse_too_long(self.seconds)

        def convert(start_seconds: float, seconds: float) -> Iterator[Array]:
            part = channels[:, round(start_seconds * rate) :][:, : round(seconds * rate)]
            chunks = (part[:, span].astype(np.float32) for span in spans(part.shape[1], 1 << 17))
            return resample_chunks(map(to_mono, chunks), rate, RATE)

        excerpts = [
            (start, np.concatenate(list(convert(start, EXCERPT_SECONDS))))
            for start in ([] if self.whole else _excerpt_starts(self.seconds))
        ]
        yield from excerpts if _usable(excerpts) else self._consecutive(convert(0, self.seconds))

    def _consecutive(self, chunks: Iterable[Array]) -> Iterator[tuple[float, Array]]:
        """Regroup chunks into segments. A short remainder joins the last segment."""
        size = SEGMENT_SECONDS * RATE
        held, count, start = [np.empty(0, np.float32)], 0, 0
        for chunk in chunks:
            held.append(chunk)
            count += len(chunk)
            while count > 1.5 * size + RATE:
                samples = np.concatenate(held)
                yield start / RATE, samples[:size]
                held, count, start = [samples[size:]], count - size, start + size
                _refuse_too_long(start / RATE)
        self.seconds = (start + count) / RATE
        yield start / RATE, np.concatenate(held)


def _excerpt_starts(seconds: float) -> list[float]:
    """Centre an excerpt in each equal part of the track, starting on a half second."""
    if seconds <= EXCERPT_ABOVE_SECONDS:
        return []
    centres = (np.arange(EXCERPT_COUNT) + 0.5) * round(seconds) / EXCERPT_COUNT
    return [round(2 * centre - EXCERPT_SECONDS) / 2 for centre in centres]


def _usable(excerpts: list[tuple[float, Array]]) -> bool:
    complete = all(len(samples) > 0.9 * EXCERPT_SECONDS * RATE for _, samples in excerpts)
    return complete and any(_audible_level(part - part.mean()) for _, part in excerpts)


def _audible_level(samples: Array) -> float:
    """The RMS, or 0 for digital silence and for dither, which is both faint and white."""
    samples = samples - samples.mean()
    energy = float(samples @ samples)
    level = math.sqrt(energy / len(samples))
    if level < 1e-9 or (level < _DITHER_LEVEL and samples[1:] @ samples[:-1] < 0.3 * energy):
        return 0.0
    return level


def _as_channels(samples: Array, rate: int) -> Array:
    samples = np.asarray(samples)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
        raise TrackError("samples must be a numeric array of one or two dimensions")
    if not 1000 <= rate <= 768_000:
        raise TrackError(f"the sample rate must be from 1,000 to 768,000 Hz, not {rate}")
    channels = np.atleast_2d(samples)
    return channels.T if 0 < channels.shape[1] < channels.shape[0] else channels


def _refuse_too_long(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise TrackError(f"too long: the limit is {MAX_SECONDS // 3600} hours")
