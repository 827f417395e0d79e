"""HDF5 and Zarr arrays give the answers of arrays in memory, and are never read whole."""

import h5py
import numpy as np
import pytest
import zarr
from sklearn.base import clone

import sparsetone as st

N_ROWS = 9000
RNG = np.random.default_rng(0)
X = RNG.standard_normal((N_ROWS, 16), np.float32)
ATOMS = RNG.standard_normal((20, 16), np.float32)


@pytest.fixture(params=["hdf5", "zarr"])
def store(request, tmp_path, monkeypatch):
    """A function that stores an array. Reading half of its rows at once fails the test."""
    kind = h5py.Dataset if request.param == "hdf5" else zarr.Array
    read = kind.__getitem__

    def read_part(array, *args, **options):
        values = read(array, *args, **options)
        assert len(values) < N_ROWS / 2
        return values

    monkeypatch.setattr(kind, "__getitem__", read_part)
    monkeypatch.setattr(kind, "__array__", lambda *_, **__: pytest.fail("it was loaded whole"))
    with h5py.File(tmp_path / "arrays.h5", "w") as file:

        def store(name, values):
            chunks = (min(1000, len(values)), values.shape[1])
            if request.param == "hdf5":
                return file.create_dataset(name, data=values, chunks=chunks)
            return zarr.create_array(tmp_path / name, data=values, chunks=chunks)

        yield store


def test_encode_reads_rows_masks_and_starts_in_chunks(store):
    rows, mask, codes = store("X", X), X > -1, st.encode(X, ATOMS, 4.0)
    np.testing.assert_array_equal(st.encode(rows, store("atoms", ATOMS), 4.0), codes)
    np.testing.assert_allclose(st.encode(X, ATOMS, 4.0, init=store("Z", codes)), codes, atol=1e-3)
    np.testing.assert_array_equal(
        st.encode(rows, ATOMS, 4.0, mask=store("mask", mask.astype(np.uint8))),
        st.encode(X, ATOMS, 4.0, mask=mask),
    )


@pytest.mark.parametrize(
    ("model", "dtype"),
    [
        (st.SparseCoder(ATOMS), "f4"),
        (st.OnlineDictionary(8, max_iter=3, random_state=0), "f4"),
        (st.LabelConsistentDictionary(8, max_iter=3, random_state=0), "i2"),
        (st.RegressionDictionary(8, max_iter=3, random_state=0), "f2"),
    ],
    ids=["coder", "online", "label-consistent", "regression"],
)
def test_estimators_read_in_chunks(store, model, dtype):
    values, y = (10 * X).astype(dtype), (X[:, 0] > 0).astype(int)
    rows, expected = store("X", values), clone(model).fit(values, y)
    result = clone(model).fit(rows, y)
    np.testing.assert_array_equal(result.transform(rows), expected.transform(values))
    if hasattr(model, "score"):
        assert result.score(rows, y) == expected.score(values, y)


def test_partial_fit_reads_in_chunks_and_finds_a_nan_first(store):
    model = st.OnlineDictionary(8, batch_size=2000, random_state=0)
    expected = clone(model).partial_fit(X).components_
    np.testing.assert_array_equal(model.partial_fit(store("X", X)).components_, expected)
    with pytest.raises(st.InputError, match="X contains NaN"):
        model.partial_fit(store("bad", np.vstack([X, np.nan * X[:1]])))
    assert model.partial_fit(X[:10]).n_iter_ == 6
