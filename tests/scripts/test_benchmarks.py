"""The parts of benchmarks/ that use Sparsetone run on tiny made-up data. Nothing is timed."""

import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from support import encode, quick, song
from typer.main import get_command

import sparsetone as st
from sparsetone.arrays import dense, unit_rows
from sparsetone.cli import build_app
from sparsetone.datasets.examples import Dataset
from sparsetone.datasets.sources import read_sources
from sparsetone.embedding import learning
from sparsetone.models.registry import find_method
from sparsetone.pipeline.train_set import TrainSet
from sparsetone.workers import Workers


def table_rows(printed):
    """The cells of printed Markdown tables, by the first cell of each row."""
    rows = [line[2:-2].split(" | ") for line in printed.splitlines() if line.startswith("| ")]
    return {row[0]: row[1:] for row in rows}


@pytest.fixture
def songs(data):
    return sorted(data.glob("4q/genres/*/*"))


@pytest.fixture
def small_embedder(monkeypatch):
    monkeypatch.setattr(learning, "_PATCHES", 1000)
    monkeypatch.setattr(learning, "VIEWS", learning.VIEWS[:1])


@pytest.fixture
def similarity(load, small_embedder, monkeypatch):
    """similarity.py with quick settings, and random distances in the place of Musly's."""

    def quick_method(name, **settings):
        kind = find_method("similarity", name)
        return kind.configure(quick(kind) | settings)

    def random_distances(training_tracks, tracks):
        distances = np.random.default_rng(0).random((len(tracks), len(tracks)))
        return load("measuring").Timing(seconds=1.0, result=distances)

    script = load("similarity")
    monkeypatch.setattr(script, "make_method", quick_method)
    monkeypatch.setattr(script, "analyse_with_musly", list)
    monkeypatch.setattr(script, "time_musly_distances", random_distances)
    return script


def test_a_generated_library_answers_every_timed_query(load, run, songs, tmp_path):
    path = load("songs").make_library(tmp_path / "l.db", songs, 30, tmp_path / "files")
    assert len(run("list", "--library", path, "--format", "jsonl").rows) == 30
    rescan = run("scan", tmp_path / "files", "--library", path)
    assert (rescan.status, "29 unchanged" in rescan.out + rescan.err) == (0, True)
    for query in load("library").QUERIES:
        words = [songs[0] if word == "SONG" else word for word in query.split()]
        ran = run(*words, "--library", path)
        assert ran.status == 0, f"{query}: {ran.err}"


def test_excerpts_of_short_songs_agree_with_the_whole(load, songs, capsys):
    load("library").compare_excerpts_with_wholes(songs[:2])
    rows = table_rows(capsys.readouterr().out)
    assert (rows["same genre"], rows["largest gap"]) == (["1.00"], ["0.00"])


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs the ffmpeg program")
def test_duplicates_finds_a_copy(load, run_main, tmp_path, monkeypatch):
    script, kind = load("duplicates"), "FLAC, 0.7 s of lead-in"
    monkeypatch.setattr(script, "COPY_KINDS", {kind: script.COPY_KINDS[kind]})
    monkeypatch.setattr(script, "COPIES_PER_KIND", 1)
    encode(tmp_path / "music/a.wav", song(seconds=31))
    printed = run_main(script, tmp_path / "music")
    assert table_rows(printed)[kind] == ["1.00"]
    assert "Precision: 1 of 1 pairs" in printed


def test_few_tracks_scores_both_tables(load, run_main, data, monkeypatch):
    script = load("few_tracks")
    monkeypatch.setattr(script, "DRAWS", 1)
    monkeypatch.setattr(script, "SIZES", [2])
    monkeypatch.setattr(script, "MIN_CLASS_SIZE", 3)
    assert run_main(script, data, "starter").splitlines() == [
        f"{name}.csv, 2 to a class: 1.000; chance 0.500" for name in ("genre", "quadrants")
    ]


