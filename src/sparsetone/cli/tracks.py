"""Printing a library's tracks, albums and copies."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import typer

from sparsetone.cli.messages import say
from sparsetone.cli.outputs import check_output, printing_to
from sparsetone.cli.rows import Row, write_rows
from sparsetone.errors import InputError
from sparsetone.library.library import Library
from sparsetone.library.m3u import playlist_lines, relative
from sparsetone.library.records import SURE, Album, LibraryTrack
from sparsetone.text import clock, counted

_FORMATS = {".m3u": "m3u", ".m3u8": "m3u", ".csv": "csv", ".jsonl": "jsonl", ".txt": "table"}
_CSV = ["path", "artist", "album", "title", "seconds", "genre", "probability", "valence", "arousal"]


class TrackWriter:
    """Made before any work, to refuse an output that cannot be written."""

    def __init__(
        self,
        form: str | None,
        output: Path | None,
        relative_to: Path | None,
        player: str | None,
        inputs: Iterable[str] = (),
    ) -> None:
        chosen = form or (_FORMATS.get(output.suffix.lower()) if output else "table")
        if chosen is None:
            suffixes = ", ".join(_FORMATS)
            raise InputError(f"{output}: give --format, or one of the suffixes {suffixes}")
        if relative_to and not relative_to.is_dir():
            raise InputError(f"--relative-to {relative_to}: no such folder on this machine")
        check_output(output, chosen, inputs)
        self.form, self._output, self._relative_to, self._player = (
            chosen,
            output,
            relative_to,
            player,
        )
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
                "path": relative(album.path, self._relative_to),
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
        entries: Iterator[tuple[LibraryTrack, Row]],
        table: list[str],
        csv: list[str],
        summary: str | None = None,
    ) -> None:
        lengths: list[float] = []

        def counting(track: LibraryTrack) -> LibraryTrack:
            if not (track.missing and self.form == "m3u"):
                lengths.append(track.seconds or 0)
            return track

        first = next(entries, None)
        self._keep_output_if(first is None)
        entries = chain([first] if first else [], entries)
        with printing_to(self._output):
            if self.form == "m3u":
                tracks = (counting(track) for track, _ in entries)
                print("\n".join(playlist_lines(tracks, self._relative_to, self._player)))
            else:
                rows = (self._row(counting(track)) | more for track, more in entries)
                write_rows(rows, self._with_path(table) if self.form == "table" else csv, self.form)
        self._sum_up(summary or counted(len(lengths), "track"), 0 if summary else sum(lengths))

    def _row(self, track: LibraryTrack) -> Row:
        row = dict(vars(track), path=relative(track.path, self._relative_to))
        if self.form == "table":
            row["title"] = track.name + " (missing)" * bool(track.missing)
            if track.music:
                share = track.probability or 0
                row["genre"] = f"{track.genre}{'?' * (share < SURE)} {int(100 * share)}%"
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
        elif self.form == "table":
            print(summary, file=sys.stdout if self._on_screen else sys.stderr)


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
