"""Write clips that are not music, to train the starter genre model to detect such audio.

    python scripts/make_sounds.py OUT

Noise, tones and clicks are synthesised. Speech and sound effects come from these Debian packages:

    apt-get install espeak-ng asterisk-core-sounds-en-wav asterisk-core-sounds-fr-wav \
        asterisk-core-sounds-it-wav fillets-ng-data-nl tuxpaint-stamps-default \
        wesnoth-1.16-data hyperrogue-music
"""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np
from common import decode_chunks, make_parser, write_csv
from scipy import signal

from sparsetone.audio.decode import RATE
from sparsetone.audio.resampling import resample
from sparsetone.errors import TrackError
from sparsetone.evaluation.collection import write_wav

SHARE = Path("/usr/share")
# For each kind of recorded sound: the pattern of its files in SHARE, and how many clips to make.
RECORDED = {
    "prompts": ("asterisk/sounds/*_[fm]_*/*-*.wav", 90),
    "dialogue": ("games/fillets-ng/sound/*/nl/*.ogg", 70),
    "words": ("tuxpaint/stamps/[ahptv]*/**/*_desc*.ogg", 170),
    "animals and things": ("tuxpaint/stamps/[anv]*/**/*.ogg", 100),
    "battle": ("games/wesnoth/1.16/data/core/sounds/**/*.*", 110),
    "creatures": ("hyperrogue/sounds/*.ogg", 40),
}
# Tux Paint's spoken descriptions have this in their file names, followed by the language.
DESCRIPTION_MARK = "_desc"
CLIPS_PER_SYNTHESISED_KIND = 70
ARTISTS_PER_KIND = 4  # Training splits its folds by artist, so the clips get made-up artists.
PEAK_LEVEL = 0.9
SPOKEN_WORDS = 40
WAV_HEADER_BYTES = 44

# Each generator below takes the time of every sample in seconds, and returns a waveform.
# A value that is repeated in a list for `rng.choice` is drawn more often.


def noise(times, rng):
    """Return coloured noise, which is sometimes band-limited and sometimes varies in level."""
    spectrum = np.fft.rfft(rng.normal(size=len(times)))
    hertz = np.fft.rfftfreq(len(times), 1 / RATE) + 10  # The offset avoids a division by zero.
    band_sharpness = rng.choice([0, 0, 1])
    centre_hertz = rng.uniform(100, 6000)
    band = np.exp(-band_sharpness * np.log(hertz / centre_hertz) ** 2)
    slope = rng.choice([-0.5, 0, 0, 0.5, 0.5, 1])  # From blue noise through white and pink to brown
    wave = np.fft.irfft(spectrum * band / hertz**slope, len(times))
    modulation_depth = rng.choice([0, 0, 0.7])
    radians_per_second = rng.uniform(0.3, 4)
    return wave * (1 + modulation_depth * np.sin(times * radians_per_second))


def tone(times, rng):
    """Return a test tone, which sometimes has a second tone above it and sometimes beeps."""
    hertz = 50 * 2 ** rng.uniform(0, 7)
    waveform = rng.choice([np.sin, np.sin, signal.square, signal.sawtooth])
    second_tone = np.sin(7.9 * hertz * times)  # 7.9 / 2 pi is about a major third higher.
    second_tone_level = rng.choice([0, 0, 1])
    wave = waveform(2 * np.pi * hertz * times) + second_tone_level * second_tone
    beeps_per_second = rng.uniform(0.5, 4)
    duty_cycle = rng.choice([1, 1, 0.5, 0.2])
    is_on = times * beeps_per_second % 1 < duty_cycle
    return wave * is_on


def sweep(times, rng):
    """Return a tone that glides from one frequency to another, once or repeatedly."""
    start_hertz, end_hertz = 30 * 2 ** rng.uniform(0, 8.3, 2)
    period_seconds = rng.choice([1, 3, times[-1]])
    method = rng.choice(["linear", "log"])
    return signal.chirp(times % period_seconds, start_hertz, period_seconds, end_hertz, method)


def clicks(times, rng):
    """Return clicks at regular or random times. Sometimes each click rings briefly."""
    interval = int(RATE * 2 ** rng.uniform(-3.5, 3))
    positions = np.arange(rng.integers(RATE), len(times), interval)
    is_regular = rng.random() < 0.7
    if not is_regular:
        positions = rng.integers(len(times), size=len(positions) + 1)
    impulses = np.zeros(len(times))
    impulses[positions] = 1
    ring_times = times[: rng.choice([1, 1, 20, 200, 900])]
    radians_per_second = rng.uniform(3e3, 2e4)
    ring = np.cos(ring_times * radians_per_second) * np.exp(-200 * ring_times)
    return np.convolve(impulses, ring, "same")