@pytest.mark.usefixtures("small_embedder")
@pytest.mark.parametrize(("task", "table"), [("genre", "genre"), ("emotion", "dynamic")])
def test_every_variant_of_the_ablation_trains_and_predicts(task, table, load, data, monkeypatch):
    script = load("ablation")
    monkeypatch.setattr(script, "SUPERVISED_BATCHES", 1)
    examples = read_sources([data / f"deam/{table}.csv"], task).examples
    train_set = TrainSet.read(examples, [], Workers(1))
    answers = set()
    for mixins in script.VARIANTS.values():
        method = script.variant(task, mixins, max_iter=1)
        first = train_set.predict(method.fit(train_set, 0))[0]
        answers.add(first.genre_probabilities["folk"] if task == "genre" else first.valence)
    assert np.isfinite(list(answers)).all()
    assert len(answers) == len(script.VARIANTS)  # Each variant really changes the model.


def test_every_timed_estimator_runs(load):
    script = load("everything")
    for name, code in script.ESTIMATORS.items():
        variables = {}
        exec(script.SETUP.format(n_rows=300), variables)
        assert len(eval(code, variables)) == 300, name


def test_every_timed_command_has_valid_options(load, data, songs, tmp_path, monkeypatch):
    script = load("everything")
    monkeypatch.setattr(script, "time_decoding", len)
    monkeypatch.setattr(script, "make_library", lambda *_: None)
    commands, names = get_command(build_app()).commands, set()
    for name, _, arguments, _ in script.commands(data, tmp_path, songs, 1):
        command, *words = name.split()
        commands[command].make_context(command, [*words, *map(str, arguments)])
        names.add(command)
    assert names == set(commands) - {"demo", "forget", "inspect"}


def test_the_thesis_frames_and_the_processor_are_found(load, data):
    measuring = load("measuring")
    assert measuring.thesis_frames(data).shape == (3 * 40, 512)
    assert "-bit vectors" in measuring.processor()


def test_every_timed_mode_of_the_solver_gives_codes(load):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20, 32), np.float32)
    atoms = unit_rows(rng.standard_normal((40, 32), np.float32))
    for name, (options, _) in load("modes").make_modes(X, atoms, 0.5).items():
        assert dense(st.encode(**{"X": X, "dictionary": atoms} | options)).any(), name


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_the_starters_are_scored_beside_their_peers(load, run_main, tmp_path, monkeypatch):
    script, rng = load("starters"), np.random.default_rng(0)

    class Network:
        tags = tuple(tag[4:] for name in script.SHARED for tag in script.GENRES[name])

        def __call__(self, window):
            return rng.random(len(self.tags))

    monkeypatch.setattr(script, "Musicnn", lambda _: Network())
    monkeypatch.setattr(script, "log_mel_windows", lambda clip: [clip])
    script.vibenet.load_model().predict.return_value = [SimpleNamespace(valence=0.5, energy=0.5)]
    for number, genre in enumerate(script.SHARED):
        encode(tmp_path / f"wild/{genre}.wav", song(number=number, seconds=2))
    rows = [f"{genre}.wav,{genre}" for genre in script.SHARED]
    (tmp_path / "wild/genre.csv").write_text("\n".join(["path,genre", *rows]))
    accuracy = table_rows(run_main(script, tmp_path))["majority, random"][0]
    assert float(accuracy) == pytest.approx(1 / len(script.SHARED), abs=1e-3)


def test_similarity_is_scored_with_tags_and_without_labels(similarity, examples, capsys):
    similarity.compare_with_tags(Dataset(examples))
    similarity.compare_without_labels(examples, examples[:8], musly_tracks=examples)
    rows = table_rows(capsys.readouterr().out)
    assert {"multiscale", "multiscale, no tags", "coupled", "linear", "Musly"} < set(rows)
    assert float(rows["multiscale, fitted on these clips"][0]) > float(rows["random"][0])


def test_the_pair_step_agrees_with_its_numpy_version(similarity, data, capsys, monkeypatch):
    def lasso(X, D, lambda1, numThreads):
        return st.encode(X.T, D.T, lambda1).T

    monkeypatch.setattr(similarity, "spams", SimpleNamespace(lasso=lasso))
    monkeypatch.setattr(similarity, "MANY_TRACKS", 20)
    examples = read_sources([data / "gtzan/six.csv"], "similarity").examples
    similarity.time_coupled_model(examples, examples, musly_tracks=examples)
    difference = capsys.readouterr().out.splitlines()[0].rpartition(" ")[2]
    assert float(difference) < 1e-3
