"""Time each command and estimator on a small input and on one ten times as large.

    python benchmarks/everything.py DATA

DATA holds `gtzan`, `emotify` and `deam`. Each run is a new process with an empty feature cache.
A command is compared with only decoding the same files. An estimator is compared with SPAMS
encoding the same rows once. This benchmark needs the ffmpeg program, to make the songs.
"""

import csv
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import parse_data_folder, print_table, run_command, run_python, timed
from songs import make_library, make_songs

from sparsetone.audio.recording import Recording
from sparsetone.workers import Workers

# The size of each input is multiplied by each of these scales.
SCALES = (1, 10)
SCANNED_SONGS = 4
CLIPS = 100
LIBRARY_TRACKS = 1000
ESTIMATOR_ROWS = 10_000

# Each piece of code below runs in a new interpreter, after SETUP has made its input.
SETUP = """
import numpy as np, sparsetone as st
X = np.random.default_rng(0).laplace(size=({n_rows}, 64)).astype("f4") / 2
y = X[:, :8].argmax(axis=1)
X_narrow = X[:, :16]
"""
ESTIMATORS = {
    "`encode`": "st.encode(X, X[:256] / 6, 0.5)",
    "`OnlineDictionary`": "st.OnlineDictionary(256, 0.5).fit_transform(X)",
    "`LabelConsistentDictionary`": "st.LabelConsistentDictionary(256, 0.5).fit(X, y).predict(X)",
    "`RegressionDictionary`": "st.RegressionDictionary(256, 0.5).fit(X, X[:, :2]).predict(X)",
    "`CoupledDictionary`": (
        "st.CoupledDictionary(64, 0.5).fit(X_narrow, X[:, 8:24]).predict(X_narrow)"
    ),
}
SPAMS = "import spams; spams.lasso(X.T, D=X[:256].T / 6, lambda1=0.5, numThreads=2)"


class Command(NamedTuple):
    """A command to time. ``decoding_seconds`` is None if it is not compared with decoding."""

    name: str
    input_size: str
    arguments: list
    decoding_seconds: float | None = None


def time_decoding(paths):
    """Return the seconds that the workers take to decode the files, without any analysis."""

    def count_segments(path):
        return sum(1 for _ in Recording(path, whole=False))

    def decode_all():
        return list(Workers().run(count_segments, paths, "", isolate=len(paths) > 1))

    return timed(decode_all, repeats=1).seconds


def read_csv(path):
    return csv.DictReader(path.read_text("utf-8").splitlines())


def write_deam_sample(data, label_file, n_clips):
    """Write the genre and emotion labels of random 10 s clips of DEAM. Return the clips' paths."""
    genre_rows = read_csv(data / "deam/genre.csv")
    emotion_rows = read_csv(data / "deam/static.csv")
    rows = []
    for genre_row, emotion_row in zip(genre_rows, emotion_rows, strict=True):
        path = str(data / "deam" / genre_row["path"])
        rows.append(genre_row | emotion_row | {"path": path})
    sample = list(np.random.default_rng(0).permutation(rows)[:n_clips])
    with label_file.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(sample[0]))
        writer.writeheader()
        writer.writerows(sample)
    return [row["path"] for row in sample]


def commands(data, folder, songs, scale):
    """Prepare the input of each command at this scale, and yield the Command."""
    out = folder / "out"
    labels = folder / "labels.csv"
    clips = write_deam_sample(data, labels, CLIPS * scale)
    clip_seconds = time_decoding(clips)
    scanned_songs = songs[: SCANNED_SONGS * scale]
    scan_seconds = time_decoding(scanned_songs)

    analysed_songs = songs[:scale]
    size = f"{scale} x 4 min"
    yield Command("analyze", size, analysed_songs, time_decoding(analysed_songs))
    yield Command("analyze --report", size, [out, *analysed_songs])

    size = f"{len(scanned_songs)} x 4 min"
    yield Command("scan", size, [*scanned_songs, "--library", folder / f"{scale}.db"], scan_seconds)

    size = f"{len(clips)} clips"
    yield Command("distances", size, [*clips, "-o", out], clip_seconds)
    for task in ("genre", "emotion", "similarity"):
        yield Command(f"train {task}", size, [labels, "-o", out], clip_seconds)
    yield Command("evaluate genre", size, [labels], clip_seconds)
    yield Command("evaluate genre --method sc", size, [labels], clip_seconds)

    library = folder / f"big{scale}.db"
    make_library(library, songs[:8], LIBRARY_TRACKS * scale)
    size = f"{LIBRARY_TRACKS * scale:,} tracks"
    yield Command("similar", size, [songs[0], "--library", library])
    yield Command("list", size, ["--library", library])
    yield Command("map", size, ["-o", out, "--library", library])


def measure_commands(data, folder, songs, scale):
    """Return the table cells of each command by name: input size, seconds, MB and ratio."""
    cells = {}
    for number, command in enumerate(commands(data, folder, songs, scale)):
        cache = str(folder / f"cache-{scale}-{number}")
        usage = run_command(*command.name.split(), *command.arguments, SPARSETONE_CACHE=cache)
        # A command refuses to overwrite the output of a different command.
        (folder / "out").unlink(missing_ok=True)
        ratio = usage.seconds / command.decoding_seconds if command.decoding_seconds else ""
        cells[f"`{command.name}`"] = [command.input_size, usage.seconds, usage.peak_mb, ratio]
    return cells


def measure_estimators(scale):
    """Return the table cells of each estimator by name: input size, seconds, MB and ratio."""
    n_rows = ESTIMATOR_ROWS * scale
    setup = SETUP.format(n_rows=n_rows)
    spams_seconds = run_python("-c", setup + SPAMS, OPENBLAS_NUM_THREADS="1").seconds
    cells = {}
    for name, code in ESTIMATORS.items():
        seconds, peak_mb = run_python("-c", setup + code)
        cells[name] = [f"{n_rows:,} rows", seconds, peak_mb, seconds / spams_seconds]
    return cells


def print_scaling(data, folder, songs):
    """Print a row for each command and estimator, with four columns for each scale."""
    cells_by_name = defaultdict(list)
    for scale in SCALES:
        measurements = measure_commands(data, folder, songs, scale) | measure_estimators(scale)
        for name, cells in measurements.items():
            cells_by_name[name] += cells
    header = ["", *["input", "s", "MB", "ratio"] * len(SCALES)]
    print_table(header, [[name, *cells] for name, cells in cells_by_name.items()])


def print_fixed_costs(folder, song):
    """Print the time and the memory of the commands whose input has only one size."""
    empty_feature_cache = str(folder / "cache")
    empty_numba_cache = str(folder / "numba")
    usages = {
        "`--help`": run_command("--help"),
        "`inspect --report`": run_command("inspect", "starter:genre", "--report", folder / "out"),
        "`demo`": run_command("demo", "-o", folder / "demo", SPARSETONE_CACHE=empty_feature_cache),
        "`analyze`, first run": run_command("analyze", song, NUMBA_CACHE_DIR=empty_numba_cache),
    }
    rows = [[name, usage.seconds, usage.peak_mb] for name, usage in usages.items()]
    print_table(["", "s", "MB"], rows)


def main():
    data = parse_data_folder(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        songs = make_songs(data, folder / "songs", SCANNED_SONGS * max(SCALES))
        print_scaling(data, folder, songs)
        print_fixed_costs(folder, songs[0])


if __name__ == "__main__":
    main()
