"""A beets plugin: Sparsetone's results as flexible attributes, and a search for similar tracks.

It changes beets' database and its own library, and never a file's tags.
"""

import json
import math
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from optparse import Values
from typing import Any

import beets
from beets import config, ui
from beets.dbcore import types
from beets.dbcore.query import PathQuery
from beets.library import Item
from beets.plugins import BeetsPlugin

from sparsetone.cli.messages import progress
from sparsetone.errors import InputError, one_line
from sparsetone.library.fields import Field, Use, fields_for
from sparsetone.library.library import Library
from sparsetone.library.m3u import write_playlist
from sparsetone.library.records import NOT_MUSIC_LABEL, TAG_THRESHOLD, LibraryTrack

# Earlier versions cannot sort by a number that some items lack.
_IS_SUPPORTED = tuple(map(int, re.findall(r"\d+", beets.__version__)[:2])) >= (2, 13)
_NUMBER_TYPES = {float: types.NULL_FLOAT, int: types.NullInteger()}  # None is in no range.
_RECORD = "sparsetone_record"
"""An attribute with JSON: the item's path, and the values that the plugin found there."""


class SparsetonePlugin(BeetsPlugin):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        if not _IS_SUPPORTED:
            self._log.warning("the sparsetone plugin is off: it needs beets 2.13 or later")
            return
        self.item_types = {
            _beets_name(field): _NUMBER_TYPES[field.type]
            for field in fields_for(Use.BEETS)
            if field.type in _NUMBER_TYPES
        }
        self._default_library = os.path.join(config.config_dir(), "sparsetone.db")
        self.config.add({"auto": True, "library": self._default_library, "jobs": None})
        # Work is saved up for the end of the command, so that workers start only once.
        self._ids_to_analyse: list[int] = []
        self._old_paths: list[str] = []
        self.register_listener("item_imported", lambda lib, item: self._imported([item]))
        self.register_listener("album_imported", lambda lib, album: self._imported(album.items()))
        self.register_listener("item_moved", self._left_path)
        self.register_listener("item_copied", self._left_path)
        self.register_listener("item_removed", lambda item: self._left_path(item, item.path))
        self.register_listener("cli_exit", self._catch_up)
        # This event also comes during _catch_up, and register_listener does not allow nesting.
        self.listeners["database_change"].append(self._changed)

    def commands(self) -> list[Any]:
        if not _IS_SUPPORTED:
            return []
        analyse = ui.Subcommand("sparsetone", help="find the genre, mood and tags of items")
        analyse.func = self._analyse_command
        similar = ui.Subcommand("similar", help="list items that sound like those of a query")
        similar.parser.add_option("-k", type="int", help="how many (default: 10)")
        similar.parser.add_option("-m", "--minutes", type="float", help="a playlist's length")
        similar.parser.add_option("-o", "--output", help="write an .m3u8 playlist")
        similar.parser.add_format_option(target="item")
        similar.parser.add_path_option()
        similar.func = self._similar_command
        return [analyse, similar]

    @contextmanager
    def _open(self) -> Iterator[Library]:
        """Open Sparsetone's library. Inside the block, beets shows any error as one line."""
        path = self.config["library"].as_filename()
        try:
            with Library(path, notify=lambda message: self._log.warning("{}", message)) as library:
                yield library
        except (InputError, OSError, sqlite3.Error) as error:
            raise ui.UserError(one_line(error)) from error

    def _imported(self, items: Iterable[Any]) -> None:
        if self.config["auto"]:
            self._ids_to_analyse += [item.id for item in items]

    def _left_path(self, item: Any, source: bytes, destination: bytes | None = None) -> None:
        if _was_analysed(item):
            self._old_paths.append(os.fsdecode(source))

    def _changed(self, lib: Any, model: Any) -> None:
        """Follow an item to a new path. Commands such as ``convert`` send no event for that."""
        if isinstance(model, Item) and _was_analysed(model):
            recorded_path = _record_of(model).get("path")
            if recorded_path != os.fsdecode(model.path):
                self._ids_to_analyse.append(model.id)

    def _catch_up(self, lib: Any) -> None:
        items = list(filter(None, map(lib.get_item, dict.fromkeys(self._ids_to_analyse))))
        if items or self._old_paths:
            with self._open() as library:
                self._analyse(lib, library, items)

    def _analyse_command(self, lib: Any, options: Values, query: list[str]) -> None:
        with self._open() as library:
            items = list(lib.items(query))
            if not query and self.config["library"].as_filename() == self._default_library:
                paths = {track.path for track in library.tracks(details=False)}
                self._old_paths += paths - {os.fsdecode(item.path) for item in items}
            self._analyse(lib, library, items)

    def _analyse(self, lib: Any, library: Library, items: list[Any]) -> None:
        """Update some items' attributes, and forget the paths that no item has any more."""
        records = {item.id: _record_of(item) for item in items}
        paths = {item.id: os.fsdecode(item.path) for item in items if os.path.exists(item.path)}
        for item_id, path in paths.items():
            if not records[item_id] and (track := library.get(path)):
                records[item_id] = _attributes(track)  # What an earlier plugin must have written
        if paths:
            jobs = self.config["jobs"].get()
            report = library.scan(paths.values(), cue_sheets=False, n_jobs=jobs, progress=progress)
            for path, error in report.failures.items():
                self._log.warning("{}: {}", path, error)
        with lib.transaction():
            for item_id, path in paths.items():
                # The item is read again, because the user may have changed it during the scan.
                item, track = lib.get_item(item_id), library.get(path)
                if item and track and not track.error:
                    _store_attributes(item, path, _attributes(track), records[item_id])
        old_paths = {*self._old_paths, *(rec["path"] for rec in records.values() if "path" in rec)}
        library.forget(
            path
            for path in old_paths - set(paths.values())
            if (track := library.get(path)) and track.path == path and not _items_at(lib, path)
        )
        self._ids_to_analyse, self._old_paths = [], []

    def _similar_command(self, lib: Any, options: Values, query: list[str]) -> None:
        seeds = [os.fsdecode(item.path) for item in lib.items(query)] if query else []
        if not seeds:
            raise ui.UserError("give a query that matches one or more items")
        with self._open() as library:
            if not len(library):
                raise InputError("no item has been analysed: run `beet sparsetone`")
            tracks = library.similar([seeds], options.k, minutes=options.minutes)
            items = {track.path: _items_at(lib, track.path) for track in tracks}
            if not all(items.values()):
                self._log.warning("some similar files are no longer items: run `beet sparsetone`")
                tracks = [track for track in tracks if items[track.path]]
            if options.output:
                if not tracks:
                    raise InputError(f"there is nothing to write, so {options.output} is unchanged")
                write_playlist(tracks, options.output)
        for track in tracks:
            for item in items[track.path]:
                ui.print_(format(item))


