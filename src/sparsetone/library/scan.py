"""Bringing the library up to date with some folders, one committed track at a time."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.container import fingerprint, open_audio
from sparsetone.datasets.files import walk_audio
from sparsetone.errors import InputError, TrackError, one_line
from sparsetone.library.database import transaction
from sparsetone.library.records import ScanReport
from sparsetone.library.store import Goal, Stamp, Store
from sparsetone.tasks.analysis import analyse, patience
from sparsetone.tasks.model import Analysis, Model
from sparsetone.tasks.model_files import TASKS, by_task, starter
from sparsetone.workers import Outcome, Workers

_UNSETTLED = -1  # A modification time that no file has, so that the next scan tries again


@dataclass(frozen=True)
class _Examined:
    """What a worker found in a file. There is no analysis if the library has it already."""

    fingerprint: str
    tags: dict[str, str]
    analysis: Analysis | None


@dataclass
class Scan:
    """One scan. Whenever it is stopped, the library holds every track that was finished."""

    store: Store
    workers: Workers
    notify: Callable[[str], None]
    report: ScanReport = field(default_factory=ScanReport)

    def run(
        self,
        folders: Sequence[str],
        given: Sequence[Model],
        *,
        whole: bool,
        retry: bool,
        prune: bool,
    ) -> ScanReport:
        for folder in folders:
            if not Path(folder).exists():
                raise InputError(f"{folder}: no such folder; nothing in the library was changed")
        models = self._settle_models(given)
        goal = Goal({model.task: model.key for model in models}, whole, retry)
        roots = list(dict.fromkeys(os.path.abspath(folder) for folder in folders))

        due, filled = self._survey(roots, goal)
        self._read(due, models, goal)
        for root in roots:
            self._count_missing(root, remove=prune and root in filled)
        with transaction(self.store.db):
            self.store.remove_unused_audio()
        return self.report

    def _survey(self, roots: list[str], goal: Goal) -> tuple[list[Stamp], set[str]]:
        """The files that need reading, and the roots that hold any audio at all."""
        reasons: Counter[str] = Counter()
        due: dict[str, Stamp] = {}
        filled = set()
        for root in roots:
            for stamp in self._stamps(root):
                filled.add(root)
                if stamp.path not in due and (reason := self._reason_to_open(stamp, goal)):
                    reasons[reason] += 1
                    due[stamp.path] = stamp
            if root not in filled:
                self.notify(f"{root} holds no audio files; if it is a drive, is it mounted?")
        for reason, count in reasons.items():
            self.notify(f"{count:,} files to read: {reason}")
        return list(due.values()), filled

    def _settle_models(self, given: Sequence[Model]) -> list[Model]:
        """For each task: the model given, or else the library's own, or else the starter."""
        chosen, stored = by_task(given), self.store.model_keys()
        models = [
            chosen.get(task) or (self.store.model(task) if task in stored else starter(task))
            for task in TASKS
        ]
        with transaction(self.store.db):
            for model in models:
                if stored.get(model.task) != model.key:
                    self.store.set_model(model)
        changed = [model.task for model in models if stored.get(model.task, model.key) != model.key]
        if changed:
            self.notify(
                f"The model has changed for {' and '.join(changed)}, so tracks need analysing again"
            )
        return models

    def _stamps(self, root: str) -> Iterator[Stamp]:
        def complain(error: OSError) -> None:
            self.report.failures[str(error.filename)] = error.strerror or one_line(error)

        for path in walk_audio(root, complain) if Path(root).is_dir() else [root]:
            try:
                status = os.stat(path)
            except OSError as error:
                complain(error)
            else:
                yield Stamp(path, status.st_size, status.st_mtime_ns)

    def _reason_to_open(self, stamp: Stamp, goal: Goal) -> str | None:
        state, moved = self.store.file_state(stamp.path, goal), False
        if state is None and (moved := self._follow_move(stamp)):
            state = self.store.file_state(stamp.path, goal)
        if state is None:
            return "new to the library"
        if (state["size"], state["modified_ns"]) != (stamp.size, stamp.modified_ns):
            return "changed or unreadable at the last scan"
        if not state["settled"]:
            if state["error"]:
                return "failed before"
            return (
                "only excerpts were analysed"
                if state["whole"] < goal.whole
                else "analysed by another model"
            )
        if state["error"]:
            self.report.failed_before += 1
        elif moved:
            self.report.recognised += 1
        else:
            self.report.unchanged += 1
        return None

    def _follow_move(self, stamp: Stamp) -> bool:
        """Spot a move without opening the file: the same name, size and time as one now gone."""
        paths = self.store.paths_stamped_like(stamp)
        gone = [old for old in paths if Path(old).name == Path(stamp.path).name and _is_gone(old)]
        if len(gone) == 1:
            with transaction(self.store.db):
                self.store.move_file(gone[0], stamp.path)
        return len(gone) == 1

    def _read(self, due: list[Stamp], models: list[Model], goal: Goal) -> None:
        if not due:
            return
        work = partial(_examine, models, self.store.settled_fingerprints(goal), goal.whole)
        for outcome in self.workers.run(
            work, [stamp.path for stamp in due], "Scanning", patience=patience
        ):
            with transaction(self.store.db):
                self._record(due[outcome.index], outcome, goal)

    def _record(self, stamp: Stamp, outcome: Outcome[_Examined], goal: Goal) -> None:
        found = outcome.value
        if found is None:
            if outcome.transient and self.store.audio_of(path=stamp.path) is not None:
                self.report.failures[stamp.path] = str(outcome.error)
                return  # What is known of the file outlasts a fault of the moment.
            stamp = replace(stamp, modified_ns=_UNSETTLED) if outcome.transient else stamp
            found = _Examined(_hash(ascii(stamp).encode()), {}, Analysis(error=outcome.error))

        if found.analysis is None:
            audio = self.store.audio_of(fingerprint=found.fingerprint)
            self.report.recognised += 1
        else:
            audio = self.store.put_audio(found.fingerprint, found.analysis, goal)
            if found.analysis.error:
                self.report.failures[stamp.path] = found.analysis.error
            else:
                self.report.analysed += 1
            if found.analysis.note:
                self.notify(f"{stamp.path}: {found.analysis.note}")
        if audio is None:  # Another scan has just pruned it; the next one will find the file new.
            return
        if self.store.audio_of(path=stamp.path) is None:
            for old in [path for path in self.store.paths_of(audio) if _is_gone(path)][:1]:
                self.store.remove_file(old)  # The file was renamed.
        self.store.put_file(stamp, audio, found.tags)

    def _count_missing(self, root: str, *, remove: bool) -> None:
        missing = list(filter(_is_gone, self.store.paths_below(root)))
        if remove:
            with transaction(self.store.db):
                for path in missing:
                    self.store.remove_file(path)
            self.report.removed += len(missing)
        else:
            self.report.missing += len(missing)


def _examine(models: list[Model], settled: Array, whole: bool, path: str) -> _Examined:
    """Runs in a worker. Faults of the file become its analysis; those of the machine are raised."""
    tags: dict[str, str] = {}
    identity = None
    try:
        with open_audio(path) as container:
            tags, identity = container.tags, fingerprint(container)
        return _Examined(
            identity,
            tags,
            None if _is_in(settled, identity) else analyse(models, path, whole=whole),
        )
    except TrackError as error:
        if error.transient:
            raise
        identity = identity or _hash(_head(path))
        return _Examined(
            identity, tags, None if _is_in(settled, identity) else Analysis(error=str(error))
        )


def _is_in(settled: Array, identity: str) -> bool:
    place = int(np.searchsorted(settled, identity.encode()))
    return place < len(settled) and settled[place] == identity.encode()


def _head(path: str) -> bytes:
    """What identifies a file that is not audio."""
    if not Path(path).is_file():
        return os.fsencode(path)
    with Path(path).open("rb") as file:
        return file.read(1 << 20) + str(Path(path).stat().st_size).encode()


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _is_gone(path: str) -> bool:
    """True only if the file is surely absent, and not merely out of reach."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False
