"""``sparsetone distances``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sparsetone.cli import options
from sparsetone.cli.messages import finish, progress, say
from sparsetone.errors import InputError


def distances(
    output: options.Output,
    paths: Annotated[list[str] | None, Argument(help="Audio files or folders.")] = None,
    listed: Annotated[
        Path | None, Option("--list", metavar="FILE", help="A file with one path on each line.")
    ] = None,
    model: Annotated[
        str, Option(metavar="FILE", help="A similarity model.")
    ] = "starter:similarity",
    top: Annotated[
        int | None, Option(metavar="K", min=1, help="Write only each track's K nearest.")
    ] = None,
    facet: options.Facet = None,
    whole: options.Whole = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Write MIREX's full distance matrix or, with --top, its sparse one."""
    import numpy as np

    from sparsetone.cli.outputs import check_output
    from sparsetone.datasets.files import expand
    from sparsetone.datasets.labels import read_path_list
    from sparsetone.models.distances import (
        check_matrix_size,
        check_neighbour_count,
        full_matrix,
        nearest,
    )
    from sparsetone.models.files import read_model
    from sparsetone.models.similarity import DistanceModel
    from sparsetone.pipeline.analysis import analyse_all
    from sparsetone.storage import mirex
    from sparsetone.workers import Workers

    tracks = expand([*(paths or []), *(read_path_list(listed) if listed else [])])
    if not tracks:
        raise InputError("give audio files, folders, or --list FILE")
    if top is None:
        check_matrix_size(len(tracks))
    else:
        check_neighbour_count(len(tracks), top)
        mirex.check_names(tracks)
    check_output(output, "distances", [listed])
    trained = read_model(model)
    if not isinstance(trained, DistanceModel):
        raise InputError(
            f"{model} is a {trained.task} model, and distances need a similarity model"
        )
    facet = trained.check_facet(facet)

    kept, vectors = [], []
    for found in analyse_all([trained], tracks, Workers(jobs, scheduler, progress), whole=whole):
        if found.error or found.note:
            say(f"{found.path}: {found.error or found.note}")
        if found.similarity_vector is not None:
            kept.append(str(found.path))
            vectors.append(found.similarity_vector)
    if not kept:
        raise InputError("no track could be analysed")
    name = f"Sparsetone {trained.method} distances, facet {facet}"
    if top is None:
        mirex.write_full(output, name, kept, full_matrix(trained, np.array(vectors), facet, jobs))
    else:
        mirex.write_sparse(
            output, name, kept, *nearest(trained, np.array(vectors), top, facet, jobs)
        )
    say(f"Wrote distances among {len(kept):,} tracks to {output}")
    finish(len(tracks) - len(kept))
