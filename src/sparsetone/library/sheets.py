"""Deciding which audio file each CUE sheet describes.

Rips are often encoded, renamed or split after their sheet was written, so the file that a sheet
names may not exist. Another file is then used only if it fits the sheet by name and by length.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import PureWindowsPath

from sparsetone.audio.recording import MIN_SECONDS
from sparsetone.datasets.files import is_audio
from sparsetone.errors import InputError
from sparsetone.library.cue import HIDDEN_TRACK, CueTrack, Sheet, read_sheet
from sparsetone.text import clock, normalize_name, searchable

_SAME_CUT_SECONDS = 3.0  # Two sheets for one disc may place the gaps differently.

FolderLister = Callable[[str], Collection[str]]


def is_sheet(path: str) -> bool:
    return path.lower().endswith(".cue") and not os.path.basename(path).startswith("._")


@dataclass(frozen=True)
class _Claim:
    """A sheet's tracks for one of its FILE lines, and the evidence that a file holds them."""

    sheet: str
    written_name: str
    tracks: list[CueTrack]
    has_written_name: bool
    has_written_stem: bool
    has_name_of_sheet: bool

    @property
    def strength(self) -> tuple[bool, ...]:
        both_names = self.has_written_stem and self.has_name_of_sheet
        return both_names, self.has_written_name, self.has_name_of_sheet

    @property
    def starts(self) -> list[float]:
        return [track.start for track in self.tracks if track.part != HIDDEN_TRACK]

    def cuts_like(self, other: "_Claim") -> bool:
        return len(self.starts) == len(other.starts) and all(
            abs(first - second) <= _SAME_CUT_SECONDS
            for first, second in zip(self.starts, other.starts, strict=True)
        )


