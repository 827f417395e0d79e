"""The command ``sparsetone train``."""

import time
from collections import Counter
from typing import Annotated

from sparsetone.cli import options
from sparsetone.cli.commands import finish
from sparsetone.cli.options import Heading, option
from sparsetone.console import progress, say, say_each
from sparsetone.errors import InputError
from sparsetone.tasks import Task


def train(
    task: options.TaskName,
    data: options.Data,
    output: options.Output,
    method: Annotated[
        str, option(Heading.METHOD, metavar="NAME", help="The method to train with.")
    ] = "multiscale",
    settings: options.Settings = None,
    reuse: options.Reuse = None,
    from_tags: options.FromTags = False,
    whole: options.Whole = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train a model on labelled tracks.

    Rows whose split is 'test' are left out.

    Examples:
        sparsetone train genre labels.csv -o genre.safetensors
        sparsetone train genre Music --from-tags --reuse starter -o genre.safetensors
    """
    from sparsetone.cli.outputs import check_output
    from sparsetone.models.files import reused_model, save_model
    from sparsetone.models.registry import configure_methods
    from sparsetone.pipeline.tracks import read_dataset
    from sparsetone.pipeline.train_set import TrainSet
    from sparsetone.workers import Workers

    start_time = time.perf_counter()
    workers = Workers(jobs, scheduler, progress)
    reused = reused_model(reuse)
    [configured] = configure_methods(task, [method], options.parse_settings(settings), reused)
    check_output(output, "model", [*data, reuse])
    dataset = read_dataset(data, task, workers, from_tags=from_tags)
    for note in dataset.notes:
        say(note)
    say_each(dataset.failures)
    examples = [example for example in dataset.examples if example.split != "test"]
    if not examples:
        raise InputError("every row's split is 'test', which leaves nothing to train on")
    front_end = reused.front_end if reused else configured.front_end()
    train_set = TrainSet.read(examples, [front_end], workers, whole=whole)
    for note in train_set.notes:
        say(note)
    class_sizes = Counter(example.genre for example in train_set.examples)
    if task == Task.genre and len(class_sizes) > 1:
        classes = [f"{name} ({size:,})" for name, size in class_sizes.most_common()]
        say(f"Classes: {', '.join(classes)}")
    save_model(configured.fit(train_set, seed, reused), output)
    say(
        f"Trained {method} on {len(train_set.examples):,} tracks "
        f"in {time.perf_counter() - start_time:.0f} s; wrote {output}"
    )
    finish(len(train_set.failures) + len(dataset.failures))
