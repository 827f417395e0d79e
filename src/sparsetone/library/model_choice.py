"""Choosing the models that a scan analyses with."""

from collections.abc import Sequence

from sparsetone.library.database import transaction
from sparsetone.library.records import Notify
from sparsetone.library.store import Store
from sparsetone.models.base import Model
from sparsetone.models.files import by_task, starter
from sparsetone.tasks import Task


def choose_models(store: Store, requested: Sequence[Model], notify: Notify) -> list[Model]:
    """For each task, store and return the requested model, an earlier choice, or the starter."""
    requested_by_task, old_keys, chosen_tasks = (
        by_task(requested),
        store.model_keys(),
        store.chosen_tasks(),
    )
    models = []
    for task in Task:
        if task in requested_by_task:
            models.append(requested_by_task[task])
        else:
            models.append(store.model(task) if task in chosen_tasks else starter(task))
    with transaction(store.db):
        for model in models:
            if model.task in requested_by_task or old_keys.get(model.task) != model.key:
                is_starter = model.origin and model.origin.name == f"starter:{model.task}"
                store.set_model(model, chosen=not is_starter)
    changed = [model.task for model in models if old_keys.get(model.task, model.key) != model.key]
    for cause, tasks in [
        ("The model has changed", [task for task in changed if task in requested_by_task]),
        (
            "There is a new starter model",
            [task for task in changed if task not in requested_by_task],
        ),
    ]:
        if tasks:
            notify(f"{cause} for {' and '.join(tasks)}, so tracks need analysing again")
    return models
