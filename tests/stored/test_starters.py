"""The starters' answers are pinned, so that no change to the code moves them unnoticed."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.signal import chirp

import sparsetone as st
from sparsetone.models.genre import NOT_MUSIC

FOLDER = Path(__file__).parent
CLIPS = sorted(FOLDER.glob("format-1/*.flac"))
TIMES = np.arange(12 * 22_050) / 22_050


def answers():
    """After rebuilding the starters, write these to ``starters.json`` again."""
    genre, emotion, similarity = (
        st.load(f"starter:{t}") for t in ("genre", "emotion", "similarity")
    )
    calls = genre.predict_proba, emotion.predict, similarity.predict_tags, similarity.distances
    return {call.__name__: call(CLIPS).astype(float).round(4).tolist() for call in calls}


def test_the_starters_give_their_pinned_answers():
    pinned = json.loads((FOLDER / "starters.json").read_text())
    for name, found in answers().items():
        np.testing.assert_allclose(found, pinned[name], atol=0.005)


def test_the_starters_share_one_embedder_with_converged_codes():
    embedders = [
        st.load(f"starter:{t}").model_.embedder for t in ("genre", "emotion", "similarity")
    ]
    assert len({embedder.key for embedder in embedders}) == 1
    assert {view.dictionary.tol for view in embedders[0].views} == {None}
    assert st.load("starter:similarity").facets_ == (
        "all",
        "emotion",
        "genre",
        "mood",
        "sound",
        "style",
    )


SOUNDS = {
    "noise": np.random.default_rng(0).normal(size=len(TIMES)),
    "tone": np.sin(2 * np.pi * 1000 * TIMES),
    "sweep": chirp(TIMES, 20, 12, 10_000, "log"),
    "clicks": np.arange(len(TIMES)) % 11_025 == 0,
    "one pop": np.arange(len(TIMES)) == 5 * 22_050,
}


@pytest.mark.parametrize("name", SOUNDS)
def test_what_is_not_music_gets_a_note_and_no_genre(name):
    [found] = st.load("starter:genre").analyze([(SOUNDS[name] * 1.0, 22_050)])
    assert found.note == NOT_MUSIC
    assert found.is_music is False
    assert max(found.genre_probabilities.values()) < 0.2
