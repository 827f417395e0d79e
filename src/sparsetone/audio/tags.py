"""A file's artist, album, title and genre."""

import io
import os
import re
from contextlib import suppress

from tinytag import TinyTag, TinyTagException

from sparsetone.audio.container import open_link
from sparsetone.audio.file import find_links, open_file
from sparsetone.text import first_genre, lead_artist

_RIFF_FIELDS = {"artist": b"IART", "album": b"IPRD", "title": b"INAM", "genre": b"IGNR"}


def read_tags(path: str | os.PathLike[str]) -> dict[str, str]:
    """Those of the four that a file names. Of several genres the first is taken."""
    with open_file(path) as file:
        found = _by_tinytag(file) or _by_ffmpeg(file)
        if any("\ufffd" in value for value in found.values()):
            found |= _riff_latin_1(file, [name for name in found if "\ufffd" in found[name]])
    if lead_artist(found.get("albumartist")) and not lead_artist(found.get("artist")):
        found["artist"] = found["albumartist"]
    found["genre"] = first_genre(found.get("genre", ""))
    return {name: found[name].strip() for name in _RIFF_FIELDS if found.get(name, "").strip()}


def _by_tinytag(file: io.FileIO) -> dict[str, str]:
    with suppress(TinyTagException):
        # With no name to go by, it takes the format from the content. Windows-1252 is what
        # taggers really write where ID3 says Latin-1.
        with open(file.fileno(), "rb", closefd=False) as buffered:
            tag = TinyTag.get(file_obj=buffered, duration=False, encoding="cp1252")
        names = *_RIFF_FIELDS, "albumartist"
        found = {name: getattr(tag, name) for name in names if getattr(tag, name)}
        for other in tag.other.get("artist", []) if tag.artist else []:
            if other not in found["artist"]:  # ID3v1 repeats the artist, cut to 30 letters.
                found["artist"] += f"; {other}"
        return found
    return {}


def _by_ffmpeg(file: io.FileIO) -> dict[str, str]:
    """For the formats that tinytag lacks, such as Matroska, WavPack and APE."""
    with open_link(find_links(file)[0]) as container:
        return {re.sub("[ _]", "", name.lower()): text for name, text in container.metadata.items()}


def _riff_latin_1(file: io.FileIO, names: list[str]) -> dict[str, str]:
    """WAV declares no encoding. Both libraries take UTF-8 and keep no bytes, so find them again."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    content = file.read(1 << 16)
    file.seek(max(size - (1 << 16), 0))
    content += file.read()
    fields = {
        name: _RIFF_FIELDS[name] + b"..\0\0([^\0]+)" for name in names if name in _RIFF_FIELDS
    }
    matches = {name: re.search(field, content, re.DOTALL) for name, field in fields.items()}
    return {name: match[1].decode("cp1252", "replace") for name, match in matches.items() if match}
