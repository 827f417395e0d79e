"""Reading and pooling any mix of folders, label files and published collections."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from sparsetone.datasets.examples import Dataset, Example, common_spellings
from sparsetone.datasets.files import AUDIO_SUFFIXES, expand
from sparsetone.datasets.labels import read_label_file
from sparsetone.datasets.published import read_published
from sparsetone.errors import InputError

_GTZAN_FOLDERS = ("genres", "genres_original")
_HAS_LABEL: dict[str, Callable[[Example], object]] = {
    "genre": lambda example: example.genre,
    "emotion": lambda example: example.emotion or example.timeline,
    "similarity": lambda example: True,  # It can learn with no labels.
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
    return tidy(pooled)


def keep_labelled(dataset: Dataset, task: str, name: str) -> Dataset:
    """Leave out, with a note, the examples that lack the task's label."""
    kept = list(filter(_HAS_LABEL[task], dataset.examples))
    if not kept:
        raise InputError(f"{name}: no tracks with {task} labels")
    lacking = len(dataset.examples) - len(kept)
    note = (
        f"{name}: {lacking} of {len(dataset.examples)} tracks have no {task} label and are left out"
    )
    return Dataset(kept, [*dataset.notes, note] if lacking else dataset.notes)


def tidy(dataset: Dataset) -> Dataset:
    """Give each genre one spelling."""
    spellings = common_spellings(example.genre for example in dataset.examples if example.genre)
    for example in dataset.examples:
        example.genre = spellings.get(example.genre or "")
    return dataset


def _read_source(source: Path, task: str) -> Dataset:
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    if source.is_dir():
        return read_published(source) or Dataset(_read_class_folders(source))
    if source.suffix.lower() in AUDIO_SUFFIXES:
        return Dataset([Example(str(source))])
    return Dataset(read_label_file(source, task))


def _read_class_folders(folder: Path) -> list[Example]:
    """Each subfolder is a class, at any depth below it. Files beside them have no label."""
    for name in _GTZAN_FOLDERS:
        if (folder / name).is_dir() and any(path.is_dir() for path in (folder / name).iterdir()):
            folder = folder / name
    classes = defaultdict(list)
    for path in expand([folder]):
        parts = Path(path).relative_to(folder).parts
        classes[parts[0] if len(parts) > 1 else None].append(path)
    return [Example(path, genre=name) for name, paths in classes.items() for path in paths]
