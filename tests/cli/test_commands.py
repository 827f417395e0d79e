import csv
import io
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import url2pathname

import numpy as np
import pytest
from support import encode, song

import sparsetone as st
from sparsetone.cli import expand_wildcards

AWKWARD = [
    "-dash.wav",
    "=1+1.wav",
    "a:b %03d.wav",
    "line\nbreak.wav",
    "[red]<b>&amp;\x1b.wav",
    "caf\udce9.wav",  # How Python reads a Latin-1 name, which is not valid UTF-8
]


def test_train_then_analyze(run, labels, music, tmp_path):
    model = tmp_path / "genre.safetensors"
    (music / "folk" / "bad.mp3").write_text("not audio")
    trained = run(
        "train", "genre", music, "-o", model, "--method", "sc", "--set", "n_components=32"
    )
    assert trained.status == 1
    assert "bad.mp3: left out: not an audio file" in trained.err
    analysed = run("analyze", music / "folk", "--model", model, "--format", "jsonl")
    assert analysed.status == 1
    assert set(analysed.rows[0]) == {"path", "error"}
    assert [row["genre"] for row in analysed.rows[1:]] == ["folk"] * 8
    assert "spectra (32 atoms)" in run("inspect", model).out


def test_train_leaves_out_test_rows_and_can_use_tags(run, paths, tmp_path):
    rows = [
        f"{path},{'ab'[i % 2]},{'test' if i > 3 else 'train'}" for i, path in enumerate(paths[:6])
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["path,genre,split", *rows]))
    assert (
        "on 4 tracks"
        in run(
            "train", "genre", tmp_path / "labels.csv", "-o", tmp_path / "m", "--method", "mfcc"
        ).err
    )
    for n, style in enumerate(["folk", "metal"] * 2):
        encode(
            tmp_path / f"tagged/{n}.flac",
            song(style, n, 2),
            "flac",
            tags={"genre": style, "artist": f"A{n}"},
        )
    run(
        "train",
        "genre",
        tmp_path / "tagged",
        "--from-tags",
        "--reuse",
        "starter",
        "-o",
        tmp_path / "m",
    )
    assert st.load(tmp_path / "m").model_.info["data"]["artists"] == 4
    assert st.load(tmp_path / "m").predict((song("metal", 7), 22_050)) == ["metal"]


def test_the_starters_give_everything_in_one_row(run, paths):
    [row] = run("analyze", paths[0], "--timeline", "--format", "jsonl").rows
    assert row["genre"] == max(row["genre_probabilities"], key=row["genre_probabilities"].get)
    assert {"rock", "metal", "hip-hop", "electronic"} < set(row["genre_probabilities"])
    assert [block["time"] for block in row["timeline"]] == [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4]
    assert row["valence"] == pytest.approx(np.mean([block["valence"] for block in row["timeline"]]))
    assert "emotion:calmness" in row["tags"]
    assert len(run("analyze", paths[0], "--timeline", "--format", "csv").out.splitlines()) == 9
    starters = Path(st.__file__).parent / "starters"
    assert sum(path.stat().st_size for path in starters.iterdir()) < 20e6


def test_runners_up_are_shown_only_when_unsure(capsys):
    from sparsetone.cli.analyze import genre_cell
    from sparsetone.cli.rows import write_rows

    rows = [{"genre": genre_cell({"a": p, "b": 0.95 - p, "c": 0.05})} for p in (0.85, 0.5)]
    write_rows(rows, ["genre"], "table")
    assert capsys.readouterr().out.splitlines() == ["genre", "a 85%", "a 50%, b 45%"]


def test_evaluate_prints_scores_beside_the_baseline(run, labels):
    command = "evaluate", "genre", labels, "--method", "mfcc", "--folds", 3
    text = run(*command).out
    for wanted in [
        "3 folds by artist",
        "majority (baseline)",
        "balanced accuracy",
        "fold 3",
        "Confusion",
        "seconds",
    ]:
        assert wanted in text
    rows = list(
        csv.DictReader(io.StringIO(run(*command, "--split-by", "track", "--format", "csv").out))
    )
    assert [(row["method"], row["split"]) for row in rows] == [
        ("mfcc", "3 folds by track"),
        ("majority", "3 folds by track"),
    ]
    assert float(rows[0]["accuracy_low"]) > 0.7


def test_the_leaky_protocol_says_that_it_leaks(run, labels):
    settings = "--method", "sc", "--set", "n_components=16", "--folds", 2
    assert (
        "may have been trained on"
        in run("evaluate", "genre", labels, *settings, "--protocol", "thesis-table-2").err
    )
    ordinary = run("evaluate", "genre", labels, *settings)
    assert ordinary.status == 0
    assert "may have been trained on" not in ordinary.err


