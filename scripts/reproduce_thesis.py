"""Reproduce the thesis's Tables 2, 3, 4 and 7, and its sweep of gamma.

    python scripts/reproduce_thesis.py DATA

DATA holds the folders `gtzan` and `1000songs`, as their authors distribute them. If DATA has the
label file `gtzan/six.csv` or `deam/dynamic.csv`, the subset in that file is used instead. As in
the thesis, the folds are split by track and not by artist.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from common import make_parser

from sparsetone.cli.table import write_table
from sparsetone.console import progress, say
from sparsetone.datasets.examples import Dataset
from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation.cross_validation import cross_validate
from sparsetone.learn.splits import assign_folds
from sparsetone.models.registry import find_method
from sparsetone.workers import Workers

GAMMAS = [0.001, 0.0001, 0.01, 0.1, 1, 10, 100]


def read_dataset(task: str, subset: Path, complete: Path) -> Dataset:
    """Read the subset if its label file exists, and otherwise the complete data set."""
    if subset.exists():
        return read_sources([subset], task)
    return read_sources([complete], task)


def make_method(task: str, name: str, **settings):
    return find_method(task, name).configure(settings)


def evaluate(task: str, dataset: Dataset, methods: list, **options) -> list:
    """Return the cross-validation result of each method, followed by that of the baseline."""
    evaluation = cross_validate(
        task, dataset, methods, Workers(progress=progress), by_artist=False, **options
    )
    for note in evaluation.notes:
        say(note)
    return evaluation.results


def print_table(title: str, header: list[str], rows: list[list]) -> None:
    print(f"\n{title}")
    write_table(header, [list(map(str, row)) for row in rows])
    print(end="", flush=True)


def print_accuracies(title: str, dataset: Dataset, methods: dict, **options) -> None:
    """Evaluate genre methods, given by row label, and print their accuracies and the baseline's."""
    results = evaluate("genre", dataset, list(methods.values()), **options)
    rows = [
        [label, result.scores["accuracy"]]
        for label, result in zip([*methods, "majority"], results, strict=True)
    ]
    print_table(title, ["method", "accuracy"], rows)


def print_table_2(gtzan: Dataset) -> None:
    """Compare sparse coding with and without contrast normalisation, and ways of pooling."""
    # Without contrast normalisation a frame has norm 1, not 22, so it needs a smaller alpha.
    inputs = {"N-SC": {}, "SC, alpha 0.1": {"normalise": False, "alpha": 0.1}}
    methods = {}
    for label, settings in inputs.items():
        for seconds in (0.5, 1, 2, 5):
            method = make_method("genre", "sc", **settings, pool_seconds=seconds)
            methods[f"{label}, {seconds} s"] = method
    methods["SC, alpha 0.8, 1 s"] = make_method("genre", "sc", normalise=False)
    methods["N-SC, 1 s, mean pooling"] = make_method("genre", "sc", pooling="mean")
    title = "Table 2: 5 folds, with the dictionary learned on all tracks"
    print_accuracies(title, gtzan, methods, dictionary_on_all_tracks=True)


def print_table_3(gtzan: Dataset) -> None:
    """Compare the unsupervised dictionary with supervised ones, for each weight gamma."""
    methods = {"SC": make_method("genre", "sc")}
    for gamma in GAMMAS:
        methods[f"D-SC, gamma {gamma}"] = make_method("genre", "dsc", supervision=gamma)
    print_accuracies("Table 3, and the sweep of gamma: 5 folds", gtzan, methods)


def print_table_4(gtzan: Dataset) -> None:
    """Compare one layer with two, training on 50% of the tracks and testing on 30%.

    The thesis tuned its settings on the other 20%, which are not used here.
    """
    genres = np.array([example.genre for example in gtzan.examples])
    folds = assign_folds(np.arange(len(genres)), 10, np.random.default_rng(0), genres)
    examples = []
    for example, fold in zip(gtzan.examples, folds, strict=True):
        if fold < 5:
            examples.append(replace(example, split="train"))
        elif fold < 8:
            examples.append(replace(example, split="test"))
    methods = {"SC": make_method("genre", "sc"), "TL-SC": make_method("genre", "two-layer")}
    print_accuracies("Table 4: one split", Dataset(examples), methods)


def print_table_7(songs: Dataset) -> None:
    """Compare the errors of the emotion methods."""
    methods = [make_method("emotion", name) for name in ("sc", "ssc", "mfcc", "chroma")]
    score_names = ["valence_rmse", "arousal_rmse", "mean_distance"]
    rows = []
    for result in evaluate("emotion", songs, methods):
        rows.append([result.method, *(result.scores[name] for name in score_names)])
    print_table("Table 7: 5 folds", ["method", *score_names], rows)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the data sets")
    data = parser.parse_args().data
    gtzan = read_dataset("genre", data / "gtzan/six.csv", data / "gtzan")
    print_table_2(gtzan)
    print_table_3(gtzan)
    print_table_4(gtzan)
    print_table_7(read_dataset("emotion", data / "deam/dynamic.csv", data / "1000songs"))


if __name__ == "__main__":
    main()
