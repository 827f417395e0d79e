"""The second step of a scan: deciding what to do with each track. No file is opened or changed."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from sparsetone.library.cue import WHOLE_FILE
from sparsetone.library.inventory import Inventory, StoredFile, StoredTrack
from sparsetone.library.paths import Paths, is_gone
from sparsetone.library.stamps import Stamp
from sparsetone.library.store import Goal


class Reason(StrEnum):
    """Why a file must be read. The values are shown to users."""

    NEW = "new to the library"
    CHANGED = "changed or unreadable at the last scan"
    OLD_VERSION = "last read by an earlier version"
    RETRY = "failed before"
    EXCERPTS = "only excerpts were analysed"
    OTHER_MODEL = "analysed by another model"


@dataclass(frozen=True)
class Read:
    """A track to read, and what the library knew about it before."""

    stamp: Stamp
    reason: Reason
    before: StoredTrack | None


@dataclass
class Plan:
    """The actions of a scan. Paths are spelled as the library will have them."""

    moves: dict[str, str] = field(default_factory=dict)  # The old path of each moved file
    reads: list[Read] = field(default_factory=list)
    up_to_date: list[StoredTrack] = field(default_factory=list)
    parts: dict[str, set[int]] = field(default_factory=dict)  # The tracks of each file found


def plan(
    files: dict[str, list[Stamp]],
    stored: dict[str, StoredFile],
    inventory: Inventory,
    paths: Paths,
    excluded: Callable[[str], bool],
) -> Plan:
    """Compare the tracks of some ``files`` with those ``stored`` for the scanned folders."""
    result, finder = Plan(), _OldPathFinder(inventory, paths, excluded)
    real_paths_to_read: set[str] = set()
    for found_path, stamps in files.items():
        path, stored_file = found_path, stored.get(found_path)
        if stored_file is None:
            if other_spelling := finder.other_spelling(stamps[0]):
                if other_spelling in files or other_spelling in result.parts:
                    continue
                path, stored_file = other_spelling, inventory.file_at(other_spelling)
                stamps = [_respelled(stamp, path) for stamp in stamps]
            elif old_path := finder.moved_from(stamps[0]):
                result.moves[path] = old_path
                stored_file = inventory.file_at(old_path)
                stored_file = {part: row._replace(path=path) for part, row in stored_file.items()}

        reads = []
        for stamp in stamps:
            before = (stored_file or {}).get(stamp.part)
            if reason := reason_to_read(stamp, before, inventory.goal):
                reads.append(Read(_ready_to_read(stamp, before, paths), reason, before))
            elif before:
                result.up_to_date.append(before)
        if reads and reads[0].stamp.real in real_paths_to_read:
            result.parts[path] = set()  # It is a second path to a file that is read anyway.
            continue
        result.parts[path] = {stamp.part for stamp in stamps}
        result.reads += reads
        real_paths_to_read.update(read.stamp.real for read in reads)
    return result


def reason_to_read(stamp: Stamp, before: StoredTrack | None, goal: Goal) -> Reason | None:
    """Why a track must be read, or None if the library is up to date."""
    if before is None:
        return Reason.NEW
    if not before.has_current_fields:
        return Reason.OLD_VERSION
    if (before.marks, before.sheet_hash) != (stamp.marks, stamp.sheet_hash):
        return Reason.CHANGED
    if before.settled:
        return None
    if before.error:
        return Reason.RETRY
    return Reason.EXCERPTS if goal.whole and not before.whole else Reason.OTHER_MODEL


def _ready_to_read(stamp: Stamp, before: StoredTrack | None, paths: Paths) -> Stamp:
    """Add what only a track that is read needs. An unchanged file need not be hashed again."""
    real = paths.real(stamp.path)
    stamp = replace(stamp, real=real, mount_point=paths.mount_point(real))
    if before is None or before.error or not before.settled:
        return stamp
    if before.marks == stamp.marks and stamp.part == WHOLE_FILE:
        return replace(stamp, content_hash=before.content_hash)
    return stamp


def _respelled(stamp: Stamp, path: str) -> Stamp:
    """The same track by another path. Its sheet stays in the same place beside it."""
    if stamp.cue is None or stamp.sheet is None:
        return replace(stamp, path=path)
    sheet = os.path.normpath(os.path.join(os.path.dirname(path), stamp.sheet))
    return replace(stamp, path=path, cue=replace(stamp.cue, sheet=sheet))


class _Lookalikes(NamedTuple):
    """The library's files that have one size and modification time."""

    gone_by_name: dict[str, list[str]]
    present_by_real_path: dict[str, list[str]]


class _OldPathFinder:
    """Finds the path under which the library knows a file, without opening that file."""

    def __init__(self, inventory: Inventory, paths: Paths, excluded: Callable[[str], bool]) -> None:
        self._inventory, self._paths, self._excluded = inventory, paths, excluded
        self._lookalikes = cache(self._find_lookalikes)

    def other_spelling(self, stamp: Stamp) -> str | None:
        """A path in the library that leads to the same file, through a link or letter case."""
        real = self._paths.real(stamp.path)
        # A stored real path is out of date if the file was moved and a link was left behind.
        present = self._lookalikes(stamp.size, stamp.modified_ns).present_by_real_path
        for old_path in self._inventory.paths_with_real(real) + present.get(real, []):
            is_same_file = not is_gone(old_path) and self._paths.real(old_path) == real
            if is_same_file and not self._excluded(old_path):
                return old_path
        return None

    def moved_from(self, stamp: Stamp) -> str | None:
        """The only file in the library that has this name, size and time, and is gone."""
        gone_by_name = self._lookalikes(stamp.size, stamp.modified_ns).gone_by_name
        gone = gone_by_name.pop(os.path.basename(stamp.path), [])
        return gone[0] if len(gone) == 1 else None

    def _find_lookalikes(self, size: int, modified_ns: int) -> _Lookalikes:
        lookalikes = _Lookalikes({}, {})
        for path in self._inventory.paths_with_marks(size, modified_ns):
            if is_gone(path):
                lookalikes.gone_by_name.setdefault(os.path.basename(path), []).append(path)
            else:
                lookalikes.present_by_real_path.setdefault(self._paths.real(path), []).append(path)
        return lookalikes
