"""The page that ``sparsetone map`` writes."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sparsetone.library.fields import CLOCK, Field, Use, fields_for
from sparsetone.library.layout import Layout
from sparsetone.library.m3u import playlist_entry
from sparsetone.library.players import PlayerView
from sparsetone.library.records import GENRE_THRESHOLD, LibraryTrack
from sparsetone.report.page import render
from sparsetone.text import counted, printable, searchable

_NO_GENRE = -1
_ACCENTED_LETTERS, _DASHES_AND_QUOTES = range(0xC0, 0x180), range(0x2010, 0x2020)


def write_map(layout: Layout, path: Path) -> None:
    """Write the map. Its data is in columns, which keeps the page small and quick to open."""
    tracks = layout.tracks
    genre_counts = Counter(track.confident_genre for track in tracks if track.confident_genre)
    genre_numbers = _numbered(genre for genre, _ in genre_counts.most_common())
    label_numbers = _numbered(track.genre_label for track in tracks)
    tag_numbers = _numbered(sorted({name for names in layout.tags for name in names}))
    library = {
        "thresholdPercent": round(100 * GENRE_THRESHOLD),
        "genres": list(map(printable, genre_numbers)),
        "genreLabels": list(map(printable, label_numbers)),
        "tagNames": list(map(printable, tag_numbers)),
        "label": [printable(track.label) for track in tracks],
        "album": [printable(track.album or "") for track in tracks],
        "music": [int(bool(track.music)) for track in tracks],
        "genre": [genre_numbers.get(track.confident_genre or "", _NO_GENRE) for track in tracks],
        "genreLabel": [label_numbers[track.genre_label] for track in tracks],
        "tags": [[tag_numbers[name] for name in names] for names in layout.tags],
        "places": layout.places.T.astype(float).round(4).tolist(),
        "neighbours": layout.neighbours.tolist(),
        "words": layout.words,
        "letters": _plain_letters("".join(f"{t.label}{t.album}{t.path}" for t in tracks)),
        "formats": {field.name: field.format for field in fields_for(Use.MAP)},
        **{field.name: _column(field, tracks) for field in fields_for(Use.MAP)},
        **_files(tracks),
    }
    render("map.html", path, title=f"Map of {counted(len(tracks), 'track')}", library=library)


def _numbered(names: Iterable[str]) -> dict[str, int]:
    """A number for each distinct name, in the order in which the names first appear."""
    return {name: number for number, name in enumerate(dict.fromkeys(names))}


def _column(field: Field, tracks: list[LibraryTrack]) -> list[Any]:
    values = (getattr(track, field.name) for track in tracks)
    decimals = 1 if field.format == CLOCK else 3
    return [round(value, decimals) if isinstance(value, float) else value for value in values]


def _files(tracks: list[LibraryTrack]) -> dict[str, Any]:
    """Each track's folder and file name, from which the page makes its address and playlist entry.

    Where that is not enough, ``special`` has the address, the entry and the start of a CUE track.
    """
    folder_numbers = _numbered(os.path.dirname(track.path) for track in tracks)
    view, special = PlayerView(), {}
    for number, track in enumerate(tracks):
        if (entry := playlist_entry(track, view)) != track.path:
            special[number] = Path(track.path).as_uri(), entry, track.start
    return {
        "folders": [
            (printable(os.path.join(folder, "")), Path(folder).as_uri())
            for folder in folder_numbers
        ],
        "folder": [folder_numbers[os.path.dirname(track.path)] for track in tracks],
        "name": [printable(os.path.basename(track.path)) for track in tracks],
        "special": special,
    }


def _plain_letters(text: str) -> dict[str, str]:
    """How a search spells each letter of a text, and each letter that a Latin keyboard can type."""
    keyboard_letters = map(chr, [ord("'"), *_ACCENTED_LETTERS, *_DASHES_AND_QUOTES])
    letters = {*unicodedata.normalize("NFKC", text).lower(), *keyboard_letters}
    return {
        letter: plain
        for letter in sorted(letters)
        if letter.isprintable() and not letter.isspace() and (plain := searchable(letter)) != letter
    }
