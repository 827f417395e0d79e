"""Full-length MP3s and large libraries for the benchmarks, made from the clips at hand."""

import subprocess
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from joblib import Parallel, delayed

import sparsetone as st
from sparsetone.audio.tags import FileTags
from sparsetone.datasets.files import walk_audio
from sparsetone.datasets.sources import read_sources
from sparsetone.library.database import transaction
from sparsetone.library.stamps import Stamp
from sparsetone.library.store import Goal
from sparsetone.pipeline.analysis import analyse

ENCODINGS = {
    ".flac": "-sample_fmt s16",
    ".m4a": "-b:a 192k -aac_coder fast",
    ".opus": "-b:a 128k -compression_level 0",
}


def make_songs(data, folder, count):
    """Four-minute MP3s, each eight clips of one artist, so they vary more than most songs do."""
    clips = defaultdict(list)
    for example in read_sources(
        [data / "gtzan/six.csv", data / "emotify/genre.csv"], "genre"
    ).examples:
        clips[example.artist].append(example.path)
    prolific = sorted(clips.values(), key=len, reverse=True)[:count]
    folder.mkdir()

    def join(number, paths):
        inputs = [word for path in (paths * 8)[:8] for word in ("-i", path)]
        options = [
            "-filter_complex",
            "concat=n=8:v=0:a=1",
            "-ar",
            "44100",
            "-ac",
            "2",
            "-b:a",
            "192k",
        ]
        subprocess.run(
            [
                "ffmpeg",
                "-nostdin",
                "-v",
                "error",
                *inputs,
                *options,
                "-compression_level",
                "9",
                folder / f"{number}.mp3",
            ],
            check=True,
        )

    Parallel(2, prefer="threads")(delayed(join)(*job) for job in enumerate(prolific))
    return sorted(folder.iterdir())


def full_length(folder):
    """The tracks of 140 to 420 s below a folder, in a fixed random order."""

    def seconds(path):
        with suppress(av.FFmpegError), av.open(path) as container:
            return container.duration / av.time_base
        return 0

    found = [Path(path) for path in walk_audio(folder) if 140 <= seconds(path) <= 420]
    return list(np.random.default_rng(0).permutation(found))


def convert(paths, suffix, folder=None):
    """Stereo copies in another format, in a folder or beside the originals."""
    options = {**ENCODINGS, ".mp3": "-ar 44100 -b:a 192k -compression_level 9"}[suffix].split()
    copies = [(folder or path.parent) / f"{number}{suffix}" for number, path in enumerate(paths)]
    for path, copy in zip(paths, copies, strict=True):
        command = ["ffmpeg", "-nostdin", "-v", "error", "-i", path, "-vn", "-ac", "2", *options]
        subprocess.run([*command, copy], check=True)
    return copies


def make_library(path, songs, count, files=None):
    """Rows that blend real analyses. With ``files``, each row gets an empty file in that folder."""
    rng = np.random.default_rng(0)
    with st.Library(path) as library:
        library.scan(songs[0])
        store = library._store
        goal = Goal(store.model_keys(), whole=False, retry=False)
        models = [store.model(task) for task in goal.keys]
        real = [analyse(models, song, whole=False) for song in songs]
        with transaction(store.db):
            for number, (i, j) in enumerate(rng.integers(len(real), size=(count - 1, 2))):
                blend = 0.75 * real[i].similarity_vector + 0.25 * real[j].similarity_vector
                noise = rng.normal(0, 0.03, len(blend))
                blend[:128] = (blend + noise)[:128] / np.linalg.norm((blend + noise)[:128])
                found = replace(
                    real[i],
                    similarity_vector=blend,
                    fingerprint=real[i].fingerprint[: 1000 if files else 0],
                    seconds=120 + number % 240,
                    valence=real[i].valence + 3 * noise[0],
                    arousal=real[i].arousal + 3 * noise[1],
                )
                file = (files or path.parent) / f"{number // 100}" / f"{number}.mp3"
                if files:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.touch()
                stamp = Stamp.of(str(file)) if files else Stamp(str(file), 0, 0, 0)
                audio = store.put_audio(f"{number:032x}", found, goal, whole=False)
                names = f"Artist {number // 20}", f"Album {number // 10}", f"Track {number}"
                store.put_file(replace(stamp, real=stamp.path), audio, FileTags(*names))
    return path
