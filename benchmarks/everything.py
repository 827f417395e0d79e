"""Each command and estimator on a small input and on ten times as much, with a cold cache.

    python benchmarks/everything.py DATA

Commands stand beside decoding the same files alone, and estimators beside SPAMS coding
the same rows once. Needs the ffmpeg program, to make the songs.
"""

import csv
import tempfile
from pathlib import Path

import numpy as np
from measuring import parse_data_folder, print_table, run_command, run_python, timed
from songs import make_library, make_songs

from sparsetone.audio.recording import Recording
from sparsetone.workers import Workers

ESTIMATORS = {
    "`encode`": "st.encode(X, X[:256] / 6, 0.5)",
    "`OnlineDictionary`": "st.OnlineDictionary(256, 0.5).fit_transform(X)",
    "`LabelConsistentDictionary`": "st.LabelConsistentDictionary(256, 0.5).fit(X, y).predict(X)",
    "`RegressionDictionary`": "st.RegressionDictionary(256, 0.5).fit(X, X[:, :2]).predict(X)",
    "`CoupledDictionary`": "st.CoupledDictionary(64, 0.5).fit(few, X[:, 8:24]).predict(few)",
}
SETUP = """
import numpy as np, sparsetone as st
X = np.random.default_rng(0).laplace(size=({}, 64)).astype("f4") / 2
y, few = X[:, :8].argmax(axis=1), X[:, :16]
"""
SPAMS = "import spams; spams.lasso(X.T, D=X[:256].T / 6, lambda1=0.5, numThreads=2)"


def decoding(paths):
    def decode(path):
        return sum(1 for _ in Recording(path, whole=False))

    return timed(lambda: list(Workers().run(decode, paths, "", isolate=len(paths) > 1)), 1)[0]


def labelled(data, folder, count):
    """A sample of DEAM's 10 s clips, with genre and emotion."""
    tables = (
        csv.DictReader((data / f"deam/{name}.csv").read_text("utf-8").splitlines())
        for name in ("genre", "static")
    )
    rows = [
        genre | emotion | {"path": str(data / "deam" / genre["path"])}
        for genre, emotion in zip(*tables, strict=True)
    ]
    rows = list(np.random.default_rng(0).permutation(rows)[:count])
    with (folder / "labels.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return folder / "labels.csv", [row["path"] for row in rows]


def commands(data, folder, songs, scale):
    """Yield each command's name, its input, its arguments, and the time of decoding alone."""
    out, some, library = folder / "out", songs[: 4 * scale], folder / f"big{scale}.db"
    labels, clips = labelled(data, folder, 100 * scale)
    of_clips, of_songs = decoding(clips), decoding(some)
    yield "analyze", f"{scale} x 4 min", songs[:scale], decoding(songs[:scale])
    yield "analyze --report", f"{scale} x 4 min", [out, *songs[:scale]], None
    yield "scan", f"{len(some)} x 4 min", [*some, "--library", folder / f"{scale}.db"], of_songs
    yield "distances", f"{len(clips)} clips", [*clips, "-o", out], of_clips
    for task in ("genre", "emotion", "similarity"):
        yield f"train {task}", f"{len(clips)} clips", [labels, "-o", out], of_clips
    yield "evaluate genre", f"{len(clips)} clips", [labels], of_clips
    yield "evaluate genre --method sc", f"{len(clips)} clips", [labels], of_clips
    make_library(library, songs[:8], 1000 * scale)
    for name, arguments in [("similar", [songs[0]]), ("list", []), ("map", ["-o", out])]:
        yield name, f"{1000 * scale:,} tracks", [*arguments, "--library", library], None


def main():
    data, rows = parse_data_folder(__doc__), {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        songs = make_songs(data, folder / "songs", 40)
        for scale in (1, 10):
            for number, (name, size, arguments, decode) in enumerate(
                commands(data, folder, songs, scale)
            ):
                cache = str(folder / f"cache-{scale}-{number}")
                seconds, memory = run_command(*name.split(), *arguments, SPARSETONE_CACHE=cache)
                (folder / "out").unlink(missing_ok=True)  # No command replaces another's output.
                rows.setdefault(f"`{name}`", []).extend(
                    [size, seconds, memory, seconds / decode if decode else ""]
                )
            count = 10_000 * scale
            peer = run_python("-c", SETUP.format(count) + SPAMS, OPENBLAS_NUM_THREADS="1")[0]
            for name, code in ESTIMATORS.items():
                seconds, memory = run_python("-c", SETUP.format(count) + code)
                rows.setdefault(name, []).extend(
                    [f"{count:,} rows", seconds, memory, seconds / peer]
                )
        print_table(
            ["", *["input", "s", "MB", "ratio"] * 2],
            [[name, *cells] for name, cells in rows.items()],
        )
        fixed = {
            "`--help`": run_command("--help"),
            "`inspect --report`": run_command(
                "inspect", "starter:genre", "--report", folder / "out"
            ),
            "`demo`": run_command(
                "demo", "-o", folder / "demo", SPARSETONE_CACHE=str(folder / "cache")
            ),
            "`analyze`, first run": run_command(
                "analyze", songs[0], NUMBA_CACHE_DIR=str(folder / "numba")
            ),
        }
        print_table(["", "s", "MB"], [[name, *figures] for name, figures in fixed.items()])


if __name__ == "__main__":
    main()
