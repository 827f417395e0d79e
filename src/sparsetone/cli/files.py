"""The files that commands read labels from."""

from sparsetone.cli.messages import say, say_each
from sparsetone.datasets.examples import Dataset
from sparsetone.datasets.sources import read_sources
from sparsetone.pipeline.tagged_files import read_tagged_files
from sparsetone.workers import Workers


def read_data(sources: list[str], task: str, from_tags: bool, workers: Workers) -> Dataset:
    """Read labelled examples, and say at once what was left out."""
    dataset = (
        read_tagged_files(sources, task, workers) if from_tags else read_sources(sources, task)
    )
    for note in dataset.notes:
        say(note)
    say_each(dataset.failures)
    return dataset
