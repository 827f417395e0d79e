"""``sparsetone demo``."""

import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from sparsetone.cli import options
from sparsetone.cli.messages import progress, say

_METHODS = {
    "genre": ["multiscale", "sc", "mfcc"],
    "emotion": ["multiscale", "mfcc"],
    "similarity": ["multiscale", "coupled"],
}
_SMALL = {
    "genre": {"max_iter": 20},
    "emotion": {"max_iter": 20},
    "similarity": {"max_iter": 20, "n_words": 100},
}


def demo(
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Where to write. [default: a new temporary folder]",
        ),
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Make up some music, then train and score all three tasks on it. Needs no download."""
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.scores import write_evaluation
    from sparsetone.datasets.sources import read_sources
    from sparsetone.evaluation.collection import write_collection
    from sparsetone.evaluation.run import cross_validate
    from sparsetone.models.registry import configure_methods
    from sparsetone.report.evaluation import write_evaluation_report
    from sparsetone.workers import Workers

    folder = output or Path(tempfile.mkdtemp(prefix="sparsetone-demo-"))
    folder.mkdir(parents=True, exist_ok=True)
    check_output(folder / "report.html", "page")
    say(f"Synthesising music in {folder / 'music'}")
    labels = write_collection(folder / "music")
    evaluations = []
    for task, names in _METHODS.items():
        methods = configure_methods(task, names, _SMALL[task])
        dataset, workers = read_sources([labels], task), Workers(jobs, progress=progress)
        evaluations.append(cross_validate(task, dataset, methods, workers, n_folds=3, seed=seed))
        write_evaluation(evaluations[-1], "table", brief=True)
        print(flush=True)
    write_evaluation_report(evaluations, folder / "report.html")
    print(f"Report: {(folder / 'report.html').absolute()}")
