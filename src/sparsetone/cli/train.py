"""``sparsetone train``."""

import time
from collections import Counter
from typing import Annotated

from typer import Option

from sparsetone.cli import options
from sparsetone.cli.messages import finish, progress, say, say_each
from sparsetone.errors import InputError
from sparsetone.tasks import Task


def train(
    task: Task,
    data: options.Data,
    output: options.Output,
    method: Annotated[str, Option(metavar="NAME", help="The method.")] = "multiscale",
    settings: options.Settings = None,
    reuse: options.Reuse = None,
    from_tags: options.FromTags = False,
    whole: options.Whole = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Learn a model from labelled tracks. Rows whose split is 'test' are left out."""
    from sparsetone.cli.outputs import check_output
    from sparsetone.models.files import reused_model, save_model
    from sparsetone.models.registry import configure_methods
    from sparsetone.pipeline.tracks import read_dataset
    from sparsetone.pipeline.train_set import TrainSet
    from sparsetone.workers import Workers

    started, workers = time.perf_counter(), Workers(jobs, scheduler, progress)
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
    train_set = TrainSet.read(
        examples, [reused.front_end if reused else configured.front_end()], workers, whole=whole
    )
    for note in train_set.notes:
        say(note)
    sizes = Counter(example.genre for example in train_set.examples)
    if task == "genre" and len(sizes) > 1:
        say(f"Classes: {', '.join(f'{name} ({size:,})' for name, size in sizes.most_common())}")
    save_model(configured.fit(train_set, seed, reused), output)
    say(
        f"Trained {method} on {len(train_set.examples):,} tracks "
        f"in {time.perf_counter() - started:.0f} s; wrote {output}"
    )
    finish(len(train_set.failures) + len(dataset.failures))
