"""The last step of a scan: dealing with the library's tracks that the scan did not find."""

from collections import Counter
from collections.abc import Callable, Collection

from sparsetone.library.paths import Paths, is_gone
from sparsetone.library.records import Notify, ScanReport
from sparsetone.library.store import Store


def prune(
    store: Store,
    roots: list[str],
    found_parts: dict[str, set[int]],
    *,
    remove_below: Collection[str],
    excluded: Callable[[str], bool],
    paths: Paths,
    report: ScanReport,
    notify: Notify,
) -> None:
    """Mark the tracks whose files are gone, or remove them if they are in ``remove_below``.

    Tracks on a drive that may only be unplugged are never removed. Excluded tracks always are, and
    so are the old tracks of a file that is now cut differently.
    """
    tracks = {track: root for root in roots for track in store.tracks_below(root, paths.real(root))}
    kept_by_drive: Counter[str] = Counter()
    for track, root in tracks.items():
        is_missing = False
        if track.path in found_parts:
            if track.part not in found_parts[track.path]:
                store.remove_track(track.path, track.part)
                continue
        else:
            is_missing = is_gone(track.path)
            should_remove = excluded(track.path)
            if is_missing and root in remove_below and not should_remove:
                if drive := paths.absent_drive(track.path, track.mount_point):
                    kept_by_drive[drive] += 1
                else:
                    should_remove = True
            if should_remove:
                store.remove_track(track.path, track.part)
                report.removed += 1
                continue
        if is_missing:
            report.missing += 1
        if is_missing != track.missing:
            store.set_missing(track.path, is_missing)
    for drive, count in kept_by_drive.items():
        notify(
            f"{drive} is empty and may be an unplugged drive, so its {count:,} tracks are "
            "kept; to remove them, give that folder to `sparsetone forget`"
        )
