"""Where a track's samples come from: a file or an array, read through or sampled in places."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import av
import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.audio.container import open_link
from sparsetone.audio.decode import RATE, decode, decode_span, to_mono
from sparsetone.audio.file import find_links
from sparsetone.audio.resampling import resample_chunks
from sparsetone.errors import TrackError

_WORTH_SEEKING_SECONDS = 50

Plan = Callable[[float], list[slice]]
"""Given a track's length in seconds, chooses spans of its samples."""


class Source(Protocol):
    """Mono float32 samples at ``RATE``. ``damaged`` turns true once damage is seen."""

    damaged: bool

    def chunks(self) -> Iterator[Array]:
        """Yield all of the track from its start."""

    def sample(self, plan: Plan) -> tuple[float, list[Array]]:
        """The track's length and the planned spans, with no more read; none if it cannot seek."""


class FileSource:
    def __init__(self, file: io.FileIO) -> None:
        self._links = find_links(file)
        self.damaged = False

    def chunks(self) -> Iterator[Array]:
        for link in self._links:
            count = 0
            try:
                with open_link(link) as container:
                    for chunk in decode(container):
                        count += len(chunk)
                        yield chunk
                    container.check_length(count / RATE)
                    self.damaged |= container.damaged
            except TrackError:
                if count or link is self._links[0]:
                    raise
                self.damaged = True

    def sample(self, plan: Plan) -> tuple[float, list[Array]]:
        with open_link(self._links[0]) as container, suppress(av.FFmpegError):
            if len(self._links) == 1 and container.claimed_seconds > _WORTH_SEEKING_SECONDS:
                seconds = container.measure_seconds()
                parts = [
                    decode_span(container, span.start / RATE, (span.stop - span.start) / RATE)
                    for span in plan(seconds)
                ]
                container.check_length(seconds)
                if not container.damaged:  # What looks like damage after a seek may be a tag.
                    return seconds, parts
        return 0, []


@dataclass(frozen=True)
class Part:
    """A stretch of a file, such as one track of an album. With no ``stop`` it runs to the end."""

    path: str
    start: float
    stop: float | None

    def __fspath__(self) -> str:
        return self.path


class PartSource:
    damaged = False

    def __init__(self, file: io.FileIO, part: Part) -> None:
        self._link, self._start = find_links(file)[0], part.start
        with open_link(self._link) as container:
            end = container.measure_seconds()
        if part.start >= end:
            raise TrackError("the CUE sheet puts this track past the end of its file")
        self._seconds = min(part.stop or end, end) - part.start

    def chunks(self) -> Iterator[Array]:
        return self._read(spans(round(self._seconds * RATE), 60 * RATE))

    def sample(self, plan: Plan) -> tuple[float, list[Array]]:
        return self._seconds, list(self._read(plan(self._seconds)))

    def _read(self, wanted: list[slice]) -> Iterator[Array]:
        with open_link(self._link) as container:
            for span in wanted:
                start = self._start + span.start / RATE
                yield decode_span(container, start, (span.stop - span.start) / RATE)
            self.damaged |= container.damaged


class ArraySource:
    damaged = False

    def __init__(self, samples: Array, rate: int) -> None:
        samples = np.asarray(samples)
        if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu":
            raise TrackError("samples must be a numeric array of one or two dimensions")
        if not 1000 <= rate <= 768_000:
            raise TrackError(f"the sample rate must be from 1,000 to 768,000 Hz, not {rate}")
        channels, self._rate = np.atleast_2d(samples), int(rate)
        self._channels = channels.T if 0 < channels.shape[1] < channels.shape[0] else channels

    def chunks(self) -> Iterator[Array]:
        return self._convert(self._channels)

    def sample(self, plan: Plan) -> tuple[float, list[Array]]:
        def read(span: slice) -> Array:
            start, stop = (round(end * self._rate / RATE) for end in (span.start, span.stop))
            return np.concatenate(list(self._convert(self._channels[:, start:stop])))

        seconds = self._channels.shape[1] / self._rate
        return seconds, list(map(read, plan(seconds)))

    def _convert(self, part: Array) -> Iterator[Array]:
        chunks = (part[:, span].astype(np.float32) for span in spans(part.shape[1], 1 << 17))
        return resample_chunks(map(to_mono, chunks), self._rate, RATE)
