"""Text as it is shown to users."""

import re
from collections.abc import Mapping

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def printable(text: str) -> str:
    """One line of valid Unicode: control characters and stray bytes are spelled as escapes."""

    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\x{code - 0xDC00:02x}" if 0xDC80 <= code <= 0xDCFF else ascii(match[0])[1:-1]

    return _UNPRINTABLE.sub(escape, text)


def as_pairs(settings: Mapping[str, object]) -> str:
    """Settings as ``--set`` takes them."""

    def spell(value: object) -> str:
        return (
            "auto" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
        )

    return ", ".join(f"{name}={spell(value)}" for name, value in settings.items())
