"""Cross-validation that cannot leak, with baselines and intervals beside every score."""
