"""Time the library's scans and queries, and compare the analysis of excerpts and whole tracks.

    python benchmarks/library.py MUSIC

Scans are compared with pymusly and bliss, and queries with Musly.

MUSIC is a folder with 100 or more tracks of 140 to 420 s, such as Debian's game soundtracks.
This benchmark needs the ffmpeg program, both to re-encode the tracks and for pymusly.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pymusly
from measuring import parse_data_folder, print_table, run_command, run_python, timed
from songs import convert, find_full_length_songs, make_library

import sparsetone as st
from sparsetone.audio.decode import RATE
from sparsetone.audio.recording import Recording
from sparsetone.models.files import starter
from sparsetone.pipeline.analysis import analyse
from sparsetone.tasks import TASKS
from sparsetone.threads import single_blas_thread

SMALL_LIBRARY_TRACKS = 50_000
LARGE_LIBRARY_TRACKS = 500_000
MUSLY_SONGS = 20  # Musly's library is these songs, repeated up to the size of the small library.
MUSLY_EXCERPT_SECONDS = 30
MUSLY_EXCERPT_START = -48  # Negative means centred, but starting no later than at 48 s.
# For each peer, a program that analyses the files in its arguments.
PEER_SCANS = {
    "pymusly": f"""
import sys, pymusly
jukebox = pymusly.MuslyJukebox()
tracks = [
    jukebox.track_from_audiofile(path, {MUSLY_EXCERPT_SECONDS}, {MUSLY_EXCERPT_START})
    for path in sys.argv[1:]
]
""",
    "bliss": """
import sys, bliss_audio
songs = [bliss_audio.Song(path) for path in sys.argv[1:]]
""",
}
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


def measure_scan(name, files, peer, *options):
    """Return a table row with the time per track of a scan and of the peer, start-up included."""
    with tempfile.TemporaryDirectory() as scratch:
        usage = run_command("scan", *files, *options, "--jobs", 1, "--library", f"{scratch}/l.db")
    peer_usage = run_python("-c", PEER_SCANS[peer], *files)
    return [
        f"{len(files)} {name}, against {peer}",
        1e3 * usage.seconds / len(files),
        1e3 * peer_usage.seconds / len(files),
        peer_usage.seconds / usage.seconds,
    ]


def compare_scans(songs):
    """Print the speed of scanning each format. Sparsetone and its peers all run on one core."""
    all_cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(all_cores)])
    rows = [measure_scan("MP3", songs, "pymusly")]
    for name in ("FLAC", "M4A", "OPUS"):
        copies = convert(songs[:30], f".{name.lower()}")
        rows.append(measure_scan(name, copies, "pymusly"))
    rows.append(measure_scan("MP3 with --whole", songs[:20], "bliss", "--whole"))
    os.sched_setaffinity(0, all_cores)
    print_table(["scan", "ms a track", "the peer's", "ratio"], rows)


def real_time_factor(models, song):
    """Return how many times faster than real time a whole song is analysed, after decoding."""
    segments = Recording(song, whole=True)
    samples = np.concatenate([segment.samples[segment.core] for segment in segments])
    seconds = timed(lambda: analyse(models, (samples, RATE), whole=True)).seconds
    return len(samples) / RATE / seconds


def share_nearest_to_same_song(from_excerpts, from_wholes):
    """Return the share of the songs whose excerpts are nearer to that whole song than to others."""
    excerpt_vectors = np.array([analysis.similarity_vector for analysis in from_excerpts])
    whole_vectors = np.array([analysis.similarity_vector for analysis in from_wholes])
    distances_to_wholes = starter("similarity").comparer(whole_vectors, "all")
    nearest = distances_to_wholes(excerpt_vectors, slice(None)).argmin(axis=1)
    return np.mean(nearest == np.arange(len(nearest)))


def compare_excerpts_with_wholes(songs):
    """Print how well the analysis of a song's excerpts agrees with that of the whole song."""
    models = [starter(task) for task in TASKS]
    with single_blas_thread():
        from_excerpts = [analyse(models, song, whole=False) for song in songs]
        from_wholes = [analyse(models, song, whole=True) for song in songs]
        speed = real_time_factor(models, songs[0])
    same_genre = []
    gaps = []
    for excerpts, whole in zip(from_excerpts, from_wholes, strict=True):
        same_genre.append(excerpts.genre == whole.genre)
        gaps.append(abs(excerpts.valence - whole.valence))
        gaps.append(abs(excerpts.arousal - whole.arousal))
    rows = [
        ["same genre", np.mean(same_genre)],
        ["mean gap in valence and arousal", np.mean(gaps)],
        ["largest gap", np.max(gaps)],
        [
            "nearest whole song is the same song",
            share_nearest_to_same_song(from_excerpts, from_wholes),
        ],
        ["analysis after decoding, x real time on one core", speed],
    ]
    print_table([f"excerpts against whole, {len(songs)} songs", ""], rows)


