import numpy as np
import pytest

import sparsetone as st
from sparsetone.audio.tags import FileTags
from sparsetone.library.stamps import Stamp
from sparsetone.library.store import Goal
from sparsetone.models.files import starter
from sparsetone.models.genre import NOT_MUSIC
from sparsetone.pipeline.analysis import Analysis
from sparsetone.tasks import TASKS


@pytest.fixture(scope="session")
def invented(tmp_path_factory):
    """A library of rows with known values and no audio: 20 albums of 6 tracks, and 4 noises.

    Albums lie along a line, in order, and each of 10 artists has two. One track lasts an hour.
    """
    rng, models = np.random.default_rng(0), [starter(task) for task in TASKS]
    goal = Goal({model.task: model.key for model in models}, False, False)
    similarity, home = models[2], tmp_path_factory.mktemp("invented")
    sounds = rng.normal(size=(2, similarity.landmarks.sounds.shape[1]))
    scores = 3 * rng.normal(size=(2, len(similarity.tag_names)))
    with st.Library(home / "library.db") as library:
        store = library._store
        for model in models:
            store.set_model(model, chosen=False)
        for n in range(124):
            album, mix = n // 6, np.array([[np.cos(n / 80), np.sin(n / 80)]], np.float32)
            genre, share = ["jazz", "rock", "pop"][n % 3], 0.27 if n % 12 < 3 else 0.8
            found = Analysis(
                seconds={7: 3600, 8: 9}.get(n, rng.uniform(90, 400)),
                genre=genre,
                genre_probabilities={genre: share, "blues": 0.1},
                valence=n / 200,
                arousal=-n / 200,
                tags={"sound:piano": n % 2 * 0.9, "mood:slow": (n < 60) * 0.5, "style:80s": 0.1},
                similarity_vector=similarity.vectors(mix @ sounds, mix @ scores)[0],
                fingerprint=np.empty((0, 2)),
                note=NOT_MUSIC if n >= 120 else None,
                is_music=n < 120,
            )
            disc = f"CD{n % 2 + 1}" * (album == 3)
            path = str(home / f"Folder {album:02}" / disc / f"{n:03}.flac")
            title = {0: "Home", 70: "Home", 1: None}.get(n, f"Song {n} with a rather long name")
            names = f"Bånd {'ABCDEFGHIJK'[album // 2] * 3}", f"Record {album:02}", title
            audio = store.put_audio(f"{n:032}", found, goal, whole=False)
            store.put_file(Stamp(path, 0, 0, 0, path), audio, FileTags(*names))
        yield library
