"""Writing output files. A command replaces only a file of the kind that it writes."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from sparsetone.datasets.files import AUDIO_SUFFIXES
from sparsetone.errors import InputError
from sparsetone.storage.atomic import check_writable, replacing

_KINDS = {  # For each kind of file: its name in messages, and a pattern for its first bytes
    "model": ("a Sparsetone model", rb'.{8}\{.*"sparsetone"'),
    "page": ("an HTML page", rb"(?i)\s*<(!doctype )?html"),
    "distances": ("a file of distances", rb"Sparsetone \S+ distances"),
    "m3u": ("a playlist", rb"#EXTM3U"),
    "csv": ("a CSV list of tracks", rb"path,artist,album,(title,seconds,genre,probability|tracks)"),
    "predictions": ("a file of predictions", rb"method,path,artist,fold"),
    "jsonl": ("a JSON Lines list of tracks", rb'\{"path": '),
    "table": ("a table of tracks", rb"[a-z ]+  path\n"),
}


def check_output(path: Path | None, kind: str, inputs: Iterable[str | Path | None] = ()) -> None:
    """Refuse an output that cannot be written, or that would destroy another kind of file."""
    if path is None:
        return
    check_writable(path)
    if not path.is_file():
        return
    if path.suffix.lower() in AUDIO_SUFFIXES:
        raise InputError(f"will not write over the audio file {path}")
    if any(other and Path(other).is_file() and path.samefile(other) for other in inputs):
        raise InputError(f"will not write over {path}, which this command reads")
    with path.open("rb") as file:
        head = file.read(4096).removeprefix(codecs.BOM_UTF8)
    name, start_pattern = _KINDS[kind]
    is_named_as_playlist = kind == "m3u" and path.suffix.lower() in (".m3u", ".m3u8")
    if head and not is_named_as_playlist and not re.match(start_pattern, head, re.DOTALL):
        raise InputError(f"will not write over {path}, which is not {name}")


@contextmanager
def printing_to(path: Path | None) -> Iterator[None]:
    """Send what a block prints to a file, in UTF-8 and all at once. None means standard output."""
    if path is None:
        yield
        return
    with replacing(path) as file, redirect_stdout(codecs.getwriter("utf-8")(file)):  # type: ignore[type-var]
        yield
