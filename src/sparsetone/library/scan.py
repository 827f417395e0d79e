"""Bringing the library up to date with some folders, one committed track at a time."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path

from sparsetone.datasets.files import is_audio, walk
from sparsetone.errors import InputError, one_line
from sparsetone.library.copies import note_copies
from sparsetone.library.cue import CueTrack, cut_files
from sparsetone.library.database import transaction
from sparsetone.library.examining import Examined, examine, hash_bytes
from sparsetone.library.exclusions import Exclusions
from sparsetone.library.paths import Paths, file_of, is_gone
from sparsetone.library.queries import Queries
from sparsetone.library.records import Notify, ScanReport
from sparsetone.library.store import Goal, Stamp, Store
from sparsetone.models.base import Model
from sparsetone.models.files import by_task, starter
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.tracks import timeout_seconds
from sparsetone.tasks import TASKS
from sparsetone.workers import Outcome, Workers

_UNSETTLED = -1  # A modification time that no file has, so that the next scan tries again


@dataclass
class Scan:
    """One scan. Whenever it is stopped, the library holds every track that was finished."""

    store: Store
    queries: Queries
    workers: Workers
    notify: Notify
    cue_sheets: bool
    report: ScanReport = field(default_factory=ScanReport)
    _paths: Paths = field(default_factory=Paths)
    _seen: set[str] = field(default_factory=set)
    _moved: set[str] = field(default_factory=set)
    _files: set[str] = field(default_factory=set)  # Seen, whether whole or cut into tracks
    _cuts: dict[str, dict[str, list[CueTrack]]] = field(default_factory=dict)  # By folder
    _excluded: Exclusions = field(default_factory=lambda: Exclusions([]))

    def run(
        self,
        folders: Sequence[str],
        given: Sequence[Model],
        *,
        whole: bool,
        retry: bool,
        prune: bool,
        exclude: Sequence[str],
        include: Sequence[str],
    ) -> ScanReport:
        for folder in folders:
            if not Path(folder).exists():
                raise InputError(f"{folder}: no such folder; nothing in the library was changed")
        roots = list(dict.fromkeys(os.path.abspath(folder) for folder in folders))
        self._settle_exclusions(roots, exclude, include)
        models = self._settle_models(given)
        goal = Goal({model.task: model.key for model in models}, whole, retry)

        due, filled = self._survey(roots, goal)
        self._read(due, models, goal)
        with transaction(self.store.db):
            self._settle_missing(roots, filled if prune else set())
            self.store.remove_unused_audio()
        return self.report

    def _settle_exclusions(
        self, roots: list[str], exclude: Sequence[str], include: Sequence[str]
    ) -> None:
        def bearing() -> list[tuple[str, str]]:
            return [
                (own, glob)
                for own, glob in self.store.exclusions()
                if any(Path(own).is_relative_to(r) or Path(r).is_relative_to(own) for r in roots)
            ]

        if not all(Path(glob).parts for glob in exclude):
            raise InputError("a pattern to exclude must not be empty")
        for glob in include:
            if glob not in (known := [own for _, own in bearing()]):
                some = f"these are: {', '.join(known)}" if known else "nothing is"
                raise InputError(f"{glob!r} is not excluded there; {some}")
        with transaction(self.store.db):
            for root, glob in bearing():
                self.store.set_excluded(root, glob, glob not in include)
            for root, glob in product(roots, exclude):
                self.store.set_excluded(root, glob, True)
        if rules := bearing():
            self.notify(f"Leaving out {', '.join(dict.fromkeys(glob for _, glob in rules))}")
        self._excluded = Exclusions(rules)

    def _settle_models(self, given: Sequence[Model]) -> list[Model]:
        """For each task: the model given, or else the one chosen before, or else the starter."""
        new, stored, kept = by_task(given), self.store.model_keys(), self.store.chosen_tasks()
        models = [new.get(t) or (self.store.model(t) if t in kept else starter(t)) for t in TASKS]
        with transaction(self.store.db):
            for model in models:
                if model.task in new or stored.get(model.task) != model.key:
                    is_starter = model.origin and model.origin.name == f"starter:{model.task}"
                    self.store.set_model(model, chosen=not is_starter)
        changed = [model.task for model in models if stored.get(model.task, model.key) != model.key]
        for cause, tasks in [
            ("The model has changed", [task for task in changed if task in new]),
            ("There is a new starter model", [task for task in changed if task not in new]),
        ]:
            if tasks:
                self.notify(f"{cause} for {' and '.join(tasks)}, so tracks need analysing again")
        return models

    def _survey(self, roots: list[str], goal: Goal) -> tuple[list[Stamp], set[str]]:
        """The files that need reading, and the roots that hold any audio at all."""
        reasons: Counter[str] = Counter()
        due: dict[str, Stamp] = {}
        filled = set()
        for root in roots:
            for stamp in self._stamps(root):
                filled.add(root)
                if self.store.audio_of(path=stamp.path) is None:
                    stamp = self._identify(stamp)
                if stamp.path not in self._seen and (reason := self._reason_to_open(stamp, goal)):
                    real = self._paths.real(stamp.path)
                    reasons[reason] += real not in due
                    mount_point = self._paths.mount_point(real)
                    due.setdefault(real, replace(stamp, real=real, mount_point=mount_point))
                self._seen.add(stamp.path)
            if root not in filled and not self._excluded(root):
                self.notify(f"{root} holds no audio files; if it is a drive, is it mounted?")
        for reason, count in reasons.items():
            self.notify(f"{count:,} files to read: {reason}")
        return list(due.values()), filled

    def _stamps(self, root: str) -> Iterator[Stamp]:
        def complain(error: OSError) -> None:
            self.report.failures[str(error.filename)] = error.strerror or one_line(error)

        found = walk(root, complain, self._excluded) if Path(root).is_dir() else [root]
        for path in found:
            if (is_audio(path) or path == root) and not self._excluded(path):
                try:
                    stamp = Stamp.of(path)
                    stamps = list(map(stamp.part, self._tracks_in(path))) or [stamp]
                except OSError as error:
                    complain(error)
                else:
                    self._files.add(path)
                    yield from stamps

    def _tracks_in(self, path: str) -> list[CueTrack]:
        folder, name = os.path.split(path)
        if not self.cue_sheets:
            return []
        if folder not in self._cuts:
            self._cuts[folder] = cut_files(folder, self._paths.names(folder), self.notify)
        return self._cuts[folder].get(name, [])

    def _identify(self, stamp: Stamp) -> Stamp:
        """Without opening it, find a new path's file: under another spelling, or moved."""
        real = self._paths.real(stamp.path)
        known = self.store.paths_like(replace(stamp, real=real))
        for old in known:
            if not is_gone(old) and self._paths.real(old) == real:
                return replace(stamp, path=old)
        gone = [old for old in known if Path(old).name == Path(stamp.path).name and is_gone(old)]
        if len(gone) == 1:
            with transaction(self.store.db):
                self.store.move_file(gone[0], stamp.path, real, self._paths.mount_point(real))
            self._moved.add(stamp.path)
        return stamp

    def _reason_to_open(self, stamp: Stamp, goal: Goal) -> str | None:
        state = self.store.file_state(stamp.path, goal)
        if state is None:
            return "new to the library"
        if state["changed_ns"] is None:
            return "last read by an earlier version"
        if (state["size"], state["modified_ns"], state["changed_ns"]) != stamp.marks:
            return "changed or unreadable at the last scan"
        if not state["settled"]:
            if state["error"]:
                return "failed before"
            excerpted = state["whole"] < goal.whole
            return "only excerpts were analysed" if excerpted else "analysed by another model"
        self._count_known(stamp.path, failed=bool(state["error"]))
        return None

    def _count_known(self, path: str, *, failed: bool) -> None:
        if failed:
            self.report.failed_before += 1
        elif path in self._moved:
            self.report.recognised += 1
        else:
            self.report.unchanged += 1

    def _read(self, due: list[Stamp], models: list[Model], goal: Goal) -> None:
        if not due:
            return
        work = partial(examine, models, self.store.known_audio(goal), goal.whole)
        for outcome in self.workers.run(
            work, due, "Scanning", timeout=lambda stamp: timeout_seconds(file_of(stamp.path))
        ):
            with transaction(self.store.db):
                self._record(due[outcome.index], outcome, goal)

    def _record(self, stamp: Stamp, outcome: Outcome[Examined], goal: Goal) -> None:
        found, before = outcome.value, self.store.file_state(stamp.path, goal)
        if found is None:
            if before is not None and (outcome.transient or not before["error"]):
                self.report.failures[stamp.path] = str(outcome.error)
                return  # What is known of a file outlasts a crash, a hang or a fault of the moment.
            stamp = replace(stamp, modified_ns=_UNSETTLED) if outcome.transient else stamp
            found = Examined(hash_bytes(ascii(stamp).encode()), {}, Analysis(error=outcome.error))

        audio, analysis = self.store.audio_of(content_hash=found.content_hash), found.analysis
        untouched = before and (before["size"], before["modified_ns"]) == stamp.marks[:2]
        if analysis is not None:
            audio = self.store.put_audio(found.content_hash, analysis, goal, whole=found.whole)
            if not analysis.error:
                self.report.analysed += 1
            elif before and untouched and before["error"] and not goal.retry:
                self.report.failed_before += 1
            else:
                self.report.failures[stamp.path] = analysis.error
            if analysis.note:
                self.notify(f"{stamp.path}: {analysis.note}")
        elif before and untouched and self.store.tags_of(stamp.path) == found.names:
            self._count_known(stamp.path, failed=bool(before["error"]))
        else:
            self.report.recognised += 1
        if audio is None:  # Another scan has just pruned it; the next one will find the file new.
            return
        if found.fingerprint is not None:
            self.store.set_fingerprint(audio, found.fingerprint)
        others = [path for path in self.store.paths_of(audio) if path != stamp.path]
        renamed = list(filter(is_gone, others))[:1] if before is None else []
        for old in renamed + [path for path in others if self._paths.real(path) == stamp.real]:
            self.store.remove_file(old)
        self.store.put_file(stamp, audio, found.names)
        note_copies(self.store, self.queries, audio)

    def _settle_missing(self, roots: list[str], pruned: set[str]) -> None:
        """Mark the files that are gone, or remove them unless their drive may only be unplugged.

        Excluded files go too, and so do the rows of a file that is now cut into other tracks.
        """
        files = {
            path: (root, mount_point, missing)
            for root in roots
            for path, mount_point, missing in self.store.files_below(root, self._paths.real(root))
        }
        kept: Counter[str] = Counter()
        for path, (root, mount_point, was_missing) in files.items():
            if path not in self._seen and (
                file_of(path) in self._files or self._excluded(file_of(path))
            ):
                self.store.remove_file(path)
                self.report.removed += file_of(path) not in self._files
                continue
            missing = path not in self._seen and is_gone(path)
            if missing and root in pruned:
                drive = self._paths.absent_drive(path, mount_point)
                if drive is None:
                    self.store.remove_file(path)
                    self.report.removed += 1
                    continue
                kept[drive] += 1
            self.report.missing += missing
            if missing != was_missing:
                self.store.set_missing(path, missing)
        for folder, count in kept.items():
            self.notify(
                f"{folder} is empty and may be an unplugged drive, so its {count:,} tracks are "
                "kept; to remove them, give that folder to `sparsetone forget`"
            )
