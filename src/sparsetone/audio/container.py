"""An audio file as packets: opened safely, with its tags and its true length."""

import hashlib
import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import av
from av.container import InputContainer

from sparsetone.errors import TrackError, UnreachableError

# Containers that hold their own audio. Playlists and concat lists, which would make FFmpeg
# open other files or addresses, are not among them.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,dtshd,eac3,flac,flv,iff,loas,matroska,mlp,mov,"
    "mp3,mpc,mpc8,mpeg,mpegts,nistsphere,ogg,oma,rm,shn,tak,truehd,tta,voc,w64,wav,wv"
)
# PyAV 19 always forgives tags that are not UTF-8, but Python 3.11 gets PyAV 18, which must be told.
_LENIENT_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}
)
_TAG_NAMES = ("artist", "album", "title", "genre")


Packet: TypeAlias = "av.Packet[av.AudioStream]"


class Container:
    """The first audio stream of an open file. ``damaged`` turns true once damage is seen."""

    def __init__(self, source: InputContainer) -> None:
        if not source.streams.audio or source.streams.audio[0].codec_context is None:
            raise TrackError("the file holds no audio that can be decoded")
        self._source = source
        self.stream = source.streams.audio[0]
        self.damaged = False

    @property
    def tags(self) -> dict[str, str]:
        """Those of artist, album, title and genre that the file names."""
        found = {**self.stream.metadata, **self._source.metadata}
        cleaned = {name.lower(): value.strip() for name, value in found.items()}
        return {name: cleaned[name] for name in _TAG_NAMES if cleaned.get(name)}

    @property
    def claimed_seconds(self) -> float:
        """The length that the header gives or FFmpeg guesses, or 0."""
        if self.stream.duration:
            return self._seconds(self.stream.duration)
        return (self._source.duration or 0) / av.time_base

    def check_length(self, seconds: float) -> None:
        """Count the file as damaged if it ends well before its header says."""
        name = self._source.format.name
        # Bare MP3 and AAC streams have no header: their length is a guess from the bit rate.
        guessed = name == "aac" or (name == "mp3" and not self.stream.start_time)
        if not guessed and seconds < 0.998 * self.claimed_seconds - 0.2:
            self.damaged = True

    def packets(self) -> Iterator[Packet]:
        """Yield packets from the current position, up to the end or to unreadable data."""
        try:
            yield from self._source.demux(self.stream)
        except (av.FFmpegError, IndexError):  # PyAV's IndexError: a stream appeared mid-file.
            self.damaged = True

    def seek(self, seconds: float) -> None:
        """Move to a packet at or shortly before a time."""
        ticks = int(seconds / self._seconds(1)) + (self.stream.start_time or 0)
        self._source.seek(ticks, stream=self.stream)

    def time_of(self, packet: Packet) -> float | None:
        """When a packet starts, in seconds from the start of the audio."""
        if packet.pts is None:
            return None
        return self._seconds(packet.pts - (self.stream.start_time or 0))

    def measure_seconds(self) -> float:
        """The time at which the last packet ends, whatever the header claims."""
        self.seek(max(0, self.claimed_seconds - 1))
        end = 0.0
        for packet in self.packets():
            if (start := self.time_of(packet)) is not None:
                end = start + self._seconds(packet.duration or 0)
        return end

    def _seconds(self, ticks: int) -> float:
        return ticks * float(self.stream.time_base or 0)


@contextmanager
def open_audio(path: str | os.PathLike[str]) -> Iterator[Container]:
    """Open a file for reading only. FFmpeg gets its bytes, and no way to open anything else."""
    try:
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise TrackError("not a regular file")
        if not status.st_size:
            raise TrackError("the file is empty")
        # Probing would decode the cover picture, which can take longer than the analysis.
        options = {"format_whitelist": _FORMATS, "protocol_whitelist": "none", "max_pixels": "1"}
        with io.FileIO(path) as file:
            # The content decides the format, but the suffix spares probing past a large ID3 tag.
            file.name = "audio.mp3" if Path(path).suffix.lower() == ".mp3" else "audio"
            with av.open(file, "r", options=options, **_LENIENT_TAGS) as source:
                yield Container(source)
    except av.FFmpegError as error:
        raise TrackError("not an audio file, or too damaged to open") from error
    except OSError as error:
        raise UnreachableError(error.strerror or str(error)) from error


def fingerprint(container: Container) -> str:
    """A hash of the coded audio alone, which survives renaming the file and editing its tags."""
    digest = hashlib.sha256(str(container.stream.codec_context.sample_rate).encode())
    for packet in container.packets():
        digest.update(packet)
    return digest.hexdigest()[:32]
