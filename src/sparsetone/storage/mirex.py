"""MIREX's two formats for distances between tracks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sparsetone.arrays import Array
from sparsetone.errors import InputError
from sparsetone.storage.atomic import replacing
from sparsetone.text import printable

# The ASCII codes of "0000" to "9999", with shape (10_000, 4)
_DIGITS = np.array([list(f"{n:04d}".encode()) for n in range(10_000)], np.uint8)


def check_names(paths: Sequence[str]) -> None:
    """Raise InputError for file names that the sparse format cannot hold.

    That format stores file names without their folders, and has no quoting.
    """
    path_by_name: dict[str, str] = {}
    for path in paths:
        name = Path(path).name
        if "," in name or "\t" in name:
            raise InputError(
                f"{path}: MIREX's sparse format cannot hold a name with a comma or a tab"
            )
        if name in path_by_name:
            raise InputError(
                f"{path_by_name[name]} and {path} share a name, which MIREX's sparse format forbids"
            )
        path_by_name[name] = path


def write_full(path: Path, title: str, tracks: Sequence[str], matrix: Array) -> None:
    """Write a title, the numbered track paths, and the matrix with numbered rows and columns."""
    numbers = [str(number) for number in range(1, len(tracks) + 1)]
    header = [printable(title)]
    for number, track in zip(numbers, tracks, strict=True):
        header.append(f"{number}\t{printable(track)}")
    header.append("\t".join(["Q/R", *numbers]))
    with replacing(path) as file:
        file.write(("\n".join(header) + "\n").encode())
        for number, row in zip(numbers, matrix, strict=True):
            file.write(number.encode() + _format_row(row) + b"\n")


def write_sparse(
    path: Path, title: str, tracks: Sequence[str], indices: Array, distances: Array
) -> None:
    """Write a title, and a line for each track with its neighbours as ``name,distance``.

    ``indices`` and ``distances`` have shape (n_tracks, n_neighbours).
    """
    names = [printable(Path(track).name) for track in tracks]
    with replacing(path) as file:
        file.write(f"{printable(title)}\n".encode())
        for name, row_indices, row_distances in zip(names, indices, distances, strict=True):
            neighbours = zip(row_indices.tolist(), row_distances.tolist(), strict=True)
            cells = [f"{names[index]},{distance:.7f}" for index, distance in neighbours]
            file.write(("\t".join([name, *cells]) + "\n").encode())


def _format_row(row: Array) -> bytes:
    """Format each value as a tab followed by ``d.ddddddd``.

    Formatting the values one by one would be the slowest part of writing a matrix, so the digits
    are looked up in a table.
    """
    if row.max() >= 9.9:  # The table allows only one digit before the point.
        return "".join(f"\t{value:.7f}" for value in row.tolist()).encode()
    first_digits, last_digits = np.divmod(
        np.rint(row.astype(np.float64) * 1e7).astype(np.int32), 10_000
    )
    cells = np.empty((len(row), 10), np.uint8)
    cells[:, 2:6] = _DIGITS.take(first_digits, axis=0)
    cells[:, 6:] = _DIGITS.take(last_digits, axis=0)
    cells[:, 1] = cells[:, 2]  # Move the first digit left, to make room for the point.
    cells[:, 0] = ord("\t")
    cells[:, 2] = ord(".")
    return cells.tobytes()
