"""Printing a library's tracks, albums and copies."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import typer

from sparsetone.cli.messages import say
from sparsetone.cli.outputs import check_output, printing_to
from sparsetone.cli.rows import OutputRow, write_rows
from sparsetone.errors import InputError
from sparsetone.library.library import Library
from sparsetone.library.m3u import playlist_lines
from sparsetone.library.players import PlayerView
from sparsetone.library.records import GENRE_THRESHOLD, Album, LibraryTrack
from sparsetone.text import clock, counted

_FORMATS = {".m3u": "m3u", ".m3u8": "m3u", ".csv": "csv", ".jsonl": "jsonl", ".txt": "table"}
_CSV = ["path", "artist", "album", "title", "seconds", "genre", "probability", "valence", "arousal"]


class TrackWriter:
    """Made before any work, to refuse an output that cannot be written."""

    def __init__(
        self,
        form: str | None,
        output: Path | None,
        view: PlayerView,
        inputs: Iterable[str] = (),
    ) -> None:
        chosen = form or (_FORMATS.get(output.suffix.lower()) if output else "table")
        if chosen is None:
            suffixes = ", ".join(_FORMATS)
            raise InputError(f"{output}: give --format, or one of the suffixes {suffixes}")
        if view.relative_to and not os.path.isdir(view.relative_to):
            raise InputError(f"--relative-to {view.relative_to}: no such folder on this machine")
        check_output(output, chosen, inputs)
        self.form, self._output = chosen, output
        self._view = view.from_playlist_at(output) if output and chosen == "m3u" else view
        self._on_screen = output is None and sys.stdout.isatty()

    def tracks(self, tracks: Iterable[LibraryTrack], first: str | None) -> None:
        """``first`` names a column that goes before the usual ones."""
        own = [first] if first else []
        table = [*own, "artist", "title", "length", "genre", "valence", "arousal"]
        if first == "error":
            table = ["error", "path"]
        self._write(((track, {}) for track in tracks), table, [*_CSV, *own, "start"])

    def copies(self, groups: list[list[LibraryTrack]]) -> None:
        entries = (
            (track, {"group": number, "format": _format_of(track)})
            for number, group in enumerate(groups, 1)
            for track in group
        )
        summary = f"{counted(len(groups), 'song')} with copies"
        table = ["group", "format", "length", "path"]
        self._write(entries, table, [*_CSV, "group", "format", "start"], summary)

    def albums(self, albums: list[Album]) -> None:
        """A playlist gets their tracks, and the other formats a row for each album."""
        if self.form == "m3u":
            self.tracks((track for album in albums for track in album.tracks), None)
            return
        rows = [
            {
                "path": self._view.path_of(album.path),
                "artist": album.artist,
                "album": album.title,
                "tracks": len(album.tracks),
                "seconds": album.seconds,
                "distance": album.distance,
            }
            for album in albums
        ]
        self._keep_output_if(not rows)
        columns = ["path", "artist", "album", "tracks", "seconds", "distance"]
        if self.form == "table":
            columns = self._with_path(["distance", "artist", "album", "tracks", "length"])
        with printing_to(self._output):
            write_rows(rows, columns, self.form)
        self._sum_up(counted(len(albums), "album"), sum(album.seconds for album in albums))

    def _write(
        self,
        entries: Iterator[tuple[LibraryTrack, OutputRow]],
        table: list[str],
        csv: list[str],
        summary: str | None = None,
    ) -> None:
        lengths: list[float] = []

        def counting(track: LibraryTrack) -> LibraryTrack:
            if self.form != "m3u" or self._view.can_play(track):
                lengths.append(track.seconds or 0)
            elif not track.missing:
                say(f"Left out the hidden track of {track.path}, which MPD cannot play alone")
            return track

        first = next(entries, None)
        self._keep_output_if(first is None)
        entries = chain([first] if first else [], entries)
        with printing_to(self._output):
            if self.form == "m3u":
                tracks = (counting(track) for track, _ in entries)
                print("\n".join(playlist_lines(tracks, self._view)))
            else:
                rows = (self._row(counting(track)) | more for track, more in entries)
                write_rows(rows, self._with_path(table) if self.form == "table" else csv, self.form)
        self._sum_up(summary or counted(len(lengths), "track"), 0 if summary else sum(lengths))

    def _row(self, track: LibraryTrack) -> OutputRow:
        row = dict(vars(track), path=self._view.path_of(track.path))
        if self.form == "table":
            row["title"] = track.name + " (missing)" * bool(track.missing)
            if track.music:
                share = track.probability or 0
                row["genre"] = f"{track.genre}{'?' * (share < GENRE_THRESHOLD)} {int(100 * share)}%"
        if self.form != "jsonl" and track.music is False:
            row |= {"genre": "not music", "probability": None, "valence": None, "arousal": None}
        return row

    def _with_path(self, columns: Sequence[str]) -> list[str]:
        """A screen has no room for paths beside all else."""
        return [*columns] if self._on_screen or "path" in columns else [*columns, "path"]

    def _keep_output_if(self, empty: bool) -> None:
        if empty and self._output:
            say(f"There is nothing to write, so {self._output} is left as it was")
            raise typer.Exit(1)

    def _sum_up(self, what: str, seconds: float) -> None:
        summary = f"{what}, {clock(seconds)} in all" if seconds else what
        if self._output:
            say(f"Wrote {self._output}: {summary}")
            if self.form == "m3u" and (advice := _advice(self._view, self._output)):
                say(advice)
        elif self.form == "table":
            print(summary, file=sys.stdout if self._on_screen else sys.stderr)


def _advice(view: PlayerView, playlist: Path) -> str | None:
    """What the user should know if a playlist may not work in the player that it is meant for."""
    is_m3u8 = playlist.suffix.lower() == ".m3u8"
    if view.player == "mpd" and is_m3u8:
        return "MPD lists only files that end in .m3u in its playlist folder"
    if view.player or view.prefix or view.relative_to is None:
        return None
    if playlist.absolute().parent.samefile(view.relative_to):
        return None
    for_mpd = "MPD, if you rename it to .m3u" if is_m3u8 else "MPD"
    return (
        f"Its paths start in {view.relative_to}, which suits {for_mpd}. "
        f"For other players, give --relative-to {playlist.absolute().parent}"
    )


def _format_of(track: LibraryTrack) -> str:
    kind = os.path.splitext(track.path)[1][1:].upper()
    if track.start is not None or not (track.size and track.seconds):
        return f"{kind} + CUE" if track.start is not None else kind
    return f"{kind} {8e-3 * track.size / track.seconds:.0f} kbit/s"


def say_outdated(library: Library) -> None:
    """Tell of tracks whose values come from a model that the library no longer uses."""
    for task, count in library.outdated().items():
        effect = (
            "are left out of searches" if task == "similarity" else "show the old model's values"
        )
        say(
            f"{count:,} tracks need analysing again, as the {task} model has changed; "
            f"until their folders are scanned they {effect}"
        )
