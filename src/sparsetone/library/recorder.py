"""The third step of a scan: storing what was read, one track at a time."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

from sparsetone.audio.tags import FileTags
from sparsetone.library.copies import link_copies
from sparsetone.library.cue import HIDDEN_TRACK
from sparsetone.library.examining import Examined
from sparsetone.library.inventory import Inventory, StoredTrack
from sparsetone.library.paths import Paths, is_gone
from sparsetone.library.planning import Read, Reason
from sparsetone.library.reader import Reader
from sparsetone.library.records import Notify, ScanReport
from sparsetone.library.stamps import Stamp, hash_bytes
from sparsetone.library.store import Store
from sparsetone.pipeline.analysis import Analysis
from sparsetone.workers import Outcome

_IMPOSSIBLE_TIME = -1  # No file has this modification time, so the next scan tries again.


class _EarlierTracks(NamedTuple):
    """The tracks that held some audio before this scan."""

    gone: list[tuple[str, int]]  # The path and part of each
    present_by_real_path: dict[str, list[str]]


class Recorder:
    """Writes outcomes to the library and counts them. The caller opens the transactions."""

    def __init__(
        self,
        store: Store,
        reader: Reader,
        inventory: Inventory,
        paths: Paths,
        report: ScanReport,
        notify: Notify,
    ) -> None:
        self._store, self._reader, self._goal = store, reader, inventory.goal
        self._inventory = inventory
        self._paths, self._report, self._notify = paths, report, notify
        self._stored_hashes: set[str] = set()  # Of the audio that this scan has decoded
        self._tracks_with = cache(self._find_tracks_with)  # Once, however many copies there are

    def count_up_to_date(self, track: StoredTrack, *, moved: bool) -> None:
        if track.error:
            if track.part != HIDDEN_TRACK:
                self._report.failed_before += 1
        elif moved:
            self._report.recognised += 1
        else:
            self._report.unchanged += 1

    def record(self, read: Read, outcome: Outcome[Examined], *, moved: bool) -> None:
        stamp, before, examined = read.stamp, read.before, outcome.value
        if examined is None:  # The worker crashed or hung, or the machine had a fault.
            if before and (outcome.transient or not before.error):
                self._report.failures[stamp.name] = str(outcome.error)
                return  # What the library knew about the track is kept.
            if outcome.transient:
                stamp = replace(stamp, modified_ns=_IMPOSSIBLE_TIME)
            made_up_hash = hash_bytes(ascii((stamp.name, stamp.marks)).encode())
            examined = Examined(made_up_hash, FileTags(), Analysis(error=outcome.error))

        content_hash, analysis = examined.content_hash, examined.analysis
        is_copy = content_hash in self._stored_hashes
        if analysis and not is_copy:
            self._store.put_audio(
                content_hash, analysis, self._goal, whole=examined.whole, measures=examined.measures
            )
            self._count_analysis(read, analysis)
        audio = self._store.audio_with_hash(content_hash)
        if audio is None:  # Another scan has just pruned it. The next scan will find it new.
            return
        if analysis is None or is_copy:
            self._count_known_audio(read, examined.tags, audio, moved=moved)
        self._remove_old_paths(stamp, audio, is_new_path=before is None)
        self._store.put_file(stamp, audio, examined.tags)
        if examined.fingerprint is not None and not is_copy:
            if analysis is None:
                self._store.put_measures(audio, examined.fingerprint, examined.measures or {})
            link_copies(self._store, self._reader, audio)
            self._stored_hashes.add(content_hash)

    def _count_analysis(self, read: Read, analysis: Analysis) -> None:
        if analysis.note:
            self._notify(f"{read.stamp.name}: {analysis.note}")
        if not analysis.error:
            self._report.analysed += 1
        elif read.stamp.part == HIDDEN_TRACK:
            pass  # The audio before the first track is usually silence, and that is no failure.
        elif read.before and read.before.error and _is_untouched(read) and not self._goal.retry:
            self._report.failed_before += 1
        else:
            self._report.failures[read.stamp.name] = analysis.error

    def _count_known_audio(self, read: Read, tags: FileTags, audio: int, *, moved: bool) -> None:
        if read.before and _is_untouched(read) and not self._is_retagged(read, tags):
            self.count_up_to_date(read.before, moved=moved)
        elif read.stamp.part != HIDDEN_TRACK or not self._store.has_failed(audio):
            self._report.recognised += 1

    def _is_retagged(self, read: Read, tags: FileTags) -> bool:
        return read.reason != Reason.OLD_VERSION and not self._store.has_tags(read.stamp, tags)

    def _remove_old_paths(self, stamp: Stamp, audio: int, *, is_new_path: bool) -> None:
        """Remove the row that a renamed file had, and rows for other paths to the same file."""
        same_audio = self._tracks_with(audio)
        if is_new_path and same_audio.gone:
            self._store.remove_track(*same_audio.gone.pop(0))
        stored_paths = self._inventory.paths_with_real(stamp.real)
        for path in stored_paths + same_audio.present_by_real_path.get(stamp.real, []):
            if path != stamp.path and self._paths.real(path) == stamp.real:
                self._store.remove_track(path, stamp.part)

    def _find_tracks_with(self, audio: int) -> _EarlierTracks:
        tracks = _EarlierTracks([], {})
        for path, part in self._inventory.tracks_with(audio):
            if is_gone(path):
                tracks.gone.append((path, part))
            else:
                tracks.present_by_real_path.setdefault(self._paths.real(path), []).append(path)
        return tracks


def _is_untouched(read: Read) -> bool:
    """Whether the file has its old size and modification time."""
    return read.before is not None and read.before.marks[:2] == read.stamp.marks[:2]
