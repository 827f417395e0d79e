"""``sparsetone train``."""

import time
from typing import Annotated

from typer import Option

from sparsetone.cli import options
from sparsetone.cli.messages import finish, progress, say, say_each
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
    from sparsetone.cli.files import check_output, read_data
    from sparsetone.tasks.catalogue import configure_methods
    from sparsetone.tasks.model_files import reused_model, save_model
    from sparsetone.tasks.training import Material, Recipe
    from sparsetone.workers import Workers

    started, workers = time.perf_counter(), Workers(jobs, scheduler, progress)
    [configured] = configure_methods(task, [method], options.parse_settings(settings))
    check_output(output, data)
    examples = [e for e in read_data(data, task, from_tags, workers).examples if e.split != "test"]
    if not examples:
        raise InputError("every row's split is 'test', which leaves nothing to train on")
    recipe = Recipe.of(configured, reused_model(reuse, task))
    material = Material.prepare(examples, [recipe], workers, whole=whole)
    say_each(material.remarks)
    save_model(material.train(recipe, seed), output)
    say(
        f"Trained {method} on {len(material.examples):,} tracks "
        f"in {time.perf_counter() - started:.0f} s; wrote {output}"
    )
    finish(len(material.failures))
