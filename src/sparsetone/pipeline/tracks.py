"""Tracks as users give them, and work over many of them."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sparsetone.audio.recording import Track
from sparsetone.audio.synthesis import synthesise
from sparsetone.audio.tags import read_tags
from sparsetone.datasets.examples import Dataset, Example
from sparsetone.datasets.files import expand
from sparsetone.datasets.sources import keep_labelled, read_sources, tidy
from sparsetone.errors import InputError
from sparsetone.workers import Outcome, Value, Workers, in_order

TIMEOUT_SECONDS = 60.0
_TIMEOUT_PER_MEGABYTE = 10.0


def as_tracks(given: Any) -> list[Track]:
    """Check a collection of tracks. A lone path or ``(samples, rate)`` counts as a list of one."""

    def is_audio(item: Any) -> bool:
        pair = isinstance(item, tuple | list) and len(item) == 2
        return pair and isinstance(item[1], int | float | np.number)

    if getattr(given, "shape", ())[1:] == (1,):  # One column of a table
        given = np.asarray(given)[:, 0]
    tracks = [given] if isinstance(given, str | os.PathLike) or is_audio(given) else list(given)
    for track in tracks:
        if not isinstance(track, str | os.PathLike) and not is_audio(track):
            raise InputError(f"a track is a path or (samples, rate), not {type(track).__name__}")
    return [tuple(track) if is_audio(track) else track for track in tracks]


def name_of(track: Track, index: int) -> str:
    """How messages refer to a track."""
    return f"track {index}" if isinstance(track, tuple) else os.fspath(track)


def anchored(track: Track) -> Track:
    """The same track, whatever the working directory of the process that reads it."""
    return track if isinstance(track, tuple) else Path(track).absolute()


def over_tracks(
    work: Callable[[Any], Value],
    tracks: Sequence[Track],
    workers: Workers,
    label: str,
    batch_size: int = 0,
    *,
    warm_up: Callable[[], object] | None = None,
) -> Iterator[Outcome[Value]]:
    """Run work over tracks. A batch that needs a decoder gets processes, which may crash alone.

    ``batch_size`` counts the whole batch, if these tracks are only what is left of it.
    ``warm_up`` is passed to :meth:`Workers.run`.
    """
    placed = [anchored(track) for track in tracks]
    isolate = max(len(placed), batch_size) > 1 and any(isinstance(track, Path) for track in placed)
    return workers.run(
        work, placed, label, isolate=isolate, timeout=timeout_seconds, warm_up=warm_up
    )


def warm_up_track() -> Track:
    """A short made-up track, on which a new worker runs its work once."""
    piece = synthesise("techno", artist=0, track=0, seconds=2)
    return piece.samples, piece.rate


def timeout_seconds(track: Track) -> float:
    """How long a track may take before its decoder counts as hung."""
    try:
        size = np.asarray(track[0]).nbytes if isinstance(track, tuple) else os.stat(track).st_size
    except (OSError, ValueError):
        size = 0
    return TIMEOUT_SECONDS + _TIMEOUT_PER_MEGABYTE * size / 1e6


def read_dataset(
    sources: Iterable[str | os.PathLike[str]], task: str, workers: Workers, *, from_tags: bool
) -> Dataset:
    """Labelled examples: from label files and folders, or from the audio files' own tags."""
    if not from_tags:
        return read_sources(sources, task)
    files, dataset = expand(sources), Dataset([])
    for outcome in in_order(over_tracks(read_tags, files, workers, "Reading tags")):
        path, tags = files[outcome.index], outcome.value
        if tags is None:
            dataset.failures[path] = f"left out: {outcome.error}"
        else:
            dataset.examples.append(Example(path, tags.get("artist"), genre=tags.get("genre")))
    return tidy(keep_labelled(dataset, task, "the files' tags"))
