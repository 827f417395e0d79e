"""The files of scripts/ run on tiny made-up data."""

import csv
import re
import shutil
from dataclasses import replace
from functools import partialmethod
from itertools import chain
from types import SimpleNamespace

import numpy as np
import pytest
from support import encode, quick, song

import sparsetone as st
from sparsetone.audio.recording import Recording
from sparsetone.datasets.files import expand
from sparsetone.embedding import learning


def read_table(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.fixture
def sounds(load, run_main, tmp_path, monkeypatch):
    """The output of make_sounds.py, with a made-up recording in the place of Debian's."""
    script = load("make_sounds")
    encode(tmp_path / "share/voice.wav", song(seconds=2))
    monkeypatch.setattr(script, "SHARE", tmp_path / "share")
    monkeypatch.setattr(script, "RECORDED", {"prompts": ("*.wav", 1)})
    monkeypatch.setattr(script, "CLIPS_PER_SYNTHESISED_KIND", 1)
    monkeypatch.setattr(script, "espeak", script.noise)
    run_main(script, tmp_path / "sounds")
    return tmp_path / "sounds"


@pytest.fixture
def data_with_copies(load, run_main, data, tmp_path):
    folder = shutil.copytree(data, tmp_path / "data")
    run_main(load("make_copies"), folder)
    return folder


def test_make_sounds_writes_a_clip_of_each_kind(sounds):
    names = [row["path"] for row in read_table(sounds / "genre.csv")]
    assert names == [f"{kind}-0.wav" for kind in ("noise", "tone", "sweep", "clicks", "prompts")]
    assert all(list(Recording(sounds / name, whole=False)) for name in names)


def test_make_copies_writes_nine_seconds_from_a_clip(data_with_copies):
    first = read_table(data_with_copies / "copies/sources.csv")[0]
    [segment] = Recording(data_with_copies / "copies" / first["path"], whole=False)
    assert segment.seconds == 9
    assert (data_with_copies / first["source"]).is_file()


def test_musicnn_tags_writes_a_row_for_each_clip(load, run_main, tmp_path, monkeypatch):
    class Network:
        tags = ("Rock",)

        def __call__(self, window):
            return np.array([window.shape[1] / 100])

    script = load("musicnn_tags")
    monkeypatch.setattr(script, "Musicnn", lambda _: Network())
    # A worker process would take seconds to import librosa again.
    monkeypatch.setattr(script.Workers, "run", partialmethod(script.Workers.run, isolate=False))
    run_main(script, tmp_path / "tags.csv", encode(tmp_path / "a.wav", song(seconds=2)))
    assert read_table(tmp_path / "tags.csv") == [
        {"path": "a.wav", "msd:rock": "0.96000", "mtt:Rock": "0.96000"}
    ]


def test_build_starters_writes_three_models_and_scores_a_collection_left_out(
    load, run_main, data_with_copies, sounds, tmp_path, monkeypatch
):
    script, labels = load("build_starters"), load("starter_labels")
    columns = sorted({*labels.TAGS.values(), *chain.from_iterable(labels.GENRES.values())})
    rng = np.random.default_rng(0)
    with (tmp_path / "tags.csv").open("w", newline="", encoding="utf-8") as file:
        rows = [[path, *rng.random(len(columns))] for path in expand([data_with_copies])]
        csv.writer(file).writerows([["path", *columns], *rows])
    train = script.train

    def train_quickly(task, examples, reuse=None, **settings):
        if reuse is None:
            settings["max_iter"] = 1
        return train(task, examples, reuse, **settings)

    monkeypatch.setattr(script, "train", train_quickly)
    monkeypatch.setattr(learning, "_PATCHES", 1000)
    # The script writes beside the package's __init__.py, and must not replace the real starters.
    monkeypatch.setattr(script, "sparsetone", SimpleNamespace(__file__=tmp_path / "__init__.py"))
    (tmp_path / "starters").mkdir()
    arguments = data_with_copies, tmp_path / "tags.csv", sounds

    run_main(script, *arguments)
    for task in ("genre", "emotion", "similarity"):
        model = st.load(tmp_path / f"starters/{task}.safetensors").model_
        assert (model.task, model.info["terms"]) == (task, script.TERMS)

    printed = run_main(script, *arguments, "--without", "4q")
    assert "genre, accuracy: " in printed
    assert "emotion, valence_rmse: " in printed
    assert printed.count(": AUC ") == len(labels.TAGS)


def test_reproduce_thesis_prints_its_four_tables(load, run_main, data, monkeypatch):
    script = load("reproduce_thesis")
    cross_validate = script.cross_validate

    def validate_quickly(task, dataset, methods, workers, **options):
        small = [replace(method, **quick(type(method))) for method in methods]
        return cross_validate(task, dataset, small, workers, n_folds=2, **options)

    monkeypatch.setattr(script, "cross_validate", validate_quickly)
    printed = run_main(script, data)
    assert re.findall(r"^Table (\d)", printed, re.MULTILINE) == ["2", "3", "4", "7"]
    assert len(re.findall(r"^majority +\d\.\d", printed, re.MULTILINE)) == 3
