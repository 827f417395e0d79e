"""Writing results as self-contained HTML pages, which work offline."""
