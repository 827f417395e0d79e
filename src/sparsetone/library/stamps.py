"""How a scan sees a track on disk, without reading its audio."""

import hashlib
import os
from dataclasses import dataclass

from sparsetone.library.cue import WHOLE_FILE, CueTrack

Marks = tuple[int, int, int | None]
"""A file's size, modification time and change time."""


@dataclass(frozen=True, slots=True)
class Stamp:
    """A track as a scan saw it. While it looks the same, its file is not opened again."""

    path: str
    size: int
    modified_ns: int
    changed_ns: int  # The system's record of any change, which a tagger cannot set back
    real: str = ""  # See Paths.real
    mount_point: str = ""
    cue: CueTrack | None = None
    file_seconds: float | None = None  # Measured only if a sheet may cut the file
    content_hash: str | None = None  # Set if the audio is known not to have changed

    @classmethod
    def of(cls, path: str) -> "Stamp":
        status = os.stat(path)
        # SQLite's integers end in the year 2262.
        return cls(path, status.st_size, status.st_mtime_ns % 2**63, status.st_ctime_ns % 2**63)

    @property
    def marks(self) -> Marks:
        return self.size, self.modified_ns, self.changed_ns

    @property
    def part(self) -> int:
        """Which track of its file this is."""
        return self.cue.part if self.cue else WHOLE_FILE

    @property
    def name(self) -> str:
        """How messages refer to it."""
        if self.part == WHOLE_FILE:
            return self.path
        return os.path.join(self.path, f"track{max(self.part, 0):04}")

    @property
    def sheet(self) -> str | None:
        """The path of its CUE sheet, from its file's folder."""
        if self.cue is None:
            return None
        return os.path.relpath(self.cue.sheet, os.path.dirname(self.path))

    @property
    def sheet_hash(self) -> str | None:
        """Changes with the name of its sheet, and with anything that the sheet says about it."""
        if self.cue is None:
            return None
        tags = {name: tag for name, tag in vars(self.cue.tags).items() if tag}
        return hash_bytes(ascii((self.sheet, self.cue.start, self.cue.stop, tags)).encode())


def hash_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