def espeak(times, rng):
    """Return synthetic speech: a passage of the GPL, in a random voice, speed and pitch."""
    words = (SHARE / "common-licenses/GPL-3").read_text().split()
    start = rng.integers(len(words) - SPOKEN_WORDS)
    text = " ".join(words[start : start + SPOKEN_WORDS])
    voice = rng.choice(["en", "en-us+f3", "de", "es+f2", "fr+m3"])
    words_per_minute = rng.integers(120, 200)
    pitch = rng.integers(20, 80)
    options = ["-v", voice, "-s", str(words_per_minute), "-p", str(pitch)]
    wav = subprocess.check_output(["espeak-ng", "--stdout", *options], input=text.encode())
    return np.frombuffer(wav[WAV_HEADER_BYTES:], "<i2")[: len(times)].astype(float)


def join_recordings(files, times, rng):
    """Return consecutive files from a random position in the list, joined by short pauses.

    Consecutive files mostly have the same speaker. Spoken descriptions are kept to one language.
    """
    _, _, language = rng.choice(files).stem.rpartition(DESCRIPTION_MARK)
    same_language = [path for path in files if path.stem.endswith(DESCRIPTION_MARK + language)]
    if same_language:
        files = same_language
    position = rng.integers(len(files))
    parts = []
    while sum(map(len, parts)) < len(times):
        position += 1
        parts.append(read_normalised(files[position % len(files)]))
        pause_seconds = rng.uniform(0.02, 0.3)
        parts.append(np.zeros(int(pause_seconds * RATE)))
    return np.concatenate(parts)[: len(times)]


def read_normalised(path):
    """Return a file's samples with a standard deviation of 1, or no samples if it is unreadable."""
    try:
        chunks = decode_chunks(path)
    except TrackError:
        return np.zeros(0)
    samples = np.concatenate([np.zeros(1), *chunks])  # The zero is for a file with no samples.
    deviation = samples.std()
    if deviation == 0:
        return samples
    return samples / deviation


def find_recordings(kind, pattern):
    """Return the files of one kind. Only the kind "words" uses the spoken descriptions."""
    paths = sorted(SHARE.glob(pattern))
    if kind == "words":
        return [path for path in paths if DESCRIPTION_MARK in path.name]
    return [path for path in paths if DESCRIPTION_MARK not in path.name]


def degrade(wave, rng):
    """Randomly change the speed, and add reverberation and background noise.

    Without this, a model could learn that any very clean audio is not music.
    """
    assumed_rate = int(rng.choice([20_000, RATE, RATE, 24_000]))
    wave = resample(wave.astype(np.float32), assumed_rate, RATE)
    has_reverberation = rng.random() < 0.4
    if has_reverberation:
        tail_noise = rng.normal(size=RATE // 2)
        decay_samples = rng.uniform(300, 2500)
        tail = tail_noise * np.exp(-np.arange(len(tail_noise)) / decay_samples)
        direct_level = rng.uniform(10, 60)
        wave = signal.fftconvolve(wave, np.r_[direct_level, tail])[: len(wave)]
    background = noise(np.arange(len(wave)) / RATE, rng)
    background_level = rng.choice([0, 0, 0.01, 0.05])
    return wave + background / background.std() * wave.std() * background_level


def list_generators():
    """Return a dict from each kind of sound to its generator and its number of clips."""
    generators = {}
    for generate in (noise, tone, sweep, clicks, espeak):
        generators[generate.__name__] = (generate, CLIPS_PER_SYNTHESISED_KIND)
    for kind, (pattern, n_clips) in RECORDED.items():
        generators[kind] = (partial(join_recordings, find_recordings(kind, pattern)), n_clips)
    return generators


def main():
    parser = make_parser(__doc__)
    parser.add_argument("out", type=Path, help="the folder for the clips and their genre.csv")
    folder = parser.parse_args().out
    rng = np.random.default_rng(0)
    rows = []
    for kind, (generate, n_clips) in list_generators().items():
        for number in range(n_clips):
            seconds = rng.choice([2, 5, 9, 9])
            times = np.arange(int(seconds * RATE)) / RATE
            wave = degrade(generate(times, rng), rng)
            if wave.any():
                name = f"{kind}-{number}.wav"
                write_wav(folder / name, PEAK_LEVEL * wave / np.abs(wave).max(), RATE)
                rows.append([name, "not music", f"{kind} {number % ARTISTS_PER_KIND}"])
    write_csv(folder / "genre.csv", ["path", "genre", "artist"], rows)


if __name__ == "__main__":
    main()
