"""Checking the tracks that a user passes, and running a function over many tracks."""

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
from sparsetone.tasks import Task
from sparsetone.workers import Outcome, Value, Workers, in_order

TIMEOUT_SECONDS = 60.0
_TIMEOUT_PER_MEGABYTE = 10.0


def as_tracks(tracks: Any) -> list[Track]:
    """Return the tracks as a checked list. One path or ``(samples, rate)`` gives a list of one."""
    is_table_column = getattr(tracks, "shape", ())[1:] == (1,)
    if is_table_column:
        tracks = np.asarray(tracks)[:, 0]
    if isinstance(tracks, str | os.PathLike) or _is_samples_and_rate(tracks):
        tracks = [tracks]
    return [_as_track(track) for track in tracks]


def _as_track(track: Any) -> Track:
    if isinstance(track, str | os.PathLike):
        return track
    if _is_samples_and_rate(track):
        return tuple(track)
    raise InputError(f"a track is a path or (samples, rate), not {type(track).__name__}")


def _is_samples_and_rate(item: Any) -> bool:
    is_pair = isinstance(item, tuple | list) and len(item) == 2
    return is_pair and isinstance(item[1], int | float | np.number)


def name_of(track: Track, index: int) -> str:
    """Return the name that messages use for a track: its path, or else its index."""
    return f"track {index}" if isinstance(track, tuple) else os.fspath(track)


def anchored(track: Track) -> Track:
    """Make a track's path absolute, since a worker may have another working directory."""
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
    """Call ``work`` on each track, and yield the outcomes as they finish.

    A batch of several tracks that includes files runs in worker processes, so that a decoder crash
    fails only one track. If ``tracks`` is only part of a batch, ``batch_size`` is the size of the
    whole batch. ``warm_up`` is passed to :meth:`Workers.run`.
    """
    absolute_tracks = [anchored(track) for track in tracks]
    has_files = any(isinstance(track, Path) for track in absolute_tracks)
    isolate = has_files and max(len(tracks), batch_size) > 1
    return workers.run(
        work, absolute_tracks, label, isolate=isolate, timeout=timeout_seconds, warm_up=warm_up
    )


def warm_up_track() -> Track:
    """Return a short synthetic track. A new worker processes it first, to warm up."""
    piece = synthesise("techno", artist=0, track=0, seconds=2)
    return piece.samples, piece.rate


def timeout_seconds(track: Track) -> float:
    """Return the time limit for a track. After that time, its decoder is assumed to hang."""
    try:
        size = np.asarray(track[0]).nbytes if isinstance(track, tuple) else os.stat(track).st_size
    except (OSError, ValueError):
        size = 0
    return TIMEOUT_SECONDS + _TIMEOUT_PER_MEGABYTE * size / 1e6


def read_dataset(
    sources: Iterable[str | os.PathLike[str]], task: Task, workers: Workers, *, from_tags: bool
) -> Dataset:
    """Read labelled examples from label files and folders, or from the tags in audio files."""
    if not from_tags:
        return read_sources(sources, task)
    files = expand(sources)
    dataset = Dataset([])
    for outcome in in_order(over_tracks(read_tags, files, workers, "Reading tags")):
        path = files[outcome.index]
        tags = outcome.value
        if tags is None:
            dataset.failures[path] = f"left out: {outcome.error}"
        else:
            dataset.examples.append(Example(path, tags.get("artist"), genre=tags.get("genre")))
    return tidy(keep_labelled(dataset, task, "the files' tags"))
