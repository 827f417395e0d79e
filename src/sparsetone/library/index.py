"""The library's vectors in memory, and the distances from any tracks to all of them."""

import os
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.errors import InputError
from sparsetone.library.copies import Candidate
from sparsetone.library.reader import ANALYSED, Condition, Reader, TrackRow
from sparsetone.library.records import EMPTY
from sparsetone.library.store import Store
from sparsetone.models.similarity import DistanceModel
from sparsetone.tasks import Task

_TRACKS_PER_BLOCK = 8192


class Index:
    """The vectors from the library's present similarity model, in the order of their audio ids."""

    def __init__(self, store: Store, reader: Reader) -> None:
        self.store, self.reader, self.version = store, reader, store.version
        model_key = store.model_keys().get(Task.similarity)
        if model_key is None or not reader.any(Condition("TRUE")):
            raise InputError(EMPTY)
        model = store.model(Task.similarity)
        assert isinstance(model, DistanceModel)
        self.model = model
        self.ids, self.vectors = reader.vectors(model_key)
        if not len(self.ids):
            raise InputError(
                "no track has been analysed with the library's similarity model: run a scan"
            )
        self._comparer_for_facet = lru_cache(maxsize=1)(partial(model.comparer, self.vectors))

    def distances(self, tracks: Sequence[Candidate], facet: str | None) -> Array:
        """For every track in the index, its mean distance to some other tracks."""
        compare = self._comparer_for_facet(self.model.check_facet(facet))
        vectors = np.array([track.vector for track in tracks])
        blocks = spans(len(self.ids), _TRACKS_PER_BLOCK)
        return np.concatenate([compare(vectors, block).mean(axis=0) for block in blocks])

    def between(self, first: Candidate, second: Candidate, facet: str | None) -> float:
        """The distance between two tracks."""
        compare = self.model.comparer(second.vector[None], self.model.check_facet(facet))
        return float(compare(first.vector[None], slice(0, 1))[0, 0])

    def passing(self, condition: Condition) -> Array:
        """A mask of the tracks that pass a condition on their audio."""
        if condition == ANALYSED:
            return np.ones(len(self.ids), np.bool_)
        return np.isin(self.ids, self.reader.audio_ids(condition))

    def at(self, place: int) -> Candidate | None:
        """The track at a place in the index. Of several identical files, it is one that exists."""
        rows = self.reader.rows_of(int(self.ids[place]))
        if not rows:  # A scan has just removed it.
            return None
        if len(rows) == 1:
            return self.candidate(rows[0])
        return self.candidate(next((r for r in rows if os.path.exists(r.track.path)), rows[0]))

    def candidate(self, row: TrackRow) -> Candidate | None:
        """A row with its vector, or None if it waits for a scan with the present model."""
        place = int(np.searchsorted(self.ids, row.audio))
        if place == len(self.ids) or self.ids[place] != row.audio:
            return None
        fingerprint = self.store.fingerprint(row.audio)
        return Candidate(row.track, self.vectors[place], fingerprint, row.song)