def _items_at(lib: Any, path: str) -> list[Any]:
    return list(lib.items(PathQuery("path", os.fsencode(path))))


def _was_analysed(item: Any) -> bool:
    return bool(_record_of(item)) or item.get("predicted_genre") is not None


def _record_of(item: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(item.get(_RECORD) or "{}"))
    except (TypeError, ValueError):  # The user has edited it.
        return {}


def _store_attributes(item: Any, path: str, new: dict[str, Any], old: dict[str, Any]) -> None:
    """Store new values, except where the user has replaced the old value by a correction."""
    record: dict[str, Any] = {"path": path}
    for name, value in new.items():
        current, last_written = item.get(name), old.get(name, value)
        if current is None or _is_same(current, last_written):
            item[name] = record[name] = value
        else:
            record[name] = old.get(name)
    item[_RECORD] = json.dumps(record)
    item.store()


def _is_same(first: object, second: object) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, abs_tol=1e-9)  # beets stores numbers as text.
    return first == second


def _attributes(track: LibraryTrack) -> dict[str, Any]:
    """The attributes that the plugin gives to a track's item."""
    attributes = {}
    for field in fields_for(Use.BEETS):
        is_meaningful = track.music or not field.needs_music
        attributes[_beets_name(field)] = getattr(track, field.name) if is_meaningful else None
    if not track.music:
        return attributes | {"predicted_genre": NOT_MUSIC_LABEL, "predicted_tags": None}
    tags = [name for name, weight in (track.tags or {}).items() if weight >= TAG_THRESHOLD]
    genre = track.confident_genre or ""
    return attributes | {"predicted_genre": genre, "predicted_tags": "; ".join(tags)}


def _beets_name(field: Field) -> str:
    return field.beets_name or field.name
