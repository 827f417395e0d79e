"""The command ``sparsetone scan``."""

from typing import Annotated

from typer import Argument

from sparsetone.cli import options
from sparsetone.cli.commands import finish
from sparsetone.cli.options import Heading, option
from sparsetone.console import progress, say, say_each


def scan(
    folders: Annotated[list[str], Argument(help="Folders of music.")],
    model: options.Models = None,
    exclude: Annotated[
        list[str] | None,
        option(
            Heading.FILES,
            metavar="PATTERN",
            help="Leave out matching files or folders, in later scans too.",
        ),
    ] = None,
    include: Annotated[
        list[str] | None,
        option(Heading.FILES, metavar="PATTERN", help="Take back an earlier --exclude."),
    ] = None,
    whole: options.Whole = False,
    prune: Annotated[
        bool,
        option(
            Heading.FILES, "--prune", help="Remove tracks whose files are gone from these folders."
        ),
    ] = False,
    retry_failed: Annotated[
        bool,
        option(Heading.FILES, "--retry-failed", help="Try the files that failed before again."),
    ] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    library: options.LibraryFile = None,
) -> None:
    """Add new and changed tracks to the library.

    You can stop it at any time. The next scan goes on from there.

    Examples:
        sparsetone scan ~/Music --exclude Podcasts
        sparsetone scan ~/Music --prune
    """
    from sparsetone.cli.tracks import say_outdated
    from sparsetone.library.library import Library

    with Library(library, notify=say) as opened:
        report = opened.scan(
            folders,
            models=model or [],
            exclude=exclude or [],
            include=include or [],
            whole=whole,
            prune=prune,
            retry_failed=retry_failed,
            n_jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            notify=say,
        )
        say_each(report.failures)
        say_outdated(opened)
        missing = "missing (kept)" if prune else "missing (kept; --prune removes them)"
        other_counts = {
            "moved, copied or retagged": report.recognised,
            "failed": len(report.failures),
            "failed before (see list --failed)": report.failed_before,
            missing: report.missing,
            "removed": report.removed,
        }
        counts = [f"{report.analysed:,} analysed", f"{report.unchanged:,} unchanged"]
        counts += [f"{count:,} {outcome}" for outcome, count in other_counts.items() if count]
        say(f"{', '.join(counts)}; {len(opened):,} tracks in {opened.path}")
    finish(len(report.failures))
