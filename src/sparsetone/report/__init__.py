"""Result records to self-contained HTML pages, which work offline."""
