"""``sparsetone train``."""

import time
from collections import Counter
from typing import Annotated

from typer import Option

from sparsetone.cli import options
from sparsetone.cli.messages import finish, progress, say
from sparsetone.errors import InputError


def train(
    task: options.Task,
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
    from sparsetone.cli.files import read_data
    from sparsetone.cli.outputs import check_output
    from sparsetone.models.files import reused_model, reused_name, save_model
    from sparsetone.models.registry import configure_methods
    from sparsetone.pipeline.training import Material, Recipe
    from sparsetone.workers import Workers

    started, workers = time.perf_counter(), Workers(jobs, scheduler, progress)
    given = options.parse_settings(settings)
    [configured] = configure_methods(task, [method], given)
    check_output(output, "model", [*data, reuse])
    recipe = Recipe.of(configured, reused_model(reuse, task), reused_name(reuse, task), given)
    dataset = read_data(data, task, from_tags, workers)
    examples = [example for example in dataset.examples if example.split != "test"]
    if not examples:
        raise InputError("every row's split is 'test', which leaves nothing to train on")
    material = Material.prepare(examples, [recipe], workers, whole=whole)
    for note in material.notes:
        say(note)
    sizes = Counter(example.genre for example in material.examples)
    if task == "genre" and len(sizes) > 1:
        say(f"Classes: {', '.join(f'{name} ({size:,})' for name, size in sizes.most_common())}")
    save_model(material.train(recipe, seed), output)
    say(
        f"Trained {method} on {len(material.examples):,} tracks "
        f"in {time.perf_counter() - started:.0f} s; wrote {output}"
    )
    finish(len(material.failures) + len(dataset.failures))
