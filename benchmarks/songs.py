"""Make full-length songs and large libraries for the benchmarks, from the available audio."""

import subprocess
from collections import defaultdict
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

FFMPEG_OPTIONS = {
    ".mp3": "-ar 44100 -b:a 192k -compression_level 9",
    ".flac": "-sample_fmt s16",
    ".m4a": "-b:a 192k -aac_coder fast",
    ".opus": "-b:a 128k -compression_level 0",
}
CLIPS_PER_SONG = 8
MIN_SONG_SECONDS = 140
MAX_SONG_SECONDS = 420

# The layout of a generated library
TRACKS_PER_ALBUM = 10
TRACKS_PER_ARTIST = 20
TRACKS_PER_FOLDER = 100
FINGERPRINT_LENGTH = 1000
UNIT_DIMENSIONS = 128  # This first part of a similarity vector has norm 1.


def run_ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *arguments], check=True)


def stereo_options(suffix):
    """Return ffmpeg's options for writing a stereo file of this format."""
    return ["-ac", "2", *FFMPEG_OPTIONS[suffix].split()]


def join_clips(clips, song):
    """Write the first eight clips as one MP3. If there are fewer clips, they are repeated."""
    inputs = []
    for number in range(CLIPS_PER_SONG):
        inputs += ["-i", clips[number % len(clips)]]
    concatenate = f"concat=n={CLIPS_PER_SONG}:v=0:a=1"
    run_ffmpeg(*inputs, "-filter_complex", concatenate, *stereo_options(".mp3"), song)


def make_songs(data, folder, count):
    """Write a four-minute MP3 for each of the artists with the most clips, and return the paths.

    Each song joins eight clips by one artist, so it varies more than most real songs do.
    """
    dataset = read_sources([data / "gtzan/six.csv", data / "emotify/genre.csv"], "genre")
    clips_by_artist = defaultdict(list)
    for example in dataset.examples:
        clips_by_artist[example.artist].append(example.path)
    largest_groups = sorted(clips_by_artist.values(), key=len, reverse=True)[:count]
    folder.mkdir()
    Parallel(2, prefer="threads")(
        delayed(join_clips)(clips, folder / f"{number}.mp3")
        for number, clips in enumerate(largest_groups)
    )
    return sorted(folder.iterdir())


def duration_seconds(path):
    """Return the duration of an audio file, or 0 if the file cannot be read."""
    try:
        with av.open(path) as container:
            return container.duration / av.time_base
    except av.FFmpegError:
        return 0


def find_full_length_songs(folder):
    """Return the tracks of 140 to 420 s in a folder and its subfolders, in a fixed random order."""
    songs = [
        Path(path)
        for path in walk_audio(folder)
        if MIN_SONG_SECONDS <= duration_seconds(path) <= MAX_SONG_SECONDS
    ]
    return list(np.random.default_rng(0).permutation(songs))


def convert(paths, suffix, folder=None):
    """Write stereo copies in another format, and return their paths.

    The copies are written to ``folder``, or by default next to the originals.
    """
    copies = []
    for number, path in enumerate(paths):
        copy = (folder or path.parent) / f"{number}{suffix}"
        run_ffmpeg("-i", path, "-vn", *stereo_options(suffix), copy)
        copies.append(copy)
    return copies


def blend_analyses(main, other, rng):
    """Return a new analysis that is like ``main``, with a little of ``other`` and some noise."""
    vector = 0.75 * main.similarity_vector + 0.25 * other.similarity_vector
    noise = rng.normal(0, 0.03, len(vector))
    unit_part = (vector + noise)[:UNIT_DIMENSIONS]
    vector[:UNIT_DIMENSIONS] = unit_part / np.linalg.norm(unit_part)
    valence_noise, arousal_noise = 3 * noise[:2]
    return replace(
        main,
        similarity_vector=vector,
        valence=main.valence + valence_noise,
        arousal=main.arousal + arousal_noise,
    )


def make_stamp(folder, number, *, create_file):
    """Return the stamp of a generated track's file. If the file is created, it is empty."""
    file = folder / f"{number // TRACKS_PER_FOLDER}" / f"{number}.mp3"
    if create_file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        stamp = Stamp.of(str(file))
    else:
        stamp = Stamp(str(file), 0, 0, 0)
    return replace(stamp, real=stamp.path)


def make_tags(number):
    """Return the artist, album and title of a generated track."""
    artist = f"Artist {number // TRACKS_PER_ARTIST}"
    album = f"Album {number // TRACKS_PER_ALBUM}"
    return FileTags(artist, album, f"Track {number}")


def make_library(path, songs, n_tracks, files_folder=None):
    """Write a library of ``n_tracks`` tracks, and return its path.

    The first song is really scanned. Every other track is a blend of the analyses of two songs.
    With ``files_folder``, each of those tracks also has a fingerprint, and an empty file there.
    """
    rng = np.random.default_rng(0)
    has_files = files_folder is not None
    folder = files_folder if has_files else path.parent
    fingerprint_length = FINGERPRINT_LENGTH if has_files else 0
    with st.Library(path) as library:
        library.scan(songs[0])
        store = library._store
        goal = Goal(store.model_keys(), whole=False, retry=False)
        models = [store.model(task) for task in goal.keys]
        analyses = [analyse(models, song, whole=False) for song in songs]
        pairs = rng.integers(len(analyses), size=(n_tracks - 1, 2))
        with transaction(store.db):
            for number, (main, other) in enumerate(pairs):
                blend = blend_analyses(analyses[main], analyses[other], rng)
                analysis = replace(
                    blend,
                    fingerprint=blend.fingerprint[:fingerprint_length],
                    seconds=120 + number % 240,  # From two to six minutes
                )
                stamp = make_stamp(folder, number, create_file=has_files)
                content_hash = f"{number:032x}"
                audio_id = store.put_audio(content_hash, analysis, goal, whole=False)
                store.put_file(stamp, audio_id, make_tags(number))
    return path
