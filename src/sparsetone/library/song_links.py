"""The rows that say which audio belongs to one song. copies.py decides what they hold."""

import sqlite3


class SongLinks:
    """The links between equal recordings, and the songs. Callers open the transactions."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def link(self, audio: int, other: int) -> None:
        """Record that two encodings hold one recording."""
        query = "INSERT OR IGNORE INTO same_recordings VALUES (?, ?)"
        self._db.execute(query, sorted([audio, other]))
        self.mark_stale()

    def unlink(self, audio: int) -> None:
        """Prepare to remove some audio. Its copies may have been linked only through it."""
        query = """
            UPDATE audio SET compare_again = 1 WHERE id IN (
                SELECT other FROM same_recordings WHERE audio = :audio
                UNION SELECT audio FROM same_recordings WHERE other = :audio
            )
        """
        self._db.execute(query, {"audio": audio})
        self.mark_stale()

    def links(self) -> list[tuple[int, int]]:
        return self._db.execute("SELECT audio, other FROM same_recordings").fetchall()

    def missing_audio(self) -> set[int]:
        """The audio whose files are all missing."""
        query = "SELECT audio FROM files GROUP BY audio HAVING min(missing)"
        return {audio for (audio,) in self._db.execute(query)}

    def audio_to_compare_again(self) -> list[int]:
        return [audio for (audio,) in self._db.execute("SELECT id FROM audio WHERE compare_again")]

    def set_compared(self, audio: int) -> None:
        self._db.execute("UPDATE audio SET compare_again = 0 WHERE id = ?", [audio])

    def mark_stale(self) -> None:
        """Note that a track has changed, so that the songs are worked out again."""
        self._db.execute("UPDATE state SET songs_are_stale = 1 WHERE NOT songs_are_stale")

    def are_stale(self) -> bool:
        return bool(self._db.execute("SELECT songs_are_stale FROM state").fetchone()[0])

    def set_songs(self, songs: dict[int, int]) -> None:
        """Store the song of all audio that has copies. Any other audio has no song."""
        rows = self._db.execute("SELECT id, song FROM audio WHERE song IS NOT NULL")
        old_songs = dict(rows.fetchall())
        changes = [
            (songs.get(audio), audio)
            for audio in songs.keys() | old_songs.keys()
            if songs.get(audio) != old_songs.get(audio)
        ]
        self._db.executemany("UPDATE audio SET song = ? WHERE id = ?", changes)
        self._db.execute("UPDATE state SET songs_are_stale = 0")
