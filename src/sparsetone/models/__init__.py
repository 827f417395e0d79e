"""The base classes of methods and models, model files, and the default method of each task."""
