"""The sources of a track's samples: a file, a part of a file, or an array."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import av
import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.audio.container import open_link
from sparsetone.audio.decode import CHUNK_SAMPLES, RATE, decode, decode_span, to_mono
from sparsetone.audio.file import find_links
from sparsetone.audio.resampling import resample_chunks
from sparsetone.errors import TrackError

_MIN_SEEK_SECONDS = 50  # A shorter file is always decoded from start to end.
_PART_CHUNK_SECONDS = 60

Plan = Callable[[float], list[slice]]
"""A function that takes a track's length in seconds, and returns the spans of samples to read."""


class Source(Protocol):
    """Mono float32 samples at ``RATE``. ``damaged`` becomes True when damage is detected."""

    damaged: bool

    def chunks(self) -> Iterator[Array]:
        """Yield the whole track from its start, in consecutive chunks."""

    def sample(self, plan: Plan) -> tuple[float, list[Array]]:
        """Return the track's length in seconds, and the samples of each span that ``plan`` chooses.

        The rest of the track is not decoded. A source that cannot seek returns ``(0, [])``.
        """


class FileSource:
    """The :class:`Source` for a whole audio file."""

    def __init__(self, file: io.FileIO) -> None:
        self._links = find_links(file)
        self.damaged = False

    def chunks(self) -> Iterator[Array]:
        for link in self._links:
            sample_count = 0
            try:
                with open_link(link) as container:
                    for chunk in decode(container):
                        sample_count += len(chunk)
                        yield chunk
                    container.check_length(sample_count / RATE)
                    self.damaged |= container.damaged
            except TrackError:
                if sample_count or link is self._links[0]:
                    raise
                self.damaged = True  # Skip a later link that cannot be read at all.

    def sample(self, plan: Plan) -> tuple[float, list[Array]]:
        with open_link(self._links[0]) as container, suppress(av.FFmpegError):
            if len(self._links) == 1 and container.claimed_seconds > _MIN_SEEK_SECONDS:
                seconds = container.measure_seconds()
                excerpts = [
                    decode_span(container, span.start / RATE, (span.stop - span.start) / RATE)
                    for span in plan(seconds)
                ]
                container.check_length(seconds)
                # After a seek, a tag can look like damage. Only reading the whole file can tell.
                if not container.damaged:
                    return seconds, excerpts
        return 0, []


@dataclass(frozen=True)
class Part:
    """A part of a file, such as one track of an album.

    ``start`` and ``stop`` are in seconds. If ``stop`` is None, the part ends where the file ends.
    """

    path: str
    start: float
    stop: float | None

    def __fspath__(self) -> str:
        return self.path


class PartSource:
    """The :class:`Source` for a :class:`Part` of a file."""

    damaged = False

    def __init__(self, file: io.FileIO, part: Part) -> None:
        self._link = find_links(file)[0]
        self._start_seconds = part.start
        with open_link(self._link) as container:
            file_seconds = container.measure_seconds()
        if part.start >= file_seconds:
            raise TrackError("the CUE sheet puts this track past the end of its file")
        self._seconds = min(part.stop or file_seconds, file_seconds) - part.start

    def chunks(self) -> Iterator[Array]:
        return self._decode_spans(spans(round(self._seconds * RATE), _PART_CHUNK_SECONDS * RATE))

    def sample(self, plan: Plan) -> tuple[float, list[Array]]:
        return self._seconds, list(self._decode_spans(plan(self._seconds)))

    def _decode_spans(self, sample_spans: list[slice]) -> Iterator[Array]:
        """Yield the samples of each span. The spans count from the start of the part."""
        with open_link(self._link) as container:
            for span in sample_spans:
                start_seconds = self._start_seconds + span.start / RATE
                yield decode_span(container, start_seconds, (span.stop - span.start) / RATE)
            self.damaged |= container.damaged


class ArraySource:
    """The :class:`Source` for an array. If it has two axes, the shorter one is the channels."""

    damaged = False

    def __init__(self, samples: Array, rate: int) -> None:
        samples = np.asarray(samples)
        if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
            raise TrackError("samples must be a numeric array of one or two dimensions")
        if not 1000 <= rate <= 768_000:
            raise TrackError(f"the sample rate must be from 1,000 to 768,000 Hz, not {rate}")
        self._rate = int(rate)
        channels = np.atleast_2d(samples)
        self._channels = channels.T if 0 < channels.shape[1] < channels.shape[0] else channels

    def chunks(self) -> Iterator[Array]:
        return self._convert(self._channels)

    def sample(self, plan: Plan) -> tuple[float, list[Array]]:
        seconds = self._channels.shape[1] / self._rate
        return seconds, [self._read_span(span) for span in plan(seconds)]

    def _read_span(self, span: slice) -> Array:
        """Return the samples of a span, which counts samples at ``RATE``."""
        start = round(span.start * self._rate / RATE)
        stop = round(span.stop * self._rate / RATE)
        return np.concatenate(list(self._convert(self._channels[:, start:stop])))

    def _convert(self, channels: Array) -> Iterator[Array]:
        """Convert channels to chunks of mono float32 at ``RATE``."""
        chunk_spans = spans(channels.shape[1], CHUNK_SAMPLES)
        chunks = (channels[:, span].astype(np.float32) for span in chunk_spans)
        return resample_chunks(map(to_mono, chunks), self._rate, RATE)
