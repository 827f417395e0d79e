"""scikit-learn's input checks, changed to raise InputError and to not load whole arrays."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from sparsetone.arrays import Array, dense, spans
from sparsetone.errors import InputError, as_input_error
from sparsetone.sparse.inputs import (
    CHUNK_ROWS,
    as_mask,
    as_matrix,
    check_finite,
    check_magnitude,
    read_rows,
    refuse_iterator,
    refuse_masked,
    stored_values,
)
from sparsetone.sparse.lazy_rows import is_stored_array


def validate_rows(
    estimator: Any, X: ArrayLike, mask: ArrayLike | None = None, *, reset: bool
) -> tuple[Any, Array | None]:
    """Check the shape and type of ``X`` and ``mask``, and return both. ``X`` is not read yet.

    If ``reset`` is True, the estimator records the number and names of the features. Otherwise they
    must match the recorded ones.
    """
    rows = _validate_shape(estimator, X, reset)
    return rows, as_mask(mask, rows.shape)


def validate_training_rows(
    estimator: Any, X: ArrayLike, mask: ArrayLike | None = None, *, reset: bool = True
) -> tuple[Any, Array | None]:
    """Do :func:`validate_rows`, and check every value, since learning may skip some rows."""
    rows, observed = validate_rows(estimator, X, mask, reset=reset)
    for span in spans(rows.shape[0], CHUNK_ROWS):
        chunk = read_rows(rows, span, observed)[0]  # This refuses NaN and infinity.
        check_magnitude("X", stored_values(chunk), chunk.dtype)
    return rows, observed


def validate_targets(estimator: Any, y: Any, n_rows: int, *, numeric: bool) -> Array:
    """Check and return ``y``: a class for each row or, if ``numeric``, numbers for each row."""
    refuse_masked("y", y)
    with as_input_error("y"):
        # validate_data would erase the recorded feature names, so it gets a copy of the estimator.
        targets: Array = validate_data(
            copy(estimator), y=dense(y) if hasattr(y, "tocsr") else y, multi_output=numeric
        )
        if numeric:
            targets = targets.astype(np.float64, copy=False)
            check_finite("y", targets)
        else:
            check_classification_targets(targets)
    if len(targets) != n_rows:
        raise InputError(f"y has {len(targets)} entries for {n_rows} rows of X")
    return targets


def rebuild_rows(codes: Any, atoms: Array) -> Array:
    """Return ``codes @ atoms``, for dense or sparse codes. One row's codes may be a vector."""
    with as_input_error("codes"):
        is_vector = np.ndim(codes) == 1
    if is_vector:
        row: Array = rebuild_rows(dense(codes)[None], atoms)[0]
        return row
    matrix = as_matrix("codes", codes)[:]
    if matrix.shape[1] != len(atoms):
        raise InputError(f"codes has {matrix.shape[1]} columns for {len(atoms)} atoms")
    check_finite("codes", stored_values(matrix))
    rebuilt: Array = matrix @ atoms
    return rebuilt


def _validate_shape(estimator: Any, X: Any, reset: bool) -> Any:
    refuse_masked("X", X)
    refuse_iterator("X", X)
    accept_sparse = "csr" if get_tags(estimator).input_tags.sparse else False
    options = {"reset": reset, "accept_sparse": accept_sparse, "ensure_all_finite": False}
    with as_input_error("X"):
        if is_stored_array(X):
            # scikit-learn would load the whole array, so give it a dummy that takes no memory.
            validate_data(estimator, np.broadcast_to(0.0, X.shape), **options)
            return as_matrix("X", X)
        return as_matrix("X", validate_data(estimator, X, **options))
