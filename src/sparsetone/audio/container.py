"""A link of an audio file as packets, with its true length and any sign of damage."""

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

from sparsetone.audio.file import Link, find_links, open_file
from sparsetone.errors import TrackError

# Containers that hold their own audio. Playlists and concat lists, which would make FFmpeg
# open other files or addresses, are not among them.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,dtshd,eac3,flac,flv,iff,loas,matroska,mlp,mov,"
    "mp3,mpc,mpc8,mpeg,mpegts,nistsphere,ogg,oma,rm,shn,tak,truehd,tta,voc,w64,wav,wv"
)
# Probing would decode the cover picture, which can take longer than the analysis.
_OPTIONS = {"format_whitelist": _FORMATS, "protocol_whitelist": "none", "max_pixels": "1"}
# PyAV 19 always forgives tags that are not UTF-8, but Python 3.11 gets PyAV 18, which must be told.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
_BARE_STREAMS = ("mp3", "aac", "ac3", "eac3")
_EMBEDDED_TAG = re.compile(
    b"ID3[\2-\4]\0.(?P<id3>[\0-\x7f]{4})|APETAGEX.{4}(?P<ape>.{4}).{7}[\xa0\xe0]", re.DOTALL
)

Packet: TypeAlias = "av.Packet[av.AudioStream]"


class Container:
    """The default audio stream of a link. ``damaged`` turns true once damage is seen."""

    def __init__(self, source: InputContainer, link: Link) -> None:
        streams = [stream for stream in source.streams.audio if stream.codec_context is not None]
        if not streams:
            raise TrackError("the file holds no audio that can be decoded")
        self._source, self._link = source, link
        self.stream = max(streams, key=lambda one: Disposition.default in one.disposition)
        self.damaged = link.is_cut_short()
        self._tick_seconds = float(self.stream.time_base or 0)
        self._first_byte: int | None = None

    @property
    def metadata(self) -> dict[str, str]:
        """The tags as FFmpeg reads them."""
        return {**self.stream.metadata, **self._source.metadata}

    @property
    def claimed_seconds(self) -> float:
        """The length that the header gives or FFmpeg guesses, or 0."""
        if self.stream.duration:
            return self._seconds(self.stream.duration)
        return (self._source.duration or 0) / av.time_base

    def check_length(self, seconds: float) -> None:
        """Count the file as damaged if it ends well before its header says."""
        if seconds >= 0.998 * self.claimed_seconds - 0.2:
            return
        moving = [s for s in self._source.streams if Disposition.attached_pic not in s.disposition]
        if self._source.format.name in _BARE_STREAMS:
            # With no header, or one that covers only the first of some joined files, the length
            # is a guess from the file's size. Only a true header can ask for more bytes than that.
            claimed_bytes = self.claimed_seconds * (self.stream.codec_context.bit_rate or 0) / 8
            self.damaged |= claimed_bytes > 1.005 * (self._link.size - (self._first_byte or 0))
        else:
            self.damaged |= len(moving) == 1 or self._last_time() < self.claimed_seconds - 2

    def packets(self) -> Iterator[Packet]:
        """Yield packets from the current position, up to the end or to unreadable data."""
        name, tag_end = self._source.format.name, 0
        try:
            for packet in self._source.demux(self.stream):
                if name in _BARE_STREAMS and packet.size:
                    if self._first_byte is None:
                        self._first_byte = packet.pos
                    # Tags between joined files or after the last would be taken for frames.
                    if (length := _tag_length(packet)) or (packet.pos or tag_end) < tag_end:
                        tag_end = max(tag_end, (packet.pos or 0) + length)
                        continue
                elif name in ("caf", "w64"):  # FFmpeg shortens their claim to fit the file.
                    self.damaged |= packet.is_corrupt
                yield packet
        except (av.FFmpegError, IndexError):  # PyAV's IndexError: a stream appeared mid-file.
            self.damaged = True

    def coded_bytes(self) -> Iterator[Any]:
        """The packets' contents. Those of an MP3 or a FLAC lie end to end, and are read as one."""
        packets = self.packets()
        for first in packets:
            if self._source.format.name in ("mp3", "flac") and first.pos is not None:
                yield from self._link.up_to_tags(first.pos)
            else:
                yield from itertools.chain([first], packets)
            return

    def seek(self, seconds: float) -> None:
        """Move to a packet at or shortly before a time."""
        if self._first_byte is None and self._source.format.name in _BARE_STREAMS:
            next(self.packets(), None)
        ticks = int(seconds / self._tick_seconds) + (self.stream.start_time or 0)
        self._source.seek(ticks, stream=self.stream)

    def time_of(self, packet: Packet) -> float | None:
        """When a packet starts, in seconds from the start of the audio."""
        if packet.pts is None:
            return None
        return self._seconds(packet.pts - (self.stream.start_time or 0))

    def measure_seconds(self) -> float:
        """The time at which the last packet ends, whatever the header claims, or else 0."""
        self.seek(max(0, self.claimed_seconds - 1))
        end = 0.0
        for packet in self.packets():
            if (start := self.time_of(packet)) is not None:
                end = start + self._seconds(packet.duration or 0)
        return end

    def _last_time(self) -> float:
        """When the last packet of any stream starts: a video may outlast its sound."""
        last = 0.0
        with suppress(av.FFmpegError):
            self._source.seek(round(max(self.claimed_seconds - 10, 0) * av.time_base))
        with suppress(av.FFmpegError, IndexError):
            for packet in self._source.demux():
                last = max(last, float((packet.pts or packet.dts or 0) * (packet.time_base or 0)))
        return last

    def _seconds(self, ticks: int) -> float:
        return ticks * self._tick_seconds


def _tag_length(packet: Packet) -> int:
    """How far from a packet's start an ID3v2 or APEv2 tag ends, or 0 if it starts with none."""
    content = memoryview(packet)
    if content[0] == 0xFF or not (tag := _EMBEDDED_TAG.search(content[:512])):
        return 0
    if tag["ape"]:
        return tag.start() + 32 + int.from_bytes(tag["ape"], "little")
    return tag.end() + sum(byte << 7 * place for place, byte in enumerate(tag["id3"][::-1]))


@contextmanager
def open_link(link: Link) -> Iterator[Container]:
    """FFmpeg gets the link's bytes, and no way to open anything else."""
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
    """A hash of the coded audio alone, which survives renaming the file and editing its tags."""
    digest = hashlib.sha256()
    with open_file(path) as file:
        for number, link in enumerate(find_links(file)):
            try:
                with open_link(link) as container:
                    digest.update(str(container.stream.codec_context.sample_rate).encode())
                    for content in container.coded_bytes():
                        digest.update(content)
            except TrackError:
                if number == 0:
                    raise
    return digest.hexdigest()[:32]
