"""The library's vectors in memory, and distances from any tracks to all of them."""

import os
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from sparsetone.arrays import Array, spans
from sparsetone.errors import InputError
from sparsetone.library.copies import Candidate
from sparsetone.library.reader import ANALYSED, Condition, Reader, TrackRow
from sparsetone.library.records import EMPTY
from sparsetone.library.store import Store
from sparsetone.models.similarity import DistanceModel

_BLOCK_TRACKS = 8192


class Index:
    """The vectors that the library's present similarity model made."""

    def __init__(self, store: Store, reader: Reader) -> None:
        self.store, self.reader, self.version = store, reader, store.version
        key = store.model_keys().get("similarity")
        if key is None or not reader.any(Condition("1")):
            raise InputError(EMPTY)
        model = store.model("similarity")
        assert isinstance(model, DistanceModel)
        self.model = model
        self.ids, self.vectors = reader.vectors(key)
        if not len(self.ids):
            raise InputError(
                "no track has been analysed with the library's similarity model: run a scan"
            )
        self._compare = lru_cache(maxsize=1)(lambda facet: model.comparer(self.vectors, facet))

    def distances(self, tracks: Sequence[Candidate], facet: str | None) -> Array:
        """From every track in the index, the mean distance to some others."""
        compare = self._compare(self.model.check_facet(facet))
        queries, blocks = (
            np.array([own.vector for own in tracks]),
            spans(len(self.ids), _BLOCK_TRACKS),
        )
        return np.concatenate([compare(queries, block).mean(axis=0) for block in blocks])

    def between(self, first: Candidate, second: Candidate, facet: str | None) -> float:
        compare = self.model.comparer(second.vector[None], self.model.check_facet(facet))
        return float(compare(first.vector[None], slice(0, 1))[0, 0])

    def passing(self, condition: Condition) -> Array:
        """Which tracks pass a condition on their audio."""
        if condition == ANALYSED:
            return np.ones(len(self.ids), np.bool_)
        return np.isin(self.ids, self.reader.ids(condition))

    def at(self, place: int) -> Candidate | None:
        """The track at a place in the index: of several identical files, one that exists."""
        rows = self.reader.rows_of(int(self.ids[place]))
        present = [row for row in rows if len(rows) == 1 or os.path.exists(row.track.path)]
        return self.candidate((present or rows)[0]) if rows else None

    def candidate(self, row: TrackRow) -> Candidate | None:
        """None if it awaits a scan with the present model."""
        place = int(np.searchsorted(self.ids, row.audio))
        if place == len(self.ids) or self.ids[place] != row.audio:
            return None
        return Candidate.of(self.store, row, self.vectors[place])
