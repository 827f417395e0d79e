"""Regenerate the counterparts of the thesis's Tables 2, 3, 4 and 7, and its sweep of gamma.

    python scripts/reproduce_thesis.py DATA

DATA holds `gtzan` and `1000songs`, as their authors distribute them. If it holds `gtzan/six.csv`
or `deam/dynamic.csv`, those subsets are used. As in the thesis, folds are by track.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from sparsetone.cli.messages import progress, say
from sparsetone.cli.table import write_table
from sparsetone.datasets.examples import Dataset
from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation.run import cross_validate
from sparsetone.learn.splits import assign_folds
from sparsetone.models.registry import find_method
from sparsetone.workers import Workers


def read(data: Path, task: str, subset: str, complete: str) -> Dataset:
    return read_sources([data / subset if (data / subset).exists() else data / complete], task)


def results(task: str, dataset: Dataset, methods: list[tuple[str, dict]], **options) -> list:
    """A result for each method and its settings, and last for the baseline."""
    configured = [find_method(task, name).configure(settings) for name, settings in methods]
    found = cross_validate(
        task, dataset, configured, Workers(progress=progress), by_artist=False, **options
    )
    for note in found.notes:
        say(note)
    return found.results


def show(title: str, header: list[str], rows: list[list]) -> None:
    print(f"\n{title}")
    write_table(header, [list(map(str, row)) for row in rows])
    print(end="", flush=True)


def accuracies(title: str, names: list[str], found: list) -> None:
    rows = zip([*names, "majority"], (result.scores["accuracy"] for result in found), strict=True)
    show(title, ["method", "accuracy"], list(rows))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    gtzan = read(data, "genre", "gtzan/six.csv", "gtzan")

    # Without contrast normalisation a frame has norm 1, not 22, so it needs a smaller alpha.
    inputs = {"N-SC": {}, "SC, alpha 0.1": {"normalise": False, "alpha": 0.1}}
    variants = {
        f"{name}, {seconds} s": {**own, "pool_seconds": seconds}
        for name, own in inputs.items()
        for seconds in (0.5, 1, 2, 5)
    }
    variants["SC, alpha 0.8, 1 s"] = {"normalise": False}
    variants["N-SC, 1 s, mean pooling"] = {"pooling": "mean"}
    found = results(
        "genre", gtzan, [("sc", own) for own in variants.values()], dictionary_on_all_tracks=True
    )
    accuracies("Table 2: 5 folds, with the dictionary learned on all tracks", list(variants), found)

    gammas = [0.001, 0.0001, 0.01, 0.1, 1, 10, 100]
    found = results(
        "genre", gtzan, [("sc", {}), *(("dsc", {"supervision": gamma}) for gamma in gammas)]
    )
    accuracies(
        "Table 3, and the sweep of gamma: 5 folds",
        ["SC", *(f"D-SC, gamma {gamma}" for gamma in gammas)],
        found,
    )

    # Half of the tracks to train on and three tenths to test; the thesis tuned on the rest.
    genres = np.array([example.genre for example in gtzan.examples])
    tenths = assign_folds(np.arange(len(genres)), 10, np.random.default_rng(0), genres)
    split = [
        replace(e, split="train" if tenth < 5 else "test")
        for e, tenth in zip(gtzan.examples, tenths, strict=True)
        if tenth < 8
    ]
    accuracies(
        "Table 4: one split",
        ["SC", "TL-SC"],
        results("genre", Dataset(split), [("sc", {}), ("two-layer", {})]),
    )

    songs, names = (
        read(data, "emotion", "deam/dynamic.csv", "1000songs"),
        ["valence_rmse", "arousal_rmse", "mean_distance"],
    )
    found = results("emotion", songs, [(name, {}) for name in ("sc", "ssc", "mfcc", "chroma")])
    show(
        "Table 7: 5 folds",
        ["method", *names],
        [[one.method, *(one.scores[name] for name in names)] for one in found],
    )


if __name__ == "__main__":
    main()
