"""Files of format version 1, made from synthetic music, must open and answer alike for ever.

Never make them again. A later format gets a folder of its own, and a migration from this one.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import sparsetone as st
from sparsetone.tasks.catalogue import METHODS

FOLDER = Path(__file__).parent / "format-1"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())
CLIPS = sorted(FOLDER.glob("*.flac"))


def test_every_method_is_pinned():
    assert set(ANSWERS["models"]) == {
        f"{task}-{kind.name}" for task in METHODS for kind in METHODS[task]
    }


@pytest.mark.parametrize("name", ANSWERS["models"])
def test_a_stored_model_gives_the_same_answers(name):
    model = st.load(FOLDER / f"{name}.safetensors")
    if isinstance(model, st.SimilarityModel):
        found = model.distances(CLIPS)
    else:
        answer = model.predict_proba if isinstance(model, st.GenreClassifier) else model.predict
        found = [answer(clip)[0] for clip in CLIPS]
    np.testing.assert_allclose(found, ANSWERS["models"][name], atol=0.02)


def test_a_stored_library_gives_the_same_answers_and_goes_on(tmp_path):
    with st.Library(shutil.copy(FOLDER / "library.db", tmp_path)) as library:
        rows = [
            [t.path, t.label, t.seconds, t.genre, t.valence, t.arousal] for t in library.tracks()
        ]
        assert rows == ANSWERS["tracks"]
        found = library.similar("folk")
        assert {t.path: t.distance for t in found} == pytest.approx(ANSWERS["similar"], abs=1e-4)
        report = library.scan(CLIPS)
        assert (report.analysed, report.recognised, library.outdated()) == (0, len(CLIPS), {})
