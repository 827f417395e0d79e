"""Precision and recall of `list --duplicates`, on real music that is encoded again.

    python benchmarks/duplicates.py MUSIC

MUSIC is a folder of different full-length tracks. Needs the ffmpeg program.
"""

import itertools
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from measuring import parse_data_folder, print_table

import sparsetone as st

COPIES = {  # None has tags.
    "MP3 at 128 kbit/s": (".mp3", ["-b:a", "128k", "-compression_level", "9"]),
    "AAC at 96 kbit/s, 6 dB down": (
        ".m4a",
        ["-b:a", "96k", "-aac_coder", "fast", "-af", "volume=0.5"],
    ),
    "Mono Opus at 32 kbit/s": (".opus", ["-b:a", "32k", "-ac", "1", "-compression_level", "0"]),
    "FLAC, 0.7 s of lead-in": (".flac", ["-af", "adelay=700:all=1"]),
    "MP3, 3 s of lead-in": (".mp3", ["-af", "adelay=3000:all=1", "-compression_level", "9"]),
    "FLAC, 8 s of lead-in": (".flac", ["-af", "adelay=8000:all=1"]),
}
EACH = 25


def main():
    music = parse_data_folder(__doc__)
    with tempfile.TemporaryDirectory() as scratch, st.Library(Path(scratch, "l.db")) as library:
        library.scan(music)
        originals, rng, made = (
            [t.path for t in library.tracks(seconds=(30, None))],
            np.random.default_rng(0),
            {},
        )
        for group in library.duplicates():
            print("Among the originals:", *(track.path for track in group))
        for kind, (suffix, options) in COPIES.items():
            for original in rng.choice(originals, EACH, replace=False):
                copy = str(Path(scratch, f"{len(made)}{suffix}"))
                bare = ["-vn", "-map_metadata", "-1", *options, copy]
                subprocess.run(
                    ["ffmpeg", "-nostdin", "-v", "error", "-i", original, *bare], check=True
                )
                made[copy] = kind, original
        library.scan(list(made))
        groups = [[track.path for track in group] for group in library.duplicates()]
    pairs = {pair for group in groups for pair in itertools.permutations(group, 2)}
    source = {path: path for path in itertools.chain(*groups)} | {
        c: o for c, (_, o) in made.items()
    }
    rows = [
        [kind, np.mean([(copy, own) in pairs for copy, (how, own) in made.items() if how == kind])]
        for kind in COPIES
    ]
    print_table([f"{EACH} copies each, among {len(originals)} tracks", "recall"], rows)
    right = sum(source[one] == source[other] for one, other in pairs)
    print(f"Precision: {right // 2} of {len(pairs) // 2} pairs come from one file")


if __name__ == "__main__":
    main()
