"""What the benchmarks share: arguments, timing, input data, scores and Markdown tables."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparsetone.arrays import unit_rows
from sparsetone.audio.recording import Recording
from sparsetone.evaluation.similarity import genre_precisions
from sparsetone.papers.obrien_2015_genre import Spectra

# A child process inherits the peak memory of its parent, and a benchmark's process is large.
# So this small program starts the measured command, and prints the command's peak in kB.
LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""
FLAT_PATCH_DEVIATION = 0.01


class Timing(NamedTuple):
    """How long a function took, and what it returned."""

    seconds: float
    result: Any


class Usage(NamedTuple):
    """The wall time of a program, and the peak memory of its largest process."""

    seconds: float
    peak_mb: int


def make_parser(description):
    """Return an argument parser whose help keeps the line breaks of the description."""
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )


def parse_data_folder(description):
    """Parse a command line whose only argument is a folder, and return its absolute path."""
    parser = make_parser(description)
    parser.add_argument("data", type=Path, help="the input folder, as described above")
    return parser.parse_args().data.resolve()


def timed(function, repeats=3):
    """Call a function ``repeats`` times, and return the shortest time and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return Timing(min(times), result)


def run_python(*arguments, **environment):
    """Run a new Python interpreter with extra environment variables, and return its Usage."""
    command = [sys.executable, *map(str, arguments)]
    started = time.perf_counter()
    peak_kb = subprocess.check_output(
        [sys.executable, "-S", "-c", LAUNCHER, *command],
        env=os.environ | environment,
        stderr=subprocess.DEVNULL,
    )
    return Usage(time.perf_counter() - started, int(peak_kb) // 1024)


def run_command(*arguments, **environment):
    """Run a ``sparsetone`` command in a new process, and return its Usage."""
    return run_python("-m", "sparsetone", *arguments, **environment)


def thesis_frames(data, *, normalise=True):
    """Return about 70,000 shuffled spectrogram frames, from every fifth GTZAN clip."""
    front_end = Spectra(normalise=normalise)
    frames = []
    for path in sorted(data.glob("gtzan/genres/*/*"))[::5]:
        for segment in Recording(path, whole=True):
            frames.append(front_end(segment.samples)["frames"])
    return np.random.default_rng(0).permutation(np.concatenate(frames, dtype=np.float32))


def image_patches():
    """Return about 60,000 patches of 8 x 8 pixels from a photograph, with mean 0 and norm 1.

    Flat patches are left out.
    """
    from sklearn.datasets import load_sample_image
    from sklearn.feature_extraction.image import extract_patches_2d

    grey = load_sample_image("china.jpg").mean(axis=2, dtype=np.float32)
    patches = extract_patches_2d(grey, (8, 8), max_patches=60_000, random_state=0).reshape(-1, 64)
    patches = patches[patches.std(axis=1) > FLAT_PATCH_DEVIATION]
    return unit_rows(patches - patches.mean(axis=1, keepdims=True))


def lasso_objectives(X, atoms, codes, alpha):
    """Return the lasso objective of each row, computed in float64."""
    X, atoms, codes = (np.asarray(array, float) for array in (X, atoms, codes))
    return 0.5 * np.square(X - codes @ atoms).sum(axis=1) + alpha * np.abs(codes).sum(axis=1)


def genre_precision_at_5(distances, examples):
    """Return the mean share of a track's 5 nearest tracks by other artists that have its genre."""
    precisions = genre_precisions(distances, examples)  # The first column is for rank 1.
    return np.nanmean(precisions[:, 4])


def processor():
    """Return a line that names the processor, its vector width, and the BLAS kernels in use."""
    from llvmlite.binding import get_host_cpu_name
    from threadpoolctl import threadpool_info

    from sparsetone.sparse.kernels.padding import VECTOR_BYTES

    kernels = sorted({blas["architecture"] for blas in threadpool_info() if "architecture" in blas})
    return f"{get_host_cpu_name()}, {8 * VECTOR_BYTES}-bit vectors, BLAS for {', '.join(kernels)}\n"


def format_cell(value):
    """Return a value as text. Floats below 100 get three significant digits, others no decimals."""
    if isinstance(value, str):
        return value
    if isinstance(value, int) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:#.3g}"


def print_table(header, rows):
    """Print a Markdown table, followed by an empty line."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(format_cell, row)) + " |")
    print(flush=True)