class Sheets:
    """Some sheets, matched with audio files. It remembers what could not be used, and why."""

    def __init__(self, sheet_paths: Iterable[str], list_folder: FolderLister) -> None:
        self._list_folder = list_folder
        self._entries_by_name = cache(self._index_entries)
        self._audio_words = cache(self._find_audio_words)
        self._claims: defaultdict[str, list[_Claim]] = defaultdict(list)  # By audio file
        self._problems: defaultdict[str, list[str]] = defaultdict(list)  # By sheet
        self._used: defaultdict[str, set[str]] = defaultdict(set)  # Written names, by sheet
        self._refusals: defaultdict[str, dict[str, str]] = defaultdict(dict)  # Likewise
        sheets = []
        for path in sorted(sheet_paths):
            try:
                sheets.append(read_sheet(path))
            except InputError as error:
                self._problems[path].append(str(error))
            except OSError as error:
                self._problems[path].append(error.strerror or str(error))
        mentions = Counter(
            self._locate(sheet.path, name) for sheet in sheets for name in sheet.files
        )
        for sheet in sheets:
            self._problems[sheet.path] += sheet.problems
            for name in sheet.files:
                self._claim_files(sheet, name, mentions[self._locate(sheet.path, name)] > 1)

    def sheets_for(self, path: str) -> list[str]:
        """The sheets that may describe an audio file."""
        return [claim.sheet for claim in self._claims.get(path, [])]

    def may_cut(self, path: str) -> bool:
        """Whether :meth:`tracks_of` needs the length of this file."""
        return any(len(claim.tracks) > 1 for claim in self._claims.get(path, []))

    def tracks_of(self, path: str, seconds: float | None) -> list[CueTrack]:
        """A file's tracks, from the sheet that fits it best. The list is empty if none fits."""
        name, fitting = os.path.basename(path), []
        for claim in self._claims.get(path, []):
            if reason := self._misfit(claim, path, seconds):
                self._refusals[claim.sheet][claim.written_name] = reason
            else:
                fitting.append(claim)
        if not fitting:
            return []
        best = max(
            fitting, key=lambda claim: (claim.strength, not claim.tracks[0].guessed_encoding)
        )
        if any(claim.strength == best.strength and not claim.cuts_like(best) for claim in fitting):
            for claim in fitting:
                self._refusals[claim.sheet][claim.written_name] = (
                    f"several different sheets fit {name}; give the right one that file's name"
                )
            return []
        for claim in fitting:
            reason = f"{name} gets its tracks from {os.path.basename(best.sheet)}"
            self._refusals[claim.sheet][claim.written_name] = reason
        self._used[best.sheet].add(best.written_name)
        if seconds is not None and best.starts[-1] >= seconds:
            self._problems[best.sheet].append(f"{name} ends before the sheet's last track")
        return best.tracks

    def messages(self, sheet_paths: Iterable[str]) -> Iterator[str]:
        """A sentence for each of these sheets that was used only in part, or not at all."""
        for sheet in sorted(sheet_paths):
            used, refusals = self._used[sheet], self._refusals[sheet]
            reasons = self._problems[sheet] + [refusals[n] for n in refusals if n not in used]
            if reasons:
                extent = "used only in part" if used else "not used"
                more = f" (and {len(reasons) - 1} more problems)" if len(reasons) > 2 else ""
                shown = reasons[0] if more else "; ".join(reasons)
                yield f"The CUE sheet {sheet} was {extent}: {shown}{more}"

    def _claim_files(self, sheet: Sheet, written_name: str, other_sheets_name_it: bool) -> None:
        folder, written_stem = self._locate(sheet.path, written_name)
        full_name = normalize_name(PureWindowsPath(written_name).name)
        exact = self._audio_named(folder, full_name)
        by_written_name = exact or self._audio_named(folder, written_stem)
        by_sheet_name = []
        if len(sheet.files) == 1:
            sheet_folder, sheet_name = os.path.split(sheet.path[: -len(".cue")])
            by_sheet_name = self._audio_named(sheet_folder, normalize_name(sheet_name))
            if is_audio(sheet_name) and not by_sheet_name:  # As in Album.wav.cue
                by_sheet_name = self._audio_named(sheet_folder, _stem(sheet_name))
        # Rippers call every disc's image CDImage.wav, so a name that sheets share proves little.
        if by_sheet_name and (other_sheets_name_it or not by_written_name):
            files = [path for path in by_sheet_name if path in exact] or by_sheet_name
        else:
            files = by_written_name
        if not files:
            self._problems[sheet.path].append(f"there is no audio file for {written_name!r}")
        for path in files:
            claim = _Claim(
                sheet.path,
                written_name,
                sheet.files[written_name],
                has_written_name=normalize_name(os.path.basename(path)) == full_name,
                has_written_stem=path in by_written_name,
                has_name_of_sheet=path in by_sheet_name,
            )
            self._claims[path].append(claim)

    def _misfit(self, claim: _Claim, path: str, seconds: float | None) -> str | None:
        """Why a file cannot be the one that a sheet describes, or None if it can."""
        name = os.path.basename(path)
        if len(claim.tracks) == 1:
            return None
        if self._is_split_track(claim, path):
            return f"the album is already split, and {name} is one of its tracks"
        if seconds is None:
            return None if claim.has_written_name else f"the length of {name} cannot be read"
        fitting_count = sum(start + MIN_SECONDS <= seconds for start in claim.starts)
        # The file that the sheet names may be a truncated image, whose first tracks are good.
        needed_count = len(claim.starts) // 2 + 1 if claim.has_written_name else len(claim.starts)
        if fitting_count >= needed_count:
            return None
        last_start = clock(claim.starts[-1])
        return f"its last track starts at {last_start}, but {name} lasts only {clock(seconds)}"

    def _is_split_track(self, claim: _Claim, path: str) -> bool:
        """Whether most titles have a file each, and this file is the only one for its title."""
        folder, name = os.path.split(path)
        words_by_file = self._audio_words(folder)
        titles = [_words(track.tags.title or "") for track in claim.tracks]
        if not any(title in words_by_file[name] for title in titles):
            return False
        files_by_title = [
            [file for file, words in words_by_file.items() if title in words] for title in titles
        ]
        other_files = {files[0] for files in files_by_title if files} - {name}
        return [name] in files_by_title and 2 * len(other_files) >= len(claim.starts) - 1

    def _locate(self, sheet_path: str, written_name: str) -> tuple[str, str]:
        """The folder and the stem that a FILE line means.

        That is the folder that the line names, if the file is there, or else the sheet's folder.
        """
        written, sheet_folder = PureWindowsPath(written_name), os.path.dirname(sheet_path)
        folder, stem = sheet_folder, _stem(written.name)
        for step in written.parts[:-1]:
            if step == "..":
                folder = os.path.dirname(folder)
            elif step in self._list_folder(folder):
                folder = os.path.join(folder, step)
            elif respelled := self._entries_by_name(folder).get(normalize_name(step)):
                folder = respelled[0]  # A folder comes before audio files with the same stem.
            else:
                return sheet_folder, stem
        return (folder if self._audio_named(folder, stem) else sheet_folder), stem

    def _audio_named(self, folder: str, name: str) -> list[str]:
        """A folder's audio files that have a normalised name, with or without their suffix."""
        return list(filter(is_audio, self._entries_by_name(folder).get(name, [])))

    def _index_entries(self, folder: str) -> dict[str, list[str]]:
        """The paths in a folder by normalised name. An audio file is also there by its stem."""
        index = defaultdict(list)
        for name in sorted(self._list_folder(folder)):
            index[normalize_name(name)].append(os.path.join(folder, name))
            if is_audio(name):
                index[_stem(name)].append(os.path.join(folder, name))
        return index

    def _find_audio_words(self, folder: str) -> dict[str, str]:
        return {name: _words(_stem(name)) for name in self._list_folder(folder) if is_audio(name)}


def _stem(name: str) -> str:
    return normalize_name(os.path.splitext(name)[0])


def _words(text: str) -> str:
    """The words of a name, with a space on each side, so that ``in`` matches whole words."""
    words = re.findall(r"[^\W_]+", searchable(text))
    return f" {' '.join(words)} "
