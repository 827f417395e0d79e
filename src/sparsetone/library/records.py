"""The records that the library gives to its users."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

Notify = Callable[[str], None]
"""A function that shows a sentence to the user."""
GENRE_THRESHOLD = 0.4
"""A genre with a lower probability is a weak prediction, and no filter matches it."""
TAG_THRESHOLD = 0.35
"""A track has a predicted tag if the tag's weight is at least this."""
NOT_MUSIC_LABEL = "not music"
EMPTY = "the library is empty: fill it with `sparsetone scan FOLDER`"


def predicted_tags(weights: Mapping[str, float] | None) -> list[str]:
    """The names of the tags whose weights reach the threshold."""
    return [name for name, weight in (weights or {}).items() if weight >= TAG_THRESHOLD]


@dataclass
class LibraryTrack:
    """A track in the library. A field is None where it does not apply.

    Attributes
    ----------
    path : str
        Its file.
    artist, album, title : str
        From its file tags.
    name : str
        Its title or, where there is none, its file's name.
    label : str
        ``Artist - Title``, as far as the tags give them.
    confident_genre : str
        Its genre, if it is music and the genre's probability is 0.4 or more.
    genre_label : str
        Its genre as tables and pages show it: ``rock 80%``, ``rock? 27%`` or ``not music``.
    seconds, genre, genre_probabilities, valence, arousal, tags, note, error
        As in :class:`Analysis`.
    models : dict of str to str
        For each task, the key of the model behind its values.
    distance : float
        Its distance from the seeds, in the results of a search.
    missing : bool
        True if the last scan did not find it, and it is still gone.
    probability : float
        The probability of its genre.
    music : bool
        False for speech, noise and the like, whose genre, emotion and tags mean nothing.
    start : float
        For a track of a CUE sheet, where in its file it starts, in seconds.
    entry : str
        For such a track, the sheet's path and its number there: ``Album.cue/track0003``.
        A hidden track, which comes before the sheet's first track, has none.
    size : int
        The size of its file, in bytes.
    file_genres : list of str
        The genres in its file tags.
    track, disc : int
        Its numbers on its album, from its file tags or its CUE sheet.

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
    probability: float | None = None
    music: bool | None = None
    start: float | None = None
    entry: str | None = None
    size: int | None = None
    file_genres: list[str] | None = None
    track: int | None = None
    disc: int | None = None

    @property
    def name(self) -> str:
        """Its title or, where there is none, its file's name."""
        return self.title or os.path.splitext(os.path.basename(self.path))[0]

    @property
    def label(self) -> str:
        """``Artist - Title``, as far as the tags give them."""
        return " - ".join(filter(None, [self.artist, self.name]))

    @property
    def confident_genre(self) -> str | None:
        """Its genre, unless that is a weak prediction or the track is not music."""
        is_confident = self.music and (self.probability or 0) >= GENRE_THRESHOLD
        return self.genre if is_confident else None

    @property
    def genre_label(self) -> str:
        """Its genre as tables and pages show it."""
        if not self.music:
            return "" if self.music is None else NOT_MUSIC_LABEL
        doubt = "" if self.confident_genre else "?"
        return f"{self.genre}{doubt} {int(100 * (self.probability or 0))}%"


@dataclass
class Album:
    """Tracks with one album tag in one folder, or in its folders for discs.

    Attributes
    ----------
    title : str
        The album tag or, where there is none, the folder's name.
    artist : str
        The artist of most of its tracks, or None.
    path : str
        Its folder.
    tracks : list of LibraryTrack
        By disc and track number.
    seconds : float
    distance : float
        The mean of its tracks' distances from the seeds.

    Examples
    --------
    >>> st.Album("Blue", "Ada", "/music", [st.LibraryTrack("/music/1.flac", seconds=9)], 0).seconds
    9
    """

    title: str
    artist: str | None
    path: str
    tracks: list[LibraryTrack]
    distance: float

    @property
    def seconds(self) -> float:
        return sum(track.seconds or 0 for track in self.tracks)


@dataclass
class ScanReport:
    """What a scan did, in numbers of tracks.

    Attributes
    ----------
    analysed, unchanged : int
    recognised : int
        Moved, copied or retagged, with audio that was known.
    failed_before : int
        Failed at an earlier scan, and unchanged since.
    missing, removed : int
        Gone from the scanned folders and kept; and pruned or excluded.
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
