"""Turning a query's filters into SQL, and explaining why they leave no track."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

from sparsetone.datasets.tags import by_facet
from sparsetone.errors import InputError
from sparsetone.library.fields import FIELDS
from sparsetone.library.query import Filters, Range
from sparsetone.library.reader import ANALYSED, MUSIC, Condition, Reader
from sparsetone.library.records import GENRE_THRESHOLD
from sparsetone.library.store import Store
from sparsetone.models.genre import GenreModel
from sparsetone.models.similarity import DistanceModel
from sparsetone.tasks import Task
from sparsetone.text import counted, genre_key, search_terms, valid_unicode


@dataclass(frozen=True)
class Hint:
    """A column whose extremes tell the user what would pass a filter."""

    column: str
    description: str
    among: Condition  # The tracks whose values are reported


@dataclass(frozen=True)
class Filter:
    """One condition, with the name that messages give it."""

    name: str
    condition: Condition
    hint: Hint | None = None
    is_range: bool = False


def all_of(filters: Iterable[Filter]) -> Condition:
    """The condition that a track is analysed and passes all these filters."""
    return reduce(and_, (track_filter.condition for track_filter in filters), ANALYSED)


def make_filters(store: Store, reader: Reader, filters: Filters) -> list[Filter]:
    """Check the names of genres and tags, and turn the options into filters."""
    result = []
    if filters.genres:
        result.append(_by_genre(store, reader, filters.genres))
    if filters.tags:
        known_tags = _known_tags(store)
        result += [_by_tag(_full_tag_name(name, known_tags)) for name in filters.tags]
    return result + [_by_range(number_range) for number_range in filters.ranges]


def by_words(text: str) -> Filter:
    """Every word must occur in a track's file tags, its file's name or its two nearest folders."""
    words = search_terms(text)
    sql = " AND ".join("instr(words, ?)" for _ in words) or "TRUE"
    return Filter(f"the words {text!r}", Condition(sql, words))


def _by_genre(store: Store, reader: Reader, names: Sequence[str]) -> Filter:
    keys = [genre_key(valid_unicode(name)) for name in names]
    for name, key in zip(names, keys, strict=True):
        # The model is slow to load, so it is asked only about a genre that no track has.
        if Task.genre in store.model_keys() and not reader.any(
            Condition("folded_genre = ?", [key])
        ):
            model = store.model(Task.genre)
            assert isinstance(model, GenreModel)
            if key not in map(genre_key, model.classes):
                known = ", ".join(model.classes)
                raise InputError(f"there is no genre {name!r}; the genres are: {known}")
    predicted = MUSIC & Condition(f"folded_genre IN ({', '.join('?' for _ in keys)})", keys)
    confident = predicted & Condition("probability >= ?", [GENRE_THRESHOLD])
    weak = predicted & Condition("probability < ?", [GENRE_THRESHOLD])
    description = f"predictions of it that are below the threshold of {GENRE_THRESHOLD}"
    return Filter(f"genre {' or '.join(names)}", confident, Hint("probability", description, weak))


def _known_tags(store: Store) -> Sequence[str]:
    model = store.model(Task.similarity) if Task.similarity in store.model_keys() else None
    return model.tag_names if isinstance(model, DistanceModel) else ()


def _full_tag_name(name: str, known_tags: Sequence[str]) -> str:
    """The tag ``facet:name`` that a user means. Users may leave out the facet."""
    matches = [
        tag
        for tag in known_tags
        if genre_key(name) in (genre_key(tag), genre_key(tag.partition(":")[2]))
    ]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(f"the tag {name!r} may be {' or '.join(matches)}: say which")
    if not known_tags:
        raise InputError(f"there is no tag {name!r}; the library's similarity model has none")
    facets = [f"{facet}: {', '.join(tags)}" for facet, tags in by_facet(known_tags).items()]
    raise InputError(f"there is no tag {name!r}; the tags are {'; '.join(facets)}")


def _by_tag(name: str) -> Filter:
    has_tag = "EXISTS (SELECT 1 FROM predicted_tags AS tag WHERE tag.audio = id AND tag.name = ?)"
    return Filter(f"tag {name}", MUSIC & Condition(has_tag, [name]))


def _by_range(number_range: Range) -> Filter:
    [field] = (field for field in FIELDS if field.name == number_range.field)
    among = MUSIC if field.needs_music else ANALYSED
    within = among & Condition(f"{field.name} BETWEEN ? AND ?", number_range.bounds)
    ends = ["" if end is None else f"{end:g}" for end in (number_range.low, number_range.high)]
    hint = Hint(field.name, "values", among)
    return Filter(f"{field.name} {':'.join(ends)}", within, hint, is_range=True)


def explain_empty_result(reader: Reader, filters: list[Filter]) -> str | None:
    """Say which filter leaves no track, and what would pass it. None means that a track passes."""
    in_library = "the library's"
    for track_filter in filters:
        if not reader.any(all_of([track_filter])):
            hints = _hint_text(reader, track_filter, [], in_library)
            return f"No track matches {track_filter.name}{hints}"
    for place, track_filter in enumerate(filters):
        earlier = filters[:place]
        if reader.any(all_of([*earlier, track_filter])):
            continue
        hints = _hint_text(reader, track_filter, earlier, "their")
        if track_filter.is_range:
            hints += _hint_text(reader, track_filter, [], in_library)
        else:
            count = reader.count(all_of([track_filter]))
            hints += f"; the library has {count:,} with {track_filter.name}"
        tracks = counted(reader.count(all_of(earlier)), "track")
        names = " and ".join(other.name for other in earlier)
        return f"Of the {tracks} with {names}, none matches {track_filter.name}{hints}"
    return None


def _hint_text(reader: Reader, track_filter: Filter, others: list[Filter], whose: str) -> str:
    """The range of a filter's column among the tracks that pass some other filters."""
    if track_filter.hint is None:
        return ""
    extremes = f"min({track_filter.hint.column}), max({track_filter.hint.column})"
    low, high = reader.columns(extremes, all_of(others) & track_filter.hint.among).fetchone()
    if low is None:
        return ""
    return f"; {whose} {track_filter.hint.description} run from {low:.2f} to {high:.2f}"
