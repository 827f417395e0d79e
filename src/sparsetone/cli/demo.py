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
    """Make up some music, score all three tasks on it, and draw its map. Needs no download."""
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.scores import write_evaluation
    from sparsetone.evaluation.collection import write_collection
    from sparsetone.evaluation.run import evaluate
    from sparsetone.report.evaluation import write_evaluation_report

    folder = (output or Path(tempfile.mkdtemp(prefix="sparsetone-demo-"))).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    report, drawing = folder / "report.html", folder / "map.html"
    for page in report, drawing:
        check_output(page, "page")
    say(f"Synthesising music in {folder / 'music'}")
    labels, evaluations = write_collection(folder / "music"), []
    for task, names in _METHODS.items():
        evaluations.append(
            evaluate(
                task,
                labels,
                methods=names,
                settings=_SMALL[task],
                folds=3,
                random_state=seed,
                n_jobs=jobs,
                progress=progress,
            )
        )
        write_evaluation(evaluations[-1], "table", brief=True)
        print(flush=True)
    write_evaluation_report(evaluations, report)
    _draw_map(labels, drawing, seed, jobs)
    print(f"Open these in a browser.\nMap: {drawing}\nReport: {report}")


def _draw_map(labels: Path, path: Path, seed: int, jobs: int | None) -> None:
    """With models that learn the synthetic styles, which the starters have never heard."""
    from sparsetone.datasets.sources import read_sources
    from sparsetone.library.library import Library
    from sparsetone.models.files import starter
    from sparsetone.models.registry import find_method
    from sparsetone.pipeline.train_set import TrainSet
    from sparsetone.report.map import write_map
    from sparsetone.workers import Workers

    reuse, workers, models = starter("similarity"), Workers(jobs, progress=progress), []
    for task in _METHODS:
        train_set = TrainSet.read(read_sources([labels], task).examples, [reuse.front_end], workers)
        method = find_method(task, "multiscale").configure({}, reuse)
        models.append(method.fit(train_set, seed, reuse))
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "demo.db")) as library:
        library.scan(labels.parent, models=models, n_jobs=jobs, progress=progress)
        write_map(library.layout(random_state=seed, n_jobs=jobs), path)
