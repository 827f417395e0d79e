"""Tags as a matrix, and the similarity that they define (Lin, Cheng and Wu, eq. 1)."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array, unit_rows
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError
from sparsetone.text import normalize_name

ALL = "all"
"""The facet that holds every tag."""
MAX_TAGS = 1000


@dataclass(frozen=True)
class Tags:
    """``weights[track, tag]``, and ``known[track, tag]``: whether the track was rated for it."""

    names: tuple[str, ...]
    weights: Array
    known: Array

    @classmethod
    def of(cls, examples: list[Example]) -> "Tags":
        """The examples' tags. Where a track has none, its genre serves as the facet ``genre``."""
        rows = [
            example.tags
            or ({f"genre:{normalize_name(example.genre)}": 1.0} if example.genre else {})
            for example in examples
        ]
        names = tuple(sorted({name for row in rows for name in row}))
        if len(names) > MAX_TAGS:
            raise InputError(f"{len(names):,} tags are more than the limit of {MAX_TAGS:,}")
        weights = np.array([[row.get(name, 0) for name in names] for row in rows], np.float32)
        rated = [set(map(facet_of, row)) for row in rows]
        known = np.array([[facet_of(name) in facets for name in names] for facets in rated], bool)
        shape = len(rows), len(names)
        return cls(names, weights.reshape(shape), known.reshape(shape))

    @property
    def facets(self) -> tuple[str, ...]:
        return facets_of(self.names)

    def unit(self, facet: str) -> Array:
        """Rows whose dot products are the similarities in one facet; 0 for a track with none."""
        return unit_rows(self.weights[:, columns_of(self.names, facet)])


def facet_of(name: str) -> str:
    """``emotion`` for the tag ``emotion:calm``."""
    return name.partition(":")[0]


def facets_of(names: tuple[str, ...]) -> tuple[str, ...]:
    """``all``, and then each facet that the tags have."""
    return (ALL, *sorted(set(map(facet_of, names)) - {ALL}))


def columns_of(names: tuple[str, ...], facet: str) -> Array:
    """Which of the tags are in a facet."""
    return np.array([facet in (ALL, facet_of(name)) for name in names], bool)


def by_facet(names: Iterable[str]) -> dict[str, list[str]]:
    """Tags without their facets, under them."""
    facets: dict[str, list[str]] = {}
    for facet, _, tag in (name.partition(":") for name in names):
        facets.setdefault(facet, []).append(tag)
    return facets
