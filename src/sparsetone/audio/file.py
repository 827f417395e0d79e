"""An audio file as bytes: opened safely, and cut into the links that FFmpeg reads one by one."""

import io
import os
import re
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from sparsetone.errors import TrackError, UnreachableError

_OGG_FIRST_PAGE = re.compile(b"OggS\0\2\0{8}")
_OGG_PAGE_BYTES = 65_307  # At the most
_UNKNOWN_RIFF_SIZES = range(0x7FFF_0000, 0x8000_1000), range(0xFFFF_0000, 1 << 32)


class Link:
    """A stretch of a file that is one complete stream. A chained Ogg has several; most have one.

    Its methods never raise, since PyAV would print the traceback. A failed read is kept in
    ``error``, and looks like the end of the file.
    """

    def __init__(self, file: io.FileIO, start: int, stop: int) -> None:
        self._file, self._start, self._position = file, start, 0
        self.size = stop - start
        self.error: OSError | None = None
        # The content decides the format, but the suffix spares probing past a large ID3 tag.
        self.name = "audio.mp3" if os.fsdecode(file.name).lower().endswith(".mp3") else "audio"
        if self.name == "audio.mp3":  # FFmpeg would take a cover in an APEv2 tag for more audio.
            tail = self.peek(max(self.size - 160, 0), 160)  # An ID3v1 tag may follow it.
            if (footer := tail.rfind(b"APETAGEX")) >= 0:
                length, _, flags = struct.unpack("<3I", tail[footer + 12 :].ljust(12)[:12])
                length += 32 * (flags >> 31) + len(tail) - footer - 32
                self.size -= length if length < self.size else 0

    def read(self, size: int) -> bytes:
        content = self.peek(self._position, size)
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self.size)[whence]
        if not 0 <= position < 1 << 62:
            return -1
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def peek(self, position: int, size: int) -> bytes:
        """Read without moving."""
        if position >= self.size:
            return b""
        try:
            self._file.seek(self._start + position)
            return self._file.read(min(size, self.size - position))
        except OSError as error:
            self.error = error
            return b""

    def up_to_tags(self, start: int) -> Iterator[bytes]:
        """Yield all that follows a position, but for an ID3v1 tag."""
        end = self.size - 128 * (self.peek(max(self.size - 128, 0), 3) == b"TAG")
        for position in range(start, end, 1 << 18):
            yield self.peek(position, min(1 << 18, end - position))

    def is_cut_short(self) -> bool:
        """Whether a WAV or Ogg ends before its own sizes say. FFmpeg takes that for its length."""
        head = self.peek(0, 8)
        if head.startswith(b"RIFF"):
            declared = int.from_bytes(head[4:], "little")
            unknown = any(declared in sizes for sizes in _UNKNOWN_RIFF_SIZES)  # Written to a pipe
            return not unknown and declared > 1.002 * self.size + 64
        if head.startswith(b"OggS"):
            tail = self.peek(max(0, self.size - _OGG_PAGE_BYTES), _OGG_PAGE_BYTES)
            page = tail[tail.rfind(b"OggS\0") :]
            return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
        return False


@contextmanager
def open_file(path: str | os.PathLike[str]) -> Iterator[io.FileIO]:
    """Open a regular file for reading only. Faults of the system become ``UnreachableError``."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            os.listdir(path)  # A folder gets here if it could not be listed, and this says why.
        if not stat.S_ISREG(status.st_mode):
            raise TrackError("not a regular file")
        if not status.st_size:
            raise TrackError("the file is empty")
        with io.FileIO(path) as file:
            yield file
    except OSError as error:
        raise UnreachableError(error.strerror or str(error)) from error


def find_links(file: io.FileIO) -> list[Link]:
    """A file's links in order. FFmpeg would measure only one, and stop at a change of rate."""
    size, starts = file.seek(0, os.SEEK_END), [0]
    file.seek(0)
    for offset in range(0, size if file.read(4) == b"OggS" else 0, 1 << 20):
        file.seek(offset)
        for page in _OGG_FIRST_PAGE.finditer(file.read((1 << 20) + 13)):
            # The streams of one link, such as a video's, all begin within a few short pages.
            if offset + page.start() > starts[-1] + 1024:
                starts.append(offset + page.start())
    return [Link(file, start, stop) for start, stop in pairwise([*starts, size])]
