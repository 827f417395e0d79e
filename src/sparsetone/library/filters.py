"""Filters on tracks: checking users' words for them, and saying why one leaves nothing."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_
from typing import Any, TypedDict

from sparsetone.datasets.tags import by_facet
from sparsetone.errors import InputError
from sparsetone.library.reader import ANALYSED, Condition, Reader
from sparsetone.library.records import SURE
from sparsetone.library.store import Store
from sparsetone.models.genre import GenreModel
from sparsetone.models.similarity import DistanceModel
from sparsetone.text import counted, genre_key, search_terms

Range = tuple[float | None, float | None]
MUSIC = Condition("music")


class FilterOptions(TypedDict, total=False):
    genre: str | Iterable[str] | None
    tag: str | Iterable[str] | None
    valence: Range | None
    arousal: Range | None
    seconds: Range | None


@dataclass(frozen=True)
class Filter:
    """One test. If it is on a number, ``measure`` is that number in SQL and ``noun`` its name."""

    name: str
    condition: Condition
    measure: str = ""
    noun: str = ""
    among: Condition = MUSIC  # The tracks for which that number means something


def all_of(filters: Iterable[Filter]) -> Condition:
    return reduce(and_, (own.condition for own in filters), ANALYSED)


def listed(given: Any) -> list[Any]:
    """One thing, several or None, as a list."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def make_filters(
    store: Store,
    reader: Reader,
    *,
    genre: str | Iterable[str] | None = None,
    tag: str | Iterable[str] | None = None,
    valence: Range | None = None,
    arousal: Range | None = None,
    seconds: Range | None = None,
) -> list[Filter]:
    genres, tags = list(map(str, listed(genre))), list(map(str, listed(tag)))
    filters = [_by_genre(store, reader, genres)] if genres else []
    filters += map(_by_tag, _find_tags(store, tags)) if tags else []
    ranges = {"valence": valence, "arousal": arousal, "seconds": seconds}
    return filters + [_by_range(name, ends) for name, ends in ranges.items() if ends is not None]


def by_words(text: str) -> Filter:
    """Every word occurs in a track's tags, its file's name or its two nearest folders."""
    words = search_terms(text)
    sql = " AND ".join(["1", *["instr(words, ?)"] * len(words)])
    return Filter(f"the words {text!r}", Condition(sql, words))


def _by_genre(store: Store, reader: Reader, names: list[str]) -> Filter:
    keys = [genre_key(name.encode(errors="replace").decode()) for name in names]
    for name, key in zip(names, keys, strict=True):
        if "genre" in store.model_keys() and not reader.any(Condition("folded_genre = ?", [key])):
            model = store.model("genre")
            assert isinstance(model, GenreModel)
            if key not in map(genre_key, model.classes):
                known = ", ".join(model.classes)
                raise InputError(f"there is no genre {name!r}; the genres are: {known}")
    guessed = MUSIC & Condition(f"folded_genre IN ({', '.join('?' * len(keys))})", keys)
    sure = guessed & Condition(f"probability >= {SURE}")
    weak = guessed & Condition(f"probability < {SURE}")
    noun = f"predictions of it that are below the threshold of {SURE}"
    return Filter(f"genre {' or '.join(names)}", sure, "probability", noun, weak)


def _find_tags(store: Store, given: list[str]) -> list[str]:
    """The full names of tags, whose facets may be left out."""
    model = store.model("similarity") if "similarity" in store.model_keys() else None
    known = model.tag_names if isinstance(model, DistanceModel) else ()

    def find(name: str) -> str:
        key = genre_key(name)
        found = [tag for tag in known if key in map(genre_key, (tag, tag.partition(":")[2]))]
        if len(found) > 1:
            raise InputError(f"the tag {name!r} may be {' or '.join(found)}: say which")
        if not found:
            raise InputError(f"there is no tag {name!r}; {_tags_by_facet(known)}")
        return found[0]

    return list(map(find, given))


def _tags_by_facet(names: Sequence[str]) -> str:
    choices = "; ".join(f"{facet}: {', '.join(tags)}" for facet, tags in by_facet(names).items())
    return f"the tags are {choices}" if choices else "the library's similarity model has none"


def _by_tag(name: str) -> Filter:
    return Filter(f"tag {name}", MUSIC & Condition("instr(tag_names, ?)", [f"\n{name}\n"]))


def _by_range(name: str, ends: Range) -> Filter:
    low, high = -math.inf if ends[0] is None else ends[0], math.inf if ends[1] is None else ends[1]
    if not low <= high:
        raise InputError(f"{name} must run from low to high, not from {low} to {high}")
    among = ANALYSED if name == "seconds" else MUSIC
    written = ":".join("" if end is None else f"{end:g}" for end in ends)
    within = among & Condition(f"{name} BETWEEN ? AND ?", [low, high])
    return Filter(f"{name} {written}", within, name, "values", among)


def explain_emptiness(reader: Reader, filters: list[Filter]) -> str | None:
    """Which filter leaves no track, and what would pass it. None if some track passes them all."""

    def reach(culprit: Filter, others: list[Filter], whose: str) -> str:
        if not culprit.measure:
            return ""
        extremes = f"min({culprit.measure}), max({culprit.measure})"
        low, high = reader.select(extremes, all_of(others) & culprit.among).fetchone()
        return "" if low is None else f"; {whose} {culprit.noun} run from {low:.2f} to {high:.2f}"

    for own in filters:
        if not reader.any(all_of([own])):
            whole = reach(own, [], "the library's")
            return f"No track matches {own.name}{whole}"
    for place, own in enumerate(filters):
        if not reader.any(all_of(filters[: place + 1])):
            before = filters[:place]
            tracks = counted(reader.count(all_of(before)), "track")
            ranges = reach(own, before, "their")
            if own.noun == "values":
                ranges += reach(own, [], "the library's")
            else:
                ranges += f"; the library has {reader.count(all_of([own])):,} with {own.name}"
            names = " and ".join(other.name for other in before)
            return f"Of the {tracks} with {names}, none matches {own.name}{ranges}"
    return None
