"""Reading the manual's code, for the tests and benchmarks that run it."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def porting_lines(library):
    """The pairs of expressions in the table for users of SPAMS or scikit-learn."""
    table = (
        (DOCS / "engine.md").read_text("utf-8").split(f"| {library} | Sparsetone |\n|---|---|\n")
    )
    return [tuple(line[3:-3].split("` | `")) for line in table[1].split("\n\n")[0].splitlines()]
