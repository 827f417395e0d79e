"""Reading the tags of an audio file."""

import io
import os
import re
import struct
from dataclasses import dataclass

from tinytag import TinyTag, TinyTagException

from sparsetone.audio.container import open_link
from sparsetone.audio.file import find_links, open_file
from sparsetone.text import lead_artist, split_genres

_RIFF_FIELDS = {"artist": b"IART", "album": b"IPRD", "title": b"INAM", "genre": b"IGNR"}
_TAG_NAMES = (*_RIFF_FIELDS, "albumartist", "track", "disc")
_OTHER_SPELLINGS = {"tracknumber": "track", "partnumber": "track", "discnumber": "disc"}
_LEADING_NUMBER = re.compile(r"\s*(\d{1,6})(?!\d)")  # As in "3/12"


@dataclass(frozen=True)
class FileTags:
    """What a file's tags say. A value is None if there is no such tag."""

    artist: str | None = None
    album: str | None = None
    title: str | None = None
    file_genres: tuple[str, ...] = ()
    track: int | None = None
    disc: int | None = None

    @classmethod
    def parse(cls, texts: dict[str, str]) -> "FileTags":
        """Clean up tags that are given as text, by name."""
        artist = texts.get("artist", "")
        if lead_artist(texts.get("albumartist")) and not lead_artist(artist):
            artist = texts["albumartist"]
        return cls(
            artist=artist.strip() or None,
            album=texts.get("album", "").strip() or None,
            title=texts.get("title", "").strip() or None,
            file_genres=split_genres(texts.get("genre", "")),
            track=_number(texts.get("track", "")),
            disc=_number(texts.get("disc", "")),
        )

    def __or__(self, other: "FileTags") -> "FileTags":
        """The tags of both. Where both have a value, that of ``other`` is used."""
        present = {name: tag for name, tag in vars(other).items() if tag not in (None, ())}
        return FileTags(**vars(self) | present)


def read_file_tags(path: str | os.PathLike[str]) -> FileTags:
    """Read the tags of an audio file in any format."""
    with open_file(path) as file:
        texts = _read_with_tinytag(file) or _read_with_ffmpeg(file)
        if not texts.keys() & _TAG_NAMES:
            texts = _read_ape_tag(file)
        garbled = [name for name, text in texts.items() if "\ufffd" in text]
        if garbled:
            texts |= _read_riff_as_cp1252(file, garbled)
    return FileTags.parse(texts)


def read_tags(path: str | os.PathLike[str]) -> dict[str, str]:
    """The artist, album, title and first genre that a file names, as labels for training."""
    tags = read_file_tags(path)
    genre = tags.file_genres[0] if tags.file_genres else None
    labels = {"artist": tags.artist, "album": tags.album, "title": tags.title, "genre": genre}
    return {name: text for name, text in labels.items() if text}


def _number(text: str) -> int | None:
    match = _LEADING_NUMBER.match(text)
    if match is None:
        return None
    return int(match[1]) or None  # Taggers write 0 for "not set".


def _read_with_tinytag(file: io.FileIO) -> dict[str, str]:
    """Return nothing for a file that FFmpeg should read instead."""
    starts_with_id3 = file.read(3) == b"ID3"
    file.seek(0)
    try:
        # Without a file name, tinytag takes the format from the content. Where ID3 says Latin-1,
        # taggers really write Windows-1252.
        with open(file.fileno(), "rb", closefd=False) as buffered:
            tag = TinyTag.get(file_obj=buffered, duration=False, encoding="cp1252")
    except TinyTagException:
        return {}
    if starts_with_id3 and tag.mime_type == "audio/flac":
        return {}  # tinytag would mix the stale ID3 tag with the FLAC's own tags.
    texts = {name: str(getattr(tag, name)) for name in _TAG_NAMES if getattr(tag, name)}
    # In a WAV file, further values come from a second tag and are not further artists.
    lists = ["genre"] if (tag.mime_type or "").startswith("audio/wav") else ["genre", "artist"]
    for name in texts.keys() & lists:
        texts[name] = "; ".join(dict.fromkeys([texts[name], *tag.other.get(name, [])]))
    return texts


def _read_with_ffmpeg(file: io.FileIO) -> dict[str, str]:
    """FFmpeg also knows formats that tinytag does not, such as Matroska, WavPack and APE."""
    with open_link(find_links(file)[0]) as container:
        return {_standard_name(name): text for name, text in container.metadata.items()}


def _standard_name(name: str) -> str:
    name = re.sub("[ _]", "", name.lower())
    return _OTHER_SPELLINGS.get(name, name)


def _read_ape_tag(file: io.FileIO) -> dict[str, str]:
    """Read the APEv2 tag at the end of an MP3, which neither tinytag nor FFmpeg does."""
    footer_start = file.seek(max(file.seek(0, os.SEEK_END) - 32, 0))
    footer = file.read(32)
    if len(footer) < 32 or not footer.startswith(b"APETAGEX"):
        return {}
    items_size = min(int.from_bytes(footer[12:16], "little") - 32, footer_start, 1 << 24)
    file.seek(footer_start - items_size)
    items, texts, position = file.read(max(items_size, 0)), {}, 0
    while (name_end := items.find(b"\0", position + 8)) >= 0:
        (value_size,) = struct.unpack_from("<I", items, position)
        name = _standard_name(items[position + 8 : name_end].decode("latin-1"))
        position = name_end + 1 + value_size
        if name in _TAG_NAMES:
            value = items[name_end + 1 : position].decode(errors="replace")
            texts[name] = value.replace("\0", "; ")
    return texts


def _read_riff_as_cp1252(file: io.FileIO, names: list[str]) -> dict[str, str]:
    """Read some tags of a WAV file again as Windows-1252.

    WAV declares no encoding. Both libraries assume UTF-8, and do not keep the original bytes.
    """
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    content = file.read(1 << 16)
    file.seek(max(size - (1 << 16), 0))
    content += file.read()
    texts = {}
    for name in _RIFF_FIELDS.keys() & names:
        if match := re.search(_RIFF_FIELDS[name] + b"..\0\0([^\0]+)", content, re.DOTALL):
            texts[name] = match[1].decode("cp1252", "replace")
    return texts
