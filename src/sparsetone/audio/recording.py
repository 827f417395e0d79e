"""A track as a stream of level-matched segments: the only form in which models hear it.

Silent gaps are left out, and no segment lasts more than a few minutes, so memory does not grow
with a track's length.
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
from sparsetone.audio.levels import BLOCK_LENGTH, GAP_BLOCKS
from sparsetone.audio.sources import ArraySource, FileSource, Part, PartSource, Source
from sparsetone.errors import TrackError

Track = str | os.PathLike[str] | tuple[Array, int]
"""A path, or ``(samples, rate)`` with samples in one dimension or with a short channel axis."""

MIN_SECONDS = 1.0
MAX_SECONDS = 12 * 3600
EXCERPT_COUNT = 6
EXCERPT_SECONDS = 7.5
EXCERPT_ABOVE_SECONDS = 60

_SEGMENT_SECONDS, _MARGIN_SECONDS = 120, 20
_PIECE_SECONDS = 30
_HELD_SECONDS = 360  # A longer track is decoded a second time, and not kept.


@dataclass(frozen=True)
class Segment:
    """Mono float32 samples at ``RATE``, with zero mean and unit RMS.

    The segment stands for ``samples[core]``, which begins at ``start_seconds`` in the track.
    The margins around the core are context, which neighbouring segments share.
    """

    start_seconds: float
    samples: Array
    core: slice

    @classmethod
    def of(cls, start: int, samples: Array, core: slice | None = None) -> "Segment":
        """Level-match samples whose core begins at sample ``start`` of the track."""
        samples = samples - np.float32(samples.mean(dtype=np.float64))
        inner = samples[256:-256]  # An offset's clicks do not count, unless they are all there is.
        samples /= np.float32(max(_rms(inner), 0.1 * _rms(samples)) or 1)
        return cls(start / RATE, samples, core or slice(0, len(samples)))

    @property
    def seconds(self) -> float:
        return float(self.core.stop - self.core.start) / RATE

    def delayed(self, count: int) -> "Segment":
        """The same segment, sounding some samples later."""
        return replace(self, samples=np.pad(self.samples[:-count], (count, 0), "reflect"))

    def pieces(self) -> list["Segment"]:
        """The core in pieces of about 30 s, like the clips that models learn from."""
        samples, start = self.samples[self.core], round(self.start_seconds * RATE)
        cuts = _tile(slice(0, len(samples)), _PIECE_SECONDS)
        if len(cuts) == 1 and len(samples) == len(self.samples):
            return [self]
        return [Segment.of(start + cut.start, samples[cut]) for cut in cuts]


class Recording:
    """Iterate to get a track's segments; ``seconds``, ``fingerprint`` and ``note`` are then set.

    Up to a minute of sound is always read whole. More gives a few excerpts spread over it, unless
    ``whole`` is set.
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
            yield from self._seek_excerpts(source) or self._read_through(source)
        if source.damaged:
            self.note = "the file is damaged or cut short; what decodes was analysed"

    def _seek_excerpts(self, source: Source) -> list[Segment]:
        """The quick way, which serves unless an excerpt may have met a gap."""

        def plan(seconds: float) -> list[slice]:
            _refuse_too_long(seconds)
            return [] if self.whole else _excerpts([slice(0, round(seconds * RATE))])

        self.seconds, parts = source.sample(plan)
        if not parts or any(len(part) < 0.9 * EXCERPT_SECONDS * RATE for part in parts):
            return []
        powers = [levels.block_powers(part) for part in parts]
        reference = levels.reference_power(np.concatenate(powers))
        silent = [levels.silent_blocks(own, reference).mean() > 0.25 for own in powers]
        if any(silent) or all(levels.steady_blocks(own).any() for own in powers):
            return []
        starts = [span.start for span in plan(self.seconds)]
        self.fingerprint = fingerprint(zip(starts, parts, strict=True))
        return list(map(Segment.of, starts, parts))

    def _read_through(self, source: Source) -> Iterator[Segment]:
        """Measure the whole track first, so that what is silent does not depend on its order."""
        held, runs = self._survey(source)
        excerpts = _excerpts(runs)
        cores = [(span, span) for span in excerpts] if excerpts and not self.whole else _cores(runs)
        due, marked = list(excerpts or runs), []
        cut = _cut(held or source.chunks(), [span for _, span in cores])
        for (core, span), samples in zip(cores, cut, strict=False):
            while due and due[0].stop <= span.stop:
                wanted = due.pop(0)
                marked.append((wanted.start, samples[_within(wanted, span)].copy()))
            yield Segment.of(core.start, samples, _within(core, span))
        self.fingerprint = fingerprint(marked)

    def _survey(self, source: Source) -> tuple[list[Array], list[slice]]:
        """The track's samples if they are few enough to keep, and its audible runs."""
        held: list[Array] = []
        powers, length = [np.empty(0)], 0
        for chunk in _regroup(source.chunks(), GAP_BLOCKS * BLOCK_LENGTH):
            powers.append(levels.block_powers(chunk))
            length += len(chunk)
            held = [*held, chunk] if length <= _HELD_SECONDS * RATE else []
            _refuse_too_long(length / RATE)
        self.seconds = length / RATE
        if self.seconds < MIN_SECONDS:
            raise TrackError(f"too short: {self.seconds:.2f} s of audio, and 1 s is needed")
        runs = levels.audible_runs(np.concatenate(powers), length)
        if not runs:
            raise TrackError("the audio is silent")
        return held, runs


