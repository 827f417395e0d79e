"""The command ``sparsetone demo``."""

import tempfile
from pathlib import Path
from typing import Annotated

from sparsetone.cli import options
from sparsetone.cli.options import Heading, option
from sparsetone.console import progress, say
from sparsetone.tasks import Task

_METHODS = {
    Task.genre: ["multiscale", "sc", "mfcc"],
    Task.emotion: ["multiscale", "mfcc"],
    Task.similarity: ["multiscale", "coupled"],
}
_QUICK_SETTINGS = {
    Task.genre: {"max_iter": 20},
    Task.emotion: {"max_iter": 20},
    Task.similarity: {"max_iter": 20, "n_words": 100},
}


def demo(
    output: Annotated[
        Path | None,
        option(
            Heading.OUTPUT,
            "--output",
            "-o",
            metavar="DIR",
            help="The folder to write to. [default: a new temporary folder]",
        ),
    ] = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Synthesise some music, score all three tasks on it, and draw its map.

    It needs no download and no music of yours.

    Examples:
        sparsetone demo -o demo
    """
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.scores import write_evaluation
    from sparsetone.evaluation.collection import write_collection
    from sparsetone.evaluation.run import evaluate
    from sparsetone.report.evaluation import write_evaluation_report

    folder = (output or Path(tempfile.mkdtemp(prefix="sparsetone-demo-"))).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    report, map_page = folder / "report.html", folder / "map.html"
    for page in report, map_page:
        check_output(page, "page")
    say(f"Synthesising music in {folder / 'music'}")
    labels = write_collection(folder / "music")
    evaluations = []
    for task, methods in _METHODS.items():
        evaluations.append(
            evaluate(
                task,
                labels,
                methods=methods,
                settings=_QUICK_SETTINGS[task],
                folds=3,
                random_state=seed,
                n_jobs=jobs,
                progress=progress,
            )
        )
        write_evaluation(evaluations[-1], "table", brief=True)
        print(flush=True)
    write_evaluation_report(evaluations, report)
    _draw_map(labels, map_page, seed, jobs)
    print(f"Open these in a browser.\nMap: {map_page}\nReport: {report}")


def _draw_map(labels: Path, path: Path, seed: int, jobs: int | None) -> None:
    """Draw the map with newly trained models, because the starters do not know these styles."""
    from sparsetone.datasets.sources import read_sources
    from sparsetone.library.library import Library
    from sparsetone.models.files import starter
    from sparsetone.models.registry import find_method
    from sparsetone.pipeline.train_set import TrainSet
    from sparsetone.report.map import write_map
    from sparsetone.workers import Workers

    reuse = starter(Task.similarity)
    workers = Workers(jobs, progress=progress)
    models = []
    for task in _METHODS:
        train_set = TrainSet.read(read_sources([labels], task).examples, [reuse.front_end], workers)
        method = find_method(task, "multiscale").configure({}, reuse)
        models.append(method.fit(train_set, seed, reuse))
    with tempfile.TemporaryDirectory() as scratch, Library(Path(scratch, "demo.db")) as library:
        library.scan(labels.parent, models=models, n_jobs=jobs, progress=progress)
        write_map(library.layout(random_state=seed, n_jobs=jobs), path)
