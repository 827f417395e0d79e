"""Measure the precision and recall of `list --duplicates` on re-encoded copies of real music.

    python benchmarks/duplicates.py MUSIC

MUSIC is a folder of different full-length tracks. This benchmark needs the ffmpeg program.
"""

import itertools
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import parse_data_folder, print_table
from songs import run_ffmpeg

import sparsetone as st

# For each kind of copy: its file suffix, and the options for ffmpeg.
COPY_KINDS = {
    "MP3 at 128 kbit/s": (".mp3", "-b:a 128k -compression_level 9"),
    "AAC at 96 kbit/s, 6 dB down": (".m4a", "-b:a 96k -aac_coder fast -af volume=0.5"),
    "Mono Opus at 32 kbit/s": (".opus", "-b:a 32k -ac 1 -compression_level 0"),
    "FLAC, 0.7 s of lead-in": (".flac", "-af adelay=700:all=1"),
    "MP3, 3 s of lead-in": (".mp3", "-af adelay=3000:all=1 -compression_level 9"),
    "FLAC, 8 s of lead-in": (".flac", "-af adelay=8000:all=1"),
}
COPIES_PER_KIND = 25
MIN_ORIGINAL_SECONDS = 30


class Copy(NamedTuple):
    path: str
    kind: str
    original: str


def write_copies(originals, folder):
    """Write copies of each kind, from randomly chosen originals and without tags. Return them."""
    rng = np.random.default_rng(0)
    copies = []
    for kind, (suffix, options) in COPY_KINDS.items():
        for original in rng.choice(originals, COPIES_PER_KIND, replace=False):
            path = str(Path(folder, f"{len(copies)}{suffix}"))
            run_ffmpeg("-i", original, "-vn", "-map_metadata", "-1", *options.split(), path)
            copies.append(Copy(path, kind, original))
    return copies


def duplicate_pairs(library):
    """Return the pairs of paths that the library reports as duplicates, each in both orders."""
    pairs = set()
    for group in library.duplicates():
        pairs.update(itertools.permutations([track.path for track in group], 2))
    return pairs


def print_recall(copies, pairs, n_originals):
    """Print, for each kind, the share of the copies that were paired with their original."""
    rows = []
    for kind in COPY_KINDS:
        detected = [(copy.path, copy.original) in pairs for copy in copies if copy.kind == kind]
        rows.append([kind, np.mean(detected)])
    print_table([f"{COPIES_PER_KIND} copies each, among {n_originals} tracks", "recall"], rows)


def print_precision(copies, pairs):
    """Print how many of the reported pairs really come from the same original file."""
    original_of = {copy.path: copy.original for copy in copies}
    n_correct = 0
    for first, second in pairs:
        if original_of.get(first, first) == original_of.get(second, second):
            n_correct += 1
    # Each pair was counted in both orders.
    print(f"Precision: {n_correct // 2} of {len(pairs) // 2} pairs come from one file")


def main():
    music = parse_data_folder(__doc__)
    with tempfile.TemporaryDirectory() as scratch, st.Library(Path(scratch, "l.db")) as library:
        library.scan(music)
        originals = [track.path for track in library.tracks(seconds=(MIN_ORIGINAL_SECONDS, None))]
        for group in library.duplicates():
            print("Duplicates among the originals:", *(track.path for track in group))
        copies = write_copies(originals, scratch)
        library.scan([copy.path for copy in copies])
        pairs = duplicate_pairs(library)
    print_recall(copies, pairs, len(originals))
    print_precision(copies, pairs)


if __name__ == "__main__":
    main()
