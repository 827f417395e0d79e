"""Scanning against pymusly and bliss, excerpts against whole tracks, and queries against Musly.

    python benchmarks/library.py MUSIC

MUSIC is a folder with 100 or more tracks of 140 to 420 s, such as Debian's game soundtracks.
Needs the ffmpeg program, to encode them again and for pymusly.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pymusly
from measuring import parse_data_folder, print_table, run_command, run_python, timed
from songs import ENCODINGS, convert, full_length, make_library

import sparsetone as st
from sparsetone.audio.recording import Recording
from sparsetone.models.files import starter
from sparsetone.pipeline.analysis import analyse
from sparsetone.tasks import TASKS
from sparsetone.threads import single_blas_thread

QUERIES = [
    "list",
    "list artist 12 --sort title",
    "list --genre electronic --genre rock --tag instrumental --sort -arousal",
    "list --valence 0: --seconds 120:300 --shuffle --minutes 60 --per-artist 2",
    "list --tag violin --tag punk --arousal 0.9:",
    "list --duplicates",
    "similar SONG --tag instrumental --minutes 60",
    "similar SONG --albums",
]


def scanning(songs):
    """Each side gets one worker on one core, and its start is counted."""
    peers = {
        "pymusly": "import pymusly; box = pymusly.MuslyJukebox(); "
        "[box.track_from_audiofile(path, 30, -48) for path in sys.argv[1:]]",
        "bliss": "import bliss_audio; [bliss_audio.Song(path) for path in sys.argv[1:]]",
    }

    def compare(name, files, peer, *options):
        with tempfile.TemporaryDirectory() as scratch:
            own = run_command(
                "scan", *files, *options, "--jobs", 1, "--library", f"{scratch}/l.db"
            )[0]
        other = run_python("-c", f"import sys; {peers[peer]}", *files)[0]
        return [
            f"{len(files)} {name}, against {peer}",
            1e3 * own / len(files),
            1e3 * other / len(files),
            other / own,
        ]

    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    rows = [compare("MP3", songs, "pymusly")]
    for suffix in ENCODINGS:
        rows.append(compare(suffix[1:].upper(), convert(songs[:30], suffix), "pymusly"))
    rows.append(compare("MP3 with --whole", songs[:20], "bliss", "--whole"))
    os.sched_setaffinity(0, cores)
    print_table(["scan", "ms a track", "the peer's", "ratio"], rows)


def agreement(songs):
    models = [starter(task) for task in TASKS]
    with single_blas_thread():
        parts, wholes = (
            [analyse(models, song, whole=whole) for song in songs] for whole in (False, True)
        )
        samples = np.concatenate(
            [part.samples[part.core] for part in Recording(songs[0], whole=True)]
        )
        seconds = timed(lambda: analyse(models, (samples, 22_050), whole=True))[0]
    gaps = np.abs(
        [(a.valence - b.valence, a.arousal - b.arousal) for a, b in zip(parts, wholes, strict=True)]
    )
    vectors = [np.array([found.similarity_vector for found in some]) for some in (parts, wholes)]
    distances = models[2].comparer(vectors[1], "all")(vectors[0], slice(None))
    rows = [
        ["same genre", np.mean([a.genre == b.genre for a, b in zip(parts, wholes, strict=True)])],
        ["mean gap in valence and arousal", gaps.mean()],
        ["largest gap", gaps.max()],
        [
            "nearest whole song is its own",
            np.mean(distances.argmin(axis=1) == np.arange(len(songs))),
        ],
        ["analysis after decoding, x real time on one core", len(samples) / 22_050 / seconds],
    ]
    print_table([f"excerpts against whole, {len(songs)} songs", ""], rows)


def querying(songs, folder):
    box = pymusly.MuslyJukebox()
    tracks = [box.track_from_audiofile(str(song), 30, -48) for song in songs[:20]]
    box.set_style(tracks)
    pairs = list(zip(box.add_tracks(tracks * 2500), tracks * 2500, strict=True))
    musly, rows = timed(lambda: box.compute_similarity(pairs[0], pairs))[0], []
    for count, files in [(50_000, folder / "many"), (500_000, None)]:
        path = make_library(folder / f"{count}.db", songs, count, files)
        with st.Library(path) as library, single_blas_thread():
            query = timed(lambda: library.similar(songs[0]), 10)[0]
        command = min(run_command("similar", songs[0], "--library", path) for _ in range(2))
        rescan = run_command("scan", files, "--library", path) if files else ("", "")
        drawn = (
            run_command("map", "--library", path, "-o", folder / "map.html") if files else ("", "")
        )
        for options in QUERIES if files else []:
            words = [songs[0] if word == "SONG" else word for word in options.split()]
            seconds = min(run_command(*words, "--library", path)[0] for _ in range(2))
            print(f"{seconds:.2f} s on {count:,} tracks: {options}")
        rows.append([count, 1e3 * query, musly * count / 50_000 / query, *command, *rescan, *drawn])
    header = [
        "tracks",
        "query ms",
        "x Musly",
        "`similar` s",
        "MB",
        "rescan s",
        "MB",
        "`map` s",
        "MB",
    ]
    print_table(header, rows)


def main():
    data = parse_data_folder(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        songs = convert(full_length(data)[:100], ".mp3", folder)
        scanning(songs)
        agreement(songs)
        querying(songs, folder)


if __name__ == "__main__":
    main()
