"""Input past a limit is refused before the work. These files would fail if they were analysed."""

import pytest

import sparsetone as st
from sparsetone.models import distances, similarity


@pytest.fixture
def empty_files(tmp_path, monkeypatch):
    monkeypatch.setattr(distances, "MAX_NEIGHBOUR_ENTRIES", 10, raising=False)
    files = [tmp_path / f"{number}.flac" for number in range(4)]
    for file in files:
        file.touch()
    return files


def test_too_many_neighbours_are_refused_by_the_command(empty_files, run, tmp_path):
    ran = run("distances", *empty_files, "--top", 3, "-o", tmp_path / "distances.txt")
    assert ran.status == 2
    [message] = ran.err.splitlines()
    assert "3 neighbours for each of 4 tracks are too many: ask for at most 2" in message


@pytest.mark.parametrize(("k", "message"), [(3, "too many"), (0, "number of neighbours")])
def test_a_bad_number_of_neighbours_is_refused_in_python(empty_files, k, message):
    with pytest.raises(st.InputError, match=message):
        st.load("starter:similarity").neighbours(empty_files, k)


def test_too_many_tags_are_refused_before_any_learning(paths, monkeypatch):
    monkeypatch.setattr(similarity.Multiscale, "embedder", lambda *_: pytest.fail("it learned"))
    tags = {f"tag:{number}": 1.0 for number in range(1001)}
    with pytest.raises(st.InputError, match="1,001 tags"):
        st.SimilarityModel(n_jobs=1).fit(paths[:1], [tags])