def test_distances_match_python(run, paths, tmp_path):
    out = tmp_path / "out.txt"
    (tmp_path / "list.txt").write_text("\n".join([*paths[1:3], "missing.wav"]))
    assert run("distances", paths[0], "--list", tmp_path / "list.txt", "-o", out).status == 1
    expected = st.load("starter:similarity").distances(paths[:3])
    np.testing.assert_allclose(np.loadtxt(out, skiprows=5)[:, 1:], expected, atol=1e-6)
    run("distances", *paths[:3], "--top", 100, "-o", out)
    assert [len(line.split("\t")) for line in out.read_text().splitlines()[1:]] == [3, 3, 3]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems forbid such names")
def test_awkward_names_work_everywhere_and_stay_text(run, paths, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, path in zip(AWKWARD, paths[::4], strict=False):
        shutil.copy(path, name)
    assert [
        row["path"] for row in run("analyze", "--format", "jsonl", "--", *AWKWARD).rows
    ] == AWKWARD
    table = run("analyze", "--", *AWKWARD).out
    assert len(table.splitlines()) == 7
    assert "[red]<b>&amp;\\x1b.wav" in table
    cells = [
        row[0]
        for row in csv.reader(io.StringIO(run("analyze", "--format", "csv", "--", *AWKWARD).out))
    ]
    assert cells[1:5] == ["./-dash.wav", "./=1+1.wav", *AWKWARD[2:4]]
    assert run("distances", ".", "-o", "out.txt").status == 0
    assert len(Path("out.txt").read_text().splitlines()) == 14

    encode(Path("tagged.flac"), song(), "flac", tags={"artist": "=cmd()", "title": "two\nlines"})
    assert run("scan", ".", "--library", "l.db").status == 0
    assert "'=cmd()" in run("list", "--library", "l.db", "--format", "csv").out
    playlist = run(
        "similar", "tagged.flac", "--library", "l.db", "--format", "m3u"
    ).out.splitlines()
    entries = [line for line in playlist if not line.startswith("#")]
    assert (playlist[0], len(entries)) == ("#EXTM3U", 6)
    plain = [
        url2pathname(e[7:].replace("%E9", "\udce9")) if e.startswith("file:") else e
        for e in entries
    ]
    assert sorted(plain) == sorted(str(tmp_path / name) for name in AWKWARD)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train genre missing.csv -o m", "missing.csv: no such file"),
        ("train genre labels.csv -o m --set colour=red", "no setting 'colour'"),
        ("train genre labels.csv -o m --set alpha=much", "alpha must be a finite number"),
        ("train genre labels.csv -o m --set alpha", "KEY=VALUE"),
        ("train genre labels.csv -o m --method sc --set n_components=99999", "from 1 to 4,096"),
        ("train genre labels.csv -o labels.csv", "will not write over"),
        ("train genre labels.csv -o nowhere/m", "does not exist"),
        ("train emotion labels.csv -o m", "no column named 'valence'"),
        ("evaluate genre labels.csv --method magic", "no method 'magic'"),
        ("evaluate genre labels.csv --folds 1", "two or more folds"),
        ("analyze a.wav --model labels.csv", "not a Sparsetone model"),
        ("analyze a.wav --model starter:genre --timeline", "needs an emotion model"),
        ("distances b.wav -o a.wav", "will not write over the audio file"),
        ("distances a.wav -o out --model starter:genre", "need a similarity model"),
        ("distances --list many.txt -o out", "--top"),
        ("similar a.wav --library none.db", "there is no library"),
        ("scan nowhere --library l.db", "no such folder"),
        ("evaluate genre labels.csv --reuse starter --set max_iter=3", "max_iter cannot be set"),
        ("list -o list.xyz", "give --format"),
        ("list --library a.wav", "not a Sparsetone library"),
    ],
)
def test_what_cannot_run_gets_one_line_and_status_2(
    command, message, run, paths, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(paths[0], "a.wav")
    Path("labels.csv").write_text("path,genre\na.wav,x\n")
    Path("many.txt").write_text("a.wav\n" * 15_001)
    ran = run(*command.split())
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert message in ran.err
    assert Path("a.wav").read_bytes() == Path(paths[0]).read_bytes()


def test_help_and_queries_load_neither_numba_nor_scikit_learn(run, paths, tmp_path):
    run("scan", *paths[:2], "--library", tmp_path / "l.db")
    library = ["--library", tmp_path / "l.db"]
    for command in (["--help"], ["list", *library], ["similar", paths[0], *library]):
        ran = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "sparsetone", *command],
            capture_output=True,
            text=True,
            check=True,
        )
        loaded = {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}
        assert "typer" in loaded
        assert not loaded & {"numba", "sklearn", "scipy"}


