"""A beets plugin: Sparsetone's findings as flexible attributes, and a search for similar tracks.

It changes beets' database and its own library, and never a file's tags.
"""

import os
from collections.abc import Iterable
from optparse import Values
from typing import Any, ClassVar

from beets import config, ui
from beets.dbcore import types
from beets.dbcore.query import PathQuery
from beets.plugins import BeetsPlugin

from sparsetone.cli.messages import progress
from sparsetone.errors import InputError
from sparsetone.library.library import Library
from sparsetone.library.m3u import write_playlist
from sparsetone.library.records import SURE, TAGGED, LibraryTrack


class SparsetonePlugin(BeetsPlugin):  # type: ignore[misc]
    # With no value, an item is in no range.
    item_types: ClassVar[dict[str, Any]] = dict.fromkeys(
        ["valence", "arousal", "genre_probability"], types.NULL_FLOAT
    )

    def __init__(self) -> None:
        super().__init__()
        library = os.path.join(config.config_dir(), "sparsetone.db")
        self.config.add({"auto": True, "library": library, "jobs": None})
        self._due: list[int] = []  # Analysed together at the end, so that workers start once
        self._gone: list[str] = []
        self.register_listener("item_imported", lambda lib, item: self._imported([item]))
        self.register_listener("album_imported", lambda lib, album: self._imported(album.items()))
        self.register_listener("item_moved", self._moved)
        self.register_listener("item_removed", self._removed)
        self.register_listener("cli_exit", self._catch_up)

    def commands(self) -> list[Any]:
        analyse = ui.Subcommand("sparsetone", help="find the genre, mood and tags of items")
        analyse.func = lambda lib, _, query: self._analyse(lib, lib.items(query))
        similar = ui.Subcommand("similar", help="list items that sound like those of a query")
        similar.parser.add_option("-k", type="int", help="how many (default: 10)")
        similar.parser.add_option("-m", "--minutes", type="float", help="a playlist's length")
        similar.parser.add_option("-o", "--output", help="write an .m3u8 playlist")
        similar.parser.add_format_option(target="item")
        similar.parser.add_path_option()
        similar.func = self._similar
        return [analyse, similar]

    def _open(self) -> Library:
        return Library(self.config["library"].as_filename())

    def _imported(self, items: Iterable[Any]) -> None:
        if self.config["auto"]:
            self._due += [item.id for item in items]

    def _moved(self, item: Any, source: bytes, destination: bytes) -> None:
        if item.get("predicted_genre") is not None:
            self._due.append(item.id)

    def _removed(self, item: Any) -> None:
        if item.get("predicted_genre") is not None:
            self._gone.append(os.fsdecode(item.path))

    def _catch_up(self, lib: Any) -> None:
        due, gone, self._due, self._gone = self._due, self._gone, [], []
        if gone:
            with self._open() as library:
                library.forget(filter(library.get, gone))
        if due:
            self._analyse(lib, filter(None, map(lib.get_item, dict.fromkeys(due))))

    def _analyse(self, lib: Any, items: Iterable[Any]) -> None:
        present = {os.fsdecode(item.path): item for item in items if os.path.exists(item.path)}
        jobs = self.config["jobs"].get()
        with self._open() as library:
            report = library.scan(present, cue_sheets=False, n_jobs=jobs, progress=progress)
            found = {path: library.get(path) for path in present}
        for path, error in report.failures.items():
            self._log.warning("{}: {}", path, error)
        with lib.transaction():
            for path, item in present.items():
                if (track := found[path]) and not track.error:
                    item.update(_attributes(track))
                    item.store()

    def _similar(self, lib: Any, options: Values, query: list[str]) -> None:
        seeds = [os.fsdecode(item.path) for item in lib.items(query)] if query else []
        if not seeds:
            raise ui.UserError("give a query that matches one or more items")
        try:
            with self._open() as library:
                if not len(library):
                    raise InputError("no item has been analysed: run `beet sparsetone`")
                tracks = library.similar([seeds], options.k, minutes=options.minutes)
            if options.output:
                write_playlist(tracks, options.output)
        except InputError as error:
            raise ui.UserError(str(error)) from error
        for track in tracks:
            for item in lib.items(PathQuery("path", os.fsencode(track.path))):
                ui.print_(format(item))


def _attributes(track: LibraryTrack) -> dict[str, Any]:
    tags = [name for name, weight in (track.tags or {}).items() if weight >= TAGGED]
    values = {
        "valence": track.valence,
        "arousal": track.arousal,
        "predicted_genre": track.genre if (track.probability or 0) >= SURE else "",
        "genre_probability": track.probability,
        "predicted_tags": "; ".join(tags),
    }
    return values if track.music else dict.fromkeys(values) | {"predicted_genre": "not music"}
