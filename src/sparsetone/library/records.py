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
    """A file in the library. A field is None where it does not apply.

    Attributes
    ----------
    path : str
    artist, album, title : str
        From its tags.
    label : str
        ``Artist - Title``, as far as the tags give them.
    seconds, genre, genre_probabilities, valence, arousal, tags, note, error
        As in :class:`Analysis`.
    models : dict of str to str
        For each task, the key of the model behind its values.
    distance : float
        From the seeds, in the results of a search.
    missing : bool
        True if the last scan did not find it, and it is still gone.

    Examples
    --------
    >>> st.LibraryTrack("/music/01.flac", artist="Ada").label
    'Ada - 01'
    """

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
    missing: bool | None = None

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
    """What a scan did, in numbers of files.

    Attributes
    ----------
    analysed, unchanged : int
    recognised : int
        Moved, copied or retagged, with audio that was known.
    failed_before : int
        Failed at an earlier scan, and unchanged since.
    missing, removed : int
        Gone from the scanned folders: kept, or pruned.
    failures : dict of str to str
        The paths that failed in this scan, and why.

    Examples
    --------
    >>> with st.Library("report.db") as library:
    ...     library.scan("song.mp3").analysed
    1
    """

    analysed: int = 0
    unchanged: int = 0
    recognised: int = 0
    failed_before: int = 0
    missing: int = 0
    removed: int = 0
    failures: dict[str, str] = field(default_factory=dict)
