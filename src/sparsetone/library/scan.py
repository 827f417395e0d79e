"""Bringing the library up to date with some folders.

A scan surveys the folders, plans what to do, applies the plan, and prunes what it did not find.
Each track is committed alone, so a scan that is stopped keeps every track that it finished.
"""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from sparsetone.errors import InputError
from sparsetone.library.copies import update_songs
from sparsetone.library.database import transaction
from sparsetone.library.examining import Job, examine, measure_seconds
from sparsetone.library.exclusions import Exclusions, update_exclusions
from sparsetone.library.fields import Source, fields_from
from sparsetone.library.inventory import Inventory, StoredFile
from sparsetone.library.model_choice import choose_models
from sparsetone.library.paths import Paths
from sparsetone.library.planning import Plan, Read, plan
from sparsetone.library.pruning import prune
from sparsetone.library.reader import Reader
from sparsetone.library.recorder import Recorder
from sparsetone.library.records import Notify, ScanReport
from sparsetone.library.stamps import Stamp
from sparsetone.library.store import Goal, Store
from sparsetone.library.survey import Survey, apply_sheets, survey_folders
from sparsetone.models.base import Model
from sparsetone.pipeline.analysis import warm_up
from sparsetone.pipeline.tracks import timeout_seconds
from sparsetone.text import counted
from sparsetone.workers import Workers

_SONG_UPDATE_SECONDS = 60  # During a long scan, searches see new copies after this long.


@dataclass(frozen=True)
class ScanOptions:
    """The parameters of :meth:`Library.scan`."""

    models: Sequence[Model]
    exclude: Sequence[str]
    include: Sequence[str]
    cue_sheets: bool
    whole: bool
    prune: bool
    retry_failed: bool


@dataclass(frozen=True)
class Scan:
    """One scan, which runs the steps in order and tells the user what they found."""

    store: Store
    reader: Reader
    workers: Workers
    notify: Notify
    paths: Paths = field(default_factory=Paths)

    def run(self, folders: Sequence[str], options: ScanOptions) -> ScanReport:
        for folder in folders:
            if not Path(folder).exists():
                raise InputError(f"{folder}: no such folder; nothing in the library was changed")
        store, paths = self.store, self.paths
        roots = list(dict.fromkeys(os.path.abspath(folder) for folder in folders))
        excluded = update_exclusions(store, roots, options.exclude, options.include, paths)
        models = choose_models(store, options.models, self.notify)
        goal = Goal(
            {model.task: model.key for model in models}, options.whole, options.retry_failed
        )

        inventory = Inventory(store.db, goal)
        stored: dict[str, StoredFile] = {}
        for root in roots:
            stored |= inventory.files_below(root, paths.real(root))
        survey = self._survey(roots, stored, excluded, options)
        actions = plan(survey.files, stored, inventory, paths, excluded)
        self._announce(actions)
        report = ScanReport(failures=survey.failures)
        self.apply(actions, models, inventory, report)
        with transaction(store.db):
            prune(
                store,
                roots,
                actions.parts,
                remove_below=survey.roots_with_audio if options.prune else (),
                excluded=excluded,
                paths=paths,
                report=report,
                notify=self.notify,
            )
            store.remove_unused_audio()
        update_songs(store, self.reader)
        return report

    def _survey(
        self,
        roots: list[str],
        stored: dict[str, StoredFile],
        excluded: Exclusions,
        options: ScanOptions,
    ) -> Survey:
        survey = survey_folders(roots, excluded)
        for root in roots:
            if root not in survey.roots_with_audio and not excluded(root):
                self.notify(f"{root} holds no audio files; if it is a drive, is it mounted?")
        if excluded.matched:
            self.notify(f"Leaving out {', '.join(sorted(excluded.matched))}")
        for pattern in options.exclude:
            if pattern not in excluded.matched:
                self.notify(f"Nothing matches the excluded pattern {pattern}; it is kept for later")
        if options.cue_sheets:
            measure = partial(self._measure, stored)
            for message in apply_sheets(survey, roots, excluded, self.paths, measure):
                self.notify(message)
        return survey

    def _measure(
        self, stored: dict[str, StoredFile], stamps: list[Stamp]
    ) -> dict[str, float | None]:
        """The lengths of some files: from the library if they are unchanged, or else by workers."""
        lengths: dict[str, float | None] = {}
        for stamp in stamps:
            for track in stored.get(stamp.path, {}).values():
                if track.marks == stamp.marks and track.file_seconds:
                    lengths[stamp.path] = track.file_seconds
        unknown = [stamp.path for stamp in stamps if stamp.path not in lengths]
        outcomes = self.workers.run(measure_seconds, unknown, "Measuring", timeout=timeout_seconds)
        return lengths | {unknown[outcome.index]: outcome.value or None for outcome in outcomes}

    def _announce(self, actions: Plan) -> None:
        for reason, count in Counter(read.reason for read in actions.reads).items():
            self.notify(f"{counted(count, 'file')} to read: {reason}")
        cue_tracks = [read.stamp.cue for read in actions.reads if read.stamp.cue]
        for sheet, encoding in {cue.sheet: cue.guessed_encoding for cue in cue_tracks}.items():
            if encoding:
                self.notify(
                    f"The CUE sheet {sheet} was read as {encoding}; "
                    "if its titles look wrong, save it as UTF-8"
                )

    def apply(
        self, actions: Plan, models: list[Model], inventory: Inventory, report: ScanReport
    ) -> None:
        """Move the rows of moved files, and then read the tracks that need it."""
        store, paths = self.store, self.paths
        recorder = Recorder(store, self.reader, inventory, paths, report, self.notify)
        with transaction(store.db):
            for path, old_path in actions.moves.items():
                real = paths.real(path)
                store.move_file(old_path, path, real, paths.mount_point(real))
        for track in actions.up_to_date:
            recorder.count_up_to_date(track, moved=track.path in actions.moves)

        last_song_update = time.monotonic()
        for reads in _originals_then_possible_copies(actions.reads):
            measured_fields = fields_from(Source.MEASURE)
            job = Job(models, measured_fields, inventory.known_audio(), inventory.goal.whole)
            outcomes = self.workers.run(
                partial(examine, job),
                [read.stamp for read in reads],
                "Scanning",
                timeout=lambda stamp: timeout_seconds(stamp.path),
                warm_up=partial(warm_up, models),
            )
            for outcome in outcomes:
                read = reads[outcome.index]
                with transaction(store.db):
                    recorder.record(read, outcome, moved=read.stamp.path in actions.moves)
                if time.monotonic() - last_song_update > _SONG_UPDATE_SECONDS:
                    update_songs(store, self.reader)
                    last_song_update = time.monotonic()


def _originals_then_possible_copies(reads: list[Read]) -> list[list[Read]]:
    """Split the work into two rounds, so that two workers never analyse identical files at once.

    A file with the size of an earlier one waits for the second round, when its audio may be known.
    """
    seen: set[tuple[int, int]] = set()
    originals, possible_copies = [], []
    for read in reads:
        key = read.stamp.size, read.stamp.part
        if key in seen:
            possible_copies.append(read)
        else:
            originals.append(read)
            seen.add(key)
    return [batch for batch in (originals, possible_copies) if batch]
