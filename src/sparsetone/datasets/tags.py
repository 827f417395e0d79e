"""The tags of tracks as a matrix, and the similarity that they define (Lin, Cheng and Wu, eq. 1).

A tag's name has the form ``facet:tag``. A facet is a group of tags, such as ``emotion``.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from sparsetone.arrays import Array, unit_rows
from sparsetone.datasets.examples import Example
from sparsetone.errors import InputError
from sparsetone.text import normalize_name

ALL = "all"
"""The name of the special facet that contains every tag."""
MAX_TAGS = 1000


@dataclass(frozen=True)
class Tags:
    """The tags of some tracks, as two arrays of shape (n_tracks, n_tags).

    ``weights`` holds the tag weights. ``known`` is True where the track was rated for the tag,
    which is assumed if the track has any tag in the same facet.
    """

    names: tuple[str, ...]
    weights: Array
    known: Array

    @classmethod
    def of(cls, examples: list[Example]) -> "Tags":
        """Collect the tags of some examples. A track without tags gets its genre as a tag."""
        rows = [_tags_or_genre(example) for example in examples]
        names = tuple(sorted({name for row in rows for name in row}))
        if len(names) > MAX_TAGS:
            raise InputError(f"{len(names):,} tags are more than the limit of {MAX_TAGS:,}")
        weights = np.array([[row.get(name, 0) for name in names] for row in rows], np.float32)
        rated_facets = [set(map(facet_of, row)) for row in rows]
        known = np.array(
            [[facet_of(name) in facets for name in names] for facets in rated_facets], bool
        )
        shape = len(rows), len(names)
        return cls(names, weights.reshape(shape), known.reshape(shape))

    @property
    def facets(self) -> tuple[str, ...]:
        return facets_of(self.names)

    def unit(self, facet: str) -> Array:
        """Return each track's weights in one facet, scaled to unit length.

        The dot product of two rows is the tracks' similarity. A track with no such tags has zeros.
        """
        return unit_rows(self.weights[:, columns_of(self.names, facet)])


def _tags_or_genre(example: Example) -> dict[str, float]:
    if example.tags:
        return example.tags
    if example.genre:
        return {f"genre:{normalize_name(example.genre)}": 1.0}
    return {}


def facet_of(name: str) -> str:
    """Return a tag's facet: ``emotion`` for ``emotion:calm``."""
    return name.partition(":")[0]


def facets_of(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return ``all``, followed by the facets of the tags in sorted order."""
    return (ALL, *sorted(set(map(facet_of, names)) - {ALL}))


def columns_of(names: tuple[str, ...], facet: str) -> Array:
    """Return a mask of the tags that are in a facet."""
    return np.array([facet in (ALL, facet_of(name)) for name in names], bool)


def by_facet(names: Iterable[str]) -> dict[str, list[str]]:
    """Group tags by facet: ``emotion:calm`` becomes ``{"emotion": ["calm"]}``."""
    facets: dict[str, list[str]] = {}
    for name in names:
        facet, _, tag = name.partition(":")
        facets.setdefault(facet, []).append(tag)
    return facets
