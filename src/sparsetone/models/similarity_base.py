"""What the similarity methods share: a description for each track, and distances between them."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from sparsetone.arrays import Array
from sparsetone.datasets.tags import ALL, facets_of
from sparsetone.errors import InputError
from sparsetone.models.base import Model
from sparsetone.text import fold

Comparer = Callable[[Array, slice], Array]
"""Given some descriptions and a span of a collection, returns the distances between the two."""


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceModel(Model):
    """A model whose distance estimates one minus the similarity of two tracks' tags."""

    task = "similarity"
    tag_names: tuple[str, ...]

    @property
    def facets(self) -> tuple[str, ...]:
        return facets_of(self.tag_names)

    def check_facet(self, facet: str | None) -> str:
        """The facet that a user's word means."""
        name = fold(facet or ALL)
        if name not in self.facets:
            raise InputError(f"the model has no facet {facet!r}; it has: {', '.join(self.facets)}")
        return name

    @abstractmethod
    def comparer(self, collection: Array, facet: str) -> Comparer:
        """Prepare to compare with a collection's descriptions.

        The distances are symmetric, and not yet clipped at zero, so that they rank without ties.
        """
