"""MIREX's two formats for distances between tracks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sparsetone.arrays import Array
from sparsetone.errors import InputError
from sparsetone.storage.atomic import replacing
from sparsetone.text import printable

_DIGITS = np.array([list(f"{n:04d}".encode()) for n in range(10_000)], np.uint8)


def check_names(paths: Sequence[str]) -> None:
    """Refuse names that the sparse format cannot hold: it has only base names, and no quoting."""
    seen: dict[str, str] = {}
    for path in paths:
        name = Path(path).name
        if "," in name or "\t" in name:
            raise InputError(
                f"{path}: MIREX's sparse format cannot hold a name with a comma or a tab"
            )
        if name in seen:
            raise InputError(
                f"{seen[name]} and {path} share a name, which MIREX's sparse format forbids"
            )
        seen[name] = path


def write_full(path: Path, title: str, tracks: Sequence[str], matrix: Array) -> None:
    """A title, the numbered paths, and the matrix with numbered rows and columns."""
    numbers = [str(number) for number in range(1, len(tracks) + 1)]
    listing = [
        f"{number}\t{printable(track)}" for number, track in zip(numbers, tracks, strict=True)
    ]
    with replacing(path) as file:
        file.write(
            "\n".join([printable(title), *listing, "\t".join(["Q/R", *numbers]), ""]).encode()
        )
        for number, row in zip(numbers, matrix, strict=True):
            file.write(number.encode() + _cells(row) + b"\n")


def write_sparse(
    path: Path, title: str, tracks: Sequence[str], indices: Array, distances: Array
) -> None:
    """A title, and for each track its nearest as ``name,distance``."""
    names = [printable(Path(track).name) for track in tracks]
    with replacing(path) as file:
        file.write(f"{printable(title)}\n".encode())
        for name, nearest, far in zip(names, indices, distances, strict=True):
            cells = (
                f"{names[i]},{d:.7f}" for i, d in zip(nearest.tolist(), far.tolist(), strict=True)
            )
            file.write(("\t".join([name, *cells]) + "\n").encode())


def _cells(row: Array) -> bytes:
    """Each value as a tab and ``d.ddddddd``. Formatting them one by one would take longest."""
    if row.max() >= 9.9:
        return "".join(f"\t{value:.7f}" for value in row.tolist()).encode()
    high, low = np.divmod(np.rint(row.astype(np.float64) * 1e7).astype(np.int32), 10_000)
    cells = np.empty((len(row), 10), np.uint8)
    cells[:, 2:6], cells[:, 6:] = _DIGITS.take(high, axis=0), _DIGITS.take(low, axis=0)
    cells[:, 0], cells[:, 1], cells[:, 2] = ord("\t"), cells[:, 2].copy(), ord(".")
    return cells.tobytes()
