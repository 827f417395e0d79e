"""Patterns of files and folders that scans leave out."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePath

from sparsetone.datasets.files import walk
from sparsetone.errors import InputError
from sparsetone.library.database import transaction
from sparsetone.library.paths import Paths
from sparsetone.library.store import Store
from sparsetone.text import normalize_name

# Brackets hold a set of characters if they are short or list ranges: [12], [a-f0-9]. Any other
# brackets are part of a name, as in [Unsorted] or [2020].
_CHARACTER_SET_OR_BRACKET = re.compile(r"(\[!?(?:[^\]]{1,3}|(?:\w-\w)+\w?)\])|\[")

Names = tuple[str, ...]


@dataclass(frozen=True)
class Rule:
    """A pattern as the user typed it for a scanned folder, and what it was taken to mean."""

    root: str
    pattern: str
    base: str  # The folder in which the glob starts
    glob: str  # Normalised names, joined by slashes. ``**`` stands for any number of folders.


class Exclusions:
    """Call it to ask whether a path is excluded. Letter case does not count."""

    def __init__(self, rules: Sequence[Rule], paths: Paths) -> None:
        self.rules, self._paths = rules, paths
        self.matched: set[str] = set()  # The patterns that have excluded something so far
        self._spellings = cache(self._find_spellings)

    def __call__(self, path: str) -> bool:
        folder, name = os.path.split(path)
        patterns = {
            rule.pattern
            for rule in self.rules
            for names in self._spellings(rule.base, folder)
            if _starts_with((*names, normalize_name(name)), rule.glob.split("/"))
        }
        self.matched |= patterns
        return bool(patterns)

    def _find_spellings(self, base: str, folder: str) -> set[Names]:
        """The paths from ``base`` down to a folder. Links can give several."""
        parent, name = os.path.split(folder)
        spellings = set()
        if name:
            spellings = {(*names, normalize_name(name)) for names in self._spellings(base, parent)}
        real_folder, real_base = PurePath(self._paths.real(folder)), self._paths.real(base)
        if real_folder.is_relative_to(real_base):
            spellings.add(tuple(map(normalize_name, real_folder.relative_to(real_base).parts)))
        return spellings


def _starts_with(names: Sequence[str], globs: Sequence[str]) -> bool:
    if not globs or not names:
        return not globs
    if globs[0] == "**":
        return _starts_with(names, globs[1:]) or _starts_with(names[1:], globs)
    matches = names[0] == globs[0] or fnmatchcase(names[0], globs[0])
    return matches and _starts_with(names[1:], globs[1:])


def update_exclusions(
    store: Store, roots: list[str], exclude: Sequence[str], include: Sequence[str], paths: Paths
) -> Exclusions:
    """Store the patterns to ``exclude``, drop those to ``include``, and return all that apply."""
    if not all(Path(pattern.strip()).parts for pattern in exclude):
        raise InputError("a pattern to exclude must not be empty")
    real_roots = [PurePath(paths.real(root)) for root in roots]
    rules = []
    for row in store.db.execute("SELECT root, pattern, base, glob FROM exclusions").fetchall():
        root, pattern, base, stored_glob = (os.fsdecode(column or b"") for column in row)
        real = PurePath(paths.real(root))
        if any(real.is_relative_to(other) or other.is_relative_to(real) for other in real_roots):
            if not base:  # Library format 2 kept only the pattern.
                rules += _interpret(pattern, [root], paths, from_working_folder=False)
            else:
                rules.append(Rule(root, pattern, base, stored_glob))

    dropped = [rule for pattern in include for rule in _rules_named(pattern, rules, paths)]
    rules = [rule for rule in rules if rule not in dropped]
    for pattern in dict.fromkeys(exclude):
        earlier = {rule.root: rule for rule in rules if rule.pattern == pattern}
        for rule in _interpret(pattern, roots, paths, list(earlier.values())):
            rules = [other for other in rules if other is not earlier.get(rule.root)] + [rule]
    with transaction(store.db):
        for rule in dropped:
            query = "DELETE FROM exclusions WHERE root = ? AND pattern = ?"
            store.db.execute(query, [os.fsencode(rule.root), os.fsencode(rule.pattern)])
        for rule in rules:
            columns = [os.fsencode(text) for text in astuple(rule)]
            store.db.execute("REPLACE INTO exclusions VALUES (?, ?, ?, ?)", columns)
    return Exclusions(rules, paths)


def _rules_named(pattern: str, rules: list[Rule], paths: Paths) -> list[Rule]:
    """The rules that ``--include`` means, by any spelling of their pattern."""

    def is_meant(rule: Rule) -> bool:
        return rule.pattern == pattern or any(
            (paths.real(base or rule.root), meant_glob) == (paths.real(rule.base), rule.glob)
            for base, meant_glob in _meanings(pattern, from_working_folder=True)
        )

    if named := list(filter(is_meant, rules)):
        return named
    patterns = ", ".join(dict.fromkeys(rule.pattern for rule in rules))
    choices = f"these are: {patterns}" if patterns else "nothing is"
    raise InputError(f"{pattern!r} is not excluded there; {choices}")


def _interpret(
    pattern: str,
    roots: list[str],
    paths: Paths,
    earlier: Sequence[Rule] = (),
    *,
    from_working_folder: bool = True,
) -> list[Rule]:
    """A rule for each root, with the most literal meaning of a pattern that matches something.

    If nothing matches, the pattern is kept as a glob for later scans.
    """
    entries: list[str] = [*roots]

    def collect_folder(folder: str) -> bool:
        entries.append(folder)
        return False

    for root in roots:
        entries += list(walk(root, skip=collect_folder))
    meanings = list(_meanings(pattern, from_working_folder))
    # Once a pattern has named something letter for letter, it must not widen when that is gone.
    earlier_globs = {rule.glob for rule in earlier}
    for base, meant_glob in meanings:
        rules = [Rule(root, pattern, base or root, meant_glob) for root in roots]
        excluded = Exclusions(rules, paths)
        if base and not os.path.isabs(pattern) and all(map(excluded, roots)):
            continue  # `scan Music --exclude Music` means a folder inside Music.
        if meant_glob in earlier_globs or any(map(excluded, entries)):
            return rules
    places = _places(pattern, from_working_folder)
    inside = [
        (base, names)
        for base, names in places
        if base is None or any(Path(base).is_relative_to(root) for root in roots)
    ]
    base, meant_glob = _meaning((inside or places)[0], _escape_names)
    return [Rule(root, pattern, base or root, meant_glob) for root in roots]


def _meanings(pattern: str, from_working_folder: bool) -> Iterator[tuple[str | None, str]]:
    """Each base folder and glob that a pattern may mean, the most literal first."""
    for escape in glob.escape, _escape_brackets, _escape_names:
        for place in _places(pattern, from_working_folder):
            yield _meaning(place, escape)


def _places(pattern: str, from_working_folder: bool) -> list[tuple[str | None, Names]]:
    """Where a pattern may start, and its names from there. None means each scanned folder."""
    places: list[tuple[str | None, Names]] = []
    for text in dict.fromkeys([pattern, pattern.replace("\\", "/")]):
        expanded = os.path.expanduser(text)
        as_paths = []
        if from_working_folder or os.path.isabs(expanded):
            as_paths = [_split_at_folder(os.path.abspath(expanded))]
            as_paths.append(_split_at_folder(os.path.realpath(expanded)))
        at_any_depth = (None, ("**", *PurePath(text).parts))
        if os.path.isabs(expanded):
            places += as_paths
        elif re.match(r"\.\.?[/\\]", text):
            places += [*as_paths, at_any_depth]
        else:
            places += [at_any_depth, *as_paths]
    return list(dict.fromkeys(places))


def _split_at_folder(path: str) -> tuple[str | None, Names]:
    """The deepest folder above a path that exists, and the names below that folder."""
    for folder in Path(path).parents:
        if os.path.isdir(folder):
            return str(folder), Path(path).relative_to(folder).parts
    return Path(path).anchor, Path(path).parts[1:] or ("*",)


def _meaning(
    place: tuple[str | None, Names], escape: Callable[[str], str]
) -> tuple[str | None, str]:
    base, names = place
    globs = [name if name == "**" else escape(normalize_name(name)) for name in names]
    return base, "/".join(globs)


def _escape_brackets(name: str) -> str:
    return name.replace("[", "[[]")


def _escape_names(name: str) -> str:
    """Escape only the brackets that cannot be meant as a set of characters."""
    return _CHARACTER_SET_OR_BRACKET.sub(lambda match: match[1] or "[[]", name)
