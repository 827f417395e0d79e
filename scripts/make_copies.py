"""Write altered copies of the training clips, as more training data for musicnn to label.

    python scripts/make_copies.py DATA

Each copy is 9 s of a clip, played faster or slower by up to three and a half semitones. In every
third copy, a second clip of the same collection and genre is mixed in at a lower level. The copies
are written to DATA/copies, where `sources.csv` names the clip that each copy was made from.
"""

import os
from collections import defaultdict
from pathlib import Path

import numpy as np
import starter_labels as labels
from common import decode, make_parser, write_csv

from sparsetone.audio.decode import RATE
from sparsetone.audio.resampling import resample
from sparsetone.console import progress
from sparsetone.evaluation.collection import write_wav
from sparsetone.workers import Workers, in_order

COPY_SECONDS = 9
MAX_SEMITONES = 3.5
RATE_STEP_HZ = 50  # Sample rates are rounded to this, which keeps the resampling ratio simple.
CLIP_SECONDS_PER_COPY = 7
MAX_CLIP_SECONDS = 30  # A longer clip gets no more copies than a clip of this length.
MIX_EVERY = 3
MAX_ATTENUATION_DB = 10  # Of the clip that is mixed in
EPSILON = 1e-6  # Avoids a division by zero on silence.


def random_excerpt(samples, rng):
    """Return a random excerpt at a random speed, scaled to a standard deviation of 1."""
    # The speed changes because the samples are resampled as if they had another sample rate.
    speed = 2 ** (rng.uniform(-MAX_SEMITONES, MAX_SEMITONES) / 12)
    rate = int(RATE * speed) // RATE_STEP_HZ * RATE_STEP_HZ
    margin = rate // 5  # 0.2 s, which is cut off after resampling
    length = COPY_SECONDS * rate + margin
    start = rng.integers(max(len(samples) - length, 0) + 1)
    excerpt = np.resize(samples[start : start + length], length)  # This repeats a short clip.
    excerpt = resample(excerpt, rate, RATE)
    return excerpt[: COPY_SECONDS * RATE] / (excerpt.std() + EPSILON)


def write_copies(folder, clip_number, path, similar_paths):
    """Write about one copy for each 7 s of a clip, and return the file names of the copies.

    A clip that is mixed in is drawn from ``similar_paths``. Each copy is as loud as the original
    clip, unless its peaks would then be above full scale.
    """
    rng = np.random.default_rng(clip_number)
    samples = decode(path)
    seconds = min(len(samples) / RATE, MAX_CLIP_SECONDS)
    n_copies = int(seconds / CLIP_SECONDS_PER_COPY + rng.random())  # Rounds up or down at random.
    names = []
    for copy_number in range(n_copies):
        sound = random_excerpt(samples, rng)
        if (clip_number + copy_number) % MIX_EVERY == 0:
            mix_gain = 10 ** (-rng.uniform(0, MAX_ATTENUATION_DB) / 20)
            second_clip = decode(rng.choice(similar_paths))
            sound = sound + mix_gain * random_excerpt(second_clip, rng)
        matching_gain = samples.std() / (sound.std() + EPSILON)
        max_gain = 1 / (np.abs(sound).max() + EPSILON)
        name = f"{clip_number}-{copy_number}.wav"
        write_wav(folder / name, min(matching_gain, max_gain) * sound, RATE)
        names.append(name)
    return names


def main():
    parser = make_parser(__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the collections")
    data = parser.parse_args().data
    folder = data / "copies"
    clips = labels.read_clips(data)
    genres = labels.human_genres(data)

    paths_by_group = defaultdict(list)  # A group is one genre in one collection.
    jobs = []
    for clip_number, (path, clip) in enumerate(clips.items()):
        similar_paths = paths_by_group[clip.source, genres.get(path)]
        similar_paths.append(path)  # The jobs of a group share this list, so each gets all of it.
        jobs.append((folder, clip_number, path, similar_paths))
    outcomes = Workers(progress=progress).run(lambda job: write_copies(*job), jobs, "Copying")

    rows = []
    for path, outcome in zip(clips, in_order(outcomes), strict=True):
        for copy_name in outcome.value:
            rows.append([copy_name, os.path.relpath(path, data)])
    write_csv(folder / "sources.csv", ["path", "source"], rows)


if __name__ == "__main__":
    main()
