"""A beets plugin: Sparsetone's results as flexible attributes, and a search for similar tracks.

It changes beets' database and its own library, and never a file's tags.
"""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from optparse import Values
from typing import Any

import beets
from beets import config, ui
from beets.dbcore.query import PathQuery
from beets.library import Item
from beets.plugins import BeetsPlugin

from beetsplug.sparsetone.attributes import (
    attributes_of,
    number_types,
    record_of,
    store_attributes,
    was_analysed,
)
from sparsetone.console import progress
from sparsetone.errors import InputError, one_line
from sparsetone.library.library import Library
from sparsetone.library.m3u import write_playlist

# Earlier versions cannot sort by a number that some items lack.
_IS_SUPPORTED = tuple(map(int, re.findall(r"\d+", beets.__version__)[:2])) >= (2, 13)


class SparsetonePlugin(BeetsPlugin):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        if not _IS_SUPPORTED:
            self._log.warning("the sparsetone plugin is off: it needs beets 2.13 or later")
            return
        self.item_types = number_types()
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
        if was_analysed(item):
            self._old_paths.append(os.fsdecode(source))

    def _changed(self, lib: Any, model: Any) -> None:
        """Follow an item to a new path. Commands such as ``convert`` send no event for that."""
        if isinstance(model, Item) and was_analysed(model):
            recorded_path = record_of(model).get("path")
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
        records = {item.id: record_of(item) for item in items}
        paths = {item.id: os.fsdecode(item.path) for item in items if os.path.exists(item.path)}
        for item_id, path in paths.items():
            if not records[item_id] and (track := library.get(path)):
                records[item_id] = attributes_of(track)  # What an earlier plugin must have written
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
                    store_attributes(item, path, attributes_of(track), records[item_id])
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
