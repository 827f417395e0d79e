"""What the benchmarks share: their argument, timing, and Markdown tables."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from sparsetone.arrays import unit_rows
from sparsetone.audio.recording import Recording
from sparsetone.papers.obrien_2015_genre import Spectra


def make_parser(description):
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )


def data_folder(description):
    parser = make_parser(description)
    parser.add_argument("data", type=Path, help="the folder that holds gtzan, deam and the rest")
    return parser.parse_args().data.resolve()


def timed(work, repeats=3):
    """The least time of some runs, and the last result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def run_python(*arguments, **environment):
    """The wall time of a new interpreter, and the peak memory in MB of its largest process."""
    command, started = [sys.executable, *map(str, arguments)], time.perf_counter()
    # A child inherits its parent's peak, so a small launcher stands between the two.
    launcher = (
        "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:], stdout=-3); "
    )
    launcher += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    peak = subprocess.check_output(
        [sys.executable, "-S", "-c", launcher, *command],
        env=os.environ | environment,
        stderr=subprocess.DEVNULL,
    )
    return time.perf_counter() - started, int(peak) // 1024


def run_command(*arguments, **environment):
    return run_python("-m", "sparsetone", *arguments, **environment)


def thesis_frames(data, *, normalise=True):
    """Some 70,000 shuffled frames from every fifth GTZAN clip."""
    front_end, paths = Spectra(normalise=normalise), sorted(data.glob("gtzan/genres/*/*"))[::5]
    frames = [
        front_end(part.samples)["frames"] for path in paths for part in Recording(path, whole=True)
    ]
    return np.random.default_rng(0).permutation(np.concatenate(frames, dtype=np.float32))


def image_patches():
    """Some 60,000 patches of 8 x 8 from a photograph that are not flat, centred and unit."""
    from sklearn.datasets import load_sample_image
    from sklearn.feature_extraction.image import extract_patches_2d

    grey = load_sample_image("china.jpg").mean(axis=2, dtype=np.float32)
    patches = extract_patches_2d(grey, (8, 8), max_patches=60_000, random_state=0).reshape(-1, 64)
    patches = patches[patches.std(axis=1) > 0.01]
    return unit_rows(patches - patches.mean(axis=1, keepdims=True))


def processor():
    """What the figures are measured on."""
    from llvmlite.binding import get_host_cpu_name
    from threadpoolctl import threadpool_info

    from sparsetone.sparse.kernels.padding import VECTOR_BYTES

    kernels = sorted({blas["architecture"] for blas in threadpool_info() if "architecture" in blas})
    return f"{get_host_cpu_name()}, {8 * VECTOR_BYTES}-bit vectors, BLAS for {', '.join(kernels)}\n"


def print_table(header, rows):
    def cell(value):
        return (
            value
            if isinstance(value, str)
            else f"{value:,.0f}"
            if abs(value) >= 100 or isinstance(value, int)
            else f"{value:#.3g}"
        )

    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(cell, row)) + " |")
    print(flush=True)
