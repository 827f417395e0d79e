"""What the library takes and gives."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sparsetone.errors import InputError
from sparsetone.text import genre_key

Range = tuple[float | None, float | None]
EMPTY = "the library is empty: fill it with `sparsetone scan FOLDER`"


@dataclass
class LibraryTrack:
    """A file in the library. ``models`` gives the key of the model behind each task's values."""

    path: str
    artist: str | None = None
    album: str | None = None
    title: str | None = None
    seconds: float | None = None
    genre: str | None = None
    genre_probabilities: dict[str, float] | None = None
    valence: float | None = None
    arousal: float | None = None
    tags: dict[str, float] | None = None
    models: dict[str, str] | None = None
    note: str | None = None
    error: str | None = None
    distance: float | None = None
    missing: bool | None = None  # True if the last scan did not find it, and it is still gone

    @property
    def label(self) -> str:
        """``Artist - Title``, as far as the tags give them."""
        return " - ".join(filter(None, [self.artist, self.title or Path(self.path).stem]))


@dataclass(frozen=True)
class Filter:
    """Limits on tracks. Either end of a range may be None."""

    genres: tuple[str, ...] = ()  # Any of them
    valence: Range | None = None
    arousal: Range | None = None

    def as_sql(self) -> tuple[str, list[Any]]:
        """A condition on the table ``audio``, and its parameters."""
        conditions, values = ["1"], list[Any]()
        if self.genres:
            conditions.append(f"folded_genre IN ({', '.join('?' * len(self.genres))})")
            values += map(genre_key, self.genres)
        for name, limits in [("valence", self.valence), ("arousal", self.arousal)]:
            if limits is not None:
                low = -math.inf if limits[0] is None else limits[0]
                high = math.inf if limits[1] is None else limits[1]
                if not low <= high:
                    raise InputError(f"{name} must run from low to high, not from {low} to {high}")
                conditions.append(f"{name} BETWEEN ? AND ?")
                values += [low, high]
        return " AND ".join(conditions), values


@dataclass
class ScanReport:
    """What a scan did, in numbers of files."""

    analysed: int = 0
    unchanged: int = 0
    recognised: int = 0  # Moved, copied or retagged, with audio that was known
    failed_before: int = 0
    missing: int = 0
    removed: int = 0
    failures: dict[str, str] = field(default_factory=dict)
