"""The page of ``map``."""

import unicodedata
from collections import Counter
from pathlib import Path

from sparsetone.library.layout import Layout
from sparsetone.report.figures import COLOURS
from sparsetone.report.page import render
from sparsetone.text import printable, searchable


def write_map(layout: Layout, path: Path) -> None:
    """The data goes in columns, which keeps the page small and quick to open."""
    tracks = layout.tracks
    genres = [
        genre for genre, _ in Counter(track.genre or "unknown" for track in tracks).most_common()
    ]
    numbers = {genre: number for number, genre in enumerate(genres)}
    library = {
        "colours": COLOURS,
        "genres": list(map(printable, genres)),
        "genre": [numbers[track.genre or "unknown"] for track in tracks],
        "label": [printable(track.label) for track in tracks],
        "album": [printable(track.album or "") for track in tracks],
        "address": [Path(track.path).as_uri() for track in tracks],
        "emotion": [
            [round(track.valence or 0, 3), round(track.arousal or 0, 3)] for track in tracks
        ],
        "similarity": (1.9 * layout.places.astype(float) - 0.95).round(4).tolist(),
        "neighbours": layout.neighbours.tolist(),
    }
    library["letters"] = _plain_letters(
        "".join([*genres, *(f"{t.label}{t.album}" for t in tracks)])
    )
    render("map.html", path, title=f"Map of {len(tracks):,} tracks", library=library)


def _plain_letters(text: str) -> dict[str, str]:
    """How a search spells each letter of a text, and those that a Latin keyboard may type."""
    typed = map(chr, [ord("'"), *range(0xC0, 0x180), *range(0x2010, 0x2020)])
    letters = {*unicodedata.normalize("NFKC", text).lower(), *typed}
    return {
        letter: plain
        for letter in sorted(letters)
        if (plain := searchable(letter)) != letter and not letter.isspace()
    }
