"""Printing a library's tracks, albums and copies."""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import typer

from sparsetone.cli.outputs import check_output, printing_to
from sparsetone.cli.query_options import TrackOutput
from sparsetone.cli.rows import OutputRow, write_rows
from sparsetone.console import say
from sparsetone.errors import InputError
from sparsetone.library.fields import FIELDS, Use, fields_for
from sparsetone.library.library import Library
from sparsetone.library.m3u import playlist_lines
from sparsetone.library.players import PlayerView
from sparsetone.library.records import NOT_MUSIC_LABEL, Album, LibraryTrack
from sparsetone.text import clock, counted

_FORMATS = {".m3u": "m3u", ".m3u8": "m3u", ".csv": "csv", ".jsonl": "jsonl", ".txt": "table"}


class _Entry(NamedTuple):
    track: LibraryTrack
    more_columns: OutputRow


class TrackWriter:
    """Writes results. Make it before any work, because it refuses an output that is not usable."""

    def __init__(self, output: TrackOutput, inputs: Iterable[str] = ()) -> None:
        self._path, self.form = output.path, _choose_format(output)
        self._view = PlayerView(output.relative_to, output.prefix, output.player)
        if output.relative_to and not output.relative_to.is_dir():
            raise InputError(f"--relative-to {output.relative_to}: no such folder on this machine")
        check_output(self._path, self.form, inputs)
        if self._path and self.form == "m3u":
            self._view = self._view.from_playlist_at(self._path)
        self._is_on_screen = self._path is None and sys.stdout.isatty()

    def write_tracks(self, tracks: Iterable[LibraryTrack], *, with_distance: bool = False) -> None:
        extra_columns = ["distance"] if with_distance else []
        table_columns = extra_columns + [field.name for field in fields_for(Use.TABLE)]
        entries = (_Entry(track, {}) for track in tracks)
        self._summarise("track", self._write(entries, table_columns, extra_columns))

    def write_failures(self, tracks: Iterable[LibraryTrack]) -> None:
        entries = (_Entry(track, {}) for track in tracks)
        self._summarise("track", self._write(entries, ["error", "path"], ["error"]))

    def write_copies(self, groups: list[list[LibraryTrack]]) -> None:
        entries = (
            _Entry(track, {"group": number, "format": _describe_format(track)})
            for number, group in enumerate(groups, 1)
            for track in group
        )
        self._write(entries, ["group", "format", "seconds", "path"], ["group", "format"])
        self._say_summary(f"{counted(len(groups), 'song')} with copies")

    def write_albums(self, albums: list[Album]) -> None:
        """A playlist gets the albums' tracks. The other formats get a row for each album."""
        if self.form == "m3u":
            self.write_tracks(track for album in albums for track in album.tracks)
            return
        if not albums:
            self._stop_before_emptying_file()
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
        columns = ["path", "artist", "album", "tracks", "seconds", "distance"]
        if self.form == "table":
            columns = self._with_path(["distance", "artist", "album", "tracks", "seconds"])
        with printing_to(self._path):
            write_rows(rows, columns, self.form)
        self._summarise("album", [album.seconds for album in albums])

    def _write(
        self, entries: Iterator[_Entry], table_columns: list[str], extra_csv_columns: list[str]
    ) -> list[float]:
        """Write some tracks, and return the length of each one that was written."""
        lengths: list[float] = []

        def written(entries: Iterable[_Entry]) -> Iterator[_Entry]:
            for entry in entries:
                if self.form != "m3u" or self._view.can_play(entry.track):
                    lengths.append(entry.track.seconds or 0)
                    yield entry
                elif not entry.track.missing:
                    say(f"Left out the hidden track of {entry.track.path}, which MPD cannot play")

        first = next(entries, None)
        if first is None:
            self._stop_before_emptying_file()
        else:
            entries = chain([first], entries)
        field_names = [field.name for field in fields_for(Use.CSV)]
        columns = ["path", *field_names, *extra_csv_columns, "start"]
        if self.form == "table":
            columns = self._with_path(table_columns)
        with printing_to(self._path):
            if self.form == "m3u":
                tracks = (entry.track for entry in written(entries))
                print("\n".join(playlist_lines(tracks, self._view)))
            else:
                write_rows(map(self._row, written(entries)), columns, self.form)
        return lengths

    def _row(self, entry: _Entry) -> OutputRow:
        track = entry.track
        row = dict(vars(track), path=self._view.path_of(track.path), **entry.more_columns)
        if self.form != "jsonl" and track.music is False:
            row |= {field.name: None for field in FIELDS if field.needs_music}
            row["genre"] = NOT_MUSIC_LABEL
        if self.form == "table":
            row["title"] = f"{track.name} (missing)" if track.missing else track.name
            row["genre"] = track.genre_label
        return row

    def _with_path(self, columns: list[str]) -> list[str]:
        """A table ends with the paths, except on a screen, which has no room for them."""
        return columns if self._is_on_screen or "path" in columns else [*columns, "path"]

    def _stop_before_emptying_file(self) -> None:
        if self._path:
            say(f"There is nothing to write, so {self._path} is left as it was")
            raise typer.Exit(1)

    def _summarise(self, noun: str, lengths: list[float]) -> None:
        summary = counted(len(lengths), noun)
        if sum(lengths):
            summary += f", {clock(sum(lengths))} in all"
        self._say_summary(summary)

    def _say_summary(self, summary: str) -> None:
        if self._path:
            say(f"Wrote {self._path}: {summary}")
            if self.form == "m3u" and (advice := _advice(self._view, self._path)):
                say(advice)
        elif self.form == "table":
            print(summary, file=sys.stdout if self._is_on_screen else sys.stderr)


def _choose_format(output: TrackOutput) -> str:
    if output.form:
        return output.form
    if output.path is None:
        return "table"
    if output.path.suffix.lower() not in _FORMATS:
        suffixes = ", ".join(_FORMATS)
        raise InputError(f"{output.path}: give --format, or one of the suffixes {suffixes}")
    return _FORMATS[output.path.suffix.lower()]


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


def _describe_format(track: LibraryTrack) -> str:
    """A track's file type and bit rate, such as ``MP3 192 kbit/s``."""
    file_type = os.path.splitext(track.path)[1][1:].upper()
    if track.start is not None:
        return f"{file_type} + CUE"
    if not (track.size and track.seconds):
        return file_type
    return f"{file_type} {8 * track.size / 1000 / track.seconds:.0f} kbit/s"


def say_outdated(library: Library) -> None:
    """Tell the user about tracks whose values come from a model that is no longer in use."""
    for task, count in library.outdated().items():
        effect = "show the old model's values"
        if task == "similarity":
            effect = "are left out of searches"
        say(
            f"{count:,} tracks need analysing again, as the {task} model has changed; "
            f"until their folders are scanned they {effect}"
        )