@pytest.mark.parametrize(
    ("command", "own"),
    [
        ("train genre labels.csv --method mfcc -o", "model"),
        ("distances folk/synthetic-folk-1-1.wav -o", "distances"),
        ("inspect starter:genre --report", "page"),
        ("list --format csv -o", "csv"),
        ("list --format m3u -o", "m3u"),
    ],
)
def test_only_a_file_of_the_same_kind_is_replaced(command, own, run, music, monkeypatch):
    monkeypatch.chdir(music)
    stored = Path(__file__).parents[1] / "stored" / "format-1"
    monkeypatch.setenv("SPARSETONE_LIBRARY", shutil.copy(stored / "library.db", "active.db"))
    shutil.copy("synthetic-labels.csv", "labels.csv")
    others = {"library": stored / "library.db", "model": stored / "genre-sc.safetensors"}
    for kind, source in {**others, "labels": Path("labels.csv")}.items():
        if kind != own:
            ran = run(*command.split(), shutil.copy(source, "out"))
            assert (ran.status, "will not write over" in ran.err) == (2, True)
            assert Path("out").read_bytes() == source.read_bytes()
    Path("out").write_bytes(b"")
    assert [run(*command.split(), "out").status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("command", ["list", "similar song", "map -o map.html"])
def test_a_library_is_empty_after_a_mistyped_first_scan(command, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("scan", "Musci", "--library", "l.db")
    ran = run(*command.split(), "--library", "l.db")
    assert (ran.status, "the library is empty" in ran.err) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        "analyze .",
        "distances . -o ../out",
        "train genre . --method mfcc -o ../out",
        "evaluate genre . --method mfcc --folds 2",
    ],
)
def test_an_unreadable_subfolder_is_named(command, run, music, monkeypatch):
    def scandir(path=".", scandir=os.scandir):
        if str(path).endswith("metal"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.chdir(music)
    monkeypatch.setattr(os, "scandir", scandir)  # Modes do not bind root.
    ran = run(*command.split())
    assert (ran.status, ran.err.count("metal: ")) == (1, 1)


def test_training_from_tags_merges_spellings_and_prints_the_classes(run, tmp_path):
    genres = ["Rock", "Rock;Pop", "Rock/Pop", "Hip-Hop", "Hip Hop", "Unknown"]
    for n, genre in enumerate(genres):
        encode(tmp_path / f"{n}.flac", song(number=n, seconds=2), "flac", tags={"genre": genre})
    ran = run("train", "genre", tmp_path, "--from-tags", "--method", "mfcc", "-o", tmp_path / "m")
    assert "1 of 6 tracks have no genre label" in ran.err
    assert "Classes: Rock (3), Hip-Hop (2)" in ran.err


def test_a_closed_pipe_ends_a_command_quietly(labels):
    command = [sys.executable, "-m", "sparsetone", "analyze", labels.parent, "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert b"error" not in process.stderr.read().lower()
        assert process.wait() == 1  # It did meet the closed pipe.


def test_wildcards_are_expanded_but_never_in_a_files_own_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("Song [1].mp3", "Song 1.mp3", "Bada$$.mp3"):
        Path(name).touch()
    for typed in ("Song [1].mp3", "Bada$$.mp3", "what?"):
        assert expand_wildcards(typed) == [typed]
    assert expand_wildcards("Song [1]*") == ["Song [1].mp3"]
    assert expand_wildcards("S*.mp3") == ["Song 1.mp3", "Song [1].mp3"]


def test_a_map_needs_no_other_program(run, paths, tmp_path):
    run("scan", *paths[:5], "--library", tmp_path / "l.db")
    command = [sys.executable, "-m", "sparsetone", "map", "--library", "l.db", "-o", "map.html"]
    ran = subprocess.run(command, cwd=tmp_path, env=os.environ | {"PATH": ""}, capture_output=True)
    assert ran.stderr.splitlines() == [b"Wrote a map of 5 tracks to map.html"]


@pytest.mark.parametrize(
    ("task", "column"),
    [("genre", "predicted_genre"), ("emotion", "predicted_arousal"), ("similarity", "nearest")],
)
def test_a_trained_model_is_scored_and_its_predictions_written(task, column, run, labels, tmp_path):
    command = (
        "evaluate",
        task,
        labels,
        "--model",
        f"starter:{task}",
        "--predictions",
        tmp_path / "p",
    )
    assert f"difference from starter:{task}" in run(*command).out
    model, baseline = run(*command, "--format", "jsonl").rows
    assert (model["n_tested"], baseline["baseline"]) == (32, True)
    assert any(name.endswith("_gap_low") for name in baseline)
    rows = list(csv.DictReader((tmp_path / "p").read_text().splitlines()))
    assert (len(rows), {row["fold"] for row in rows}) == (32, {"1"})
    assert all(row[column] for row in rows)
