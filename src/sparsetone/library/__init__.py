"""A music library in one SQLite file: scan it, search it, make playlists."""
