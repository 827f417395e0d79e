"""Reading any mix of folders, label files and published datasets into one dataset."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from sparsetone.datasets.examples import Dataset, Example, common_spellings
from sparsetone.datasets.files import AUDIO_SUFFIXES, is_audio, walk
from sparsetone.datasets.labels import read_label_file
from sparsetone.datasets.published import read_published
from sparsetone.errors import InputError
from sparsetone.tasks import Task

_GTZAN_FOLDERS = ("genres", "genres_original")

# For each audio file, the parts of its path below some folder. The last part is the file's name.
_PathParts = dict[str, tuple[str, ...]]


def read_sources(sources: Iterable[str | os.PathLike[str]], task: Task) -> Dataset:
    """Read all the sources, and return the examples that have the labels that ``task`` needs."""
    combined = Dataset([])
    for source in map(Path, sources):
        dataset = _read_source(source, task)
        for example in dataset.examples:
            example.source = str(source)
        labelled = keep_labelled(dataset, task, str(source))
        combined.examples += labelled.examples
        combined.notes += labelled.notes
        combined.failures |= labelled.failures
    return tidy(combined)


def keep_labelled(dataset: Dataset, task: Task, name: str) -> Dataset:
    """Return the examples that have the task's label, with a note about any that are left out.

    ``name`` is what the note or the error calls the dataset.
    """
    kept = [example for example in dataset.examples if _has_label(example, task)]
    if not kept:
        message = f"{name}: no tracks with {task} labels"
        if dataset.failures:
            path, cause = next(iter(dataset.failures.items()))
            message += f"; {path}: {cause}"
        raise InputError(message)
    notes = list(dataset.notes)
    total = len(dataset.examples)
    if missing := total - len(kept):
        notes.append(f"{name}: {missing} of {total} tracks have no {task} label and are left out")
    return Dataset(kept, notes, dataset.failures)


def _has_label(example: Example, task: Task) -> bool:
    if task == Task.genre:
        return bool(example.genre)
    if task == Task.emotion:
        return bool(example.emotion or example.timeline)
    return True  # Similarity can be learned without labels.


def tidy(dataset: Dataset) -> Dataset:
    """Give each genre a single spelling. The examples are changed in place."""
    names: list[str] = []
    for example in dataset.examples:
        if example.genre_weights:
            names.extend(example.genre_weights)
        elif example.genre:
            names.append(example.genre)
    spellings = common_spellings(names)

    for example in dataset.examples:
        if example.genre_weights:
            merged_weights = defaultdict[str, float](float)
            for name, weight in example.genre_weights.items():
                merged_weights[spellings[name]] += weight
            example.weigh_genres(merged_weights)
        else:
            example.genre = spellings.get(example.genre or "")
    return dataset


def _read_source(source: Path, task: Task) -> Dataset:
    """Read one folder, audio file or label file."""
    if not source.exists():
        raise InputError(f"{source}: no such file or folder")
    if source.is_dir():
        return _read_folder(source)
    if source.suffix.lower() in AUDIO_SUFFIXES:
        return Dataset([Example(str(source))])
    return Dataset(read_label_file(source, task))


def _read_folder(folder: Path) -> Dataset:
    """Read a folder that holds a published dataset, or else a subfolder for each genre."""
    errors: list[OSError] = []
    paths = list(walk(folder, errors.append))
    dataset = read_published(folder, paths) or Dataset(_read_class_folders(folder, paths))
    dataset.failures = {str(error.filename): f"left out: {error.strerror}" for error in errors}
    if not dataset.examples and not errors:
        raise InputError(f"{folder}: no audio files in this folder")
    return dataset


def _read_class_folders(folder: Path, paths: list[str]) -> list[Example]:
    """Label each audio file with the top-level subfolder that it is in, at any depth.

    Files that are directly in ``folder`` get no label.
    """
    path_parts = {path: Path(path).relative_to(folder).parts for path in paths if is_audio(path)}
    path_parts = _below_gtzan_folder(path_parts) or path_parts
    return [
        Example(path, genre=parts[0] if len(parts) > 1 else None)
        for path, parts in path_parts.items()
    ]


def _below_gtzan_folder(path_parts: _PathParts) -> _PathParts | None:
    """Return the files below GTZAN's folder of genres, relative to it, or None if there is none.

    An archive may wrap that folder in other folders, which are then common to all the paths.
    """
    common_depth = 0
    for names_at_depth in zip(*path_parts.values(), strict=False):
        if len(set(names_at_depth)) > 1:
            break
        common_depth += 1
    for depth in range(common_depth + 1):
        for name in _GTZAN_FOLDERS:
            below = {}
            for path, parts in path_parts.items():
                if len(parts) > depth and parts[depth] == name:
                    below[path] = parts[depth + 1 :]
            has_subfolders = any(len(parts) > 1 for parts in below.values())
            if has_subfolders:
                return below
    return None
