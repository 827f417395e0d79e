"""Copies of one song: in other formats, untagged, or with a few seconds of lead-in.

Two kinds of link make a song. Links between equal recordings are found by fingerprint, and stored.
Links by artist and title change with the tags, so they are worked out again after every change.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, groupby

from sparsetone.arrays import Array, smallest, unit_rows
from sparsetone.audio.fingerprint import same_recording
from sparsetone.library.database import transaction
from sparsetone.library.reader import ANALYSED, Condition, Reader
from sparsetone.library.records import LibraryTrack
from sparsetone.library.store import Store
from sparsetone.text import song_name

_SAME_LENGTH_SECONDS = 2.0
_MIN_COSINE_BY_FINGERPRINT, _MIN_COSINE_BY_NAME = 0.8, 0.9
_MAX_RECORDINGS_PER_NAME = 100  # A name that more recordings share is a placeholder.
# New audio is compared with its nearest tracks among those of about the same length and mood.
_MAX_LEAD_IN_SECONDS, _MAX_MOOD_GAP, _COMPARED_TRACKS = 15.0, 0.3, 5


@dataclass(frozen=True)
class Candidate:
    """A track with what it is compared by. A track from outside the library has no song id."""

    track: LibraryTrack
    vector: Array
    fingerprint: Array
    song: int | None = None

    def duplicates(self, other: "Candidate") -> bool:
        """Whether both hold one song: one recording, or the same name, length and sound."""
        if self.song is not None and self.song == other.song:
            return True
        cosine = _cosine(self.vector, other.vector)
        if _have_same_name_and_length(self.track, other.track) and cosine > _MIN_COSINE_BY_NAME:
            return True
        lengths = self.track.seconds or 0, other.track.seconds or 0
        return _may_be_copies(lengths, cosine) and same_recording(
            self.fingerprint, other.fingerprint
        )


def link_copies(store: Store, reader: Reader, audio: int) -> None:
    """Find and store the other encodings of some audio, so that no search has to compare them."""
    vector = reader.vector(audio)
    if vector is None:
        return
    others, vectors = reader.vectors_near(audio, _MAX_LEAD_IN_SECONDS, _MAX_MOOD_GAP)
    if not others:
        return
    cosines = unit_rows(vectors) @ unit_rows(vector)
    seconds, fingerprint = store.seconds_of(audio), store.fingerprint(audio)
    for place in smallest(-cosines, _COMPARED_TRACKS):
        other = others[place]
        is_plausible = _may_be_copies((seconds, store.seconds_of(other)), cosines[place])
        if is_plausible and same_recording(fingerprint, store.fingerprint(other)):
            store.song_links.link(audio, other)


def update_songs(store: Store, reader: Reader) -> None:
    """Group the audio into songs again, if any track has changed since the last time."""
    song_links = store.song_links
    for audio in song_links.audio_to_compare_again():
        with transaction(store.db):
            link_copies(store, reader, audio)
            song_links.set_compared(audio)
    if not song_links.are_stale():
        return
    with transaction(store.db):
        groups, links, missing = _Groups(), song_links.links(), song_links.missing_audio()
        for link in links:
            if missing.isdisjoint(link):
                groups.join(*link)
        for first, second in _pairs_with_same_name(reader):
            if groups.find(first) != groups.find(second) and _sound_alike(reader, first, second):
                groups.join(first, second)
        # Missing audio may come back. It joins one song, but must not join two songs together.
        for link in links:
            if any(audio in missing and audio not in groups for audio in link):
                groups.join(*link)
        song_links.set_songs(groups.songs())


def groups_of_copies(reader: Reader, where: Condition) -> list[list[LibraryTrack]]:
    """The files of each song that has several, if any of them passes a condition."""
    has_copies = (
        "(song IS NOT NULL OR id IN (SELECT audio FROM files GROUP BY 1 HAVING count(*) > 1))"
    )
    copies = ANALYSED & Condition(has_copies)
    songs = {song for (song,) in reader.columns("coalesce(song, id)", copies & where)}
    rows = [row for row in reader.rows(copies) if row.song in songs and not row.track.missing]
    rows.sort(key=lambda row: row.song)
    groups = [[row.track for row in group] for _, group in groupby(rows, lambda row: row.song)]
    groups.sort(key=lambda group: (group[0].path, group[0].start or 0))
    return [group for group in groups if len(group) > 1]


class _Groups:
    """Disjoint sets of audio ids (union-find). The lowest id in a set stands for that set."""

    def __init__(self) -> None:
        self._parents: dict[int, int] = {}

    def __contains__(self, audio: int) -> bool:
        return audio in self._parents

    def find(self, audio: int) -> int:
        root = audio
        while self._parents.get(root, root) != root:
            root = self._parents[root]
        if root != audio:
            self._parents[audio] = root
        return root

    def join(self, first: int, second: int) -> None:
        lower, higher = sorted([self.find(first), self.find(second)])
        self._parents[lower] = self._parents[higher] = lower

    def songs(self) -> dict[int, int]:
        """The set of each id that was joined to another."""
        return {audio: self.find(audio) for audio in self._parents}


def _pairs_with_same_name(reader: Reader) -> Iterator[tuple[int, int]]:
    """The ids of audio in present files that have the same artist, title and length."""
    shared_names = Condition(
        """NOT missing AND song_name IN (
            SELECT song_name FROM files WHERE song_name IS NOT NULL
            GROUP BY song_name HAVING count(DISTINCT audio) BETWEEN 2 AND ?
        )""",
        [_MAX_RECORDINGS_PER_NAME],
    )
    columns = "DISTINCT song_name, id, artist, album, title, seconds, track, disc"
    rows = reader.columns(columns, ANALYSED & shared_names, "ORDER BY song_name").fetchall()
    for _, same_name in groupby(rows, lambda row: row[0]):
        tracks = [
            (audio, LibraryTrack("", artist, album, title, seconds, track=track, disc=disc))
            for _, audio, artist, album, title, seconds, track, disc in same_name
        ]
        for (first_id, first), (second_id, second) in combinations(tracks, 2):
            if first_id != second_id and _have_same_name_and_length(first, second):
                yield first_id, second_id


def _have_same_name_and_length(first: LibraryTrack, second: LibraryTrack) -> bool:
    if abs((first.seconds or 0) - (second.seconds or 0)) > _SAME_LENGTH_SECONDS:
        return False
    on_one_album = first.album and first.album == second.album and first.track and second.track
    if on_one_album and (first.disc or 1, first.track) != (second.disc or 1, second.track):
        return False  # An album can have two movements that are both called Allegro.
    name = song_name(first.artist, first.title)
    return name is not None and name == song_name(second.artist, second.title)


def _sound_alike(reader: Reader, first_id: int, second_id: int) -> bool:
    vectors = reader.comparable_vectors(first_id, second_id)
    return vectors is not None and _cosine(*vectors) > _MIN_COSINE_BY_NAME


def _may_be_copies(lengths: tuple[float, float], cosine: float) -> bool:
    is_preview = min(lengths) < max(lengths) / 2  # A preview cannot replace its song.
    return cosine >= _MIN_COSINE_BY_FINGERPRINT and not is_preview


def _cosine(first: Array, second: Array) -> float:
    return float(unit_rows(first) @ unit_rows(second))
