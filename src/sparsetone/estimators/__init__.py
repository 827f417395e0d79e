"""The scikit-learn classes whose samples are whole tracks, and ``load``."""
