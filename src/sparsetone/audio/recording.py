"""Reading a track as a stream of segments of equal level. Models get their audio only this way.

Silent gaps are left out. No segment is longer than a few minutes, so the memory that is needed
does not grow with the length of the track.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio import levels
from sparsetone.audio.decode import RATE
from sparsetone.audio.file import open_file
from sparsetone.audio.fingerprint import fingerprint
from sparsetone.audio.levels import BLOCK_LENGTH, EDGE_SAMPLES, GAP_BLOCKS
from sparsetone.audio.sources import ArraySource, FileSource, Part, PartSource, Source
from sparsetone.errors import TrackError

Track = str | os.PathLike[str] | tuple[Array, int]
"""A path, or ``(samples, rate)``. If the samples have two axes, the shorter one is the channels."""

MIN_SECONDS = 1.0
MAX_SECONDS = 12 * 3600
EXCERPT_COUNT = 6
EXCERPT_SECONDS = 7.5
EXCERPT_ABOVE_SECONDS = 60

_SEGMENT_SECONDS = 120
_MARGIN_SECONDS = 20
_PIECE_SECONDS = 30
_MAX_BUFFERED_SECONDS = 360  # A longer track is not kept in memory, so it is decoded twice.
_MAX_SILENT_FRACTION = 0.25  # An excerpt with more silence than this may lie in a gap.


@dataclass(frozen=True)
class Segment:
    """Mono float32 samples at ``RATE``, with zero mean and unit RMS.

    The segment itself is ``samples[core]``, which begins at ``start_seconds`` in the track. The
    samples before and after the core are margins: context that overlaps the neighbouring segments.
    """

    start_seconds: float
    samples: Array
    core: slice

    @classmethod
    def of(cls, start: int, samples: Array, core: slice | None = None) -> "Segment":
        """Normalise samples into a segment whose core begins at sample ``start`` of the track."""
        samples = samples - np.float32(samples.mean(dtype=np.float64))
        # Ignore the clicks that resampling can add at the ends, unless there is no other sound.
        level = max(_rms(samples[EDGE_SAMPLES:-EDGE_SAMPLES]), 0.1 * _rms(samples))
        samples /= np.float32(level or 1)
        return cls(start / RATE, samples, core or slice(0, len(samples)))

    @property
    def seconds(self) -> float:
        """The length of the core."""
        return float(self.core.stop - self.core.start) / RATE

    def delayed(self, count: int) -> "Segment":
        """Return a copy in which the audio is delayed by ``count`` samples."""
        return replace(self, samples=np.pad(self.samples[:-count], (count, 0), "reflect"))

    def pieces(self) -> list["Segment"]:
        """Split the core into segments of about 30 s, the usual length of a training clip."""
        samples = self.samples[self.core]
        spans = _split_span(slice(0, len(samples)), _PIECE_SECONDS)
        if len(spans) == 1 and len(samples) == len(self.samples):
            return [self]
        start = round(self.start_seconds * RATE)
        return [Segment.of(start + span.start, samples[span]) for span in spans]


class Recording:
    """An iterable over the segments of a track.

    A track with up to a minute of sound is always read whole. From a longer track, only a few
    evenly spread excerpts are read, unless ``whole`` is True.

    ``seconds``, ``fingerprint`` and ``note`` are valid after the iteration has finished.
    """

    def __init__(self, track: Track, *, whole: bool) -> None:
        self.track = track
        self.whole = whole
        self.seconds = 0.0
        self.fingerprint = np.empty(0, np.uint32)
        self.note: str | None = None

    def __iter__(self) -> Iterator[Segment]:
        with ExitStack() as stack:
            source: Source
            if isinstance(self.track, tuple):
                source = ArraySource(*self.track)
            elif isinstance(self.track, Part):
                source = PartSource(stack.enter_context(open_file(self.track)), self.track)
            else:
                source = FileSource(stack.enter_context(open_file(self.track)))
            yield from self._read_by_seeking(source) or self._read_from_start(source)
        if source.damaged:
            self.note = "the file is damaged or cut short; only the readable part was analysed"

    def _read_by_seeking(self, source: Source) -> list[Segment]:
        """Decode only the excerpts, which is fast. Return [] if the whole track must be read.

        The excerpts are placed as if the track had no gaps, so they are rejected if one of them
        may lie in a gap.
        """
        self.seconds, excerpts = source.sample(self._plan_excerpts)
        if not excerpts or any(len(samples) < 0.9 * EXCERPT_SECONDS * RATE for samples in excerpts):
            return []
        if _may_include_gap(excerpts):
            return []
        starts = [span.start for span in self._plan_excerpts(self.seconds)]
        self.fingerprint = fingerprint(zip(starts, excerpts, strict=True))
        return list(map(Segment.of, starts, excerpts))

    def _plan_excerpts(self, seconds: float) -> list[slice]:
        """Return the spans to seek to in a track of this length, assuming that it has no gaps."""
        _refuse_too_long(seconds)
        if self.whole:
            return []
        return _choose_excerpts([slice(0, round(seconds * RATE))])

    def _read_from_start(self, source: Source) -> Iterator[Segment]:
        """Decode the whole track to find its gaps, and then yield its segments.

        Silence is relative to the loudest part of the track, so the whole track is measured first.
        """
        buffered_chunks, runs = self._find_audible_runs(source)
        excerpts = _choose_excerpts(runs)
        if excerpts and not self.whole:
            cores = spans = excerpts
        else:
            cores, spans = _plan_segments(runs)

        # The fingerprint comes from the same audio, whether or not the track is read whole.
        fingerprint_spans = list(excerpts or runs)
        fingerprint_parts = []
        span_samples = _read_spans(buffered_chunks or source.chunks(), spans)
        for core, span, samples in zip(cores, spans, span_samples, strict=False):
            while fingerprint_spans and fingerprint_spans[0].stop <= span.stop:
                part = fingerprint_spans.pop(0)
                fingerprint_parts.append((part.start, samples[_relative_to(part, span)].copy()))
            yield Segment.of(core.start, samples, _relative_to(core, span))
        self.fingerprint = fingerprint(fingerprint_parts)

    def _find_audible_runs(self, source: Source) -> tuple[list[Array], list[slice]]:
        """Decode the whole track and set ``seconds``.

        Return the decoded chunks (none if the track is too long to keep in memory), and the spans
        of samples between the gaps.
        """
        buffered_chunks: list[Array] = []
        powers = [np.empty(0)]
        length = 0
        for chunk in _rechunk(source.chunks(), GAP_BLOCKS * BLOCK_LENGTH):
            powers.append(levels.block_powers(chunk))
            length += len(chunk)
            if length <= _MAX_BUFFERED_SECONDS * RATE:
                buffered_chunks.append(chunk)
            else:
                buffered_chunks.clear()
            _refuse_too_long(length / RATE)
        self.seconds = length / RATE
        if self.seconds < MIN_SECONDS:
            raise TrackError(f"too short: {self.seconds:.2f} s of audio, and 1 s is needed")
        runs = levels.audible_runs(np.concatenate(powers), length)
        if not runs:
            raise TrackError("the audio is silent")
        return buffered_chunks, runs


def _may_include_gap(excerpts: list[Array]) -> bool:
    """Return True if an excerpt is partly silent, or if all of them may be only hiss."""
    excerpt_powers = [levels.block_powers(samples) for samples in excerpts]
    reference = levels.reference_power(np.concatenate(excerpt_powers))
    for powers in excerpt_powers:
        if levels.silent_blocks(powers, reference).mean() > _MAX_SILENT_FRACTION:
            return True
    return all(levels.steady_blocks(powers).any() for powers in excerpt_powers)


def _choose_excerpts(runs: list[slice]) -> list[slice]:
    """Return the spans of the excerpts, or [] if the audible runs are short enough to read whole.

    The runs are joined and divided into equal parts, and an excerpt is centred in each part. It
    is then moved so that it starts with a block, stays in one run and overlaps no other excerpt.
    """
    joined_ends = np.cumsum([run.stop - run.start for run in runs])
    audible_seconds = joined_ends[-1] / RATE
    if audible_seconds <= EXCERPT_ABOVE_SECONDS:
        return []
    length = round(EXCERPT_SECONDS * RATE)
    excerpts: list[slice] = []
    for part in range(EXCERPT_COUNT):
        joined_centre = (part + 0.5) * round(audible_seconds) / EXCERPT_COUNT * RATE
        run_index = int(np.searchsorted(joined_ends, joined_centre))
        run = runs[run_index]
        centre = joined_centre + run.stop - joined_ends[run_index]
        ideal_block = round((centre - length / 2) / BLOCK_LENGTH)
        latest_block = (run.stop - length) // BLOCK_LENGTH
        previous_stop = excerpts[-1].stop if excerpts else 0
        start = max(min(ideal_block, latest_block) * BLOCK_LENGTH, run.start, previous_stop)
        if run.stop - start >= MIN_SECONDS * RATE:
            excerpts.append(slice(start, min(start + length, run.stop)))
    return excerpts


def _plan_segments(runs: list[slice]) -> tuple[list[slice], list[slice]]:
    """Split the runs into segments. Return their cores, and the same spans with margins added."""
    margin = _MARGIN_SECONDS * RATE
    cores, spans = [], []
    for run in runs:
        for core in _split_span(run, _SEGMENT_SECONDS):
            start = max(core.start - margin, run.start)
            stop = min(core.stop + margin, run.stop)
            cores.append(core)
            spans.append(slice(start, stop))
    return cores, spans


def _split_span(span: slice, seconds: int) -> list[slice]:
    """Split a span into parts of ``seconds``. A short remainder is added to the last part."""
    size = seconds * RATE
    cuts = range(span.start + size, span.stop - size // 2 - RATE, size)
    return [slice(start, stop) for start, stop in pairwise([span.start, *cuts, span.stop])]


def _rms(samples: Array) -> float:
    return float(np.sqrt(samples @ samples / len(samples)))


def _relative_to(inner: slice, outer: slice) -> slice:
    """Return the span ``inner``, counted from the start of ``outer``."""
    return slice(inner.start - outer.start, inner.stop - outer.start)


def _rechunk(chunks: Iterable[Array], size: int) -> Iterator[Array]:
    """Yield the same samples in chunks of ``size``. The last chunk may be up to twice as long."""
    pending = np.empty(0, np.float32)
    for chunk in chunks:
        pending = np.concatenate([pending, chunk])
        while len(pending) >= 2 * size:
            yield pending[:size].copy()
            pending = pending[size:]
    if len(pending):
        yield pending


def _read_spans(chunks: Iterable[Array], spans: list[slice]) -> Iterator[Array]:
    """Yield the samples of each span from a stream. The spans must be sorted, and may overlap."""
    stream = iter(chunks)
    buffer: list[Array] = []
    buffer_start = 0
    for span in spans:
        while True:
            # Drop the chunks that end before the span, and read more until the span is covered.
            while buffer and buffer_start + len(buffer[0]) <= span.start:
                buffer_start += len(buffer.pop(0))
            if buffer_start + sum(map(len, buffer)) >= span.stop:
                break
            chunk = next(stream, None)
            if chunk is None:
                raise TrackError("the file changed while it was being read")
            buffer.append(chunk)
        yield np.concatenate(buffer)[span.start - buffer_start : span.stop - buffer_start]


def _refuse_too_long(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise TrackError(f"too long: the limit is {MAX_SECONDS // 3600} hours")
