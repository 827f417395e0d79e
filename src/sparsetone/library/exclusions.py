"""Patterns of files and folders that scans leave out."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePath

from sparsetone.text import normalize_name


class Exclusions:
    """Each pattern holds below the folder that it was given with, whatever the letter case.

    It matches any run of whole names there, as a glob or letter for letter: ``Podcasts``,
    ``*.wav``, ``Live/*``. One that is an absolute path matches from the top.
    """

    def __init__(self, rules: Iterable[tuple[str, str]]) -> None:
        self._rules = [
            (PurePath() if os.path.isabs(glob) else PurePath(root), _names(PurePath(glob)))
            for root, glob in rules
        ]

    def __call__(self, path: str) -> bool:
        return any(_matches(PurePath(path), root, pattern) for root, pattern in self._rules)


def _names(path: PurePath) -> list[str]:
    return list(map(normalize_name, path.parts))


def _matches(path: PurePath, root: PurePath, pattern: list[str]) -> bool:
    if path.parts[: len(root.parts)] != root.parts:
        return False
    names = _names(path)[len(root.parts) :]
    return any(_starts_with(names[start:], pattern) for start in range(len(names)))


def _starts_with(names: list[str], pattern: list[str]) -> bool:
    if not pattern or not names:
        return not pattern
    if pattern[0] == "**":
        return _starts_with(names, pattern[1:]) or _starts_with(names[1:], pattern)
    fits = names[0] == pattern[0] or fnmatchcase(names[0], pattern[0])
    return fits and _starts_with(names[1:], pattern[1:])
