"""The page of ``map``."""

from collections import Counter
from pathlib import Path

from sparsetone.library.layout import Layout
from sparsetone.report.figures import COLOURS
from sparsetone.report.page import render
from sparsetone.text import printable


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
    render("map.html", path, title=f"Map of {len(tracks):,} tracks", library=library)
