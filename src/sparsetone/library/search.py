"""Ranking the library's tracks by distance from seeds, or along the way between two."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sparsetone.arrays import Array, smallest
from sparsetone.audio.signature import same_recording
from sparsetone.datasets.files import AUDIO_SUFFIXES
from sparsetone.errors import InputError, TrackError
from sparsetone.library.records import Filter, LibraryTrack
from sparsetone.library.store import Store, searchable
from sparsetone.tasks.analysis import analyse
from sparsetone.tasks.similarity.base import Comparer, DistanceModel

_SAME_LENGTH_SECONDS = 2.0


@dataclass(frozen=True)
class Candidate:
    """A track with what it is compared by. One from outside the library has no ``audio``."""

    track: LibraryTrack
    description: Array
    signature: Array | None
    audio: int | None

    def duplicates(self, other: "Candidate") -> bool:
        """Whether both hold one song: of one length, and alike in their tags or their waveform."""
        mine, theirs = self.track, other.track
        if abs((mine.seconds or 0) - (theirs.seconds or 0)) > _SAME_LENGTH_SECONDS:
            return False
        names = [
            (searchable(track.artist or ""), searchable(track.title or ""))
            for track in (mine, theirs)
        ]
        if (
            all(names[0])
            and names[0] == names[1]
            and _cosine(self.description, other.description) > 0.9
        ):
            return True
        if self.signature is None or other.signature is None:
            return False
        return _cosine(self.description, other.description) > 0.8 and same_recording(
            self.signature, other.signature
        )


class Index:
    """The descriptions that the library's present similarity model made, held in memory."""

    def __init__(self, store: Store) -> None:
        self.store, self.version = store, store.version
        key = store.model_keys().get("similarity")
        if key is None:
            raise InputError("the library is empty: fill it with `sparsetone scan FOLDER`")
        model = store.model("similarity")
        assert isinstance(model, DistanceModel)
        self.model = model
        self.ids, self.descriptions = store.descriptions(key)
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
            self._comparers[name] = self.model.comparer(self.descriptions, name)
        found: Array = self._comparers[name](candidate.description[None], slice(0, len(self.ids)))[
            0
        ]
        return found

    def between(self, first: Candidate, second: Candidate, facet: str | None) -> float:
        compare = self.model.comparer(second.description[None], self.model.check_facet(facet))
        return float(compare(first.description[None], slice(0, 1))[0, 0])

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
        return Candidate(track, self.descriptions[row], self.store.signature(audio), audio)

    def find(self, name: str | os.PathLike[str]) -> Candidate:
        """A seed by its path, inside the library or not, or by words from its tags."""
        path = os.path.abspath(name)
        audio = self.store.audio_of(path=path) or self.store.audio_of(path=os.path.realpath(path))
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
        assert found.description is not None
        return Candidate(
            LibraryTrack(path, seconds=found.seconds), found.description, found.signature, audio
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


class Selection:
    """A growing playlist that admits no duplicate, and only so many tracks by one artist."""

    def __init__(
        self,
        index: Index,
        seeds: list[Candidate],
        limits: Filter,
        per_artist: int | None,
        fold_duplicates: bool,
    ) -> None:
        self.index, self.per_artist, self.fold_duplicates = index, per_artist, fold_duplicates
        self.open = index.allowed(limits).copy()
        self.open[np.isin(index.ids, [seed.audio or -1 for seed in seeds])] = False
        self._taken = list(seeds)
        self._artists: Counter[str] = Counter()

    def take(self, costs: Array, count: int) -> Iterator[tuple[int, Candidate]]:
        """Admit up to ``count`` of the cheapest tracks."""
        batch = 2 * count + 8
        while count and self.open.any():
            for row in smallest(
                np.where(self.open, costs, np.inf), min(batch, int(self.open.sum()))
            ):
                self.open[row] = False
                candidate = self.index.candidate(row)
                if candidate and self._admit(candidate):
                    yield row, candidate
                    count -= 1
                    if not count:
                        return
            batch *= 4

    def _admit(self, candidate: Candidate) -> bool:
        artist = searchable(candidate.track.artist or "")
        if artist and self.per_artist is not None and self._artists[artist] >= self.per_artist:
            return False
        if self.fold_duplicates and any(map(candidate.duplicates, self._rivals(candidate))):
            return False
        self._artists[artist] += 1
        self._taken.append(candidate)
        return True

    def _rivals(self, candidate: Candidate) -> list[Candidate]:
        """Copies rank close together, so a long list needs only its seeds and latest checked."""
        return self._taken if len(self._taken) <= 100 else self._taken[:20] + self._taken[-80:]


def nearest_to(
    selection: Selection, seeds: list[Candidate], count: int, facet: str | None
) -> list[LibraryTrack]:
    """The tracks at the least mean distance from the seeds."""
    distances = np.mean([selection.index.distances(seed, facet) for seed in seeds], axis=0)
    return [_at(found, distances[row]) for row, found in selection.take(distances, count)]


def way_between(
    selection: Selection, start: Candidate, end: Candidate, count: int, facet: str | None
) -> list[LibraryTrack]:
    """``count`` tracks from start to end, both included, each with its distance from the last.

    Each step takes the track that best combines even progress, a short step and a short detour.
    """
    index = selection.index
    from_start, from_end = index.distances(start, facet), index.distances(end, facet)
    length, last, way = index.between(start, end, facet), start, [_at(start, 0)]
    for progress in np.linspace(-length, length, count)[1:-1]:
        steps = index.distances(last, facet)
        costs = np.abs(from_start - from_end - progress) + steps + 0.5 * (from_start + from_end)
        for row, last in selection.take(costs, 1):
            way.append(_at(last, steps[row]))
    return [*way, _at(end, index.between(last, end, facet))]


def _at(candidate: Candidate, distance: float) -> LibraryTrack:
    return replace(candidate.track, distance=max(float(distance), 0.0))


def _cosine(first: Array, second: Array) -> float:
    return float(first @ second) / (float(first @ first) * float(second @ second) + 1e-30) ** 0.5  # type: ignore[no-any-return]
