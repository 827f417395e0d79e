"""The command ``sparsetone distances``."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from sparsetone.cli import options
from sparsetone.cli.commands import finish
from sparsetone.cli.options import Heading, option
from sparsetone.console import progress, say
from sparsetone.errors import InputError


def distances(
    output: options.Output,
    paths: Annotated[list[str] | None, Argument(help="Audio files or folders.")] = None,
    list_file: Annotated[
        Path | None,
        option(Heading.DATA, "--list", metavar="FILE", help="A file with one path on each line."),
    ] = None,
    model: Annotated[
        str, option(Heading.ANALYSIS, metavar="FILE", help="The similarity model.")
    ] = "starter:similarity",
    top: Annotated[
        int | None,
        option(
            Heading.OUTPUT, metavar="K", min=1, help="Write only each track's K nearest tracks."
        ),
    ] = None,
    facet: options.Facet = None,
    whole: options.Whole = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Write the distances between tracks, as MIREX's full or sparse matrix.

    Examples:
        sparsetone distances Music -o distances.txt
        sparsetone distances --list tracks.txt --top 100 -o nearest.txt
    """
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

    listed_paths = read_path_list(list_file) if list_file else []
    tracks = expand([*(paths or []), *listed_paths])
    if not tracks:
        raise InputError("give audio files, folders, or --list FILE")
    if top is None:
        check_matrix_size(len(tracks))
    else:
        check_neighbour_count(len(tracks), top)
        mirex.check_names(tracks)
    check_output(output, "distances", [list_file])
    trained = read_model(model)
    if not isinstance(trained, DistanceModel):
        raise InputError(
            f"{model} is a {trained.task} model, and distances need a similarity model"
        )
    facet = trained.check_facet(facet)

    analysed_paths, vectors = [], []
    workers = Workers(jobs, scheduler, progress)
    for analysis in analyse_all([trained], tracks, workers, whole=whole):
        if analysis.error or analysis.note:
            say(f"{analysis.path}: {analysis.error or analysis.note}")
        if analysis.similarity_vector is not None:
            analysed_paths.append(str(analysis.path))
            vectors.append(analysis.similarity_vector)
    if not analysed_paths:
        raise InputError("no track could be analysed")
    title = f"Sparsetone {trained.method} distances, facet {facet}"
    if top is None:
        matrix = full_matrix(trained, np.array(vectors), facet, jobs)
        mirex.write_full(output, title, analysed_paths, matrix)
    else:
        neighbours, neighbour_distances = nearest(trained, np.array(vectors), top, facet, jobs)
        mirex.write_sparse(output, title, analysed_paths, neighbours, neighbour_distances)
    say(f"Wrote distances among {len(analysed_paths):,} tracks to {output}")
    finish(len(tracks) - len(analysed_paths))
