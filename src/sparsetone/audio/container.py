"""Reading the packets of an audio file, measuring its true length, and detecting damage."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeAlias

import av
from av.container import InputContainer
from av.stream import Disposition

from sparsetone.audio.file import APE_HEADER_BYTES, Link, find_links, open_file
from sparsetone.errors import TrackError

# Only formats that contain the audio themselves are allowed. Playlists and concat lists are not,
# because they would make FFmpeg open other files or network addresses.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,dtshd,eac3,flac,flv,iff,loas,matroska,mlp,mov,"
    "mp3,mpc,mpc8,mpeg,mpegts,nistsphere,ogg,oma,rm,shn,tak,truehd,tta,voc,w64,wav,wv"
)
# max_pixels stops FFmpeg from decoding the cover picture, which can take longer than the analysis.
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none", "max_pixels": "1"}
# PyAV 19 always accepts tags that are not UTF-8. Python 3.11 gets PyAV 18, which needs this option.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
# These formats are a plain sequence of audio frames, with no container around them.
_RAW_FORMATS = ("mp3", "aac", "ac3", "eac3")
_FRAME_SYNC_BYTE = 0xFF  # The first byte of an MP3 or AAC frame
_TAG_HEADER = re.compile(
    b"ID3[\2-\4]\0.(?P<id3_size>[\0-\x7f]{4})|APETAGEX.{4}(?P<ape_size>.{4}).{7}[\xa0\xe0]",
    re.DOTALL,
)
_TAG_SEARCH_BYTES = 512

Packet: TypeAlias = "av.Packet[av.AudioStream]"


class Container:
    """The default audio stream of one link. ``damaged`` becomes True when damage is detected."""

    def __init__(self, source: InputContainer, link: Link) -> None:
        streams = [stream for stream in source.streams.audio if stream.codec_context is not None]
        if not streams:
            raise TrackError("the file contains no audio that can be decoded")
        self._source = source
        self._link = link
        self.stream = max(streams, key=lambda stream: Disposition.default in stream.disposition)
        self.damaged = link.is_cut_short()
        self._tick_seconds = float(self.stream.time_base or 0)
        self._first_audio_byte: int | None = None  # Set only for the raw formats

    @property
    def metadata(self) -> dict[str, str]:
        """The file's tags, as FFmpeg reads them."""
        return {**self.stream.metadata, **self._source.metadata}

    @property
    def claimed_seconds(self) -> float:
        """The length that the header declares or that FFmpeg estimates. It is 0 if unknown."""
        if self.stream.duration:
            return self._ticks_to_seconds(self.stream.duration)
        return (self._source.duration or 0) / av.time_base

    def check_length(self, seconds: float) -> None:
        """Set ``damaged`` if the measured length is clearly less than the header declares."""
        if seconds >= 0.998 * self.claimed_seconds - 0.2:
            return
        if self._source.format.name in _RAW_FORMATS:
            # If there is no header, or the header covers only the first of several joined files,
            # FFmpeg estimates the length from the file's size. A wrong estimate is not damage.
            # Only a real header can claim more bytes than the file has.
            claimed_bytes = self.claimed_seconds * (self.stream.codec_context.bit_rate or 0) / 8
            audio_bytes = self._link.size - (self._first_audio_byte or 0)
            self.damaged |= claimed_bytes > 1.005 * audio_bytes
        elif self._has_one_stream() or self._last_packet_seconds() < self.claimed_seconds - 2:
            # A video may be longer than its audio. It is damaged only if every stream ends early.
            self.damaged = True

    def packets(self) -> Iterator[Packet]:
        """Yield packets from the current position, up to the end or to unreadable data."""
        format_name = self._source.format.name
        tag_end = 0
        try:
            for packet in self._source.demux(self.stream):
                if format_name in _RAW_FORMATS and packet.size:
                    if self._first_audio_byte is None:
                        self._first_audio_byte = packet.pos
                    # FFmpeg returns a tag between joined files, or after the last one, as if it
                    # were audio. Skip the packets that begin a tag or lie inside one.
                    tag_length = _tag_length(packet)
                    if tag_length or (packet.pos and packet.pos < tag_end):
                        tag_end = max(tag_end, (packet.pos or 0) + tag_length)
                        continue
                elif format_name in ("caf", "w64"):
                    # FFmpeg reduces the declared length of these formats to fit the file, so
                    # check_length cannot tell that they are cut short.
                    self.damaged |= packet.is_corrupt
                yield packet
        except (av.FFmpegError, IndexError):  # PyAV raises IndexError if a stream begins mid-file.
            self.damaged = True

    def coded_bytes(self) -> Iterator[Any]:
        """Yield the encoded audio in pieces, without tags.

        The packets of an MP3 or FLAC file follow each other directly, so they are read straight
        from the file, which is faster.
        """
        packets = self.packets()
        first_packet = next(packets, None)
        if first_packet is None:
            return
        if self._source.format.name in ("mp3", "flac") and first_packet.pos is not None:
            yield from self._link.up_to_tags(first_packet.pos)
        else:
            yield from itertools.chain([first_packet], packets)

    def seek(self, seconds: float) -> None:
        """Move to a packet that starts at the given time or shortly before it."""
        if self._first_audio_byte is None and self._source.format.name in _RAW_FORMATS:
            next(self.packets(), None)  # Reading the first packet records where the audio begins.
        ticks = int(seconds / self._tick_seconds) + (self.stream.start_time or 0)
        self._source.seek(ticks, stream=self.stream)

    def time_of(self, packet: Packet) -> float | None:
        """Return when a packet starts, in seconds from the start of the audio, if that is known."""
        if packet.pts is None:
            return None
        return self._ticks_to_seconds(packet.pts - (self.stream.start_time or 0))

    def measure_seconds(self) -> float:
        """Return the true length: the time at which the last packet ends, or 0 if it is unknown."""
        self.seek(max(0, self.claimed_seconds - 1))
        end = 0.0
        for packet in self.packets():
            if (start := self.time_of(packet)) is not None:
                end = start + self._ticks_to_seconds(packet.duration or 0)
        return end

    def _has_one_stream(self) -> bool:
        """Return True if the file has only one stream, not counting cover pictures."""
        streams = self._source.streams
        return sum(Disposition.attached_pic not in stream.disposition for stream in streams) == 1

    def _last_packet_seconds(self) -> float:
        """Return the time at which the last packet of any stream starts."""
        latest = 0.0
        with suppress(av.FFmpegError):
            self._source.seek(round(max(self.claimed_seconds - 10, 0) * av.time_base))
        with suppress(av.FFmpegError, IndexError):
            for packet in self._source.demux():
                ticks = packet.pts or packet.dts or 0
                latest = max(latest, float(ticks * (packet.time_base or 0)))
        return latest

    def _ticks_to_seconds(self, ticks: int) -> float:
        return ticks * self._tick_seconds


