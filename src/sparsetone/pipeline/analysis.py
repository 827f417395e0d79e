"""Running trained models over tracks: one pass over the audio, however many models listen."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.recording import Recording, Track
from sparsetone.errors import InputError
from sparsetone.models.base import Analysis, Model
from sparsetone.workers import Outcome, Value, Workers, in_order

TIMEOUT_SECONDS = 60.0
_TIMEOUT_PER_MEGABYTE = 10.0


def analyse(
    models: Sequence[Model], track: Track, *, whole: bool, timeline: bool = False
) -> Analysis:
    """Analyse one track, holding only one segment of it at a time.

    ``timeline`` reads all of it, and takes the time to make the emotion of each block steady.
    """
    recording = Recording(track, whole=whole or timeline)
    front_ends = {model.front_end.key: model.front_end for model in models}
    heard: list[list[Array]] = [[] for _ in models]
    for segment in recording:
        clips = {key: front_end.clips(segment) for key, front_end in front_ends.items()}
        for model, parts in zip(models, heard, strict=True):
            parts += map(model.listen, clips[model.front_end.key])
        del clips
        for model, parts in zip(models, heard, strict=True):
            for delay in model.timeline_delays if timeline and segment.seconds > 31 else ():
                parts += map(model.listen, model.front_end.clips(segment.delayed(delay)))
    analysis = Analysis(
        seconds=recording.seconds, fingerprint=recording.fingerprint, note=recording.note
    )
    for model, parts in zip(models, heard, strict=True):
        model.conclude(parts, analysis)
    return analysis


def analyse_all(
    models: Sequence[Model],
    tracks: Sequence[Track],
    workers: Workers,
    *,
    whole: bool = False,
    timeline: bool = False,
) -> Iterator[Analysis]:
    """Yield an analysis for each track in order. A failed one has ``error`` set."""
    work = partial(analyse, models, whole=whole, timeline=timeline)
    for outcome in in_order(over_tracks(work, tracks, workers, "Analysing")):
        analysis = outcome.value or Analysis(error=outcome.error)
        track = tracks[outcome.index]
        analysis.path = None if isinstance(track, tuple) else os.fspath(track)
        yield analysis


def anchored(track: Track) -> Track:
    """The same track, whatever the working directory of the process that reads it."""
    return track if isinstance(track, tuple) else Path(track).absolute()


def over_tracks(
    work: Callable[[Track], Value], tracks: Sequence[Track], workers: Workers, label: str
) -> Iterator[Outcome[Value]]:
    """Run work over tracks. A batch that needs a decoder gets processes, which may crash alone."""
    placed = [anchored(track) for track in tracks]
    isolate = len(placed) > 1 and any(isinstance(track, Path) for track in placed)
    return workers.run(work, placed, label, isolate=isolate, timeout=timeout_seconds)


def timeout_seconds(track: Track) -> float:
    """How many seconds a track may take before its decoder counts as hung."""
    try:
        size = (
            np.asarray(track[0]).nbytes if isinstance(track, tuple) else Path(track).stat().st_size
        )
    except (OSError, ValueError):
        size = 0
    return TIMEOUT_SECONDS + _TIMEOUT_PER_MEGABYTE * size / 1e6


def as_tracks(given: Any) -> list[Track]:
    """Check a collection of tracks. A lone path or ``(samples, rate)`` counts as a list of one."""

    def is_audio(item: Any) -> bool:
        pair = isinstance(item, tuple | list) and len(item) == 2
        return pair and isinstance(item[1], int | float | np.number)

    tracks = [given] if isinstance(given, str | os.PathLike) or is_audio(given) else list(given)
    for track in tracks:
        if not isinstance(track, str | os.PathLike) and not is_audio(track):
            raise InputError(f"a track is a path or (samples, rate), not {type(track).__name__}")
    return [tuple(track) if is_audio(track) else track for track in tracks]


def name_of(track: Track, index: int) -> str:
    """How messages refer to a track."""
    return f"track {index}" if isinstance(track, tuple) else os.fspath(track)
