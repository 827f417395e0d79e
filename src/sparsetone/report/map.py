"""The page of ``map``."""

import os
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

from sparsetone.library.layout import Layout
from sparsetone.library.m3u import playlist_entry
from sparsetone.library.players import PlayerView
from sparsetone.library.records import SURE, LibraryTrack
from sparsetone.report.page import render
from sparsetone.text import counted, printable, searchable


def write_map(layout: Layout, path: Path) -> None:
    """The data goes in columns, which keeps the page small and quick to open."""
    tracks = layout.tracks
    sure = Counter(t.genre for t in tracks if t.music and (t.probability or 0) >= SURE)
    guessed = sorted({t.genre or "" for t in tracks if t.music} - set(sure))
    genres = {name: place for place, name in enumerate([*dict(sure.most_common()), *guessed])}
    tags = {
        name: place for place, name in enumerate(sorted({t for own in layout.tags for t in own}))
    }
    library = {
        "sure": round(100 * SURE),
        "genres": [printable(name or "") for name in genres],
        "tagNames": list(map(printable, tags)),
        "label": [printable(track.label) for track in tracks],
        "album": [printable(track.album or "") for track in tracks],
        "seconds": [round(track.seconds or 0, 1) for track in tracks],
        "genre": [genres[track.genre] if track.music else -1 for track in tracks],
        "percent": [int(100 * (track.probability or 0)) for track in tracks],
        "tags": [[tags[name] for name in own] for own in layout.tags],
        "valence": [round(track.valence or 0, 3) for track in tracks],
        "arousal": [round(track.arousal or 0, 3) for track in tracks],
        "places": layout.places.T.astype(float).round(4).tolist(),
        "neighbours": layout.neighbours.tolist(),
        "words": layout.words,
        "letters": _plain_letters("".join(f"{t.label}{t.album}{t.path}" for t in tracks)),
        **_files(tracks),
    }
    render("map.html", path, title=f"Map of {counted(len(tracks), 'track')}", library=library)


def _files(tracks: list[LibraryTrack]) -> dict[str, Any]:
    """Each track's folder and name, from which the page makes its address and playlist entry.

    Those two are given in ``special`` where that would not do, with the start of a CUE track.
    """
    folders: dict[str, int] = {}
    places, names, special = [], [], {}
    for number, track in enumerate(tracks):
        folder, name = os.path.split(track.path)
        places.append(folders.setdefault(folder, len(folders)))
        names.append(printable(name))
        if (entry := playlist_entry(track, PlayerView())) != track.path:
            special[number] = Path(track.path).as_uri(), entry, track.start
    spelled = [(printable(os.path.join(own, "")), Path(own).as_uri()) for own in folders]
    return {"folders": spelled, "folder": places, "name": names, "special": special}


def _plain_letters(text: str) -> dict[str, str]:
    """How a search spells each letter of a text, and those that a Latin keyboard may type."""
    typed = map(chr, [ord("'"), *range(0xC0, 0x180), *range(0x2010, 0x2020)])
    letters = {*unicodedata.normalize("NFKC", text).lower(), *typed}
    return {
        letter: plain
        for letter in sorted(letters)
        if letter.isprintable() and not letter.isspace() and (plain := searchable(letter)) != letter
    }
