"""Genre, emotion and similarity: from tracks and labels to models, and from models to answers."""
