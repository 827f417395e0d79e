"""Scanning against pymusly and bliss, excerpts against whole tracks, and queries against Musly.

    python benchmarks/library.py DATA

Needs the ffmpeg program, to make the songs and for pymusly.
"""

import tempfile
from pathlib import Path

import bliss_audio
import numpy as np
import pymusly
from joblib import Parallel, delayed
from measuring import data_folder, print_table, run_command, timed
from songs import make_library, make_songs

import sparsetone as st
from sparsetone.audio.recording import Recording
from sparsetone.models.files import starter
from sparsetone.pipeline.analysis import analyse
from sparsetone.tasks import TASKS
from sparsetone.threads import single_blas_thread


def musly_excerpt(path):
    pymusly.MuslyJukebox().track_from_audiofile(str(path), 30, -48)


def bliss_song(path):
    bliss_audio.Song(str(path))


def scanning(songs):
    """Steady rates: the time to start the workers is taken off on both sides."""

    def ours(whole):
        def scan(some):
            with (
                tempfile.TemporaryDirectory() as scratch,
                st.Library(Path(scratch, "l.db")) as library,
            ):
                library.scan(some, whole=whole, n_jobs=2)

        return (len(songs) - 4) / (
            timed(lambda: scan(songs), 2)[0] - timed(lambda: scan(songs[:4]), 2)[0]
        )

    def peer(work):
        with Parallel(2) as pool:
            pool(delayed(work)(song) for song in songs[:4])
            return len(songs) / timed(lambda: pool(delayed(work)(song) for song in songs), 2)[0]

    rates = [
        ("excerpts, against pymusly", ours(False), peer(musly_excerpt)),
        ("whole, against bliss", ours(True), peer(bliss_song)),
    ]
    print_table(
        ["two workers", "tracks a second", "peer's", "ratio"],
        [[name, own, other, own / other] for name, own, other in rates],
    )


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
        command = run_command("similar", songs[0], "--library", path)
        rescan = run_command("scan", files, "--library", path) if files else ("", "")
        drawn = (
            run_command("map", "--library", path, "-o", folder / "map.html") if files else ("", "")
        )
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
    data = data_folder(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        songs = make_songs(data, folder / "songs", 40)
        scanning(songs)
        agreement(songs)
        querying(songs, folder)


if __name__ == "__main__":
    main()
