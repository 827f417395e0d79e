"""The command ``sparsetone map``."""

from sparsetone.cli import options
from sparsetone.console import say


def map_library(
    output: options.Output,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    library: options.LibraryFile = None,
) -> None:
    """Draw the library by emotion and by similarity, on a page that plays the tracks.

    Examples:
        sparsetone map -o map.html
    """
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.tracks import say_outdated
    from sparsetone.library.library import Library
    from sparsetone.report.map import write_map

    with Library(library, create=False, notify=say) as opened:
        check_output(output, "page")
        say_outdated(opened)
        layout = opened.layout(random_state=seed, n_jobs=jobs)
    write_map(layout, output)
    say(f"Wrote a map of {len(layout.tracks):,} tracks to {output}")
