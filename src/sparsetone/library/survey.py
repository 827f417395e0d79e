"""The first step of a scan: finding the tracks that are on disk."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from sparsetone.datasets.files import is_audio, walk
from sparsetone.errors import one_line
from sparsetone.library.exclusions import Exclusions
from sparsetone.library.paths import Paths
from sparsetone.library.sheets import Sheets, is_sheet
from sparsetone.library.stamps import Stamp

_SHEET_LEVELS_ABOVE = 2  # A sheet may name a file in a subfolder, and only that may be scanned.

Measure = Callable[[list[Stamp]], dict[str, float | None]]
"""Gives the length in seconds of each of some files, or None if a file cannot be read."""


@dataclass
class Survey:
    """What is below the scanned folders."""

    files: dict[str, list[Stamp]] = field(default_factory=dict)  # Each file's tracks
    sheets: set[str] = field(default_factory=set)
    roots_with_audio: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)


def survey_folders(roots: list[str], excluded: Exclusions) -> Survey:
    """List the audio files and CUE sheets. Each file is one track until it is cut."""
    survey = Survey()

    def record_failure(error: OSError) -> None:
        survey.failures[str(error.filename)] = error.strerror or one_line(error)

    for root in roots:
        for path in walk(root, record_failure, excluded) if Path(root).is_dir() else [root]:
            if excluded(path):
                continue
            if is_audio(path) or path == root:
                try:
                    survey.files[path] = [Stamp.of(path)]
                    survey.roots_with_audio.add(root)
                except OSError as error:
                    record_failure(error)
            elif is_sheet(path):
                survey.sheets.add(path)
    return survey


def apply_sheets(
    survey: Survey, roots: list[str], excluded: Exclusions, paths: Paths, measure: Measure
) -> list[str]:
    """Cut the files that have a CUE sheet. Return messages about sheets that were not all used."""
    sheets = Sheets(survey.sheets | set(_sheets_near(roots, excluded, paths)), paths.names)
    lengths = measure([survey.files[path][0] for path in survey.files if sheets.may_cut(path)])
    relevant_sheets = set(survey.sheets)
    for path, [whole] in survey.files.items():
        if candidates := sheets.sheets_for(path):
            relevant_sheets.update(candidates)
            measured = replace(whole, file_seconds=lengths.get(path))
            tracks = sheets.tracks_of(path, measured.file_seconds)
            survey.files[path] = [replace(measured, cue=track) for track in tracks] or [measured]
    return list(sheets.messages(relevant_sheets))


def _sheets_near(roots: list[str], excluded: Exclusions, paths: Paths) -> Iterator[str]:
    """The sheets outside the scanned folders that may describe files inside them."""
    folders: set[str] = set()
    for root in map(Path, roots):
        levels = _SHEET_LEVELS_ABOVE if root.is_dir() else _SHEET_LEVELS_ABOVE + 1
        folders.update(map(str, root.parents[:levels]))
    for folder in folders:
        for name in filter(is_sheet, paths.names(folder)):
            if not excluded(os.path.join(folder, name)):
                yield os.path.join(folder, name)
