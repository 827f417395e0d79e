"""Opening an audio file safely, and splitting its bytes into links.

A link is the part of a file that holds one complete stream. The term comes from Ogg, where a
"chained" file is several streams joined end to end. Any other file is a single link.
"""

import io
import os
import re
import stat
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

from sparsetone.errors import TrackError, UnreachableError

_READ_BYTES = 1 << 18
_MAX_POSITION = 1 << 62  # A damaged header can make FFmpeg seek further than the system allows.

_ID3V1_BYTES = 128
APE_HEADER_BYTES = 32
"""The size of an APEv2 tag's header. The tag's footer has the same size."""
_APE_HAS_HEADER = 1 << 31

# The start of the page that begins an Ogg stream: the magic, version 0, its flag, and time 0.
_OGG_FIRST_PAGE = re.compile(b"OggS\0\2\0{8}")
_OGG_FIRST_PAGE_MATCH_BYTES = 14
_OGG_HEADER_BYTES = 27
_OGG_MAX_PAGE_BYTES = 65_307
_OGG_SEARCH_BYTES = 1 << 20
# A link can hold several streams, such as video and audio. They all begin within this distance.
_OGG_LINK_START_BYTES = 1024

# A program that writes a WAV file to a pipe does not know the size, and declares one of these.
_UNKNOWN_RIFF_SIZES = range(0x7FFF_0000, 0x8000_1000), range(0xFFFF_0000, 1 << 32)


class Link:
    """A read-only file object for the bytes of one link, which PyAV can open.

    The methods never raise, because PyAV would print the traceback. A failed read looks like the
    end of the file, and its exception is stored in ``error``.
    """

    def __init__(self, file: io.FileIO, start: int, stop: int) -> None:
        self._file = file
        self._start = start
        self._position = 0
        self.size = stop - start
        self.error: OSError | None = None
        self.name = "audio"
        if os.fsdecode(file.name).lower().endswith(".mp3"):
            # FFmpeg detects the format from the content. With this suffix, it does not have to
            # search past a large ID3 tag to do so.
            self.name = "audio.mp3"
            self._hide_final_ape_tag()

    def read(self, size: int) -> bytes:
        content = self.peek(self._position, size)
        self._position += len(content)
        return content

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        """Move to a position and return it. Return -1 if the position is invalid."""
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self.size}
        position = origins[whence] + offset
        if not 0 <= position < _MAX_POSITION:
            return -1
        self._position = position
        return position

    def tell(self) -> int:
        return self._position

    def peek(self, position: int, size: int) -> bytes:
        """Return up to ``size`` bytes from ``position``, without changing the current position."""
        if position >= self.size:
            return b""
        try:
            self._file.seek(self._start + position)
            return self._file.read(min(size, self.size - position))
        except OSError as error:
            self.error = error
            return b""

    def up_to_tags(self, start: int) -> Iterator[bytes]:
        """Yield the bytes from ``start`` to the end of the link, without a final ID3v1 tag."""
        end = self.size
        if self._last_bytes(_ID3V1_BYTES).startswith(b"TAG"):
            end -= _ID3V1_BYTES
        for position in range(start, end, _READ_BYTES):
            yield self.peek(position, min(_READ_BYTES, end - position))

    def is_cut_short(self) -> bool:
        """Return True if this is a WAV or Ogg file that is shorter than its headers declare.

        FFmpeg does not report this damage. It takes the shorter length as the true one.
        """
        header = self.peek(0, 8)
        if header.startswith(b"RIFF"):
            declared_size = int.from_bytes(header[4:], "little")
            if any(declared_size in sizes for sizes in _UNKNOWN_RIFF_SIZES):
                return False
            return declared_size > 1.002 * self.size + 64  # A slightly wrong size is not damage.
        if header.startswith(b"OggS"):
            tail = self._last_bytes(_OGG_MAX_PAGE_BYTES)
            last_page = tail[tail.rfind(b"OggS\0") :]
            return not _is_complete_ogg_page(last_page)
        return False

    def _last_bytes(self, count: int) -> bytes:
        return self.peek(max(self.size - count, 0), count)

    def _hide_final_ape_tag(self) -> None:
        """End the link before an APEv2 tag, whose cover picture FFmpeg would decode as audio."""
        tail = self._last_bytes(APE_HEADER_BYTES + _ID3V1_BYTES)  # An ID3v1 tag may follow it.
        footer_start = tail.rfind(b"APETAGEX")
        if footer_start < 0:
            return
        footer = tail[footer_start:].ljust(APE_HEADER_BYTES)
        tag_bytes, _item_count, flags = struct.unpack_from("<3I", footer, offset=12)
        if flags & _APE_HAS_HEADER:  # The declared size includes the footer, but not the header.
            tag_bytes += APE_HEADER_BYTES
        bytes_after_tag = len(tail) - footer_start - APE_HEADER_BYTES
        if tag_bytes + bytes_after_tag < self.size:
            self.size -= tag_bytes + bytes_after_tag


def _is_complete_ogg_page(page: bytes) -> bool:
    """Return True if the page has its header, its table of segment sizes and all its segments."""
    if len(page) < _OGG_HEADER_BYTES:
        return False
    segment_count = page[_OGG_HEADER_BYTES - 1]
    table_end = _OGG_HEADER_BYTES + segment_count
    return len(page) >= table_end + sum(page[_OGG_HEADER_BYTES:table_end])


@contextmanager
def open_file(path: str | os.PathLike[str]) -> Iterator[io.FileIO]:
    """Open a regular file for reading. Any ``OSError`` is raised as an ``UnreachableError``."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            # A folder is passed as a track when it could not be listed. Raise that error again.
            os.listdir(path)
        if not stat.S_ISREG(status.st_mode):
            raise TrackError("not a regular file")
        if not status.st_size:
            raise TrackError("the file is empty")
        with io.FileIO(path) as file:
            yield file
    except OSError as error:
        raise UnreachableError(error.strerror or str(error)) from error


def find_links(file: io.FileIO) -> list[Link]:
    """Return the links of a file, in order.

    FFmpeg must get one link at a time. Given a whole chained file, it measures the length of only
    one link, and it stops where the sample rate changes.
    """
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    is_ogg = file.read(4) == b"OggS"
    starts = _ogg_link_starts(file, size) if is_ogg else [0]
    return [Link(file, start, stop) for start, stop in pairwise([*starts, size])]


def _ogg_link_starts(file: io.FileIO, size: int) -> list[int]:
    """Return the position in an Ogg file at which each link begins."""
    starts = [0]
    for offset in range(0, size, _OGG_SEARCH_BYTES):
        file.seek(offset)
        # The chunks overlap, so that a match across two chunks is found too.
        chunk = file.read(_OGG_SEARCH_BYTES + _OGG_FIRST_PAGE_MATCH_BYTES - 1)
        for match in _OGG_FIRST_PAGE.finditer(chunk):
            position = offset + match.start()
            if position > starts[-1] + _OGG_LINK_START_BYTES:
                starts.append(position)
    return starts