def _tag_length(packet: Packet) -> int:
    """Return the number of bytes from the start of a packet to the end of its ID3v2 or APEv2 tag.

    Return 0 if no tag begins near the start of the packet.
    """
    content = memoryview(packet)
    if content[0] == _FRAME_SYNC_BYTE:
        return 0
    header = _TAG_HEADER.search(content[:_TAG_SEARCH_BYTES])
    if header is None:
        return 0
    if header["ape_size"]:
        return header.start() + APE_HEADER_BYTES + int.from_bytes(header["ape_size"], "little")
    id3_size = 0
    for byte in header["id3_size"]:  # ID3v2 stores seven bits of the size in each byte.
        id3_size = (id3_size << 7) + byte
    return header.end() + id3_size


@contextmanager
def open_link(link: Link) -> Iterator[Container]:
    """Open a link with FFmpeg, which may read the link's bytes and nothing else."""
    link.seek(0)
    try:
        with av.open(link, "r", options=_OPTIONS, **_LENIENT_TAGS) as source:
            yield Container(source, link)
    except av.FFmpegError as error:
        raise TrackError("not an audio file, or too damaged to open") from error
    finally:
        if link.error:
            raise link.error


def content_hash(path: str | os.PathLike[str]) -> str:
    """Return a hash of the encoded audio. Renaming the file or editing tags does not change it."""
    digest = hashlib.sha256()
    with open_file(path) as file:
        for index, link in enumerate(find_links(file)):
            try:
                with open_link(link) as container:
                    digest.update(str(container.stream.codec_context.sample_rate).encode())
                    for content in container.coded_bytes():
                        digest.update(content)
            except TrackError:
                if index == 0:  # The file is still usable if only a later link is damaged.
                    raise
    return digest.hexdigest()[:32]
