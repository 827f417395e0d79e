"""``sparsetone scan``."""

from typing import Annotated

from typer import Argument, Option

from sparsetone.cli import options
from sparsetone.cli.messages import finish, progress, say, say_each


def scan(
    folders: Annotated[list[str], Argument(help="Folders of music.")],
    library: options.LibraryFile = None,
    model: options.Models = None,
    exclude: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Leave out such files or folders, in later scans too."),
    ] = None,
    include: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Take back an earlier --exclude.")
    ] = None,
    whole: options.Whole = False,
    prune: Annotated[
        bool, Option("--prune", help="Remove tracks whose files are gone from these folders.")
    ] = False,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Try again files that failed before.")
    ] = False,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Add new and changed tracks to the library. Stop it at any time; it resumes."""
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
        others = {
            "moved, copied or retagged": report.recognised,
            "failed": len(report.failures),
            "failed before (see list --failed)": report.failed_before,
            "missing (kept)" if prune else "missing (kept; --prune removes them)": report.missing,
            "removed": report.removed,
        }
        counts = "".join(f", {count:,} {what}" for what, count in others.items() if count)
        say(
            f"{report.analysed:,} analysed, {report.unchanged:,} unchanged{counts}; "
            f"{len(opened):,} tracks in {opened.path}"
        )
    finish(len(report.failures))