def musly_seconds_per_track(songs):
    """Return the time of one Musly query, divided by the number of tracks that it searches."""
    jukebox = pymusly.MuslyJukebox()
    tracks = [
        jukebox.track_from_audiofile(str(song), MUSLY_EXCERPT_SECONDS, MUSLY_EXCERPT_START)
        for song in songs[:MUSLY_SONGS]
    ]
    jukebox.set_style(tracks)
    repeated_tracks = tracks * (SMALL_LIBRARY_TRACKS // MUSLY_SONGS)
    ids_and_tracks = list(zip(jukebox.add_tracks(repeated_tracks), repeated_tracks, strict=True))
    seed = ids_and_tracks[0]
    seconds = timed(lambda: jukebox.compute_similarity(seed, ids_and_tracks)).seconds
    return seconds / SMALL_LIBRARY_TRACKS


def faster_of_two_runs(*arguments):
    """Run a command twice, and return the Usage of the faster run."""
    usages = [run_command(*arguments) for _ in range(2)]
    return min(usages, key=lambda usage: usage.seconds)


def measure_similar(library_path, n_tracks, song, musly_seconds):
    """Return the table cells for finding similar tracks, in this process and as a command."""
    with st.Library(library_path) as library, single_blas_thread():
        seconds = timed(lambda: library.similar(song), repeats=10).seconds
    usage = faster_of_two_runs("similar", song, "--library", library_path)
    speed_ratio = musly_seconds * n_tracks / seconds
    return [n_tracks, 1e3 * seconds, speed_ratio, usage.seconds, usage.peak_mb]


def print_query_times(library_path, n_tracks, song):
    """Print the time of each command in QUERIES, with ``song`` in place of the word SONG."""
    for query in QUERIES:
        words = [song if word == "SONG" else word for word in query.split()]
        seconds = faster_of_two_runs(*words, "--library", library_path).seconds
        print(f"{seconds:.2f} s on {n_tracks:,} tracks: {query}")


def compare_queries(songs, folder):
    """Print the speed of queries on two generated libraries.

    Only the small library has files on disk. A rescan, the map and QUERIES are timed only on it.
    """
    musly_seconds = musly_seconds_per_track(songs)
    seed = songs[0]

    files_folder = folder / "many"
    small = make_library(
        folder / f"{SMALL_LIBRARY_TRACKS}.db", songs, SMALL_LIBRARY_TRACKS, files_folder
    )
    small_row = measure_similar(small, SMALL_LIBRARY_TRACKS, seed, musly_seconds)
    rescan = run_command("scan", files_folder, "--library", small)
    draw_map = run_command("map", "--library", small, "-o", folder / "map.html")
    small_row += [rescan.seconds, rescan.peak_mb, draw_map.seconds, draw_map.peak_mb]
    print_query_times(small, SMALL_LIBRARY_TRACKS, seed)

    large = make_library(folder / f"{LARGE_LIBRARY_TRACKS}.db", songs, LARGE_LIBRARY_TRACKS)
    large_row = measure_similar(large, LARGE_LIBRARY_TRACKS, seed, musly_seconds)
    large_row += ["", "", "", ""]

    header = ["tracks", "query ms", "x Musly", "`similar` s", "MB"]
    header += ["rescan s", "MB", "`map` s", "MB"]
    print_table(header, [small_row, large_row])


def main():
    music = parse_data_folder(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        songs = convert(find_full_length_songs(music)[:100], ".mp3", folder)
        compare_scans(songs)
        compare_excerpts_with_wholes(songs)
        compare_queries(songs, folder)


if __name__ == "__main__":
    main()
