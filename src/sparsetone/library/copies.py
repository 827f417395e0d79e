"""Copies of one song: in other formats, untagged, or with a few seconds of lead-in."""

from dataclasses import dataclass
from itertools import groupby

from sparsetone.arrays import Array, smallest, unit_rows
from sparsetone.audio.fingerprint import same_recording
from sparsetone.library.queries import Condition, Queries, Row
from sparsetone.library.records import LibraryTrack
from sparsetone.library.store import Store
from sparsetone.text import lead_artist, searchable

_SAME_LENGTH_SECONDS = 2.0
_LEAD_IN_SECONDS, _MOOD_GAP, _SUSPECTS = 15.0, 0.3, 5  # Among whom a scan looks for copies


@dataclass(frozen=True)
class Candidate:
    """A track with what it is compared by. One from outside the library has no ids."""

    track: LibraryTrack
    vector: Array
    fingerprint: Array | None
    song: int | None = None

    @classmethod
    def of(cls, store: Store, row: Row, vector: Array) -> "Candidate":
        return cls(row.track, vector, store.fingerprint(row.audio), row.song)

    def duplicates(self, other: "Candidate") -> bool:
        """Whether both hold one song: one recording, or one name and length and a like sound."""
        if self.song is not None and self.song == other.song:
            return True
        shorter, longer = sorted([self.track.seconds or 0, other.track.seconds or 0])
        likeness = unit_rows(self.vector) @ unit_rows(other.vector)
        if likeness < 0.8 or shorter < longer / 2:  # A preview cannot stand in for its song.
            return False
        named = all(self._name) and self._name == other._name
        if named and likeness > 0.9 and longer - shorter <= _SAME_LENGTH_SECONDS:
            return True
        if self.fingerprint is None or other.fingerprint is None:
            return bool(likeness > 0.98 and longer - shorter < 0.2)
        return same_recording(self.fingerprint, other.fingerprint)

    @property
    def _name(self) -> tuple[str | None, str]:
        return lead_artist(self.track.artist), searchable(self.track.title or "")


def note_copies(store: Store, queries: Queries, audio: int) -> None:
    """Join newly scanned audio to its copies, so that no search has to compare them again."""
    vector, (others, vectors) = (
        queries.vector(audio),
        queries.vectors_near(audio, _LEAD_IN_SECONDS, _MOOD_GAP),
    )
    if vector is None or not others:
        return
    own = Candidate.of(store, queries.rows_of(audio)[0], vector)
    for place in smallest(-(unit_rows(vectors) @ vector), _SUSPECTS):
        for row in queries.rows_of(others[place])[:1]:
            other = Candidate.of(store, row, vectors[place])
            if other.fingerprint is not None and own.duplicates(other):
                store.join_songs(audio, row.audio)


def groups_of_copies(queries: Queries, where: Condition) -> list[list[LibraryTrack]]:
    """The files of each song that has several, if any of them passes a condition."""
    several = "(song IS NOT NULL OR id IN (SELECT audio FROM files GROUP BY 1 HAVING count(*) > 1))"
    copies = Condition(f"error IS NULL AND {several}")
    wanted = {song for (song,) in queries.select("coalesce(song, id)", copies & where)}
    rows = [row for row in queries.rows(copies) if row.song in wanted and not row.track.missing]
    rows.sort(key=lambda row: row.song)
    groups = [[row.track for row in own] for _, own in groupby(rows, lambda row: row.song)]
    return sorted((group for group in groups if len(group) > 1), key=lambda group: group[0].path)
