"""Genre labels and artists from the audio files' own tags."""

from collections.abc import Iterable

from sparsetone.audio.recording import Track
from sparsetone.audio.tags import read_tags
from sparsetone.datasets.examples import Dataset, Example
from sparsetone.datasets.files import expand
from sparsetone.datasets.sources import keep_labelled, tidy
from sparsetone.models.files import PathLike
from sparsetone.pipeline.analysis import over_tracks
from sparsetone.workers import Workers, in_order


def read_tagged_files(paths: Iterable[PathLike], task: str, workers: Workers) -> Dataset:
    """Examples for the files at or below some paths."""
    files, dataset = expand(paths), Dataset([])
    for outcome in in_order(over_tracks(_tags, files, workers, "Reading tags")):
        path = files[outcome.index]
        if outcome.value is None:
            dataset.failures[path] = f"left out: {outcome.error}"
        else:
            dataset.examples.append(
                Example(path, outcome.value.get("artist"), genre=outcome.value.get("genre"))
            )
    return tidy(keep_labelled(dataset, task, "the files' tags"))


def _tags(track: Track) -> dict[str, str]:
    assert not isinstance(track, tuple)
    return read_tags(track)
