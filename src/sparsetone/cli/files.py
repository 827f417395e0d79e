"""The files that commands read labels from, and those that they may write."""

from collections.abc import Iterable
from pathlib import Path

from sparsetone.cli.messages import say
from sparsetone.datasets.examples import Dataset
from sparsetone.datasets.files import AUDIO_SUFFIXES
from sparsetone.datasets.sources import read_sources
from sparsetone.errors import InputError
from sparsetone.storage.atomic import check_writable
from sparsetone.tasks.tagged_files import read_tagged_files
from sparsetone.workers import Workers


def read_data(sources: list[str], task: str, from_tags: bool, workers: Workers) -> Dataset:
    """Read labelled examples, and say at once what was left out."""
    dataset = (
        read_tagged_files(sources, task, workers) if from_tags else read_sources(sources, task)
    )
    for note in dataset.notes:
        say(note)
    return Dataset(dataset.examples)


def check_output(path: Path | None, inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or would destroy something."""
    if path is None:
        return
    check_writable(path)
    if path.is_file():
        if path.suffix.lower() in AUDIO_SUFFIXES:
            raise InputError(f"will not write over the audio file {path}")
        if any(other and Path(other).is_file() and path.samefile(other) for other in inputs):
            raise InputError(f"will not write over {path}, which this command reads")
