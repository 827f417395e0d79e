"""Write altered copies of the training clips, for musicnn to label too.

    python scripts/make_copies.py DATA

Each is 9 s of a clip, played up to three and a half semitones faster or slower. Every third has
a second clip of the same collection and genre mixed in, more softly. They go to DATA/copies, where
`sources.csv` names the clip that each came from.
"""

import argparse
import csv
import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import starter_labels as labels

from sparsetone.audio.decode import RATE
from sparsetone.audio.file import open_file
from sparsetone.audio.resampling import resample
from sparsetone.audio.sources import FileSource
from sparsetone.cli.messages import progress
from sparsetone.evaluation.collection import write_wav
from sparsetone.workers import Workers, in_order

SECONDS, SEMITONES, SOFTER_DB = 9, 3.5, 10


def decode(path):
    with open_file(path) as file:
        return np.concatenate(list(FileSource(file).chunks()))


def piece(samples, rng):
    """A random excerpt at a random speed, with a deviation of one."""
    rate = int(RATE * 2 ** (rng.uniform(-SEMITONES, SEMITONES) / 12)) // 50 * 50
    length = SECONDS * rate + rate // 5
    start = rng.integers(max(len(samples) - length, 0) + 1)
    excerpt = resample(np.resize(samples[start : start + length], length), rate, RATE)
    return excerpt[: SECONDS * RATE] / (excerpt.std() + 1e-6)


def write_copies(folder, number, path, partners):
    """About one copy for each 7 s of the clip, as loud as the clip. Return their names."""
    rng, samples, names = np.random.default_rng(number), decode(path), []
    for copy in range(int(min(len(samples) / RATE, 30) / 7 + rng.random())):
        sound = piece(samples, rng)
        if (number + copy) % 3 == 0:
            softer = 10 ** (-rng.uniform(0, SOFTER_DB) / 20)
            sound = sound + softer * piece(decode(rng.choice(partners)), rng)
        gain = min(samples.std() / (sound.std() + 1e-6), 1 / (np.abs(sound).max() + 1e-6))
        names.append(f"{number}-{copy}.wav")
        write_wav(folder / names[-1], gain * sound, RATE)
    return names


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    folder, clips, humans = data / "copies", labels.clips(data), labels.human_genres(data)
    alike = defaultdict(list)
    for path, clip in clips.items():
        alike[clip.source, humans.get(path)].append(path)
    jobs = [
        (folder, number, path, alike[clip.source, humans.get(path)])
        for number, (path, clip) in enumerate(clips.items())
    ]
    outcomes = in_order(Workers(progress=progress).run(lambda j: write_copies(*j), jobs, "Copying"))
    rows = [
        (name, os.path.relpath(path, data))
        for path, outcome in zip(clips, outcomes, strict=True)
        for name in outcome.value
    ]
    with (folder / "sources.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("path", "source"), *rows])


if __name__ == "__main__":
    main()
