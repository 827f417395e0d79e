"""Users' text: as it is shown, compared and searched."""

import functools
import re
import unicodedata
from collections.abc import Mapping

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# A slash parts names, but not those of AC/DC or M/A/R/R/S.
_NEXT_ARTIST = re.compile(r"[;\0]| [/|] |(?<=\w{3})/|[ (\[](feat|ft|featuring)(\.| )")
_NO_ARTIST = re.compile(
    r"\W*(various( artists?)?|v\W?a|unknown( artist)?|no artist|verschiedene( interpreten)?"
    r"|artistes divers|varios artistas|artisti vari)?\W*"
)
_NEXT_GENRE = re.compile(r"[;\0,|\\]|(?<!singer)/", re.IGNORECASE)
_NO_GENRE = re.compile(r"\W*(unknown( genre)?|other|none|genre|misc|default|255)?\W*")
# What rippers and scans call a track that has no title, and titles that many tracks have
_NO_TITLE = re.compile(
    r"[\W\d]*((audio ?)?track|piste|pista|titel|title|traccia|faixa|trek|dorozhka|hidden track"
    r"|bonus track|untitled( track)?|unknown( title| track)?|no title|intro|outro|interlude|skit)"
    r"( no)?[\W\d_]*|\W*\d\d?\W*"
)
_FIRST_IDEOGRAPH = 0x2E80


def valid_unicode(text: str) -> str:
    """Return the text with ``?`` in place of each character that UTF-8 cannot encode.

    Python puts such characters (lone surrogates) in file names and arguments that are not UTF-8.
    """
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """One line of valid Unicode: control characters and stray bytes are spelled as escapes."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]

    return _UNPRINTABLE.sub(escape, text)


def clock(seconds: float) -> str:
    """A length as players show it: ``3:07``, or ``1:02:45``."""
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def as_pairs(settings: Mapping[str, object]) -> str:
    """Settings as ``--set`` takes them."""

    def spell(value: object) -> str:
        return (
            "auto" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
        )

    return ", ".join(f"{name}={spell(value)}" for name, value in settings.items())


def normalize_name(name: str) -> str:
    """The form in which two spellings of a name are compared."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def searchable(text: str) -> str:
    """Text as it is typed in a hurry: without case, accents or apostrophes."""
    return (
        normalize_name(text).replace("'", "")
        if text.isascii()
        else "".join(map(plain_letter, normalize_name(text)))
    )


def search_terms(text: str) -> list[str]:
    """The words to look for. The dash of ``Artist - Title`` is none."""
    return searchable(valid_unicode(text).replace(" - ", " ")).split()


@functools.cache
def plain_letter(letter: str) -> str:
    """A letter of any alphabet in ASCII. Ideographs stay, since too many of them sound alike."""
    from anyascii import anyascii

    spelled = anyascii(letter).lower() if ord(letter) < _FIRST_IDEOGRAPH else letter
    return spelled.replace("'", "").replace("`", "")


@functools.lru_cache(maxsize=1 << 16)
def lead_artist(credit: str | None) -> str | None:
    """The form in which artists are compared: the first one named, and None for a placeholder."""
    name = normalize_name(credit or "")
    if name and _NO_ARTIST.fullmatch(name) and any(map(str.isalpha, name)):
        return None
    return searchable(_NEXT_ARTIST.split(name)[0]).strip() or name or None


def song_name(artist: str | None, title: str | None) -> str | None:
    """The form in which songs are compared, or None if the tags do not identify a song."""
    lead, plain_title = lead_artist(artist), searchable(title or "")
    if not lead or not plain_title or _NO_TITLE.fullmatch(plain_title):
        return None
    return f"{lead}\n{plain_title}"


def split_genres(tag: str) -> tuple[str, ...]:
    """The genres that a tag lists, without placeholders such as ``Other``."""
    parts = (part.strip() for part in _NEXT_GENRE.split(tag))
    genres = [part for part in parts if not _NO_GENRE.fullmatch(normalize_name(part))]
    return tuple(dict.fromkeys(genres))


def first_genre(tag: str) -> str:
    """The first real genre that a tag lists, or an empty string."""
    genres = split_genres(tag)
    return genres[0] if genres else ""


def genre_key(genre: str) -> str:
    """The form in which genres are compared: ``Hip-Hop`` is ``hip hop``, and ``R&B`` is ``RnB``."""
    name = re.sub(r" ?& ?| and | ?['\u2019]n['\u2019]? ?| n['\u2019]? ", "n", normalize_name(genre))
    return re.sub(r"(?<=[^\W\d_])[-\u2010-\u2013_ ]+(?=[^\W\d_])", "", name)