def _excerpts(runs: list[slice]) -> list[slice]:
    """Centre an excerpt in each equal part of the sound, on a block and within one run."""
    ends = np.cumsum([run.stop - run.start for run in runs])
    seconds, length = ends[-1] / RATE, round(EXCERPT_SECONDS * RATE)
    excerpts: list[slice] = []
    for part in range(EXCERPT_COUNT if seconds > EXCERPT_ABOVE_SECONDS else 0):
        centre = (part + 0.5) * round(seconds) / EXCERPT_COUNT * RATE
        place = int(np.searchsorted(ends, centre))
        run = runs[place]
        block = round((centre + run.stop - ends[place] - length / 2) / BLOCK_LENGTH)
        start = max(min(block, (run.stop - length) // BLOCK_LENGTH) * BLOCK_LENGTH, run.start)
        start = max(start, excerpts[-1].stop if excerpts else 0)
        if run.stop - start >= RATE:
            excerpts.append(slice(start, min(start + length, run.stop)))
    return excerpts


def _cores(runs: list[slice]) -> list[tuple[slice, slice]]:
    """Spans that tile the runs, each beside the same span with its margins."""
    margin = _MARGIN_SECONDS * RATE
    return [
        (core, slice(max(core.start - margin, run.start), min(core.stop + margin, run.stop)))
        for run in runs
        for core in _tile(run, _SEGMENT_SECONDS)
    ]


def _tile(span: slice, seconds: int) -> list[slice]:
    """Cut a span every so many seconds. A short remainder joins the last part."""
    size = seconds * RATE
    cuts = range(span.start + size, span.stop - size // 2 - RATE, size)
    return [slice(*ends) for ends in pairwise([span.start, *cuts, span.stop])]


def _rms(samples: Array) -> float:
    return float(np.sqrt(samples @ samples / len(samples)))


def _within(inner: slice, outer: slice) -> slice:
    return slice(inner.start - outer.start, inner.stop - outer.start)


def _regroup(chunks: Iterable[Array], size: int) -> Iterator[Array]:
    """The same samples in chunks of one size, but for a last one of up to twice that."""
    rest = np.empty(0, np.float32)
    for chunk in chunks:
        rest = np.concatenate([rest, chunk])
        while len(rest) >= 2 * size:
            yield rest[:size].copy()
            rest = rest[size:]
    if len(rest):
        yield rest


def _cut(chunks: Iterable[Array], wanted: list[slice]) -> Iterator[Array]:
    """Yield spans, in order and perhaps overlapping, from a stream of chunks."""
    stream, start = iter(chunks), 0
    held: list[Array] = []
    for span in wanted:
        while True:
            while held and start + len(held[0]) <= span.start:
                start += len(held.pop(0))
            if start + sum(map(len, held)) >= span.stop:
                break
            if (chunk := next(stream, None)) is None:
                raise TrackError("the file changed while it was being read")
            held.append(chunk)
        yield np.concatenate(held)[span.start - start : span.stop - start]


def _refuse_too_long(seconds: float) -> None:
    if seconds > MAX_SECONDS:
        raise TrackError(f"too long: the limit is {MAX_SECONDS // 3600} hours")
