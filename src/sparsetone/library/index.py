"""The library's vectors in memory: finding seeds, and distances from them."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparsetone.arrays import Array, unit_rows
from sparsetone.audio.fingerprint import same_recording
from sparsetone.datasets.files import AUDIO_SUFFIXES
from sparsetone.errors import InputError, TrackError
from sparsetone.library.paths import Paths
from sparsetone.library.records import EMPTY, Filter, LibraryTrack
from sparsetone.library.store import Store
from sparsetone.models.similarity import Comparer, DistanceModel
from sparsetone.pipeline.analysis import analyse
from sparsetone.text import lead_artist, searchable

_SAME_LENGTH_SECONDS = 2.0


@dataclass(frozen=True)
class Candidate:
    """A track with what it is compared by. One from outside the library has no ``audio``."""

    track: LibraryTrack
    vector: Array
    fingerprint: Array | None
    audio: int | None

    def duplicates(self, other: "Candidate") -> bool:
        """Whether both hold one song: one recording, or one name and length and a like sound."""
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


class Index:
    """The vectors that the library's present similarity model made, held in memory."""

    def __init__(self, store: Store) -> None:
        self.store, self.version = store, store.version
        key = store.model_keys().get("similarity")
        if key is None or store.is_empty():
            raise InputError(EMPTY)
        model = store.model("similarity")
        assert isinstance(model, DistanceModel)
        self.model = model
        self.ids, self.vectors = store.vectors(key)
        if not len(self.ids):
            raise InputError(
                "no track has been analysed with the library's similarity model: run a scan"
            )
        self._comparers: dict[str, Comparer] = {}
        self._masks: dict[Filter, Array] = {}

    def distances(self, candidate: Candidate, facet: str | None) -> Array:
        """From one track to every one in the index."""
        name = self.model.check_facet(facet)
        if name not in self._comparers:
            self._comparers[name] = self.model.comparer(self.vectors, name)
        compare = self._comparers[name]
        return compare(candidate.vector[None], slice(0, len(self.ids))).ravel()

    def between(self, first: Candidate, second: Candidate, facet: str | None) -> float:
        compare = self.model.comparer(second.vector[None], self.model.check_facet(facet))
        return float(compare(first.vector[None], slice(0, 1))[0, 0])

    def allowed(self, limits: Filter) -> Array:
        """Which tracks pass a filter."""
        if limits not in self._masks:
            passing = self.ids if limits == Filter() else self.store.audio_within(limits)
            self._masks = {limits: np.isin(self.ids, passing)}
        return self._masks[limits]

    def candidate(self, row: int, path: str | None = None) -> Candidate | None:
        """The track at a row: of several identical files, the one named, or one that exists."""
        audio = int(self.ids[row])
        copies = self.store.tracks_of(audio)
        if not copies:
            return None
        track = min(
            copies,
            key=lambda copy: (copy.path != path, len(copies) > 1 and not os.path.exists(copy.path)),
        )
        return Candidate(track, self.vectors[row], self.store.fingerprint(audio), audio)

    def find(self, name: str | os.PathLike[str]) -> Candidate:
        """A seed by its path, inside the library or not, or by words from its tags."""
        path = os.path.abspath(name)
        if os.path.isfile(path):  # The library may know it by another spelling.
            path = next(self.store.files_below(path, Paths().real(path)), [path])[0]
        audio = self.store.audio_of(path=path)
        if audio is None and not Path(path).is_file():
            if not isinstance(name, str) or Path(name).suffix.lower() in AUDIO_SUFFIXES:
                raise InputError(f"{name}: no such file")
            return self._find_by_words(name)
        return self._stored(audio, path) or self._analysed(path, audio)

    def _stored(self, audio: int | None, path: str) -> Candidate | None:
        row = int(np.searchsorted(self.ids, audio or -1))
        return self.candidate(row, path) if row < len(self.ids) and self.ids[row] == audio else None

    def _analysed(self, path: str, audio: int | None) -> Candidate:
        try:
            found = analyse([self.model], path, whole=False)
        except TrackError as error:
            raise TrackError(f"{path}: {error}") from error
        assert found.similarity_vector is not None
        return Candidate(
            LibraryTrack(path, seconds=found.seconds),
            found.similarity_vector,
            found.fingerprint,
            audio,
        )

    def _find_by_words(self, text: str) -> Candidate:
        words = searchable(text.replace(" - ", " ")).split()
        matches = self.store.tracks_with_words(words, 200) if words else []
        if not matches:
            raise InputError(
                f"{text!r} is neither a file nor in the tags of any track in the library"
            )

        def fit(track: LibraryTrack) -> tuple[bool, bool]:
            """A track whose whole title is given beats one that merely has the words."""
            title = set(searchable(track.title or Path(track.path).stem).split())
            every = searchable(f"{track.artist or ''} {track.album or ''}").split()
            return set(words) <= title | set(every), title <= set(words)

        best = max(fit(track) for _, track in matches)
        matches = [match for match in matches if fit(match[1]) == best]
        found = [self._stored(audio, track.path) for audio, track in matches]
        first = found[0] or self._analysed(matches[0][1].path, matches[0][0])
        if all(other and first.duplicates(other) for other in found[1:]):
            return first
        some = "; ".join(track.label for _, track in matches[:3])
        raise InputError(
            f"{text!r} matches {len(matches)} tracks, such as {some}: add a word, or give a path"
        )
