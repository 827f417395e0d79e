"""O'Brien's genre and emotion methods, Lin's similarity, and their baselines."""
