"""Reading and pooling any mix of folders, label files and published collections."""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from sparsetone.datasets.examples import Dataset, Example, common_spellings
from sparsetone.datasets.files import AUDIO_SUFFIXES, is_audio, walk
from sparsetone.datasets.labels import read_label_file
from sparsetone.datasets.published import read_published
from sparsetone.errors import InputError
from sparsetone.tasks import Task

_GTZAN_FOLDERS = ("genres", "genres_original")
_HAS_LABEL: dict[str, Callable[[Example], object]] = {
    Task.genre: lambda example: example.genre,
    Task.emotion: lambda example: example.emotion or example.timeline,
    Task.similarity: lambda example: True,  # It can learn with no labels.
}


def read_sources(sources: Iterable[str | os.PathLike[str]], task: str) -> Dataset:
    """Read and pool the examples that have the labels that ``task`` needs."""
    pooled = Dataset([])
    for source in map(Path, sources):
        part = _read_source(source, task)
        for example in part.examples:
            example.source = str(source)
        labelled = keep_labelled(part, task, str(source))
        pooled.examples += labelled.examples
        pooled.notes += labelled.notes
        pooled.failures |= labelled.failures
    return tidy(pooled)


def keep_labelled(dataset: Dataset, task: str, name: str) -> Dataset:
    """Leave out, with a note, the examples that lack the task's label."""
    kept = list(filter(_HAS_LABEL[task], dataset.examples))
    if not kept:
        cause = "".join(f"; {path}: {why}" for path, why in list(dataset.failures.items())[:1])
        raise InputError(f"{name}: no tracks with {task} labels{cause}")
    lacking = len(dataset.examples) - len(kept)
    note = (
        f"{name}: {lacking} of {len(dataset.examples)} tracks have no {task} label and are left out"
    )
    return Dataset(kept, [*dataset.notes, note] if lacking else dataset.notes, dataset.failures)


def tidy(dataset: Dataset) -> Dataset:
    """Give each genre one spelling."""
    names = (name for e in dataset.examples for name in e.genre_weights or filter(None, [e.genre]))
    spellings = common_spellings(names)
    for example in dataset.examples:
        example.genre, merged = spellings.get(example.genre or ""), defaultdict[str, float](float)
        for name, weight in example.genre_weights.items():
            merged[spellings[name]] += weight
        if merged:
            example.weigh_genres(merged)
    return dataset


def _read_source(source: Path, task: str) -> Dataset:
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    if source.is_dir():
        return _read_folder(source)
    if source.suffix.lower() in AUDIO_SUFFIXES:
        return Dataset([Example(str(source))])
    return Dataset(read_label_file(source, task))


def _read_folder(folder: Path) -> Dataset:
    errors: list[OSError] = []
    paths = list(walk(folder, errors.append))
    dataset = read_published(folder, paths) or Dataset(_read_class_folders(folder, paths))
    dataset.failures = {str(error.filename): f"left out: {error.strerror}" for error in errors}
    if not dataset.examples and not errors:
        raise InputError(f"{folder}: no audio files in this folder")
    return dataset


def _read_class_folders(folder: Path, paths: list[str]) -> list[Example]:
    """Each subfolder is a class, at any depth below it. Files beside them have no label."""
    places = {path: Path(path).relative_to(folder).parts for path in filter(is_audio, paths)}
    # GTZAN keeps its classes in a folder of their own, which an archive may wrap in others.
    levels = zip(*places.values(), strict=False)
    wrappers = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    for depth, name in itertools.product(range(wrappers + 1), _GTZAN_FOLDERS):
        inside = {
            p: at[depth + 1 :] for p, at in places.items() if at[depth : depth + 1] == (name,)
        }
        if any(len(parts) > 1 for parts in inside.values()):
            places = inside
            break
    return [Example(path, genre=at[0] if len(at) > 1 else None) for path, at in places.items()]
