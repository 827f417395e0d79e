import subprocess
import sys

import pytest


@pytest.fixture
def answer(tmp_path, monkeypatch):
    """Runs a kernel that inlines another file, and says what it gave and whether it compiled."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    header = "from sparsetone.sparse.kernels.compiling import inline, kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{header}from inner import part\n@kernel\ndef whole(): return part()\nprint(whole())"
    )

    def answer(value):
        (tmp_path / "inner.py").write_text(f"{header}@inline\ndef part(): return {value}")
        command = [sys.executable, "-B", tmp_path / "outer.py"]
        ran = subprocess.run(command, capture_output=True, text=True, check=True)
        return int(ran.stdout), "Compiling" in ran.stderr

    return answer


def test_a_change_to_an_inlined_file_is_compiled(answer):
    assert [answer(1), answer(1), answer(2)] == [(1, True), (1, False), (2, True)]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_empty_cache_file_is_replaced(suffix, answer, tmp_path):
    answer(1)
    [cached] = tmp_path.glob(f"__pycache__/*.{suffix}")
    cached.write_bytes(b"")
    assert [answer(1), answer(1)] == [(1, True), (1, False)]
