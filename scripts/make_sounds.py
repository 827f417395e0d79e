"""Write clips that are not music, from which the starter genre model learns to tell.

    python scripts/make_sounds.py OUT

Noise, tones and clicks are synthesised. Speech and sound effects come from these Debian packages:

    apt-get install espeak-ng asterisk-core-sounds-en-wav asterisk-core-sounds-fr-wav \
        asterisk-core-sounds-it-wav fillets-ng-data-nl tuxpaint-stamps-default \
        wesnoth-1.16-data hyperrogue-music
"""

import argparse
import csv
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy import signal

from sparsetone.audio.decode import RATE
from sparsetone.audio.file import open_file
from sparsetone.audio.resampling import resample
from sparsetone.audio.sources import FileSource
from sparsetone.errors import TrackError
from sparsetone.evaluation.collection import write_wav

SHARE = Path("/usr/share")
RECORDED = {  # For each kind, where its files are, and how many clips to make
    "prompts": ("asterisk/sounds/*_[fm]_*/*-*.wav", 90),
    "dialogue": ("games/fillets-ng/sound/*/nl/*.ogg", 70),
    "words": ("tuxpaint/stamps/[ahptv]*/**/*_desc*.ogg", 170),
    "animals and things": ("tuxpaint/stamps/[anv]*/**/*.ogg", 100),
    "battle": ("games/wesnoth/1.16/data/core/sounds/**/*.*", 110),
    "creatures": ("hyperrogue/sounds/*.ogg", 40),
}
SYNTHESISED = 70  # Of each kind


def read(path):
    with suppress(TrackError), open_file(path) as file:
        samples = np.concatenate([np.zeros(1), *FileSource(file).chunks()])
        return samples / (samples.std() or 1)
    return np.zeros(0)


def chain(files, length, rng):
    """Neighbouring files, which are mostly by one voice, with short pauses."""
    parts, ending = [], rng.choice(files).stem.rpartition("_desc")[2]
    files = [path for path in files if path.stem.endswith(f"_desc{ending}")] or files
    place = rng.integers(len(files))
    while sum(map(len, parts)) < length:
        place += 1
        parts += [read(files[place % len(files)]), np.zeros(int(rng.uniform(0.02, 0.3) * RATE))]
    return np.concatenate(parts)[:length]


def noise(times, rng):
    spectrum = np.fft.rfft(rng.normal(size=len(times)))
    hertz = np.fft.rfftfreq(len(times), 1 / RATE) + 10
    band = np.exp(-rng.choice([0, 0, 1]) * np.log(hertz / rng.uniform(100, 6000)) ** 2)
    wave = np.fft.irfft(
        spectrum * band / hertz ** rng.choice([-0.5, 0, 0, 0.5, 0.5, 1]), len(times)
    )
    return wave * (1 + rng.choice([0, 0, 0.7]) * np.sin(times * rng.uniform(0.3, 4)))


def tone(times, rng):
    hertz, shape = (
        50 * 2 ** rng.uniform(0, 7),
        rng.choice([np.sin, np.sin, signal.square, signal.sawtooth]),
    )
    wave = shape(2 * np.pi * hertz * times) + rng.choice([0, 0, 1]) * np.sin(7.9 * hertz * times)
    return wave * (times * rng.uniform(0.5, 4) % 1 < rng.choice([1, 1, 0.5, 0.2]))


def sweep(times, rng):
    ends, period = 30 * 2 ** rng.uniform(0, 8.3, 2), rng.choice([1, 3, times[-1]])
    return signal.chirp(times % period, ends[0], period, ends[1], rng.choice(["linear", "log"]))


def clicks(times, rng):
    wave, step = np.zeros(len(times)), int(RATE * 2 ** rng.uniform(-3.5, 3))
    places = np.arange(rng.integers(RATE), len(times), step)
    wave[places if rng.random() < 0.7 else rng.integers(len(times), size=len(places) + 1)] = 1
    ring = times[: rng.choice([1, 1, 20, 200, 900])]
    return np.convolve(wave, np.cos(ring * rng.uniform(3e3, 2e4)) * np.exp(-200 * ring), "same")


def espeak(times, rng):
    words = (SHARE / "common-licenses/GPL-3").read_text().split()
    start, voice = (
        rng.integers(len(words) - 40),
        rng.choice(["en", "en-us+f3", "de", "es+f2", "fr+m3"]),
    )
    options = ["-v", voice, "-s", str(rng.integers(120, 200)), "-p", str(rng.integers(20, 80))]
    text = " ".join(words[start : start + 40]).encode()
    wav = subprocess.check_output(["espeak-ng", "--stdout", *options], input=text)
    return np.frombuffer(wav[44:], "<i2")[: len(times)] * 1.0


def roughen(wave, rng):
    """A room, a noise floor and another speed, so that cleanness alone does not tell."""
    wave = resample(wave.astype(np.float32), int(rng.choice([20_000, RATE, RATE, 24_000])), RATE)
    if rng.random() < 0.4:
        tail = rng.normal(size=RATE // 2) * np.exp(-np.arange(RATE // 2) / rng.uniform(300, 2500))
        wave = signal.fftconvolve(wave, np.r_[rng.uniform(10, 60), tail])[: len(wave)]
    floor = noise(np.arange(len(wave)) / RATE, rng)
    return wave + floor / floor.std() * wave.std() * rng.choice([0, 0, 0.01, 0.05])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("out", type=Path)
    out, rng, rows = (
        parser.parse_args().out,
        np.random.default_rng(0),
        [["path", "genre", "artist"]],
    )
    makers = {make.__name__: (make, SYNTHESISED) for make in (noise, tone, sweep, clicks, espeak)}
    for kind, (pattern, count) in RECORDED.items():
        files = [p for p in sorted(SHARE.glob(pattern)) if ("_desc" in p.name) == (kind == "words")]
        makers[kind] = lambda times, rng, files=files: chain(files, len(times), rng), count
    for kind, (make, count) in makers.items():
        for number in range(count):
            wave = roughen(make(np.arange(int(rng.choice([2, 5, 9, 9]) * RATE)) / RATE, rng), rng)
            if wave.any():
                rows.append([f"{kind}-{number}.wav", "not music", f"{kind} {number % 4}"])
                write_wav(out / rows[-1][0], 0.9 * wave / np.abs(wave).max(), RATE)
    with (out / "genre.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    main()
