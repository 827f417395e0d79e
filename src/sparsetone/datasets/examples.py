"""A track with its labels, whatever they were read from."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sparsetone.text import genre_key


@dataclass
class Example:
    """One labelled track. It has emotion either as a whole, or in ``timeline``."""

    path: str
    artist: str | None = None
    split: str | None = None
    genre: str | None = None
    emotion: tuple[float, float] | None = None
    timeline: dict[float, tuple[float, float]] = field(default_factory=dict)  # By block end, in s
    tags: dict[str, float] = field(default_factory=dict)  # By "facet:tag"
    source: str = ""
    genre_weights: dict[str, float] = field(default_factory=dict)  # ``genre`` is the strongest.

    def weigh_genres(self, weights: dict[str, float]) -> None:
        """Give it weights in place of one genre. If all are zero it has no label."""
        self.genre_weights = {name: weights[name] for name in sorted(weights) if weights[name] > 0}
        self.genre = max(self.genre_weights, key=weights.__getitem__, default=None)


@dataclass
class Dataset:
    """Examples, and what the user should know about how they were read."""

    examples: list[Example]
    notes: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # What could not be read, and why


def common_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map ``Hip-Hop`` and ``hip hop `` to the commonest of them; in a tie, to lower case."""
    variants: defaultdict[str, Counter[str]] = defaultdict(Counter)
    given = Counter(names)
    for name, count in given.items():
        variants[genre_key(name)][" ".join(unicodedata.normalize("NFC", name).split())] += count
    best = {key: max(seen, key=lambda name: (seen[name], name)) for key, seen in variants.items()}
    return {name: best[genre_key(name)] for name in given}
