"""The command ``sparsetone forget``."""

from typing import Annotated

from typer import Argument

from sparsetone.cli import options
from sparsetone.console import say


def forget(
    paths: Annotated[list[str], Argument(help="Files or folders, which need not exist.")],
    library: options.LibraryFile = None,
) -> None:
    """Remove tracks from the library. Their files are not changed.

    Examples:
        sparsetone forget ~/Music/Audiobooks
    """
    from sparsetone.library.library import Library

    with Library(library, create=False, notify=say) as opened:
        count = opened.forget(paths)
        say(f"Forgot {count:,} files; {len(opened):,} tracks in {opened.path}")
