"""Reading CUE sheets and playlists, which do not say how their text is encoded."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path

import chardetng_py

# The detector uses the web's names, by which these mean the larger encodings of Windows.
_PYTHON_NAMES = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "GBK": "gb18030", "windows-874": "cp874"}


@dataclass(frozen=True)
class TextFile:
    """The lines that are not blank. ``guessed_encoding`` is None if the file is in Unicode."""

    lines: list[str]
    guessed_encoding: str | None


def read_text(path: str) -> TextFile:
    content = Path(path).read_bytes()
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "UTF-16"
    else:
        encoding = chardetng_py.detect(content, allow_utf8=True)
    encoding = _PYTHON_NAMES.get(encoding, encoding)
    text = re.sub("[\0\x1a\ufeff]", "", content.decode(encoding, errors="replace"))
    lines = [line for line in re.split("[\r\n]", text) if line.strip()]
    return TextFile(lines, None if encoding.startswith("UTF") else encoding)
