"""The vector type and the Cholesky factor, tested apart from the solvers."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from sparse.problems import FLOATS, problem

from sparsetone.sparse.kernels import factor as inverse_gram
from sparsetone.sparse.kernels import reductions, simd
from sparsetone.sparse.kernels.gram import gram_of
from sparsetone.sparse.kernels.padding import VECTOR_BYTES, aligned, padded, widened


@numba.njit
def by_lane(a, b, out):
    x, y, stride = simd.load(a, 1), simd.load(b, 0), out.shape[1]
    simd.store(out, 0, (2 - x) * y + x / 4 - abs(y))
    simd.store(out, stride, simd.where((x < y) & (y > 0), x, 7))
    simd.store(out, 2 * stride, simd.maximum(x, simd.splat(x, 0.5)))
    simd.store(out, 3 * stride, simd.where(simd.first_lanes(x, 3), 0, y))


@numba.njit
def reduced(a, out):
    x, step = simd.load(a, 0), simd.lanes(a)
    simd.store(out, 0, reductions.totals(x, x * x, abs(x), x + 1))
    tile = simd.load_tile(a, 0)
    simd.store(
        out, 4, reductions.row_totals(tile, tile * simd.load_four(a, 2), 0 * tile, tile * tile)
    )
    best = positions = rough = simd.splat(a, 0)
    for offset in range(0, len(a), step):
        best, positions = reductions.update_argmax(best, positions, simd.load(a, offset), offset)
        rough = reductions.update_rough_argmax(rough, simd.load(a, offset), offset)
    indices = reductions.finish_argmax(best, positions)[1], reductions.finish_rough_argmax(rough)[0]
    return reductions.total(x), reductions.bits(x > 0), indices


@numba.njit
def edited(factor, gram, count, removed, rhs, out):
    inverse_gram.extend(factor, np.intp(0), count // 3, gram)
    inverse_gram.extend(factor, count // 3, count, gram)
    inverse_gram.solve(factor, count, rhs, out[0])
    out[1, :] = out[0]
    inverse_gram.remove(factor, count, removed, out[1])
    factor.atoms[count - 1] = count
    distance = inverse_gram.extend(factor, count - 1, count, gram)
    return distance, inverse_gram.solve(factor, count, rhs, out[2])


@pytest.mark.parametrize("dtype", FLOATS)
def test_vectors_compute_what_numpy_does(dtype):
    a, b = np.random.default_rng(0).normal(size=(2, 64)).astype(dtype)
    width = VECTOR_BYTES // a.itemsize
    x, y, out = a[1 : width + 1], b[:width], np.empty((4, width), dtype)
    by_lane(a, b, out)
    expected = [(2 - x) * y + x / 4 - abs(y), np.where((x < y) & (y > 0), x, 7), x.clip(0.5)]
    np.testing.assert_allclose(out, [*expected, y * (np.arange(width) >= 3)], atol=1e-6)

    x, tile, out = a[:width], a[:16].reshape(4, 4), np.empty(20, dtype)
    total, bits, indices = reduced(a, out)
    assert total == pytest.approx(x.sum(), abs=1e-5)
    assert (bits, indices) == ((x > 0) @ 2 ** np.arange(width), (a.argmax(), a.argmax()))
    rows = np.sum([tile, tile * a[2:6], 0 * tile, tile * tile], axis=2).T
    sums = np.sum([x, x * x, abs(x), x + 1], axis=1)
    np.testing.assert_allclose(out, [*sums, *rows.ravel()], atol=1e-5)


def test_the_exact_arg_max_tells_apart_neighbouring_floats():
    a = np.ones(64, np.float32)
    a[21] = np.nextafter(a[21], np.float32(2))
    assert reduced(a, np.empty(20, np.float32))[2][0] == 21


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("count", [1, 2, 4, 5, 8, 9, 16, 17, 32, 33, 50])
def test_the_factor_solves_as_atoms_come_and_go(count, dtype):
    rhs, atoms = problem(1, 160, 80, count, dtype)
    gram, rhs = gram_of(atoms), rhs[0]
    np.testing.assert_allclose(gram, atoms @ atoms.T, atol=1e-6)

    def check(solution, listed, values):
        expected = np.linalg.solve(gram[listed][:, listed].astype(float), values)
        np.testing.assert_allclose(solution[: len(listed)], expected, atol=2e-4)
        assert not solution[len(listed) :].any()
        return expected

    for removed in {0, count // 2, count - 1}:
        factor, out = inverse_gram.make_factor(count + 1, dtype), aligned((3, 80), dtype, fill=0)
        factor.root[:], factor.atoms[:count] = np.nan, np.arange(count)
        distance, dot = edited(factor, gram, count, removed, rhs, out)
        kept = np.delete(np.arange(count), removed)
        check(out[0], np.arange(count), rhs[:count])
        check(out[1], kept, rhs[kept])
        listed = np.append(kept, count)
        assert dot == pytest.approx(check(out[2], listed, rhs[:count]) @ rhs[:count], rel=1e-4)
        assert 1 / distance == pytest.approx(np.linalg.inv(gram[listed][:, listed])[-1, -1], 1e-4)


def test_rows_are_padded_with_zeros_and_start_on_a_cache_line():
    wide = widened(np.ones((3, 17), np.float32))
    assert (wide.shape[1], wide.sum()) == (padded(17, np.float32), 51)
    assert wide.ctypes.data % 64 == wide.strides[0] % VECTOR_BYTES == 0


ON_A_PLAIN_PROCESSOR = """
import json
from pathlib import Path
import numpy as np
import sparsetone as st
from sparse.problems import assert_optimal, problem
from sparsetone.sparse.coder import Coder
from sparsetone.sparse.kernels.padding import VECTOR_BYTES
from sparsetone.sparse.problems import Lasso

assert VECTOR_BYTES == 32
X, atoms = problem(dtype="f4")
solution = Coder(atoms, Lasso(0.1, max_iter=20)).solve(X)  # The limit rules out slow fallbacks.
assert solution.solved.all()
assert_optimal(X, atoms, solution.codes, 0.1)

# This model has loose codes, which depend on the order in which descent visits the atoms.
folder = Path("stored/format-1")
model = st.load(folder / "emotion-multiscale.safetensors")
pinned = json.loads((folder / "answers.json").read_text())["models"]["emotion-multiscale"]
np.testing.assert_allclose(model.predict(folder / "ambient.flac")[0], pinned[0], atol=0.01)
"""


def test_a_processor_without_wide_vectors_gives_the_same_answers(tmp_path):
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    tests = os.path.dirname(os.path.dirname(__file__))
    command = [sys.executable, "-c", ON_A_PLAIN_PROCESSOR]
    subprocess.run(command, env=os.environ | plain, cwd=tests, check=True)
