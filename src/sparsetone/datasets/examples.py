"""The records for labelled tracks, which are the same for every source of labels."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sparsetone.text import genre_key


@dataclass
class Example:
    """One track and its labels.

    Emotion is a pair (valence, arousal). A track has either one pair in ``emotion``, or a pair for
    each block in ``timeline``, whose keys are the end times of the blocks in seconds.

    The keys of ``tags`` have the form ``facet:tag``. If there are ``genre_weights``, then ``genre``
    is the one with the largest weight. ``source`` is the file or folder that the labels came from.
    """

    path: str
    artist: str | None = None
    split: str | None = None
    genre: str | None = None
    emotion: tuple[float, float] | None = None
    timeline: dict[float, tuple[float, float]] = field(default_factory=dict)
    tags: dict[str, float] = field(default_factory=dict)
    source: str = ""
    genre_weights: dict[str, float] = field(default_factory=dict)

    def weigh_genres(self, weights: dict[str, float]) -> None:
        """Set ``genre_weights`` and ``genre``. If all the weights are zero, there is no genre."""
        self.genre_weights = {name: weights[name] for name in sorted(weights) if weights[name] > 0}
        self.genre = max(self.genre_weights, key=lambda name: weights[name], default=None)


@dataclass
class Dataset:
    """Examples, with notes for the user and the cause of each path that could not be read."""

    examples: list[Example]
    notes: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)


def common_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each genre name to the most common spelling of that genre.

    For example, ``Hip-Hop`` and ``hip hop`` are spellings of one genre. In a tie, lower case wins.
    """
    name_counts = Counter(names)
    spellings_by_genre: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, count in name_counts.items():
        spelling = " ".join(unicodedata.normalize("NFC", name).split())
        spellings_by_genre[genre_key(name)][spelling] += count
    best_spellings = {}
    for genre, spellings in spellings_by_genre.items():
        _, best_spellings[genre] = max((count, spelling) for spelling, count in spellings.items())
    return {name: best_spellings[genre_key(name)] for name in name_counts}
