"""Ridge regression, calibration, splits and seeds."""
