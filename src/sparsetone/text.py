"""Formatting text for display, and normalising tags so that they can be compared and searched."""

import functools
import re
import unicodedata
from collections.abc import Mapping

# Control characters, line separators and lone surrogates
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# A slash separates artists, except after one or two letters, as in AC/DC or M/A/R/R/S.
_ARTIST_SEPARATOR = re.compile(r"[;\0]| [/|] |(?<=\w{3})/|[ (\[](feat|ft|featuring)(\.| )")
_PLACEHOLDER_ARTIST = re.compile(
    r"\W*(various( artists?)?|v\W?a|unknown( artist)?|no artist|verschiedene( interpreten)?"
    r"|artistes divers|varios artistas|artisti vari)?\W*"
)
# A slash separates genres, except in Singer/Songwriter.
_GENRE_SEPARATOR = re.compile(r"[;\0,|\\]|(?<!singer)/", re.IGNORECASE)
_PLACEHOLDER_GENRE = re.compile(r"\W*(unknown( genre)?|other|none|genre|misc|default|255)?\W*")
# Titles that do not identify a song: placeholders such as "Track 01", and titles such as "Intro"
_GENERIC_TITLE = re.compile(
    r"[\W\d]*((audio ?)?track|piste|pista|titel|title|traccia|faixa|trek|dorozhka|hidden track"
    r"|bonus track|untitled( track)?|unknown( title| track)?|no title|intro|outro|interlude|skit)"
    r"( no)?[\W\d_]*|\W*\d\d?\W*"
)
_AND = re.compile(r" ?& ?| and | ?['\u2019]n['\u2019]? ?| n['\u2019]? ")
_SEPARATOR_BETWEEN_LETTERS = re.compile(r"(?<=[^\W\d_])[-\u2010-\u2013_ ]+(?=[^\W\d_])")
_FIRST_IDEOGRAPH = 0x2E80


def valid_unicode(text: str) -> str:
    """Return the text with ``?`` in place of each character that UTF-8 cannot encode.

    Python puts such characters (lone surrogates) in file names and arguments that are not UTF-8.
    """
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """Return the text as one printable line, with escapes for control characters and bad bytes."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        if 0xDC80 <= code <= 0xDCFF:  # This is how Python stores a byte that is not valid UTF-8.
            return f"\\x{code - 0xDC00:02x}"
        return ascii(match[0]).strip("'")

    return _UNPRINTABLE.sub(escape, text)


def clock(seconds: float) -> str:
    """Format a duration as music players do: ``3:07`` or ``1:02:45``."""
    minutes, whole_seconds = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes}:{whole_seconds:02}"
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{whole_seconds:02}"


def counted(count: int, noun: str) -> str:
    """Return a count with its noun: ``1 track`` or ``1,200 tracks``."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def as_pairs(settings: Mapping[str, object]) -> str:
    """Format settings as ``name=value`` pairs, in the form that ``--set`` accepts."""
    return ", ".join(f"{name}={_format_setting(value)}" for name, value in settings.items())


def _format_setting(value: object) -> str:
    if value is None:
        return "auto"
    if isinstance(value, float):
        return f"{value:.4g}"
    return str(value)


def normalize_name(name: str) -> str:
    """Return a name in the form for comparing: normalised Unicode, lower case, single spaces."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def searchable(text: str) -> str:
    """Return text in the form for searching: lower case, without accents or apostrophes."""
    if text.isascii():
        return normalize_name(text).replace("'", "")
    return "".join(map(plain_letter, normalize_name(text)))


def search_terms(text: str) -> list[str]:
    """Split a query into the words to search for. The dash in ``Artist - Title`` is dropped."""
    return searchable(valid_unicode(text).replace(" - ", " ")).split()


@functools.cache
def plain_letter(letter: str) -> str:
    """Transliterate a letter to ASCII. Ideographs are kept, because many have the same sound."""
    from anyascii import anyascii

    spelled = anyascii(letter).lower() if ord(letter) < _FIRST_IDEOGRAPH else letter
    return spelled.replace("'", "").replace("`", "")


@functools.lru_cache(maxsize=1 << 16)
def lead_artist(credit: str | None) -> str | None:
    """Return the first artist of an artist tag, in the form for comparing.

    Return None if the tag is empty, or is a placeholder such as ``Various Artists``.
    """
    name = normalize_name(credit or "")
    if not name:
        return None
    # The pattern also matches a name without letters, but "!!!" is a real band.
    if _PLACEHOLDER_ARTIST.fullmatch(name) and any(map(str.isalpha, name)):
        return None
    first_artist = _ARTIST_SEPARATOR.split(name)[0]
    return searchable(first_artist).strip() or name


def song_name(artist: str | None, title: str | None) -> str | None:
    """Return a key that is equal for the same song, or None if the tags do not identify a song."""
    plain_artist = lead_artist(artist)
    plain_title = searchable(title or "")
    if not plain_artist or not plain_title or _GENERIC_TITLE.fullmatch(plain_title):
        return None
    return f"{plain_artist}\n{plain_title}"


def split_genres(tag: str) -> tuple[str, ...]:
    """Return the genres in a genre tag, without repeats or placeholders such as ``Other``."""
    parts = (part.strip() for part in _GENRE_SEPARATOR.split(tag))
    genres = [part for part in parts if not _PLACEHOLDER_GENRE.fullmatch(normalize_name(part))]
    return tuple(dict.fromkeys(genres))


def first_genre(tag: str) -> str:
    """Return the first genre in a tag that is not a placeholder, or an empty string."""
    genres = split_genres(tag)
    return genres[0] if genres else ""


def genre_key(genre: str) -> str:
    """Return a key that is equal for different spellings of a genre.

    For example, ``Hip-Hop`` matches ``hip hop``, and ``R&B`` matches ``RnB``.
    """
    name = _AND.sub("n", normalize_name(genre))
    return _SEPARATOR_BETWEEN_LETTERS.sub("", name)
