"""Patterns of files and folders that scans leave out."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from fnmatch import fnmatchcase
from functools import cache, partial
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
    """A function that says whether some rules exclude a path. Letter case does not count."""

    def __init__(self, rules: Iterable[Rule], paths: Paths) -> None:
        self.matched: set[str] = set()  # The patterns that have excluded something so far
        self._paths = paths
        self._globs_by_base: defaultdict[str, set[tuple[str, Names]]] = defaultdict(set)
        for rule in rules:
            self._globs_by_base[paths.real(rule.base)].add(
                (rule.pattern, tuple(rule.glob.split("/")))
            )
        self._routes_to = cache(self._find_routes)

    def __call__(self, path: str) -> bool:
        if not self._globs_by_base:
            return False
        folder, name = os.path.split(path)
        patterns = {
            pattern
            for base, names in self._routes_to(folder)
            for pattern, globs in self._globs_by_base[base]
            if _starts_with((*names, normalize_name(name)), globs)
        }
        self.matched |= patterns
        return bool(patterns)

    def _find_routes(self, folder: str) -> set[tuple[str, Names]]:
        """Each base above a folder, with the names that lead down from it. Links add routes."""
        parent, name = os.path.split(folder)
        routes = set()
        if name:
            routes = {
                (base, (*names, normalize_name(name))) for base, names in self._routes_to(parent)
            }
        real_folder = PurePath(self._paths.real(folder))
        for base in real_folder, *real_folder.parents:
            if str(base) in self._globs_by_base:
                names = real_folder.relative_to(base).parts
                routes.add((str(base), tuple(map(normalize_name, names))))
        return routes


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
    list_entries = cache(partial(_entries_below, roots))
    rules = {(rule.root, rule.pattern): rule for rule in _stored_rules(store, roots, paths)}
    dropped = [rule for text in include for rule in _rules_named(text, [*rules.values()], paths)]
    for rule in dropped:
        rules.pop((rule.root, rule.pattern), None)
    for pattern in exclude:
        earlier_globs = {rule.glob for rule in rules.values() if rule.pattern == pattern}
        for rule in _interpret(pattern, roots, list_entries, paths, earlier_globs):
            rules[rule.root, pattern] = rule
    with transaction(store.db):
        for rule in dropped:
            query = "DELETE FROM exclusions WHERE root = ? AND pattern = ?"
            store.db.execute(query, [os.fsencode(rule.root), os.fsencode(rule.pattern)])
        for rule in rules.values():
            columns = [os.fsencode(text) for text in astuple(rule)]
            store.db.execute("REPLACE INTO exclusions VALUES (?, ?, ?, ?)", columns)
    return Exclusions(rules.values(), paths)


def _stored_rules(store: Store, roots: list[str], paths: Paths) -> Iterator[Rule]:
    """The rules that were given for these folders, or for folders above or below them."""
    rows = store.db.execute("SELECT root, pattern, base, glob FROM exclusions").fetchall()
    real_roots = {PurePath(paths.real(root)) for root in roots} if rows else set()
    above_roots = {folder for root in real_roots for folder in root.parents}
    for row in rows:
        rule = Rule(*(os.fsdecode(column or b"") for column in row))
        real = PurePath(paths.real(rule.root))
        if real not in above_roots and real_roots.isdisjoint([real, *real.parents]):
            continue
        if rule.base:
            yield rule
        else:  # Library format 2 kept only the pattern.
            list_entries = cache(partial(_entries_below, [rule.root]))
            yield from _interpret(
                rule.pattern, [rule.root], list_entries, paths, from_working_folder=False
            )


def _entries_below(roots: list[str]) -> list[str]:
    """The roots, and every folder and file below them."""
    entries = list(roots)

    def collect_folder(folder: str) -> bool:
        entries.append(folder)
        return False

    for root in roots:
        entries += list(walk(root, skip=collect_folder))
    return entries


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
    list_entries: Callable[[], list[str]],
    paths: Paths,
    earlier_globs: Collection[str] = (),
    *,
    from_working_folder: bool = True,
) -> list[Rule]:
    """A rule for each root, with the most literal meaning of a pattern that matches something.

    If nothing matches, the pattern is kept as a glob for later scans.
    """
    meanings = dict.fromkeys(_meanings(pattern, from_working_folder))
    for base, meant_glob in meanings:
        rules = [Rule(root, pattern, base or root, meant_glob) for root in roots]
        excluded = Exclusions(rules, paths)
        if base and not os.path.isabs(pattern) and all(map(excluded, roots)):
            continue  # `scan Music --exclude Music` means a folder inside Music.
        # Once a pattern has named something letter for letter, it must not widen when that is gone.
        if meant_glob in earlier_globs or any(map(excluded, list_entries())):
            return rules
    places = _places(pattern, from_working_folder)
    inside = [
        (base, names)
        for base, names in places
        if base is None or any(Path(base).is_relative_to(root) for root in roots)
    ]
    base, meant_glob = _base_and_glob((inside or places)[0], _escape_literal_brackets)
    return [Rule(root, pattern, base or root, meant_glob) for root in roots]


def _meanings(pattern: str, from_working_folder: bool) -> Iterator[tuple[str | None, str]]:
    """Each base folder and glob that a pattern may mean, the most literal first."""
    places = _places(pattern, from_working_folder)
    for escape in glob.escape, _escape_all_brackets, _escape_literal_brackets:
        for place in places:
            yield _base_and_glob(place, escape)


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


def _base_and_glob(
    place: tuple[str | None, Names], escape: Callable[[str], str]
) -> tuple[str | None, str]:
    base, names = place
    globs = [name if name == "**" else escape(normalize_name(name)) for name in names]
    return base, "/".join(globs)


def _escape_all_brackets(name: str) -> str:
    return name.replace("[", "[[]")


def _escape_literal_brackets(name: str) -> str:
    """Escape only the brackets that cannot be meant as a set of characters."""
    return _CHARACTER_SET_OR_BRACKET.sub(lambda match: match[1] or "[[]", name)
