"""Bringing the library up to date with some folders, one committed track at a time."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from sparsetone.datasets.files import walk_audio
from sparsetone.errors import InputError, one_line
from sparsetone.library.database import transaction
from sparsetone.library.examining import Examined, examine, hash_bytes
from sparsetone.library.paths import Paths, is_gone
from sparsetone.library.records import ScanReport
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
    workers: Workers
    notify: Callable[[str], None]
    report: ScanReport = field(default_factory=ScanReport)
    _paths: Paths = field(default_factory=Paths)
    _seen: set[str] = field(default_factory=set)
    _moved: set[str] = field(default_factory=set)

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
        with transaction(self.store.db):
            self._settle_missing(roots, filled if prune else set())
            self.store.remove_unused_audio()
        return self.report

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
            if root not in filled:
                self.notify(f"{root} holds no audio files; if it is a drive, is it mounted?")
        for reason, count in reasons.items():
            self.notify(f"{count:,} files to read: {reason}")
        return list(due.values()), filled

    def _stamps(self, root: str) -> Iterator[Stamp]:
        def complain(error: OSError) -> None:
            self.report.failures[str(error.filename)] = error.strerror or one_line(error)

        for path in walk_audio(root, complain) if Path(root).is_dir() else [root]:
            try:
                stamp = Stamp.of(path)
            except OSError as error:
                complain(error)
            else:
                yield stamp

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
        paths = [stamp.path for stamp in due]
        for outcome in self.workers.run(work, paths, "Scanning", timeout=timeout_seconds):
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

    def _settle_missing(self, roots: list[str], pruned: set[str]) -> None:
        """Mark the files that are gone, or remove them unless their drive may only be unplugged."""
        files = {
            path: (root, mount_point, missing)
            for root in roots
            for path, mount_point, missing in self.store.files_below(root, self._paths.real(root))
        }
        kept: Counter[str] = Counter()
        for path, (root, mount_point, was_missing) in files.items():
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
